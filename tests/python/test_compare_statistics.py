"""The timing method, on a simulated machine whose true changes are known."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import made_up_machine as machine
from stallmap.compare.chance import FALSE_DISCOVERY_RATE, real_rises
from stallmap.compare.judgement import judge
from stallmap.compare.rules import Rules
from stallmap.compare.samples import BOTH_ENDS, SLOWEST, Estimate, Samples, median, trimmed_mean
from stallmap.compare.sharing import share_variance

GROUPS = [("Async", "src:pinned"), ("bytes:1024/",), ("graph", "legacy"), ("cudaFree",)]


def judged(seed, change=0.0, rules=None, **how):
    return judge(machine.timings(seed, change, **how), rules or Rules())


def test_trimming_agrees_with_scipy():
    old, new = np.random.default_rng(0).normal(size=(2, 50, 10))
    assert trimmed_mean(old, SLOWEST).shift == pytest.approx(np.sort(old)[:, 1:5].mean(1))
    estimate = trimmed_mean(new, BOTH_ENDS).minus(trimmed_mean(old, BOTH_ENDS))
    expected = stats.ttest_ind(new, old, axis=1, equal_var=False, trim=0.25, alternative="greater")
    assert estimate.chance_of(estimate.shift) == pytest.approx(expected.pvalue, rel=1e-3)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("slowed_share", [0, 0.25])
def test_p_values_hold_beside_slowed_processes(paired, slowed_share):
    chance, shape = np.random.default_rng(3), (2, 20_000, 1, 10)
    spells = (chance.random(shape) < slowed_share) * 0.4
    estimate = Samples(*chance.normal(0, 0.02, shape) + spells, paired).estimate()
    p_values = estimate.chance_of(estimate.shift)
    assert 0.005 < np.mean(p_values < 0.025) < 0.035
    assert np.mean(p_values < 0.0005) < 0.0015


@pytest.mark.parametrize(("of_process", "widest_error"), [(0, 0.008), (0.05, 0.025)])
def test_turns_shed_hiccups_but_never_pass_for_processes(of_process, widest_error):
    chance, shape = np.random.default_rng(4), (10_000, 1, 10, 3)
    hiccups = 0.4 * chance.choice([-1, 0, 1], shape, p=[0.1, 0.8, 0.1])
    luck = chance.normal(0, of_process, shape[:3])
    estimate = Samples(0 * luck, luck, True, chance.normal(0, 0.02, shape) + hiccups).estimate()
    assert np.median(np.sqrt(estimate.variance)) < widest_error
    assert 0.01 < np.mean(estimate.chance_of(estimate.shift) < 0.025) < 0.04


def test_missing_processes_are_left_out():
    values = np.array([[1, np.nan, 2, 6], [np.nan, 1, np.nan, 3], [5] + [np.nan] * 3, [np.nan] * 4])
    estimate = trimmed_mean(values, BOTH_ENDS)
    assert estimate.shift == pytest.approx([3, 2, 5, np.nan], nan_ok=True)
    assert estimate.variance == pytest.approx([7 / 3, 1, np.nan, np.nan], nan_ok=True, abs=1e-5)
    assert trimmed_mean(values, SLOWEST).shift == pytest.approx([1.5, 2, 5, np.nan], nan_ok=True)
    assert median(values, 1) == pytest.approx([2, 2, 5, np.nan], nan_ok=True)


def test_sharing_raises_lucky_variances_and_lowers_none():
    alone = Samples(*np.random.default_rng(1).normal(size=(2, 200, 1, 10)), False).estimate()
    shared = share_variance(alone, machine.CASES[:200])
    assert shared.variance.min() > 2 * alone.variance.min()
    assert (shared.variance >= alone.variance).all()
    assert (shared.freedom > alone.freedom + 5).all()


def test_chance_seldom_passes_for_a_rise_and_steady_timings_cost_no_power():
    chance = np.random.default_rng(0)
    errors = np.repeat([0.001, 0.1], [1000, 20])
    freedom = np.full(len(errors), 1000)
    estimates = (Estimate(chance.normal(0, errors), errors**2, freedom) for _ in range(600))
    assert np.mean([real_rises(one, 0.05).any() for one in estimates]) < 2 * FALSE_DISCOVERY_RATE
    shifts = np.append(np.zeros(1019), 0.33)  # Real among 20 tests, and not among 1,020.
    assert real_rises(Estimate(shifts, errors**2, freedom), 0.05).tolist() == (shifts > 0).tolist()


def test_interval_of_a_group_allows_for_the_luck_that_its_cases_share():
    group, covered = machine.having("launch/"), []
    for seed in range(200):
        samples = machine.timings(seed, 0.1, drift_size=0).samples[group]
        low, high = samples.typical().estimate().interval()
        covered.append(low[0] < 0.1 < high[0])
    assert 0.9 <= np.mean(covered) <= 0.99


def test_further_processes_of_a_few_cases_do_not_speak_for_their_column():
    new = np.zeros((9, 1, 30))
    new[0], new[1:, :, 10:] = 1, np.nan
    assert Samples(0 * new, new, paired=True).typical().estimate().shift == [0]


@pytest.mark.parametrize(
    ("how", "most_doubts"), [({}, 22), ({"paired": True, "drift_size": 0.2}, 2), ({"runs": 3}, 42)]
)
def test_false_alarms_are_rare(how, most_doubts):
    judgements = [judged(seed, **how) for seed in range(50)]
    assert sum(one.slower.any() for one in judgements) <= 1
    assert sum(one.suspect.any() for one in judgements) <= most_doubts
    assert np.mean([one.judged.mean() for one in judgements]) > 0.9


@pytest.mark.parametrize(("slowdown", "tolerance"), [(1.10, 0.05), (1.05, 0.02)])
@pytest.mark.parametrize("words", GROUPS)
def test_taking_turns_finds_a_small_slowdown_in_a_group(words, slowdown, tolerance):
    group, rules = machine.having(*words), Rules(tolerance)
    change = math.log(slowdown) * group
    slower = [judged(seed, change, rules, paired=True).slower for seed in range(20)]
    assert sum(found[group].any() for found in slower) >= 19
    assert sum(found[~group].sum() for found in slower) <= 0.05 * np.sum(slower)


@pytest.mark.parametrize("words", GROUPS)
def test_unpaired_a_quarter_slower_in_a_group_seldom_passes(words):
    group = machine.having(*words)
    judgements = [judged(seed, math.log(1.25) * group) for seed in range(20)]
    assert sum((one.slower | one.suspect)[group].any() for one in judgements) >= 17


def test_on_a_noisy_host_a_quarter_slower_in_a_few_cases_seldom_passes():
    few, stopped = np.arange(len(machine.CASES)) < 3, 0
    for seed in range(40):
        timings = machine.timings(seed)
        old, new = np.random.default_rng(seed).normal(0, 0.08, (2, *timings.samples.old.shape))
        samples = replace(timings.samples, old=old, new=new + math.log(1.25) * few[:, None, None])
        judgement = judge(replace(timings, samples=samples), Rules())
        stopped += (judgement.slower | judgement.suspect)[few].any()
    assert stopped >= 36


def test_a_modest_common_shift_is_a_regression_only_when_paired():
    unpaired, paired = (judged(0, 0.12, paired=paired, drift_size=0) for paired in (False, True))
    assert not unpaired.slower.any()
    assert unpaired.unconfirmed.mean() > 0.5
    assert (paired.slower & paired.common).mean() > 0.9


def test_a_column_is_confirmed_whole_where_no_case_of_it_could_be():
    timings = machine.timings(0, paired=True)
    noise = np.random.default_rng(0).normal(0.08, 0.15, timings.samples.old.shape)
    samples = replace(timings.samples, new=timings.samples.old + noise)
    assert judge(replace(timings, samples=samples), Rules()).common.mean() > 0.4


def test_drift_does_not_hide_a_large_common_shift():
    assert all(judged(seed, math.log(2)).slower.mean() > 0.9 for seed in range(10))


def test_standing_still_while_the_rest_gets_faster_is_no_regression():
    still = machine.having("Async", "src:pinned")
    assert not any(judged(seed, -0.4 * ~still, paired=True).slower.any() for seed in range(20))


def test_a_slowdown_of_everything_within_the_tolerance_is_no_regression():
    assert sum(judged(seed, math.log(1.04), paired=True).slower.any() for seed in range(20)) <= 1


def test_a_machine_that_drifts_much_raises_no_alarm_given_several_runs():
    alarms = [judged(seed, runs=4, drift_size=0.25).slower.any() for seed in range(30)]
    assert sum(alarms) <= 1
