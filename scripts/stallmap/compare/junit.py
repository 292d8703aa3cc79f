"""A comparison or a fleet as JUnit XML, for the page on which a CI system lists tests."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from stallmap.compare.cases import family_of, grouped
from stallmap.compare.fleet import Fleet
from stallmap.compare.fleet_screen import report_lines
from stallmap.compare.results import Outcome
from stallmap.compare.rules import Status
from stallmap.compare.summary import Summary
from stallmap.output.text import printable
from stallmap.runs import InputError

Problem = Literal["", "failure", "error", "skipped"]
PROBLEMS: dict[Status, Problem] = {
    Status.PASSED: "",
    Status.REGRESSION: "failure",
    Status.INCONCLUSIVE: "error",
}
_ROOT = '<testsuites name="stallmap"'


@dataclass(frozen=True)
class Check:
    suite: str
    name: str
    problem: Problem = ""
    lines: tuple[str, ...] = ()


def comparison_checks(summary: Summary) -> Iterator[Check]:
    """One for the whole, which fails unless the exit status is 0, and one for each case."""
    comparison = summary.comparison
    lines = [summary.tally, *map(str, comparison.doubts), *(summary.remedy or ())]
    yield Check("comparison", "conclusion", PROBLEMS[comparison.status], tuple(lines))
    untold = (Outcome.NOT_COMPARED, Outcome.UNCONFIRMED, Outcome.NOISY)
    for results in grouped(comparison.results, lambda result: result.case):
        problem: Problem = "failure"
        shown = [result for result in results if result.outcome is Outcome.REGRESSION]
        if not shown:
            shown = [result for result in results if result.outcome in untold]
            problem = "skipped" if shown else ""
        yield Check(family_of(results[0].case), results[0].case, problem, tuple(map(str, shown)))


def fleet_checks(fleet: Fleet) -> Iterator[Check]:
    for report in fleet.reports:
        lines = (*(line.text for line in report_lines(report)), *(report.remedy or ()))
        yield Check(report.group, report.name, PROBLEMS[report.status], lines)


def save_junit(checks: Iterable[Check], path: Path) -> None:
    def count(element: ElementTree.Element, part: list[Check]) -> None:
        element.set("tests", str(len(part)))
        for name, problem in (("failures", "failure"), ("errors", "error"), ("skipped",) * 2):
            element.set(name, str(sum(check.problem == problem for check in part)))

    checks = list(checks)
    root = ElementTree.Element("testsuites", name="stallmap")
    count(root, checks)
    for part in grouped(checks, lambda check: check.suite):
        name = printable(part[0].suite)
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        count(suite, part)
        for check in part:
            test = ElementTree.SubElement(
                suite, "testcase", classname=name, name=printable(check.name)
            )
            if check.problem:
                lines = [printable(line) for line in check.lines]
                ElementTree.SubElement(test, check.problem, message=lines[0]).text = "\n".join(
                    lines
                )
    ElementTree.indent(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def clear_junit(path: Path) -> None:
    """Empties an earlier file of ours, so that no stale pass survives. Refuses any other."""
    if path.is_file():
        with path.open(encoding="utf-8", errors="replace") as file:
            start = file.read(200)
        if start and _ROOT not in start:
            raise InputError(
                f"{path}: exists, and was not written by this command; "
                "move it or choose another --junit"
            )
        path.write_bytes(b"")
