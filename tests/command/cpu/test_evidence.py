"""Where a run spends its processes, what it counts, and how sharp it says it is."""

import os
import re
import shlex
import time
from collections import Counter

NOISY = {"TOY_NOISE_AT": "1024"}


def processes_by_size(toy, family="sizes"):
    return Counter(row["bytes"] for row in toy.rows(family))


def test_only_an_uncertain_timing_gets_further_processes(toy):
    toy("run", "sizes", "--set=bytes=1KiB,4KiB", **NOISY)
    found = processes_by_size(toy)
    assert found["4096"] == 3 < found["1024"] <= 9
    assert len({row["pid"] for row in toy.rows("sizes")}) == found["1024"]
    assert toy.manifest()["finished"]


def test_measuring_part_of_a_planned_family_leaves_the_run_unfinished(toy):
    run = toy("run", "sizes", "--plan-only").strip()
    toy("run", "sizes", "--set=bytes=1KiB", "--resume", run, **NOISY)
    manifest = toy.manifest()
    assert manifest["families"]["sizes"]["planned_rows"] == len(toy.rows("sizes")) + 15
    assert not manifest["finished"]


def test_a_blunt_run_says_so_and_its_command_adds_evidence_to_it(toy):
    said = toy("run", "sizes", "--set=bytes=1KiB,4KiB", "--settle=0", **NOISY)
    assert "judged to 10% on 50% of timings" in said
    assert toy.manifest()["sharpness"] == {"within": 0.1, "timings": 2, "settled": 1}
    command = re.search(r"^  stallmap (.+)$", said, re.MULTILINE)[1]
    # The host has calmed down.
    said = toy(*shlex.split(command))
    assert "on 100% of timings" in said and "too few" not in said
    assert len(toy.runs()) == 1
    assert processes_by_size(toy)["4096"] == 3


def test_a_descriptive_timing_is_listed_and_asks_for_no_evidence(toy):
    said = toy("run", "described", "sizes", "--set=bytes=1KiB,4KiB", TOY_MORE="described", **NOISY)
    assert "on 66% of timings" in said
    assert processes_by_size(toy, "described") == {"1024": 3, "4096": 3}
    families = toy.manifest()["families"]
    assert families["described"]["descriptive"] == [
        {"case": "described/bytes:1024", "column": "total_us_p50", "reason": "It is made up"}
    ]
    revisions = [
        column["revision"]
        for family in families.values()
        for column in family["columns"]
        if column["name"] == "total_us_p50"
    ]
    assert revisions == [1, 2]


def test_work_is_counted_in_workers_that_time_nothing(toy):
    sizes = ",".join(map(str, range(1, 71)))
    toy("run", "counted", f"--set=bytes={sizes}", TOY_MORE="counted")
    rows = toy.rows("counted")
    assert all(bool(row["counter"]) == (row["process"] in "01") for row in rows)
    counters = {row["counter"] for row in rows} - {""}
    assert len(counters) == 4
    assert not counters & {row["pid"] for row in rows}
    assert toy.processes() == []


def test_a_count_that_crashes_has_a_reason_and_the_time_stands(toy):
    toy("run", "counted", TOY_MORE="counted", TOY_COUNT_CRASH_AT="4096")
    first = {row["bytes"]: row for row in toy.rows("counted") if row["process"] == "0"}
    crashed = first.pop("4096")
    assert (crashed["total_us_p50"], crashed["counter"]) == ("4.0960", "")
    assert "the worker died" in crashed["not_counted"]
    assert all(row["counter"] and not row["not_counted"] for row in first.values())


def set_load(toy, threads):
    (toy.folder / "next").write_text(f"0.1 0.1 0.1 {threads}/900 77")
    os.replace(toy.folder / "next", toy.folder / "loadavg")
    toy.env["TOY_LOAD"] = str(toy.folder / "loadavg")


def test_a_spell_of_load_is_waited_out_and_gives_no_row(toy):
    set_load(toy, 1)
    process = toy.start("run", "sizes", TOY_PAUSE_MS="50")
    toy.wait_until(lambda: toy.rows("sizes"))
    set_load(toy, 800)
    began = time.monotonic()
    time.sleep(1)
    ended = time.monotonic()
    set_load(toy, 1)
    process.communicate()
    times = [int(row["started"]) / 1e6 for row in toy.rows("sizes")]
    assert len(times) == 18 and max(times) > ended
    assert not [at for at in times if began < at < ended]


def test_a_load_that_was_always_there_is_not_waited_for(toy):
    set_load(toy, 800)
    toy("run", "sizes")
    assert toy.manifest()["families"]["sizes"]["stage_seconds"]["waiting"] < 1
