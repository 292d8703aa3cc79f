"""Interleaved runs whose workers took turns."""

import math

import pytest

import made_up
import made_up_machine as machine
from stallmap.compare.results import Outcome
from stallmap.runs import InputError, load_manifest
from stallmap.runs.turns import read_turns

GROUP = machine.having("graph", "legacy")


def in_group(row):
    return row["call"] == "graph" and row["stream"] == "legacy"


def launches(seed, change=0.0):
    return [side[1] for side in machine.paired_families(seed, change)]


@pytest.mark.parametrize("seed", range(3))
def test_one_driver_passes_beside_a_load_that_comes_and_goes(compared, seed):
    comparison = compared(*machine.paired_families(seed), paired=True)
    assert comparison.status == 0
    assert len(comparison.unjudged) <= 0.05 * len(machine.CASES)


def test_a_tenth_slower_is_found_in_its_cases_alone(compared):
    comparison = compared(*machine.paired_families(0, math.log(1.1) * GROUP), paired=True)
    (finding,) = comparison.regressions
    assert all("call:graph" in case and "legacy" in case for case in finding.cases)
    assert finding.ratio.value == pytest.approx(1.1, abs=0.04)


def with_turns(*times):
    family = made_up.MadeUpFamily("f", [made_up.column("us_p50", "timing", "us", "lower")])
    for process in range(10):
        family.add({}, process, us_p50=min(times))
        for turn, time in enumerate(times):
            family.turns.append({"case": "f", "process": process, "turn": turn, "us_p50": time})
    return family


def test_a_pair_is_judged_by_its_turns_and_not_by_its_best_rows(compared):
    old, new = [with_turns(1.0, 4.0, 6.0, 8.0)], [with_turns(1.45, 4.0, 6.0, 8.0)]
    assert compared(old, new, paired=True).tally == {Outcome.UNCHANGED: 1}
    assert compared(old, new).tally == {Outcome.REGRESSION: 1}


@pytest.mark.parametrize(("side", "factor"), [(1, 1.15), (0, 1 / 1.15)])
def test_a_slowdown_planted_in_the_main_rows_alone_is_found(compared, side, factor):
    families = launches(0)
    made_up.slowed(families[side], factor, in_group)
    (finding,) = compared(families[:1], families[1:], paired=True).regressions
    assert finding.ratio.value == pytest.approx(1.15, abs=0.04)


def test_rows_stand_in_for_turns_that_are_missing(compared):
    old, new = launches(0, math.log(2) * GROUP)
    new.turns = [turn for turn in new.turns if "graph" not in turn["case"]]
    assert compared([old], [new], paired=True).tally[Outcome.REGRESSION] == 4


def test_cases_may_have_different_numbers_of_processes(compared):
    old, new = (made_up.transfer(seed, 30, slowdown=by) for seed, by in ((0, 1), (1, 1.2)))
    for family in (old, new):
        family.rows = [row for row in family.rows if row["process"] < 10 or row["bytes"] == 4]
    assert compared([old], [new], paired=True).tally == {Outcome.REGRESSION: 16}


def test_a_row_that_is_not_ok_takes_its_turns_with_it(compared):
    old, new = with_turns(2.0, 1.0), with_turns(2.0, 1.0)
    for turn in new.turns[-2:]:
        turn["us_p50"] *= 1e6
    comparison = compared([old], [made_up.edited(new, status="unsupported")], paired=True)
    assert (comparison.status, list(comparison.shifts.shift)) == (0, [0])


def test_a_pair_is_recognized_among_other_runs(run_compare, tmp_path):
    for name, slowdown in (("old", 1), ("new", 1.1)):
        variant, folder = {"name": name, "pair": "x"}, tmp_path / name
        made_up.write_run(folder / "half", [made_up.transfer(slowdown=slowdown)], variant=variant)
        other = [made_up.transfer(len(name) + ord(name[0]))]
        made_up.write_run(folder / "earlier", other, started="2025")
        made_up.write_run(folder / "foreign", other, driver="470.1")
    status, text = run_compare(tmp_path / "old", tmp_path / "new", "--all")
    assert (status, "Paired" in text, "the pair's: 2 runs" in text) == (1, True, True)


@pytest.mark.parametrize(("started", "status"), [("2025", 0), ("2027", 3)])
def test_a_pair_settles_earlier_runs_and_hides_no_later_one(
    run_compare, write_sides, started, status
):
    old, new = write_sides([made_up.transfer()], [made_up.transfer(1)], paired=True)
    made_up.write_run(new / "other", [made_up.transfer(2, slowdown=3)], started=started)
    assert run_compare(old, new)[0] == status


def test_a_narrow_pair_does_not_speak_for_other_cases(run_compare, write_sides):
    old, new = write_sides(*([made_up.transfer(s, sizes=[4])] for s in (0, 1)), paired=True)
    made_up.write_run(old / "full", [made_up.transfer(2)], started="2025")
    made_up.write_run(new / "full", [made_up.transfer(3, slowdown=3)], started="2025")
    status, text = run_compare(old, new)
    assert (status, "regression 12," in text) == (1, True)


@pytest.fixture
def turns_after(tmp_path):
    def load(change, finished=True):
        run = made_up.write_run(tmp_path / "run", [with_turns(2.0, 1.0)])
        path = run / "turns/f.csv"
        path.write_bytes(change(path.read_text()).encode())
        return read_turns(run, load_manifest(run).families["f"], finished)["us_p50"].tolist()

    return load


@pytest.mark.parametrize(
    "change",
    [
        str,
        str.rstrip,
        lambda text: "\ufeff" + text.replace(",", ";").replace("\n", "\r\n"),
        lambda text: text.replace("case,process", '"Case","Process"') + ",,\n",
    ],
)
def test_turns_that_went_through_a_spreadsheet_read_the_same(turns_after, change):
    assert turns_after(change) == [[2, 1]] * 10


def test_a_killed_run_may_end_in_half_a_line(turns_after):
    assert turns_after(lambda text: text + "f,9,1 5", finished=False) == [[2, 1]] * 10


@pytest.mark.parametrize(
    "line",
    ["f,x,1 1\n", "f,0,1 fast\n", "f,0,1,2,3\n", "f,,1 1\n", f"f,0,{'1 ' * 200}\n", "f,9,1 5"],
)
def test_a_broken_line_is_named(turns_after, line):
    with pytest.raises(InputError, match=r"turns/f\.csv: line 12: "):
        turns_after(lambda text: text + line)
