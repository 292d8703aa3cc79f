"""Verdicts across GPUs and drivers, with the differences marked."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from stallmap.output.numbers import counted
from stallmap.output.tables import Cell, Table
from stallmap.report import waiting
from stallmap.report.conditions import fold_calls, point_of
from stallmap.report.family_tables import (
    FOLDED_READING,
    Row,
    finding_columns,
    folded_rows,
    headings,
    table_of,
)
from stallmap.report.sources import Case, Setup
from stallmap.report.spelling import is_unbounded, result_cell, status_cell
from stallmap.runs import Column, Family

Pooled = dict[Setup, pd.DataFrame]  # One family's cases.

_NOT_RUN = Cell("not run", "muted")
_DIFFERS = "≠ "
_MARKING = (
    "≠ marks an answer other than the row's most common one (the first, in a tie); ranges "
    "that overlap agree. Runs of one GPU and driver are pooled, and "
    "a verdict that differs between them is unstable."
)


def matrix_tables(
    setups: Sequence[Setup], families: dict[str, Family], pooled: dict[str, Pooled]
) -> list[Table]:
    """An overview, every call's waiting verdict, and whatever else differs by family."""
    labels = [f"{setup.gpu}, {setup.software}" for setup in setups]
    tally: dict[Setup, Counter[bool]] = {setup: Counter() for setup in setups}
    tables: list[Table | None] = []
    for name, family in families.items():
        columns = [column for column in finding_columns(family) if column.better]
        if not columns:
            continue
        cases = [_by_name(pooled[name].get(setup), columns) for setup in setups]
        everyone = {key: case for one in cases for key, case in one.items()}
        answers = {
            key: _marked([one.get(key) for one in cases], family, columns) for key in everyone
        }
        for cells in answers.values():
            for setup, cell in zip(setups, cells, strict=True):
                if cell.tone != "muted":
                    tally[setup][cell.text.startswith(_DIFFERS)] += 1
        if waiting.reads_as_waiting(family):
            tables.append(_waits_matrix(labels, everyone, answers))
            continue
        rows = folded_rows(
            family, ((everyone[key], cells) for key, cells in answers.items() if _differ(cells))
        )
        title, header = f"{name}: answers that differ", [*headings(family), *labels]
        tables.append(
            table_of(f"matrix-{name}", title, header, rows, f"{FOLDED_READING} {_MARKING}")
        )
    return [_overview(tally), *filter(None, tables)]


def _by_name(cases: pd.DataFrame | None, columns: list[Column]) -> dict[str, Case]:
    if cases is None:
        return {}
    answered = cases[[column.name for column in columns]].notna().any(axis="columns")
    asked = cases[answered | (cases["status"] != "ok")]
    return {case["case"]: case for case in asked.to_dict("records")}


def _answer(case: Case | None, family: Family, columns: list[Column]) -> Cell:
    """Muted if there is nothing to compare."""
    if case is None:
        return _NOT_RUN
    if case["status"] != "ok":
        return Cell(status_cell(case["status"]).text, "muted")
    if waiting.reads_as_waiting(family):
        return Cell(waiting.observed(case).text)
    texts = {column.name: result_cell(case, column).text for column in columns}
    if len(texts) == 1:
        return Cell(texts[columns[0].name])
    return Cell("; ".join(f"{name} {text}" for name, text in texts.items() if text))


def _marked(cases: list[Case | None], family: Family, columns: list[Column]) -> tuple[Cell, ...]:
    """One case's answer in each set-up."""
    cells = [_answer(case, family, columns) for case in cases]
    answers = Counter(cell for cell in cells if cell.tone != "muted")
    if len(answers) > 1:
        usual = cells.index(max(answers, key=answers.__getitem__))
        for index, (case, cell) in enumerate(zip(cases, cells, strict=True)):
            if cell in answers and not _agree(case, cases[usual], columns):
                cells[index] = Cell(_DIFFERS + cell.text, "warn")
    return tuple(cells)


def _agree(one: Case | None, other: Case | None, columns: list[Column]) -> bool:
    """Counts agree if their ranges overlap."""
    if one is None or other is None:
        return False
    return all(
        result_cell(one, column) == result_cell(other, column)
        or (
            column.kind == "count"
            and is_unbounded(one, column) == is_unbounded(other, column)
            and one[f"{column.name}_low"] <= other[f"{column.name}_high"]
            and other[f"{column.name}_low"] <= one[f"{column.name}_high"]
        )
        for column in columns
    )


def _differ(cells: Sequence[Cell]) -> bool:
    return any(cell.text.startswith((_DIFFERS, "unstable", "failed")) for cell in cells)


def _quiet(cells: Sequence[Cell]) -> bool:
    return all(cell.text in (waiting.NO_WAIT.text, _NOT_RUN.text) for cell in cells)


def _listed(calls: Sequence[str], cells: Sequence[Cell]) -> str:
    many = _quiet(cells) and len(calls) > waiting.MOST_NAMED
    return counted(len(calls), "other call") if many else ", ".join(calls)


def _waits_matrix(
    labels: list[str], cases: dict[str, Case], answers: dict[str, tuple[Cell, ...]]
) -> Table | None:
    outcomes = {
        point_of(cases[key]): cells
        for key, cells in answers.items()
        if any(cell.text not in ("unsupported", _NOT_RUN.text) for cell in cells)
    }
    folded = sorted(fold_calls(outcomes), key=lambda row: (not _differ(row[2]), _quiet(row[2])))
    rows: list[Row] = [
        [_listed(calls, cells), "; ".join(when), *cells] for calls, when, cells in folded
    ]
    title = "What each call waits for, by GPU and driver"
    caption = f"Rows that differ come first. {_MARKING} {waiting.READING}"
    return table_of("matrix-waits", title, ["Calls", "When", *labels], rows, caption)


def _overview(tally: dict[Setup, Counter[bool]]) -> Table:
    in_order = sorted(tally, key=lambda setup: setup.software_order)
    drivers = list(dict.fromkeys(setup.software for setup in in_order))
    grid: dict[str, dict[str, Cell]] = {}
    for setup, counts in tally.items():
        answers = counted(counts.total(), "answer")
        differing = Cell(f"{_DIFFERS}{counts[True]:,} of {answers}", "warn")
        grid.setdefault(setup.gpu, {})[setup.software] = (
            differing if counts[True] else Cell(answers)
        )
    return Table(
        "matrix",
        "Verdicts and counts by GPU and driver",
        ["GPU", *drivers],
        [
            [gpu, *(cells.get(driver, _NOT_RUN) for driver in drivers)]
            for gpu, cells in grid.items()
        ],
        "≠ counts the cases whose answer is not the most common one among these GPUs and drivers.",
    )
