"""The order of a run's workers, the families that share one, and where the time went."""

import subprocess
from collections import Counter
from pathlib import Path

import pytest

BENCH_STEP = Path(__file__).parents[3] / "cmake" / "BenchStep.cmake"
MORE = {"TOY_MORE": "shared-a shared-b alone"}
TIMED = ("sizes", "shared-a", "shared-b", "alone")


def workers(toy, family, run=None):
    return {(int(row["process"]), row["pid"]) for row in toy.rows(family, run) if row["pid"]}


def test_each_round_has_one_process_of_every_family(toy):
    toy("run", *TIMED, **MORE)
    rows = [(row, family) for family in TIMED for row in toy.rows(family)]
    rows.sort(key=lambda one: int(one[0]["started"]))
    order = list(dict.fromkeys((int(row["process"]), family) for row, family in rows))
    assert order == [(process, family) for process in range(3) for family in TIMED]


def test_only_families_that_allow_it_follow_another_in_its_worker(toy):
    samples = toy.folder / "samples"
    toy("run", *TIMED, TOY_SAMPLES=str(samples), **MORE)
    assert len({pid for _, pid in workers(toy, "sizes")}) == 3
    assert workers(toy, "sizes") == workers(toy, "shared-a") == workers(toy, "shared-b")
    assert not workers(toy, "sizes") & workers(toy, "alone")
    assert samples.read_text().count("clear") == 6
    assert toy.processes() == []


def test_a_crash_in_a_shared_worker_costs_no_other_case(toy):
    toy("run", *TIMED, status=1, TOY_CRASH_AT="4096", **MORE)
    for family in TIMED:
        outcomes = Counter((row["bytes"] == "4096", row["status"]) for row in toy.rows(family))
        assert outcomes == {(True, "failed"): 3, (False, "ok"): 15}


def test_a_family_with_nothing_left_to_try_leaves_the_worker_to_the_next(toy):
    toy(
        "run",
        "--benchmark_filter=(sizes|b)/bytes:1024$|a/bytes:4096",
        status=1,
        **MORE,
        TOY_CRASH_AT="4096",
    )
    assert [row["status"] for row in toy.rows("shared-b")] == ["ok"] * 3
    assert len(workers(toy, "sizes") & workers(toy, "shared-b")) == 2


@pytest.mark.parametrize("mode", ["default", "exclusive-process"])
def test_variants_share_no_worker(toy, mode):
    variants = ["--variant", "a:", "--variant", "b:"]
    toy("run", "sizes", "shared-a", "--quick", *variants, TOY_COMPUTE_MODE=mode, **MORE)
    found = [workers(toy, family, run) for run in toy.runs() for family in ("sizes", "shared-a")]
    assert len(set.union(*found)) == 4


def test_the_manifest_says_where_the_time_went(toy):
    toy("run", "sizes", "shared-a", "--set", "bytes=1KiB", TOY_PAUSE_MS="20", **MORE)
    for name, family in toy.manifest()["families"].items():
        stages = family["stage_seconds"]
        assert set(stages) - {"ending"} == {"cases", "samples", "controls", "waiting"}
        assert ("ending" in stages) == (name == "shared-a")
        assert stages["cases"] >= 3 * 0.02
        assert sum(stages.values()) <= family["seconds"] + 0.05
        assert family["worker_peak_bytes"] > 2**20


def test_ctest_measures_all_families_at_once_and_blames_the_one_that_failed(toy):
    def step(name, **env):
        settings = {"STALLMAP": toy.program, "SOURCE": toy.folder, "BUILD": toy.folder}
        options = [f"-D{key}={value}" for key, value in (settings | {"STEP": name}).items()]
        command = ["cmake", *options, "-P", BENCH_STEP]
        return subprocess.run(command, env=toy.env | env, capture_output=True).returncode

    assert step("start") == step("fates") == 0
    assert (len(toy.rows("fates")), toy.rows("sizes")) == (4, [])
    assert step("suite", TOY_CRASH_AT="4096") == 0
    assert toy.manifest()["finished"]
    assert "on 100% of timings.\nToy GPU" in (toy.folder / "bench-last-word.txt").read_text()
    assert step("sizes") != 0
    # A family that is complete and sound passes without the GPU.
    assert step("fates", TOY_DEVICES="0") == 0
