"""The async-vs-sync table: what each call waits for, beside what NVIDIA documents."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from stallmap.output.numbers import format_bytes
from stallmap.output.tables import Cell, Table
from stallmap.report.folding import Outcome, Point, fold, fold_to_conditions
from stallmap.report.sources import Case, Results
from stallmap.report.spelling import MEMORY_KINDS, axis_value, counted, in_order, status_cell
from stallmap.runs import Family

FAMILY = "blocking"
_HELD = {
    "waits_own": "its stream",
    "waits_legacy": "the legacy stream",
    "waits_blocking": "other blocking streams",
    "waits_nonblocking": "other non-blocking streams",
}
# The legacy stream and the blocking ones wait for each other, so waiting for one's own stream
# shows at more than one gate.
_OWN_STREAM = {
    "legacy": (True, True, True, False),
    "per-thread": (True, True, False, False),
    "blocking": (True, True, False, False),
    "nonblocking": (True, False, False, False),
}
_DOCUMENTED = {"async": "asynchronous", "may-wait": "may wait", "unstated": "nothing"}
_HOST = frozenset(MEMORY_KINDS[:3])

WHOLE_DEVICE = Cell("waits for the whole device", "bad")
ITS_STREAM = Cell("waits for its stream", "warn")
NO_WAIT = Cell("does not wait", "good")

READING = (
    "A row holds for every memory kind, size and stream kind measured for its calls, unless it "
    "names some. Host memory is pageable, pinned or registered."
)
NO_GUARANTEE = "An observation is no guarantee: another GPU, driver or size may behave otherwise."


@dataclass(frozen=True)
class WaitRow:
    calls: tuple[str, ...]
    when: str
    observed: Cell
    documented: str
    surprise: str


def reads_as_waiting(family: Family) -> bool:
    needed = {"call", "src", "dst", "bytes", "stream", *_HELD}
    return family.name == FAMILY and needed <= family.columns.keys()


def observed(case: Case) -> Cell:
    if case["status"] != "ok":
        return status_cell(case["status"])
    pattern = tuple(None if pd.isna(case[name]) else bool(case[name]) for name in _HELD)
    if pattern == (False,) * 4:
        return NO_WAIT
    if pattern == (True,) * 4:
        return WHOLE_DEVICE
    if pattern == _OWN_STREAM.get(case["stream"]):
        return ITS_STREAM
    parts = []
    for verdict, words in ((True, "waits for"), (None, "not measured for")):
        held = [name for index, name in enumerate(_HELD.values()) if pattern[index] is verdict]
        if held:
            parts.append(f"{words} {', '.join(held)}")
    only = " only" * (pattern == _OWN_STREAM["nonblocking"])  # Not even for the legacy stream.
    return Cell("; ".join(parts) + only, "warn" if True in pattern else "muted")


def observed_order(cell: Cell) -> tuple[int, str]:
    """The widest waits first, and last what gave no verdict."""
    known = {WHOLE_DEVICE: 0, ITS_STREAM: 2, NO_WAIT: 3}
    return known.get(cell, 1 if cell.tone == "warn" else 4), cell.text


def surprise(seen: Cell, documented: str) -> str:
    waits = seen.text.startswith("waits")
    if (waits and documented == "async") or (seen == NO_WAIT and documented == "waits"):
        return "differs from the docs"
    return "undocumented wait" if waits and documented == "unstated" else ""


def point_of(case: Case) -> Point:
    call = f"{case['call']} ({case['detail']})" if case.get("detail") else case["call"]
    known = {"call", "detail", "src", "dst", "bytes", "stream"}
    named = (part.partition(":") for part in case["case"].split("/")[1:])
    call += "".join(f" {axis}:{value}" for axis, _, value in named if axis not in known)
    return call, (case["src"], case["dst"]), axis_value(case["bytes"]), case["stream"]


def fold_calls(outcomes: Mapping[Point, Outcome]) -> list[tuple[tuple[str, ...], str, Outcome]]:
    """Calls, the conditions under which they have an outcome, and that outcome."""
    rows = []
    for (calls, memory, sizes, streams), outcome in fold_to_conditions(outcomes).items():
        conditions = (
            _spell_memory(memory),
            "at " * bool(sizes) + ", ".join(_spell_size(size) for size in in_order(sizes)),
            "on " * bool(streams) + ", ".join(in_order(streams)) + " stream" * bool(streams),
        )
        when = " ".join(filter(None, conditions)) or "every case"
        rows.append((tuple(sorted(calls)), when, outcome))
    return sorted(rows, key=lambda row: row[:2])


def wait_rows(results: Results) -> list[WaitRow]:
    outcomes = {
        point_of(case): (observed(case), case.get("documented", ""))
        for case in results.cases.to_dict("records")
        if case["status"] != "unsupported"
    }
    rows = [
        WaitRow(calls, when, seen, _DOCUMENTED.get(says, says), surprise(seen, says))
        for calls, when, (seen, says) in fold_calls(outcomes)
    ]
    return sorted(rows, key=lambda row: observed_order(row.observed))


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
            (", ".join(row.calls), row.when, row.observed, row.documented, row.surprise)
            for row in rows
        ],
        wait_caption(results),
    )


def _spell_size(size: float | str) -> str:
    return "no size" if isinstance(size, str) else format_bytes(size)


def _spell_memory(pairs: frozenset[tuple[str, str]]) -> str:
    """As "host → device; device → pageable"."""
    boxes = fold({(src, dst): (src == "", dst == "") for src, dst in pairs})
    phrases = (" → ".join(filter(None, map(_spell_kinds, box))) or "no buffer" for box in boxes)
    return "; ".join(sorted(phrases))


def _spell_kinds(kinds: frozenset[str]) -> str:
    if kinds == frozenset(MEMORY_KINDS):
        return "any"
    return "/".join(["host", *in_order(kinds - _HOST)] if kinds >= _HOST else in_order(kinds))
