"""What counts, controls, revisions and tails do to a comparison. It never passes blind."""

import random

import pytest

import made_up
from made_up import calling, column, cost, edited, queue, slowed, transfer
from stallmap.compare.results import Outcome


def with_work(family, affected, factor):
    for row in filter(affected, family.rows):
        row["instructions"] = round(3000 * factor) if "instructions" in row else None
    return family


def test_controls_make_unpaired_runs_sharp(compared):
    def new():
        return transfer(1, slowdown=1.3, noise=0.01)

    assert compared([transfer(noise=0.01), cost()], [new(), cost(1)]).status == 1
    assert compared([transfer(), cost()], [transfer(1), cost(1)]).status == 0


@pytest.mark.parametrize(("slowdown", "status"), [(1.05, 0), (1.15, 3), (1.6, 3), (10, 1)])
def test_a_slowdown_that_all_calls_share_is_never_excused(compared, slowdown, status):
    assert compared([cost()], [cost(1, slowdown=slowdown)]).status == status


def test_a_host_that_slows_the_controls_confirms_nothing_of_its_own_size(compared):
    busy = [transfer(1, slowdown=1.6), cost(1, slowdown=1.6)]
    assert compared([transfer(), cost()], busy).status == 3


def test_a_faster_host_hides_no_slowdown(compared):
    assert compared([transfer(), cost(slowdown=1.4)], [transfer(1), cost(1)]).status == 3


@pytest.mark.parametrize(("factor", "status"), [(0.5, 0), (1.1, 0), (3, 1)])
def test_a_count_alone_is_a_regression_only_if_the_call_must_be_slower(compared, factor, status):
    comparison = compared([cost()], [with_work(cost(1), calling(3), factor)])
    assert (comparison.status, list(comparison.counts.changed)) == (status, ["cost/call:cuF3"])


def test_the_count_stands_beside_the_time_and_joins_functions_with_one_cause(compared):
    new = with_work(slowed(cost(1), 2, calling(1, 2, 3)), calling(1, 2), 1.5)
    findings = compared([cost()], [with_work(new, calling(3), 1.2)]).regressions
    assert sorted((len(one.cases), one.summary.partition("µs, ")[2]) for one in findings) == [
        (1, "instructions 3,000 → 3,600"),
        (2, "instructions 3,000 → 4,500"),
    ]


@pytest.mark.parametrize(("number", "factor", "status"), [(39, 9, 0), (39, 12, 1), (0, 2, 1)])
def test_a_set_up_function_fails_only_for_ten_microseconds(compared, number, factor, status):
    assert compared([cost()], [slowed(cost(1), factor, calling(number))]).status == status


def test_what_cost_says_of_set_up_holds_in_other_families(compared):
    def small(seed, slowdown):
        family = transfer(seed, slowdown=slowdown, sizes=[4])
        for row in family.rows:
            row["case"] = row["case"].replace("cudaMemcpyAsync", "cuF39")
        return family

    assert compared([small(0, 1), cost()], [small(1, 2), cost(1)]).status == 0


def test_a_descriptive_timing_is_reported_and_never_gates(compared):
    def marked(family):
        family.descriptive = [
            {"case": f"cost/call:cuF{n}", "column": "call_us_p50", "reason": "a race"}
            for n in range(5)
        ]
        return [family]

    new = slowed(slowed(cost(1), 5, calling(0)), 9, lambda r: r["process"] and calling(1, 2, 3)(r))
    comparison = compared(marked(cost()), marked(new))
    assert (comparison.status, comparison.tally[Outcome.CHANGE]) == (0, 1)


def test_a_revised_column_is_not_compared_and_needs_a_new_baseline(run_compare, write_sides):
    new = slowed(transfer(1), 5, columns=["call_us_p50"])
    new.columns[5]["revision"] = 2
    status, text = run_compare(*write_sides([transfer()], [new]))
    assert (status, "stallmap changed how" in text, "new baseline: run" in text) == (3, True, True)


def test_what_the_old_release_lacked_does_not_count_against_a_pass(compared):
    new = transfer(1)
    new.columns.append(column("forward_us_p50", "timing", "us", "lower"))
    edited(new, slice(None), forward_us_p50=1.0)
    assert compared([transfer()], [new, cost(), queue()]).status == 0


def test_two_builds_of_one_version_are_two_drivers(run_compare, write_sides):
    builds = [{"driver_facts": {"build_id": name}} for name in "ab"]
    old, new = write_sides([queue()], [queue()], builds[0], **builds[1])
    assert "only the user-mode driver differs" in " ".join(run_compare(old, new)[1].split())
    status, text = run_compare(old.parent, made_up.write_run(old.parent.with_name("third")))
    assert (status, "differ in the driver's build" in text) == (2, True)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(("processes", "factor"), [(2, 4), (1, 1000)])
def test_slow_processes_throughout_a_family_do_not_pass(compared, paired, processes, factor):
    new = slowed(transfer(1, 5), factor, lambda row: row["process"] < processes)
    assert compared([transfer(0, 5), cost()], [new, cost(1)], paired=paired).status != 0


@pytest.mark.parametrize("name", ["call_us_p99", "call_us_max"])
@pytest.mark.parametrize(("factor", "statuses"), [(3, [0, 0]), (100, [3, 1])])
def test_a_far_worse_tail_does_not_pass(compared, name, factor, statuses):
    def with_tail(seed, factor):
        family, luck = transfer(seed), random.Random(seed)
        family.columns.append(column(name, "timing", "us", "lower", judged=False))
        for row in family.rows:
            row[name] = 50 * luck.lognormvariate(0, 0.4) * (factor if row["bytes"] == 4 else 1)
        return [family]

    sides = with_tail(0, 1), with_tail(1, factor)
    assert [compared(*sides, paired=paired).status for paired in (False, True)] == statuses


@pytest.mark.parametrize(("old", "new", "status"), [(0, 1, 3), (0, 2, 1), (3, 4, 0), (1, 0, 0)])
def test_stuck_streams_may_move_by_one_but_not_from_none(compared, old, new, status):
    def stuck(count):
        described = column("stuck_streams", "count", "streams", "lower", judged=False)
        family = made_up.MadeUpFamily("aliasing", [described])
        family.add({}, stuck_streams=count)
        return [family]

    assert compared(stuck(old), stuck(new)).status == status


@pytest.mark.parametrize(("blind", "status"), [(2, 0), (3, 3), (8, 3)])
def test_a_pass_needs_95_percent_of_the_timed_cases(compared, blind, status):
    new = cost(1)
    new.rows = [row for row in new.rows if not (row["process"] and calling(*range(blind))(row))]
    assert compared([cost()], [new]).status == status


def test_a_pass_needs_some_case_of_every_family(compared):
    def lone(seed):
        family = transfer(seed, processes=1)
        del family.rows[1:]
        return family

    (doubt,) = compared([cost(), lone(0)], [cost(1), lone(1)]).doubts
    assert "none of a family's timed cases" in str(doubt)
