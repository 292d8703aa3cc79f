import os
from collections import Counter
from itertools import groupby, pairwise

import pytest

WHOLE_CASES = {"TOY_WHOLE_CASES": "1"}  # As a family that cannot pause between samples.
PAIR = ["--variant", "a:", "--variant", "b:TOY_SPEED=2000"]


def driver_folder(toy, version):
    folder = toy.folder / f"driver {version}"
    folder.mkdir()
    (folder / "libcuda.so.1").write_text(f"nvidia-application-profiles-{version}-rc")
    return folder


def test_variants_take_turns_and_get_a_run_each(toy):
    new = f"new:LD_LIBRARY_PATH={driver_folder(toy, '2.5')},TOY_SPEED=2000"
    toy("run", "sizes", "--set=bytes=4000", "--variant=old:", "--variant", new, **WHOLE_CASES)
    manifests = [toy.manifest(run) for run in toy.runs()]
    assert [m["driver"]["user_mode"] for m in manifests] == ["1.0", "2.5"]
    assert [m["variant"]["name"] for m in manifests] == ["old", "new"]
    assert manifests[0]["variant"]["pair"] == manifests[1]["variant"]["pair"]
    in_time_order = sorted(toy.rows("sizes"), key=lambda row: int(row["started"]))
    assert "".join(row["total_us_p50"][0] for row in in_time_order) == "4224" * 5


def test_a_driver_that_did_not_load_is_an_error(toy):
    empty = f"new:LD_LIBRARY_PATH={toy.folder}"
    assert "loaded the driver /proc" in toy("run", "--variant", empty, status=2)
    folder = str(driver_folder(toy, "2.5"))
    same = ["--variant", "old:", "--variant", f"new:LD_LIBRARY_PATH={folder}"]
    assert "both load the driver" in toy("run", *same, status=2, LD_LIBRARY_PATH=folder)
    assert toy.runs() == []


def test_a_library_replaced_by_another_build_of_its_version_is_another_driver(toy):
    folder = driver_folder(toy, "2.5")
    toy("run", "sizes", "--plan-only", LD_LIBRARY_PATH=str(folder))
    with (folder / "libcuda.so.1").open("a") as library:
        library.write("patched")
    said = toy("run", "--resume", toy.runs()[0], status=2, LD_LIBRARY_PATH=str(folder))
    assert "driver/build_id was" in said


def test_malformed_variants_are_refused(toy):
    for variant in ["old", ":", "../up:", "a:nonsense"]:
        assert "--variant takes" in toy("run", "--variant", variant, status=2)
    assert "Two variants" in toy("run", "--variant", "a:", "--variant", "a:", status=2)


def test_a_variant_finished_alone_is_no_longer_paired(toy):
    toy("run", "sizes", "--plan-only", "--variant", "a:", "--variant", "b:")
    toy("run", "--resume", toy.runs()[0])
    assert len({toy.manifest(run)["variant"]["pair"] for run in toy.runs()}) == 2
    assert {row["process"] for row in toy.rows("sizes")} == set("0123456789")


def in_time_order(toy):
    return sorted(toy.rows("sizes"), key=lambda row: int(row["started"]))


def test_both_workers_live_and_measure_each_case_back_to_back(toy):
    toy("run", "sizes", *PAIR, **WHOLE_CASES)
    rows = in_time_order(toy)
    pairs = list(zip(rows[::2], rows[1::2], strict=True))
    assert len(pairs) == 60
    assert all(a["case"] == b["case"] and a["pid"] != b["pid"] for a, b in pairs)
    assert len({row["pid"] for row in rows}) == 20


def test_within_a_case_they_alternate_eight_times_on_one_cpu(toy):
    log = toy.folder / "samples"
    toy("run", "sizes", "--set=bytes=1,2", *PAIR, TOY_SAMPLES=str(log))
    samples = [line.split() for line in log.read_text().splitlines()]
    worker_pair = {row["pid"]: row["process"] for row in toy.rows("sizes")}
    visits = groupby(samples, lambda sample: (sample[0], worker_pair[sample[1]]))
    # The warm-up before the turns may overlap, so only the last sixteen stretches count.
    turns = [
        [list(turn)[-1] for _, turn in groupby(visit, lambda sample: sample[1])][-16:]
        for _, visit in visits
    ]
    assert list(map(len, turns)) == [16] * 20
    # They are placed on the CPU and not pinned, so that a case's threads can spread out.
    assert sum(a[2] == b[2] for visit in turns for a, b in pairwise(visit)) >= 0.8 * 20 * 15
    assert len({row["cpus"] for row in toy.rows("sizes")}) == 1


@pytest.mark.parametrize(("env", "turns"), [({}, 8), (WHOLE_CASES, 1)])
def test_the_turns_are_stored_after_the_rows_own_figure(toy, env, turns):
    toy("run", "fates", "sizes", "--set=bytes=4000", "--set=fate=fine", *PAIR, **env)
    for run, time in zip(toy.runs(), ("4.0000", "2.0000"), strict=True):
        times = " ".join([time] * (1 + turns))
        assert toy.rows("turns/sizes", run) == [
            {"case": "sizes/bytes:4000", "process": str(process), "total_us_p50": times}
            for process in range(10)
        ]
        assert toy.rows("turns/fates", run) == []  # Untimed.


def test_only_undecided_cases_get_further_processes(toy):
    noisy = {"TOY_NOISE_AT": "1000"}
    toy("run", "sizes", "--set=bytes=1000,2000", *PAIR, "--settle=100", **noisy)
    for run in toy.runs():
        assert Counter(row["bytes"] for row in toy.rows("sizes", run)) == {"1000": 30, "2000": 10}
        turns = [len(row["total_us_p50"].split()) - 1 for row in toy.rows("turns/sizes", run)]
        assert turns == [8] * 20 + [16] * 20
        assert toy.manifest(run)["finished"]
    toy("run", "sizes", "--set=bytes=1000", *PAIR, "--settle=0", "--out=limited", **noisy)
    assert [len(toy.rows("sizes", run)) for run in toy.runs()[:2]] == [10, 10]


def test_a_crash_under_one_variant_costs_that_side_one_case(toy):
    toy("run", "sizes", "--variant=a:", "--variant=b:TOY_CRASH_AT=4096", status=1)
    sound, crashing = (toy.rows("sizes", run) for run in toy.runs())
    assert [row["status"] for row in sound] == ["ok"] * 60
    assert Counter((row["bytes"] == "4096", row["status"]) for row in crashing) == {
        (False, "ok"): 50,
        (True, "failed"): 10,
    }
    assert toy.processes() == []


@pytest.mark.parametrize(
    ("sizes", "env"), [("1,2", {"TOY_COMPUTE_MODE": "exclusive-process"}), ("1,3GiB", {})]
)
def test_workers_that_cannot_share_the_gpu_alternate_whole(toy, sizes, env):
    if "GiB" in sizes and os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGESIZE") < 4 << 30:
        pytest.skip("needs 4 GiB of free memory")
    toy("run", "sizes", f"--set=bytes={sizes}", *PAIR, **env)
    workers = [row["pid"] for row in in_time_order(toy)]
    assert workers[::2] == workers[1::2]
    assert toy.rows("turns/sizes") == []
