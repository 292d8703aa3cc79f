"""The async-vs-sync table: what each call waits for, beside what NVIDIA documents."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from stallmap.output.numbers import counted, format_bytes
from stallmap.output.tables import Cell, Table
from stallmap.report.folding import Outcome, Point, fold, fold_to_conditions
from stallmap.report.sources import Case, Results
from stallmap.report.spelling import (
    MEMORY_KINDS,
    axis_value,
    call_name,
    in_order,
    status_cell,
)
from stallmap.runs import Family

Names = tuple[str, ...]

_DOCUMENTED = {"async": "asynchronous", "may-wait": "may wait"}
_MEMORY_GROUPS = {
    "any": set(MEMORY_KINDS),
    "non-pageable": set(MEMORY_KINDS) - {"pageable"},
    "host": {"pageable", "pinned", "registered"},
    "page-locked": {"pinned", "registered"},
}

_NO_WAIT = Cell("does not wait", "good")
READING = (
    "A row holds for every memory kind, size and stream kind measured for its calls, unless it "
    "names some. Page-locked is pinned or registered; host is pageable or page-locked."
)
NO_GUARANTEE = "An observation is no guarantee: another GPU, driver or size may behave otherwise."


@dataclass(frozen=True)
class WaitRow:
    calls: Names
    when: Names
    observed: Cell
    documented: str
    surprise: str


def reads_as_waiting(family: Family) -> bool:
    needed = {"call", "src", "dst", "bytes", "stream", "waits_for", "surprise"}
    return family.name == "blocking" and needed <= family.columns.keys()


def observed(case: Case) -> Cell:
    if case["status"] != "ok":
        return status_cell(case["status"])
    if not (waited := case["waits_for"]):
        return Cell("not measured", "muted")
    if waited == "nothing":
        return _NO_WAIT
    return Cell(f"waits for {waited}", "bad" if waited == "the whole device" else "warn")


def _observed_order(cell: Cell) -> tuple[int, str]:
    """The widest waits first, and last what gave no verdict."""
    if cell.text.startswith("waits"):
        return int(cell.tone != "bad"), cell.text
    return 2 if cell == _NO_WAIT else 3, cell.text


def point_of(case: Case) -> Point:
    """Any axis that this table has no place for goes with the call's name."""
    known = {"call", "detail", "src", "dst", "bytes", "stream"}
    others = [part for part in case["case"].split("/")[1:] if part.split(":")[0] not in known]
    call = case["call"], " ".join([call_name(case), *others])
    return call, (case["src"], case["dst"]), axis_value(case["bytes"]), case["stream"]


def fold_calls(outcomes: Mapping[Point, Outcome]) -> list[tuple[Names, Names, Outcome]]:
    """Calls, the conditions under any of which they have an outcome, and that outcome."""
    conditions: dict[tuple[Names, Outcome], list[str]] = defaultdict(list)
    every_form = {point[0] for point in outcomes}
    for (forms, memory, sizes, streams), outcome in fold_to_conditions(outcomes).items():
        # A call's forms need no naming if they are all here.
        split = {call for call, _ in every_form - forms}
        calls = {form if call in split else call for call, form in forms}
        at = f" at {', '.join(map(_spell_size, in_order(sizes)))}" if sizes else ""
        on = f" on {'/'.join(in_order(streams))} stream" if streams else ""
        for pairs in _spell_memory(memory) or [""]:
            clause = f"{pairs}{at}{on}".strip() or "every case"
            conditions[tuple(sorted(calls)), outcome].append(clause)
    rows = [(calls, tuple(sorted(when)), outcome) for (calls, outcome), when in conditions.items()]
    return sorted(rows, key=lambda row: row[:2])


def wait_rows(results: Results) -> list[WaitRow]:
    outcomes = {}
    for case in results.cases.to_dict("records"):
        if case["status"] != "unsupported":
            says = case.get("documented", "")
            why = case["surprise"] if case["status"] == "ok" else ""
            outcomes[point_of(case)] = (observed(case), _DOCUMENTED.get(says, says), why)
    rows = [WaitRow(calls, when, *outcome) for calls, when, outcome in fold_calls(outcomes)]
    return sorted(rows, key=lambda row: (_observed_order(row.observed), not row.surprise))


def wait_caption(results: Results) -> str:
    unsupported = int((results.cases["status"] == "unsupported").sum())
    cases = counted(len(results.cases) - unsupported, "case")
    left_out = f", leaving out {unsupported:,} unsupported" if unsupported else ""
    return f"{results.source.caption}; {cases}{left_out}. {READING} {NO_GUARANTEE}"


def wait_table(name: str, results: Results, rows: list[WaitRow]) -> Table:
    return Table(
        name,
        f"What each CUDA call waits for on {results.source.manifest.gpu}",
        ("Calls", "When", "Observed", "NVIDIA documents", "Surprise"),
        [
            (", ".join(row.calls), "; ".join(row.when), row.observed, row.documented, row.surprise)
            for row in rows
        ],
        wait_caption(results),
    )


def _spell_size(size: float | str) -> str:
    return "no size" if isinstance(size, str) else format_bytes(size)


def _spell_memory(pairs: frozenset[tuple[str, str]]) -> list[str]:
    """As "host → device" and "device → pageable"."""
    boxes = fold({(src, dst): (src == "", dst == "") for src, dst in pairs})
    return [" → ".join(filter(None, map(_spell_kinds, box))) or "no buffer" for box in boxes]


def _spell_kinds(kinds: frozenset[str]) -> str:
    for name, members in _MEMORY_GROUPS.items():
        if kinds >= members:
            return "/".join([name, *in_order(kinds - members)])
    return "/".join(in_order(kinds))
