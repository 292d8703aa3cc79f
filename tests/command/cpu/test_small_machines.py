"""A small GPU, a job's limits and a link that slows down when idle, all made up."""

import pytest

# The toy's sizes are managed memory, of which a run takes at most half of what is free. A worker
# needs 600 MiB besides.
ROOM_FOR_256_KIB = {"TOY_FREE": str((600 << 20) + (256 << 10))}


@pytest.fixture
def job(toy, tmp_path):
    """The control group of a job, with the toy in a step under it."""
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "groups/job/step").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/job/step\n")
    mount = f"30 20 0:26 / {tmp_path}/groups rw - cgroup2 cgroup2 rw\n"
    (tmp_path / "proc/self/mountinfo").write_text(mount)
    toy.env["TOY_PROC"] = str(tmp_path / "proc")
    return tmp_path / "groups/job"


def unsupported_sizes(toy):
    rows = toy.rows("sizes")
    assert len(rows) == 18 and toy.manifest()["finished"]
    assert {row["status"] for row in rows} <= {"ok", "unsupported"}
    return {row["bytes"] for row in rows if row["status"] == "unsupported"}


def test_a_default_run_measures_what_fits(toy):
    said = toy("run", **ROOM_FOR_256_KIB)
    assert "unsupported: too little memory: it needs 601 MiB of GPU memory" in said
    assert unsupported_sizes(toy) == {"1048576"}
    toy("run", "--resume", toy.runs()[0], **ROOM_FOR_256_KIB)
    assert unsupported_sizes(toy) == {"1048576"}


def test_a_planned_run_is_fitted_when_it_is_measured(toy):
    toy("run", "sizes", "--plan-only", **ROOM_FOR_256_KIB)
    toy("run", "--resume", toy.runs()[0])
    assert unsupported_sizes(toy) == set()


def test_each_variant_gets_the_unsupported_rows(toy):
    toy("run", "sizes", "--variant=a:", "--variant=b:", "--settle=0", **ROOM_FOR_256_KIB)
    for run in toy.runs():
        assert [row["status"] for row in toy.rows("sizes", run)].count("unsupported") == 10
        assert toy.manifest(run)["finished"]


def test_a_size_of_the_users_own_is_refused_and_so_is_a_full_gpu(toy):
    said = toy("run", "--set=bytes=1KiB,2MiB", status=2, **ROOM_FOR_256_KIB)
    assert "sizes/bytes:2097152 will not fit" in said and "--set bytes=..." in said
    said = toy("run", status=2, TOY_FREE="100MiB")
    assert "what is free is 100 MiB" in said and "--set" not in said
    assert toy.runs() == []


def test_a_shortage_does_not_spoil_a_case_that_is_half_measured(toy):
    toy("run", "sizes", "--set=bytes=1MiB")
    results = toy.runs()[0] / "sizes.csv"
    results.write_text("".join(results.read_text().splitlines(keepends=True)[:3]))
    assert "will not fit now" in toy("run", "--resume", toy.runs()[0], status=2, **ROOM_FOR_256_KIB)
    assert [row["status"] for row in toy.rows("sizes")] == ["ok"] * 2


def test_the_memory_limit_of_a_group_above_ours_is_kept(toy, job):
    (job / "memory.max").write_text(f"{(700 << 20) + (64 << 10)}\n")
    (job / "memory.current").write_text(f"{100 << 20}\n")
    assert "of host memory" in toy("run", "sizes")
    assert unsupported_sizes(toy) == {"262144", "1048576"}


def test_a_cpu_quota_marks_only_the_row_during_which_it_ran_out(toy, job):
    (job / "cpu.max").write_text("200000 100000\n")
    (job / "cpu.stat").write_text("nr_throttled 5\n")
    process = toy.start("run", "sizes", "--quick", "--set=bytes=1,2,3,4,5,6", TOY_PAUSE_MS="250")
    toy.wait_until(lambda: toy.rows("sizes"))
    (job / "next").write_text("nr_throttled 6\n")
    (job / "next").replace(job / "cpu.stat")
    assert "disturbed: cpu-quota" in process.communicate()[0]
    assert sorted(row["disturbed"] for row in toy.rows("sizes")) == [""] * 5 + ["cpu-quota"]


@pytest.mark.parametrize(("at_work", "marks"), [(4, {}), (3, {"degraded": True})])
def test_the_link_is_recorded_as_it_is_at_work(toy, tmp_path, at_work, marks):
    link = tmp_path / "link"
    link.write_text("1")
    sizes = "--set=bytes=" + ",".join(map(str, range(1, 17)))
    process = toy.start("run", "sizes", "--quick", sizes, TOY_PAUSE_MS="300", TOY_LINK=str(link))
    for rows, generation in ((1, at_work), (12, 1)):
        toy.wait_until(lambda: len(toy.rows("sizes")) >= rows)  # noqa: B023
        (tmp_path / "next").write_text(str(generation))
        (tmp_path / "next").replace(link)
    process.communicate()
    assert toy.manifest()["pcie"] == {"generation": at_work, "max_generation": 4} | marks
