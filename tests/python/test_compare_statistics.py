"""The timing method, on a simulated machine whose true changes are known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import made_up_machine as machine
from stallmap.compare.drift import allowance, drift_classes
from stallmap.compare.judgement import Rules, judge
from stallmap.compare.samples import BOTH_ENDS, SLOWEST, Samples, median, trimmed_mean
from stallmap.compare.sharing import share_variance

QUARTER = math.log(1.25)
TWO_MODES = machine.having("bytes:4096/")


def judged(seed, change=0.0, rules=None, **how):
    return judge(machine.timings(seed, change, **how), rules or Rules())


def test_trimming_agrees_with_scipy():
    old, new = np.random.default_rng(0).normal(size=(2, 50, 10))
    assert trimmed_mean(old, SLOWEST).shift == pytest.approx(np.sort(old)[:, :6].mean(1))
    before, after = (trimmed_mean(side, BOTH_ENDS) for side in (old, new))
    statistic = (after.shift - before.shift) / np.sqrt(before.variance + after.variance)
    expected = stats.ttest_ind(new, old, axis=1, equal_var=False, trim=0.1).statistic
    assert statistic == pytest.approx(expected)


@pytest.mark.parametrize("slowed_share", [0, 0.25])
def test_p_values_hold_and_slowed_processes_cost_little(slowed_share):
    estimate = with_spells(3, 20_000, slowed_share).estimate()
    assert 0.03 < np.mean(estimate.p_beyond(0) < 0.05) < 0.055
    assert np.mean(estimate.p_beyond(0) < 0.001) < 0.002
    assert np.median(estimate.error) < 0.02


def with_spells(seed, timings, slowed_share):
    chance, shape = np.random.default_rng(seed), (2, timings, 1, 10)
    spells = (chance.random(shape) < slowed_share) * 0.4
    return Samples(*chance.normal(0, 0.02, shape) + spells, paired=False)


@pytest.mark.parametrize(("slowed_share", "trim"), [(0, (0, 0.1)), (0.3, SLOWEST), (1, (0, 0.1))])
def test_more_processes_are_left_out_where_only_some_were_slowed(slowed_share, trim):
    samples = with_spells(0, 60, slowed_share)
    assert samples.sharpest_trim() == trim
    shifts = np.random.default_rng(1).normal(size=(60, 1, 1))
    assert replace(samples, new=samples.new + shifts).sharpest_trim() == trim


def test_a_few_timings_do_not_choose_their_own_trim():
    assert with_spells(0, 7, 0).sharpest_trim() == SLOWEST


@pytest.mark.parametrize("slowed_share", [0, 0.1, 0.3])
def test_choosing_the_trim_keeps_p_values_honest_in_the_smallest_block(slowed_share):
    blocks = (with_spells(seed, 8, slowed_share) for seed in range(800))
    p = np.array([replace(b, trim=b.sharpest_trim()).estimate().p_beyond(0) for b in blocks])
    assert np.mean(p < 0.05) < 0.06
    assert np.mean(p < 0.001) < 0.002


def test_missing_processes_are_left_out():
    values = np.array([[1, np.nan, 2, 6], [np.nan, 1, np.nan, 3], [np.nan] * 4])
    estimate = trimmed_mean(values, BOTH_ENDS)
    assert estimate.shift == pytest.approx([3, 2, np.nan], nan_ok=True)
    assert estimate.variance == pytest.approx([7 / 3, np.nan, np.nan], nan_ok=True)
    assert trimmed_mean(values, SLOWEST).shift == pytest.approx([1.5, 1, np.nan], nan_ok=True)
    assert median(values, 1) == pytest.approx([2, 2, np.nan], nan_ok=True)


def test_sharing_raises_lucky_variances_and_lowers_none():
    alone = Samples(*np.random.default_rng(1).normal(size=(2, 200, 1, 10)), False).estimate()
    shared = share_variance(alone, machine.CASES[:200])
    assert shared.variance.min() > 2 * alone.variance.min()
    assert (shared.variance >= alone.variance).all()
    assert (shared.freedom > alone.freedom + 5).all()


def test_interval_of_a_group_allows_for_the_luck_that_its_cases_share():
    group, covered = machine.having("launch/"), []
    for seed in range(200):
        samples = machine.timings(seed, 0.1, drift_size=0).samples[group]
        low, high = samples.typical().estimate().interval()
        covered.append(low[0] < 0.1 < high[0])
    assert 0.91 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize("how", [{}, {"paired": True, "drift_size": 0.2}, {"runs": 3}])
def test_false_alarms_are_rare(how):
    judgements = [judged(seed, **how) for seed in range(60)]
    assert sum(one.slower.any() for one in judgements) <= 2
    assert np.mean([one.judged.mean() for one in judgements]) > 0.8


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(
    "words",
    [("Async", "src:pinned"), ("bytes:1024/",), ("graph", "legacy")],
)
def test_a_quarter_slower_in_a_group_is_found(words, paired):
    group = machine.having(*words)
    slower = [judged(seed, QUARTER * group, paired=paired).slower for seed in range(20)]
    assert sum(found[group].any() for found in slower) >= 18
    assert sum(found[~group].sum() for found in slower) <= 0.05 * np.sum(slower)


def test_a_quarter_slower_in_half_of_a_small_family_is_never_silent():
    """Such a group has no peers to stand out from, so it must clear the drift allowance."""
    group = machine.having("cudaFree")
    judgements = [judged(seed, QUARTER * group) for seed in range(20)]
    assert sum(one.slower[group].any() for one in judgements) >= 15
    assert all((one.slower | one.unconfirmed)[group].any() for one in judgements)


def test_pairing_cancels_shared_noise_and_costs_nothing_without_it():
    old, new, shared = np.random.default_rng(2).normal(size=(3, 2000, 1, 10))
    plain, paired = (Samples(old, new, paired).estimate() for paired in (False, True))
    assert (paired.reach(1e-4) <= plain.reach(1e-4)).all()
    assert np.mean(paired.p_beyond(0) < 0.05) < 0.07
    drifting = Samples(old + 10 * shared, new + 10 * shared, paired=True).estimate()
    assert np.median(drifting.error) < 1.2 * np.median(plain.error)


def test_a_group_stands_out_from_a_run_that_drifted():
    group = machine.having("Async", "src:pinned") & ~TWO_MODES
    judgement = judged(0, 0.1 + QUARTER * group, drift_size=0)
    assert (judgement.slower == group).all()


def test_a_modest_common_shift_is_a_regression_only_when_paired():
    unpaired, paired = (
        judged(0, 0.12, Rules(drift=0.15), paired=paired, drift_size=0) for paired in (False, True)
    )
    assert not unpaired.slower.any()
    assert (unpaired.unconfirmed & unpaired.common).mean() > 0.9
    assert (paired.slower & paired.common).mean() > 0.7


def test_drift_does_not_hide_a_large_common_shift():
    assert all(judged(seed, math.log(1.6)).slower.mean() > 0.9 for seed in range(10))


def test_standing_still_while_the_rest_gets_faster_is_no_regression():
    still = machine.having("Async", "src:pinned")
    assert not any(judged(seed, -0.4 * ~still, paired=True).slower.any() for seed in range(20))


def test_a_slowdown_within_the_tolerance_is_no_regression():
    change = QUARTER * machine.having("Async", "src:pinned")
    assert not judged(0, change, Rules(tolerance=0.3), paired=True).slower.any()


def test_a_class_that_drifts_is_told_apart():
    cases = [case for case in machine.CASES if case.startswith("transfer/")]
    small = np.array([int(case.split("bytes:")[1].split("/")[0]) <= 4096 for case in cases])
    shifts = 0.1 * small + np.random.default_rng(0).normal(0, 0.01, len(cases))
    classes = [rows.tolist() for rows in drift_classes(cases, shifts)]
    assert classes == [np.flatnonzero(small).tolist(), np.flatnonzero(~small).tolist()]


def test_several_runs_a_side_measure_the_drift():
    def allowed(**how):
        return np.median(allowance(machine.timings(0, **how).samples, 0.14, measured=True))

    assert allowed() == pytest.approx(0.14)
    assert allowed(runs=5, drift_size=0) < 0.05
    assert allowed(runs=5, drift_size=0.15) > 0.25


def test_runs_that_lack_a_timing_do_not_shrink_its_allowance():
    samples = machine.timings(0, runs=3, drift_size=0).samples
    samples.old[0, 1:] = samples.new[0, 1:] = np.nan
    allowed = allowance(samples, 0.14, measured=True)
    assert allowed[0] == pytest.approx(0.14)
    assert allowed[1] < 0.1


def test_a_machine_that_drifts_much_raises_no_alarm_given_several_runs():
    alarms = [judged(seed, runs=4, drift_size=0.12).slower.any() for seed in range(30)]
    assert sum(alarms) <= 2
