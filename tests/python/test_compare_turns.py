"""Interleaved runs whose workers took turns."""

import math

import pytest

import made_up
import made_up_machine as machine
from stallmap.compare.results import Outcome
from stallmap.runs import InputError, load_run, load_turns

GROUP = machine.having("graph", "legacy")


def in_group(row):
    return row["call"] == "graph" and row["stream"] == "legacy"


def launches(seed, change=0.0):
    return [side[1] for side in machine.paired_families(seed, change)]


@pytest.mark.parametrize("seed", range(3))
def test_one_driver_passes_beside_a_load_that_comes_and_goes(compared, seed):
    comparison = compared(*machine.paired_families(seed), paired=True)
    assert comparison.status == 0
    assert len(comparison.judged_cases) >= 0.95 * len(machine.CASES)


def test_a_tenth_slower_is_found_in_its_cases_alone(compared):
    comparison = compared(*machine.paired_families(0, math.log(1.1) * GROUP), paired=True)
    (finding,) = comparison.regressions
    assert all("call:graph" in case and "legacy" in case for case in finding.cases)
    assert finding.ratio.value == pytest.approx(1.1, abs=0.02)


def with_turns(*times):
    family = made_up.MadeUpFamily("f", [made_up.column("us_p50", "timing", "us", "lower")])
    for process in range(10):
        family.add({}, process, us_p50=min(times))
        for turn, time in enumerate(times):
            family.turns.append({"case": "f", "process": process, "turn": turn, "us_p50": time})
    return family


def test_a_pair_is_judged_by_its_turns_and_not_by_its_best_rows(compared):
    old, new = [with_turns(1.0, 4.0, 6.0, 8.0)], [with_turns(3.0, 4.0, 6.0, 8.0)]
    assert compared(old, new, paired=True).tally == {Outcome.UNCHANGED: 1}
    assert compared(old, new).tally == {Outcome.REGRESSION: 1}


@pytest.mark.parametrize(("side", "factor"), [(1, 1.15), (0, 1 / 1.15)])
def test_a_slowdown_planted_in_the_main_rows_alone_is_found(compared, side, factor):
    families = launches(0)
    made_up.slowed(families[side], factor, in_group)
    (finding,) = compared(families[:1], families[1:], paired=True).regressions
    assert finding.ratio.value == pytest.approx(1.15, abs=0.02)


def test_rows_stand_in_for_turns_that_are_missing(compared):
    old, new = launches(0, math.log(2) * GROUP)
    new.turns = [turn for turn in new.turns if "graph" not in turn["case"]]
    assert compared([old], [new], paired=True).tally[Outcome.REGRESSION] == 4


def test_cases_may_have_different_numbers_of_processes(compared):
    old, new = (made_up.transfer(seed, 30, slowdown=by) for seed, by in ((0, 1), (1, 1.2)))
    for family in (old, new):
        family.rows = [row for row in family.rows if row["process"] < 10 or row["bytes"] == 4]
    assert compared([old], [new], paired=True).tally == {Outcome.REGRESSION: 16}


@pytest.fixture
def turns_after(tmp_path):
    def load(change, family=None):
        run = made_up.write_run(tmp_path / "run", [family or with_turns(2.0, 1.0)])
        path = run / "turns/f.csv"
        path.write_text(change(path.read_text()))
        return load_turns(load_run(run), "f")

    return load


@pytest.mark.parametrize(
    "change", [str, lambda text: text + "f,9,1 5", lambda text: text + "f,9,1 2 1\n"]
)
def test_half_a_line_and_a_repeated_turn_do_no_harm(turns_after, change):
    assert list(turns_after(change)["us_p50"]) == [2, 1] * 10


def test_turns_of_a_row_that_is_not_ok_are_left_out(turns_after):
    failed = made_up.edited(with_turns(2.0, 1.0), status="failed")
    assert set(turns_after(str, failed)["process"]) == set(range(9))


@pytest.mark.parametrize(
    "line", ["f,x,1 1\n", "f,0,1 fast\n", "f,0,1,2,3\n", "f,,1 1\n", f"f,0,{'1 ' * 200}\n"]
)
def test_a_broken_file_is_named(turns_after, line):
    with pytest.raises(InputError, match=r"turns/f\.csv: not a table of turns"):
        turns_after(lambda text: text + line)
