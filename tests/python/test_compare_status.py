"""The exit status: 0 only if the comparison looked and found nothing."""

import math
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest

import made_up
import made_up_machine as machine
from made_up import blocking, disturbed, edited, queue, slowed, threshold, transfer
from stallmap.calibration.groups import natural_groups
from stallmap.compare.results import Outcome
from stallmap.compare.rules import Rules


def request(*families, sets=(), pattern=""):
    return {"requests": [{"families": list(families), "set": list(sets), "filter": pattern}]}


def beside_host(family, slowdown, control="host_read_gbps"):
    family.host_controls = {name: [50.0] * 10 for name in ("arithmetic_us", "lock_us")}
    if control == "host_read_gbps":
        family.host_read_gbps = [speed / slowdown for speed in family.host_read_gbps]
    else:
        family.host_controls[control] = [50.0 * slowdown] * 10
    return family


@pytest.mark.parametrize("control", ["host_read_gbps", "lock_us"])
@pytest.mark.parametrize(
    ("host", "slowdown", "status"),
    [(1.13, 100, 1), (1.13, 10, 1), (1.13, 1.45, 3), (1.6, 6, 3), (1.6, 100, 1), (1, 1.45, 1),
     (1.13, 1.1, 0), (1.6, 1, 0)],
)  # fmt: skip
def test_the_host_excuses_only_what_it_can_cause(compared, control, host, slowdown, status):
    new = beside_host(transfer(1, slowdown=slowdown), host, control)
    assert compared([beside_host(transfer(), 1)], [new]).status == status


def test_every_launch_100x_slower_beside_a_slower_host_is_a_regression(compared):
    old, new = machine.families(0), machine.families(1, math.log(100) * machine.having("launch/"))
    comparison = compared(old, [beside_host(family, 1.13) for family in new])
    assert (comparison.status, comparison.tally[Outcome.REGRESSION]) == (1, 32)


def test_a_host_that_got_faster_cannot_clear_a_timing(compared):
    loaded = transfer(slowdown=2)
    loaded.host_read_gbps = [6.0] * 10
    assert compared([loaded], [transfer(1, slowdown=2)]).status == 3


def test_a_gain_that_may_be_the_hosts_cannot_clear_the_timings_without_it(compared):
    def sped_up(by):
        return [slowed(transfer(1), 1 / by, lambda row: row["bytes"] <= 4096)]

    assert [compared([transfer()], sped_up(by)).status for by in (1.1, 1.27, 3)] == [0, 3, 0]


def test_a_host_without_controls_confirms_only_what_another_machine_would(compared):
    old = transfer()
    old.host_read_gbps = []
    assert [compared([old], [transfer(1, slowdown=by)]).status for by in (1, 1.45, 2)] == [0, 3, 1]


def test_a_container_is_the_same_machine(compared):
    assert compared([transfer()], [transfer(1, slowdown=1.5)], host="3f9a1c").status == 1


def test_a_run_spent_in_a_timings_slower_mode_is_no_regression(compared):
    def with_modes(seed, factors):
        family = transfer(seed)
        for row in family.rows:
            row["call_us_p50"] *= factors[row["process"]] if row["bytes"] == 256 << 20 else 1
        return [family]

    old, new = with_modes(0, [1] * 7 + [2, 2, 4]), with_modes(1, [1] + [2] * 5 + [3, 4, 4, 5])
    assert compared(old, new).status == 3


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(("processes", "factor"), [(4, 100), (2, 100), (4, 3), (6, 2)])
def test_a_slowdown_of_some_processes_never_passes(compared, paired, processes, factor):
    new = transfer(1)
    case = new.rows[0]["case"]
    slowed(new, factor, lambda row: row["case"] == case and row["process"] < processes)
    comparison = compared([transfer()], [new], paired=paired)
    assert (comparison.status != 0, comparison.tally[Outcome.UNCHANGED]) == (True, 15)


def test_one_hiccup_passes(compared):
    assert (
        compared([transfer()], [slowed(transfer(1), 5, lambda row: not row["process"])]).status == 0
    )


@pytest.mark.parametrize(
    ("newest", "status"),
    [
        ([transfer(5), queue(), blocking()], 0),
        ([transfer(5, slowdown=10), queue(), blocking()], 3),
        ([transfer(5, slowdown=1.3), queue(), blocking()], 3),
        ([transfer(5), queue(250), blocking()], 3),
        ([transfer(5), queue(), edited(blocking(), waits_own=True)], 3),
    ],
)
def test_the_newest_of_three_runs_is_not_outvoted(run_compare, tmp_path, newest, status):
    for seed, side in enumerate(("old", "old", "old", "new", "new")):
        made_up.write_run(tmp_path / side / str(seed), [transfer(seed), queue(), blocking()])
    made_up.write_run(tmp_path / "new/5", newest)
    assert run_compare(tmp_path / "old", tmp_path / "new")[0] == status


@pytest.mark.parametrize(
    "name", ["victim_us_p50", "probe_us_p50", "second_us_p50", "launches_per_s"]
)
def test_medians_that_0_1_left_unjudged_are_judged(compared, name):
    def timed(seed, slowdown, judged):
        family, rate = transfer(seed), name.endswith("_s")
        better = "higher" if rate else "lower"
        family.columns.append(made_up.column(name, "timing", "us", better, judged=judged))
        value = 1e3 / slowdown if rate else 5.0 * slowdown
        return [edited(family, slice(None), **{name: value})]

    released = {"stallmap_version": "0.1.0"}
    comparison = compared(
        timed(0, 1, False), timed(1, 100, True), released, stallmap_version="0.2.0"
    )
    assert {result.name for result in comparison.regressions[0].results} == {name}


def test_a_timing_that_was_zero_is_still_watched(compared):
    def zero(seed):
        return [edited(transfer(seed), slice(None), call_us_p50=0.0)]

    assert [compared(zero(0), new).status for new in (zero(1), [transfer(1)])] == [0, 1]


@pytest.mark.parametrize("slowdown", [1, 10])
def test_quick_runs_serve_verdicts_alone(run_compare, write_sides, slowdown):
    def quick(capacity):
        new = [queue(capacity), transfer(1, 1, slowdown=slowdown)]
        return write_sides([queue(), transfer(0, 1)], new, {"quick": True}, quick=True)

    status, text = run_compare(*quick(1000))
    assert (status, "--only verdicts" in text) == (3, True)
    assert [run_compare(*quick(fits), "--only", "verdicts")[0] for fits in (1000, 250)] == [0, 1]


def test_only_verdicts_needs_a_verdict(run_compare, write_sides):
    status, text = run_compare(*write_sides([transfer()], [transfer(1)]), "--only", "verdicts")
    assert (status, "no verdict or count in common" in text) == (2, True)


def all_with(family, status):
    return edited(family, slice(None), status=status)


@pytest.mark.parametrize(
    ("new", "manifest", "status"),
    [
        ([queue()], request(), 3),
        ([queue()], request("queue", "threshold"), 3),
        ([queue()], request("queue"), 0),
        ([queue(), all_with(threshold(), "unsupported")], request("queue", "threshold"), 3),
        ([queue(), edited(threshold(), status="unstable")], request("queue", "threshold"), 3),
        ([edited(queue(), capacity=None)], request("queue"), 3),
        ([queue()], request("queue") | {"finished": False}, 3),
        ([transfer(1, sizes=[4])], request("transfer"), 3),
        ([transfer(1, sizes=[4])], request("transfer", sets=["bytes=4"]), 0),
        ([transfer(1, sizes=[4])], request(pattern="transfer/.*bytes:4/"), 0),
    ],
)
def test_the_new_side_must_have_what_it_was_asked_for(compared, new, manifest, status):
    assert compared([queue(), threshold(), transfer()], new, request(), **manifest).status == status


@pytest.mark.parametrize(("both", "status"), [("unsupported", 0), ("failed", 3), ("unstable", 3)])
def test_a_family_without_results_on_both_sides(compared, both, status):
    sides = ([queue(), all_with(threshold(), both)] for _ in range(2))
    assert compared(*sides).status == status


def test_an_old_side_without_most_timings_judges_too_few(compared):
    old = edited(transfer(), slice(40, None), status="unsupported")
    assert "only 4 of 16 timed cases" in str(*compared([old], [transfer(1)]).doubts)


def test_a_run_cannot_be_compared_with_itself_or_a_copy(run_compare, tmp_path):
    run = made_up.write_run(tmp_path / "run")
    renamed = made_up.write_run(tmp_path / "renamed", host="another")
    for other in (run, shutil.copytree(run, tmp_path / "copy"), renamed):
        status, text = run_compare(run, other)
        assert (status, "hold the same measurements" in text) == (2, True)


def test_a_copy_is_no_repeat(run_compare, tmp_path):
    for name in "abc":
        made_up.write_run(tmp_path / "old" / name, [transfer()])
    new = made_up.write_run(tmp_path / "new", [transfer(1, slowdown=1.12)])
    assert run_compare(tmp_path / "old", new) == run_compare(tmp_path / "old/a", new)


def marked(families, cause):
    return [disturbed(family, lambda row: bool(cause), cause) for family in families]


@pytest.mark.parametrize(
    ("cause", "waits", "status"),
    [
        ("other-process", False, 0),
        ("power-cap", False, 0),
        ("power-cap", True, 1),
        ("other-process", True, 3),
        ("power-cap + other-process", True, 3),
    ],
)
def test_a_disturbance_voids_no_verdict(compared, cause, waits, status):
    new = [edited(blocking(), waits_own=waits), queue()]
    assert compared(marked([blocking(), queue()], cause), marked(new, cause)).status == status


@pytest.mark.parametrize(
    ("old", "new", "slowdown", "status"),
    [
        ("", "other-process", 1, 0),
        ("other-process", "", 1, 0),
        ("", "other-process", 2, 3),
        ("", "power-cap", 100, 3),
        ("other-process", "", 0.5, 3),
        ("other-process", "other-process", 1, 3),
    ],
)
@pytest.mark.parametrize("paired", [False, True])
def test_disturbed_timings_pass_only_by_matching_calm_ones(
    compared, paired, old, new, slowdown, status
):
    sides = marked([transfer()], old), marked([transfer(1, slowdown=slowdown)], new)
    assert compared(*sides, paired=paired).status == status


@pytest.mark.parametrize("paired", [False, True])
def test_no_slowdown_of_2x_or_more_passes(compared, paired):
    chance, passes = random.Random(0), 0
    groups = [one for kind in natural_groups(machine.CASES).values() for one in kind]
    for seed in range(4):
        if paired:
            before = compared(*machine.paired_families(seed), paired=True)
        else:
            before = compared(machine.families(seed), machine.families(seed + 100))
        passes += before.status == 0
        for _ in range(60):
            lone = frozenset([chance.choice(machine.CASES)])
            group = chance.choice([lone, lone, chance.choice(groups), frozenset(machine.CASES)])
            factor = chance.choice([2, 2, 2 * 50 ** chance.random()])
            shifts = before.shifts.slowed(
                np.isin(before.shifts.case, list(group)), math.log(factor)
            )
            assert replace(before, shifts=shifts).status != 0, (seed, factor, group)
    assert passes >= 3  # Or the loop showed nothing.


def test_noise_cannot_carry_a_doubled_timing_through(compared):
    """However noisy a timing: if two runs pass both ways round, doubling it fails."""
    chance, passes = np.random.default_rng(0), 0
    for _ in range(12):
        old, new = (transfer(seed, sizes=range(6)) for seed in (0, 1))
        case = old.rows[0]["case"]
        for row in (row for row in old.rows + new.rows if row["case"] == case):
            row["call_us_p50"] *= chance.lognormal(0, 0.6)
        if compared([old], [new]).status == compared([new], [old]).status == 0:
            passes += 1
            slowed(new, 2, lambda row, case=case: row["case"] == case, ["call_us_p50"])
            assert compared([old], [new]).status != 0
    assert passes >= 4


def test_a_wide_tolerance_widens_what_passes(compared):
    assert compared([transfer()], [transfer(1, slowdown=2.5)], rules=Rules(2)).status == 0
