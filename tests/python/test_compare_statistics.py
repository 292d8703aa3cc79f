"""The timing method, on a simulated machine whose true changes are known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import made_up_machine as machine
from stallmap.compare.decide import FALSE_ALARMS, beyond
from stallmap.compare.rules import Rules
from stallmap.compare.statistics import (
    BOTH_ENDS,
    SLOWEST,
    Estimate,
    median_of_runs,
    moderated,
    trimmed_mean,
)

GROUPS = [("Async", "src:pinned"), ("bytes:1024/",), ("graph", "legacy"), ("cudaFree",)]


def test_trimming_agrees_with_scipy():
    old, new = np.random.default_rng(0).normal(size=(2, 50, 10, 1))
    assert trimmed_mean(old, SLOWEST).value == pytest.approx(np.sort(old[..., 0])[:, 1:5].mean(1))
    estimate = trimmed_mean(new, BOTH_ENDS).minus(trimmed_mean(old, BOTH_ENDS))
    expected = stats.ttest_ind(new, old, axis=1, equal_var=False, trim=0.25, alternative="greater")
    assert estimate.chance_of(estimate.value) == pytest.approx(expected.pvalue[:, 0], rel=1e-3)


@pytest.mark.parametrize("processes", [4, 10])
@pytest.mark.parametrize("slowed_share", [0, 0.1])
def test_p_values_hold_beside_slowed_processes(processes, slowed_share):
    chance, shape = np.random.default_rng(3), (2, 20_000, processes, 1)
    sides = chance.normal(0, 0.02, shape) + (chance.random(shape) < slowed_share) * 0.4
    old, new = (moderated(trimmed_mean(side, SLOWEST), np.zeros(20_000)) for side in sides)
    estimate = new.minus(old)
    p_values = estimate.chance_of(estimate.value)
    assert 0.003 < np.mean(p_values < 0.025) < 0.04
    assert np.mean(p_values < 0.0005) < 0.002


@pytest.mark.parametrize(("of_process", "widest_error"), [(0, 0.008), (0.05, 0.025)])
def test_turns_shed_hiccups_but_never_pass_for_processes(of_process, widest_error):
    chance, shape = np.random.default_rng(4), (10_000, 10, 3)
    hiccups = 0.4 * chance.choice([-1, 0, 1], shape, p=[0.1, 0.8, 0.1])
    luck = chance.normal(0, of_process, (*shape[:2], 1))
    estimate = trimmed_mean(luck + chance.normal(0, 0.02, shape) + hiccups, BOTH_ENDS)
    assert np.median(np.sqrt(estimate.variance)) < widest_error
    assert 0.01 < np.mean(estimate.chance_of(estimate.value) < 0.025) < 0.04


def test_missing_processes_are_left_out():
    values = np.array([[1, np.nan, 2, 6], [np.nan, 1, np.nan, 3], [5] + [np.nan] * 3, [np.nan] * 4])
    estimate = trimmed_mean(values[..., None], BOTH_ENDS)
    assert estimate.value == pytest.approx([3, 2, 5, np.nan], nan_ok=True)
    assert estimate.variance == pytest.approx([7 / 3, 1, np.nan, np.nan], nan_ok=True, abs=1e-5)


def test_moderation_raises_lucky_variances_and_lowers_none():
    alone = trimmed_mean(np.random.default_rng(1).normal(size=(200, 10, 1)), SLOWEST)
    shared = moderated(alone, np.zeros(200))
    assert shared.variance.min() > 2 * alone.variance.min()
    assert (shared.variance >= alone.variance).all()


def test_one_odd_run_moves_neither_the_median_nor_the_scatter():
    values = np.array([[0, 0.01, -0.01, 5, 0, np.nan]])
    middle, scatter = median_of_runs(Estimate(values, 0 * values + 1e-4, 0 * values + 4))
    assert (middle.value[0], scatter[0] < 0.02) == (0, True)


def test_chance_seldom_passes_for_a_rise_and_steady_timings_cost_no_power():
    chance = np.random.default_rng(0)
    errors = np.repeat([0.001, 0.1], [1000, 20])

    def risen(shifts, hosts=1):
        estimate = Estimate(shifts, errors**2, np.full(1020, 1000))
        return beyond(estimate, estimate.reach(), np.full(1020, 0.05), hosts)

    assert np.mean([risen(chance.normal(0, errors)).any() for _ in range(600)]) < 2 * FALSE_ALARMS
    shifts = np.append(np.zeros(1019), 0.33)  # Real among 20 tests, and not among 1,020.
    assert risen(shifts).tolist() == (shifts > 0).tolist()
    assert not risen(shifts, hosts=100).any()


def planted(comparison, words, factor):
    rows = np.isin(comparison.shifts.case, np.compress(machine.having(*words), machine.CASES))
    return replace(comparison, shifts=comparison.shifts.slowed(rows, math.log(factor))), rows


@pytest.mark.parametrize(("slowdown", "tolerance"), [(1.10, 0.05), (1.05, 0.02)])
def test_taking_turns_finds_a_small_slowdown_in_its_group_alone(compared, slowdown, tolerance):
    found = []
    for seed in range(5):
        before = compared(*machine.paired_families(seed), paired=True, rules=Rules(tolerance))
        for after, rows in (planted(before, words, slowdown) for words in GROUPS):
            assert after.decided.slower[~rows].sum() <= (tolerance < 0.05)
            found.append(after.decided.slower.any())
    assert sum(found) >= 19


def test_unpaired_there_is_no_false_alarm_and_three_tenths_slower_seldom_passes(compared):
    pairs = [compared(machine.families(seed), machine.families(seed + 100)) for seed in range(12)]
    assert not any(pair.status == 1 for pair in pairs)
    statuses = [planted(pair, words, 1.3)[0].status for pair in pairs for words in GROUPS]
    assert statuses.count(0) <= 2


def test_a_modest_common_shift_is_a_regression_only_when_paired(compared):
    unpaired = compared(machine.families(0, drift_size=0), machine.families(1, 0.12, drift_size=0))
    assert not unpaired.regressions
    assert compared(*machine.paired_families(0, 0.12), paired=True).decided.slower.mean() > 0.8


def test_standing_still_while_the_rest_gets_faster_is_no_regression(compared):
    change = -0.4 * ~machine.having("Async", "src:pinned")
    assert compared(*machine.paired_families(0, change), paired=True).status == 0


def test_a_slowdown_of_everything_within_the_tolerance_is_no_regression(compared):
    assert compared(*machine.paired_families(0, math.log(1.04)), paired=True).status == 0
