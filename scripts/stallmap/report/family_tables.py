"""A family's tables, from the manifest's description of its columns alone."""

from collections.abc import Iterable, Sequence

from stallmap.output.labels import short_name
from stallmap.output.numbers import counted
from stallmap.output.tables import Cell, Table
from stallmap.report.folding import Point, fold
from stallmap.report.sources import Case, Results
from stallmap.report.spelling import (
    axis_value,
    in_order,
    result_cell,
    spell_values,
    status_cell,
    value_order,
)
from stallmap.runs import Column, Family

Row = list[str | Cell]

BAND_MEANING = "the 10th to 90th percentile of the processes"
FOLDED_READING = "A row stands for every combination of the values that it lists."


def finding_columns(family: Family) -> list[Column]:
    """Verdicts and judged counts, less those that another count's wording takes in."""
    return [
        column
        for column in _shown(family, "verdict", "count")
        if column.kind == "verdict" or column.judged
    ]


def findings_table(name: str, results: Results) -> Table | None:
    family = results.family
    findings = finding_columns(family)
    columns = [*findings, *family.of_kind("note")]
    answers = [
        (case, [result_cell(case, column) for column in columns]) for case in results.ok_records
    ]
    answers = [(case, cells) for case, cells in answers if any(map(str, cells[: len(findings)]))]
    caption = f"{results.source.caption}; {counted(len(answers), 'case')}. {FOLDED_READING}"
    header = headings(family, *columns)
    rows = sorted(folded_rows(family, answers), key=lambda row: Cell("yes", "warn") not in row)
    return table_of(name, f"{family.name}: verdicts and counts", header, rows, caption)


def timings_table(name: str, results: Results) -> Table | None:
    family = results.family
    findings = finding_columns(family)
    columns = [column for column in _shown(family, "timing", "count") if column not in findings]
    notes = family.of_kind("note")
    rows: list[Row] = []
    cases = results.ok_records
    for case in sorted(cases, key=lambda case: value_order(point_in(family, case))):
        cells = [result_cell(case, column) for column in columns]
        if any(map(str, cells)):
            cells += [result_cell(case, column) for column in notes]
            rows.append(
                [*axis_cells(family, ([value] for value in point_in(family, case))), *cells]
            )
    caption = f"{results.source.caption}. A timing is the median and, in brackets, {BAND_MEANING}."
    header = headings(family, *columns, *notes)
    return table_of(name, f"{family.name}: every timing", header, rows, caption)


def problems_table(name: str, results: Results) -> Table | None:
    family = results.family
    answers = [
        (case, [status_cell(case["status"]), Cell(case["reason"])])
        for case in results.records
        if case["status"] != "ok"
    ]
    title = f"{family.name}: {counted(len(answers), 'case')} without a result"
    header = [*headings(family), "status", "reason"]
    caption = f"{results.source.caption}. {FOLDED_READING}"
    return table_of(name, title, header, folded_rows(family, answers), caption)


def headings(family: Family, *results: Column) -> list[str]:
    """Of the family's axes, then of these."""
    return [short_name(column) for column in (*family.of_kind("axis"), *results)]


def folded_rows(family: Family, answers: Iterable[tuple[Case, Sequence[Cell]]]) -> list[Row]:
    """Each row is the axes' values, then the cells that all its cases share."""
    outcomes = {}
    for case, cells in answers:
        point = point_in(family, case)
        # Cases fold only if the same axes apply to them.
        outcomes[point] = (tuple(cells), tuple(value == "" for value in point))
    boxes = fold(outcomes)
    ordered = sorted(boxes, key=lambda box: value_order(tuple(tuple(in_order(s)) for s in box)))
    return [[*axis_cells(family, box), *boxes[box][0]] for box in ordered]


def point_in(family: Family, case: Case) -> Point:
    return tuple(axis_value(case[axis]) for axis in family.axes)


def axis_cells(family: Family, values: Iterable[Iterable[object]]) -> list[str]:
    return list(map(spell_values, values, family.of_kind("axis")))


def table_of(
    name: str, title: str, header: list[str], rows: list[Row], caption: str
) -> Table | None:
    """A table without its empty columns, or None if there are no rows."""
    used = [index for index in range(len(header)) if any(str(row[index]) for row in rows)]
    kept = [[row[index] for index in used] for row in rows]
    return Table(name, title, [header[index] for index in used], kept, caption) if rows else None


def _shown(family: Family, *kinds: str) -> list[Column]:
    absorbed = {
        name for one in family.columns.values() for name in (one.bounded_by, one.max_column)
    }
    return [column for column in family.of_kind(*kinds) if column.name not in absorbed]
