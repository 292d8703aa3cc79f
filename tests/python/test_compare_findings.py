"""What a comparison of two made-up runs concludes."""

import pytest

import made_up
import made_up_machine as machine
from made_up import blocking, edited, queue, threshold, transfer
from stallmap.compare.conclude import Context, compare
from stallmap.compare.evidence import load_evidence
from stallmap.compare.group import Section
from stallmap.compare.results import Outcome
from stallmap.compare.setup import notices, setup_differences
from stallmap.compare.summary import Summary
from stallmap.compare.tables import detailed_tables
from stallmap.runs import InputError


def of_folders(folder):
    return compare(load_evidence(folder / "old", folder / "new"), Context())


def summaries(comparison):
    return [(finding.outcome, finding.summary) for finding in comparison.findings]


def test_equal_runs_have_no_finding(compared):
    comparison = compared(None, None)
    assert comparison.findings == setup_differences(comparison.evidence) == []
    assert Summary(comparison).tally == "No regression found. Cases: unchanged 492."


def test_a_call_that_newly_waits_is_one_finding_for_its_related_cases(compared):
    waiting = edited(blocking(), slice(-2, None), waits_own=True, waits_legacy=True)
    (finding,) = compared([blocking()], [waiting]).regressions
    assert finding.summary == "waits_own false → true; waits_legacy false → true"
    assert (
        finding.subject == "blocking, 2 cases: call=cudaLaunchKernel, stream=blocking|nonblocking"
    )
    assert compared([waiting], [blocking()]).findings[0].outcome is Outcome.IMPROVEMENT


def test_a_verdict_that_is_neither_good_nor_bad_is_only_a_change(compared):
    comparison = compared([blocking()], [edited(blocking(), done_on_return=True)])
    assert summaries(comparison) == [(Outcome.CHANGE, "done_on_return false → true")]


@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ((1023, 1023, True), (1021, 1021, True), Outcome.UNCHANGED),
        ((1023, 1023, True), (255, 255, True), Outcome.REGRESSION),
        ((3, 3, True), (2, 2, True), Outcome.REGRESSION),
        ((1, 1, True), (0, 0, True), Outcome.REGRESSION),
        ((500, 500, True), (450, 500, True), Outcome.UNCHANGED),
        ((500, 500, True), (100, 500, True), Outcome.UNCONFIRMED),
        ((500, 500, True), (600, 700, True), Outcome.IMPROVEMENT),
        ((9000, 9000, False), (8000, 8000, False), Outcome.UNCHANGED),
        ((9000, 9000, False), (4000, 4000, True), Outcome.REGRESSION),
        ((4000, 4000, False), (9000, 9000, True), Outcome.UNCHANGED),
        ((4000, 4000, True), (9000, 9000, False), Outcome.IMPROVEMENT),
    ],
)
def test_counts_are_compared_as_ranges(compared, old, new, outcome):
    names = ("capacity", "capacity_max", "limit_found")
    sides = ([edited(queue(), **dict(zip(names, side, strict=True)))] for side in (old, new))
    outcomes = [finding.outcome for finding in compared(*sides).findings]
    assert outcomes == ([] if outcome is Outcome.UNCHANGED else [outcome])


def test_cases_match_by_name_when_an_axis_column_differs(compared):
    scaled = edited(queue(250), slice(None), queue_scale="0.25x")
    comparison = compared([queue()], [scaled], settings={"CUDA_SCALE_LAUNCH_QUEUES": "0.25x"})
    assert [(len(finding.cases), finding.summary) for finding in comparison.regressions] == [
        (8, "capacity 1,000 calls → 250 calls, 500 calls → 125 calls")
    ]
    assert setup_differences(comparison.evidence) == [
        ("settings.CUDA_SCALE_LAUNCH_QUEUES", "none", "0.25x")
    ]


def test_a_count_that_appears_is_a_change_if_absence_is_a_result(compared):
    def cliff(size):
        family = made_up.MadeUpFamily("cliffs", [made_up.column("cliff", "count", "bytes")])
        family.add({}, cliff=size)
        return [family, queue()]

    assert summaries(compared(cliff(None), cliff(4096))) == [(Outcome.CHANGE, "cliff none → 4 KiB")]
    assert compared(cliff(None), cliff(None)).findings == []


@pytest.mark.parametrize(
    ("old", "new", "outcome", "section"),
    [
        ("ok", "failed", Outcome.REGRESSION, Section.GAPS),
        ("failed", "failed", Outcome.NOT_COMPARED, Section.GAPS),
        ("failed", "ok", Outcome.NOT_COMPARED, Section.GAPS),
        ("ok", "unsupported", Outcome.NOT_COMPARED, Section.GAPS),
        ("ok", "unstable", Outcome.NOISY, Section.NOISY),
    ],
)
def test_a_case_that_is_not_ok_is_never_a_pass(compared, old, new, outcome, section):
    comparison = compared(*([edited(threshold(), status=status)] for status in (old, new)))
    assert [(one.outcome, one.section) for one in comparison.findings] == [(outcome, section)]
    assert comparison.tally == {outcome: 1, Outcome.UNCHANGED: 7}


def test_one_failed_process_of_ten_is_a_new_failure(compared):
    comparison = compared([transfer()], [edited(transfer(), status="failed", reason="crashed")])
    assert [(one.summary, one.details) for one in comparison.findings] == [
        ("newly fails", ("crashed",))
    ]


def test_missing_families_and_values_are_listed(compared):
    comparison = compared([queue(), threshold()], [edited(queue(), capacity=None)])
    assert {summary for _, summary in summaries(comparison)} == {
        "ok → missing",
        "capacity ok → no value",
    }
    assert comparison.tally == {Outcome.NOT_COMPARED: 9, Outcome.UNCHANGED: 11}


def test_a_column_in_another_unit_is_not_compared(compared):
    other = transfer(slowdown=1000)
    other.columns[5]["unit"] = "ns"
    comparison = compared([transfer()], [other])
    assert {result.name for result in comparison.regressions[0].results} == {"total_us_p50"}
    assert comparison.findings[-1].summary.startswith("call_us_p50")


def test_sides_with_nothing_in_common_cannot_be_compared(compared):
    with pytest.raises(InputError, match="no measured case in common"):
        compared([queue()], [transfer()])


@pytest.mark.parametrize("how", [{"noise": 0.7}, {"processes": 1}])
def test_noisy_timings_are_not_passes(compared, how):
    comparison = compared([transfer(**how)], [transfer(1, **how)])
    assert comparison.tally[Outcome.NOISY] > 8
    assert Summary(comparison).tally.startswith("Inconclusive")


def test_a_lower_rate_is_slower(compared):
    def rates(**how):
        family = transfer(**how)
        for column in family.columns:
            column["judged"] = column["name"] == "bandwidth_gbps"
        return [family]

    (finding,) = compared(rates(), rates(seed=1, slowdown=2)).regressions
    assert finding.ratio.value == pytest.approx(2, abs=0.1)


def test_a_shift_of_all_calls_is_one_finding_and_a_larger_one_is_another(compared):
    new = made_up.slowed(made_up.cost(1, slowdown=1.5), 3, made_up.calling(7))
    first, rest = compared([made_up.cost()], [new], paired=True).regressions
    assert (first.summary[:9], rest.summary[:24]) == ("cuF7: 4.5", "34 functions alike (1.50")


def test_each_column_gets_a_figure_as_a_whole_even_within_the_tolerance(compared):
    comparison = compared(
        *machine.paired_families(0, -0.03 * machine.having("launch/")), paired=True
    )
    ratios = {row[0]: row[3] for row in detailed_tables(Summary(comparison))[1].rows}
    assert float(ratios["launch"]) == pytest.approx(0.97, abs=0.005)
    assert float(ratios["transfer"]) == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize(("pair", "regressions"), [("x", 1), ("y", 0)])
def test_runs_are_paired_only_with_their_own_partner(compared, pair, regressions):
    comparison = compared(
        [transfer(noise=0.3)],
        [transfer(noise=0.3, slowdown=1.08)],
        {"variant": {"name": "old", "pair": "x"}},
        variant={"name": "new", "pair": pair},
    )
    assert len(comparison.regressions) == regressions


def test_another_machine_is_compared_with_a_warning(compared):
    assert "mix driver and machine" in next(notices(compared(None, None, gpu="Other").evidence))


@pytest.mark.parametrize(
    ("uuid", "slowdown", "outcome"),
    [
        ("GPU-0", 1.4, Outcome.REGRESSION),
        ("another", 1.4, Outcome.UNCONFIRMED),
        ("another", 2, Outcome.REGRESSION),
    ],
)
def test_machines_differ_more_than_repeats_on_one_show(tmp_path, uuid, slowdown, outcome):
    for seed in range(3):
        made_up.write_run(tmp_path / f"old/{seed}", [transfer(seed)])
    new = made_up.write_run(tmp_path / "new", [transfer(3, slowdown=slowdown)]) / "manifest.json"
    new.write_text(new.read_text().replace("GPU-0", uuid))
    assert [finding.outcome for finding in of_folders(tmp_path).findings] == [outcome]


def test_a_folder_gives_the_range_of_its_runs(tmp_path):
    made_up.write_run(tmp_path / "old/a", [queue(1000), blocking()])
    made_up.write_run(tmp_path / "old/b", [queue(800), edited(blocking(), waits_own=True)])
    made_up.write_run(tmp_path / "new", [queue(900), blocking()])
    assert summaries(of_folders(tmp_path)) == [(Outcome.NOISY, "waits_own true or false → false")]


def test_a_run_is_compared_with_the_rest_of_its_folder(tmp_path):
    first, last = (made_up.write_run(tmp_path / name, [queue()], started=name) for name in "ab")
    assert [run.path for run in load_evidence(tmp_path, last).old.runs] == [first]


def test_a_side_cannot_mix_drivers(tmp_path):
    for name, driver in (("old/a", "580.1"), ("old/b", "595.1"), ("new", "595.1")):
        made_up.write_run(tmp_path / name, [queue()], driver=driver, started=name)
    with pytest.raises(InputError, match=r"differ in driver \(580.1 and 595.1\)"):
        of_folders(tmp_path)


def test_a_case_is_judged_by_its_undisturbed_processes(compared):
    throttled = made_up.disturbed(transfer(1), lambda row: row["process"] < 4)
    for row in throttled.rows:
        row["total_us_p50"] *= 3 if row.get("disturbed") else 1
    comparison = compared([made_up.disturbed(transfer(), lambda row: False)], [throttled])
    assert Summary(comparison).tally == "No regression found. Cases: unchanged 16."


def test_the_notice_names_each_control_that_moved(compared):
    old, new = transfer(), transfer(1)
    old.host_controls = {"lock_us": [100.0] * 10, "syscall_us": [1.0] * 10, "fault_us": []}
    new.host_controls = {"lock_us": [140.0] * 10, "syscall_us": [1.0] * 10, "later_us": [1.0] * 10}
    assert list(notices(compared([old], [new]).evidence)) == [
        "The host itself changed. With no driver involved, lock_us took 1.40x."
    ]
