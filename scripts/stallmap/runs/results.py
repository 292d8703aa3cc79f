"""One family's CSV as a typed DataFrame."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stallmap.errors import InputError
from stallmap.runs import cells
from stallmap.runs.manifest import Family
from stallmap.runs.migration import ADDED_COLUMNS, migrate

FIXED_COLUMNS = ("case", "process", "status", "reason")
DISTURBED = "disturbed"
_DECIMAL_COMMA = re.compile(r"\d,\d")
_WHOLE_TIMING = re.compile(r"\d+[.,]\d+")  # With five digits, all that stallmap writes.


def read_results(path: Path, family: Family, finished: bool) -> pd.DataFrame:
    """A row per case and process.

    Numbers are float64 (NaN where empty), verdicts nullable booleans and the rest text ("" where
    empty). `process` is int64.
    """
    if family.migrated:
        stored = {name: one for name, one in family.columns.items() if name not in ADDED_COLUMNS}
        return migrate(
            read_results(path, replace(family, columns=stored, migrated=False), finished)
        )
    names = [*FIXED_COLUMNS, *family.columns]
    try:
        if not path.exists() and family.rows > 0:
            raise ValueError(f"missing, though the manifest counts {family.rows} rows")
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        if not finished and text.count("\n") > family.rows:
            text = text[: text.rindex("\n") + 1]  # A killed run may stop in the middle of a row.
        delimiter, lines, texts = _split(text, names)
        if len(lines) < family.rows:
            raise ValueError(
                f"line {lines[-1] if lines else 1}: truncated: "
                f"it ends after {len(lines)} rows, and the manifest counts {family.rows}"
            )
        return _typed(family, delimiter, lines, texts)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{path}: line {line}: not UTF-8; save it as CSV UTF-8") from error
    except ValueError as error:
        raise InputError(f"{path}: {error}") from error


def is_disturbed(rows: pd.DataFrame) -> pd.Series:
    """Which rows were measured while the GPU was throttled or shared."""
    return rows[DISTURBED] != "" if DISTURBED in rows else pd.Series(False, index=rows.index)


def _split(text: str, names: list[str]) -> tuple[str, list[int], dict[str, Sequence[str]]]:
    """The delimiter, each row's line number, and the named columns' cells."""
    if not text.strip():
        return ",", [], dict.fromkeys(names, ())
    try:
        delimiter = csv.Sniffer().sniff(text.lstrip().partition("\n")[0][:4096], ",;\t|").delimiter
    except csv.Error as error:
        raise ValueError("line 1: not a header of column names") from error
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = {reader.line_num: row for row in reader if "".join(row).strip()}  # noqa: B035
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: truncated or badly quoted: {error}") from error
    header_line = next(iter(rows), 1)
    header = [name.strip().lower() for name in rows.pop(header_line, [])]
    for name in names:
        if (found := header.count(name.lower())) != 1:
            problem = "lacks" if found == 0 else "repeats"
            raise ValueError(f"line {header_line}: the header {problem} column {name}")
    for line, row in rows.items():
        if len(row) != len(header):
            cause = "truncated: " if len(row) < len(header) else ""
            raise ValueError(f"line {line}: {cause}{len(row)} cells under {len(header)} columns")
    unended = reader.line_num in rows and not text.endswith("\n")
    if unended and _may_be_cut(list(rows.values()), header.index("case")):
        raise ValueError(
            f"line {reader.line_num}: may be truncated, since no line break ends it; "
            "add one if its last cell is whole"
        )
    columns = list(zip(*rows.values(), strict=True)) or [()] * len(header)
    return delimiter, list(rows), {name: columns[header.index(name.lower())] for name in names}


def _may_be_cut(rows: list[list[str]], case: int) -> bool:
    """Whether the last cell could be the start of a longer one."""
    *earlier, last = rows
    cell = last[-1].strip()
    if _WHOLE_TIMING.fullmatch(cell) and len(re.sub(r"\D", "", cell).lstrip("0")) >= 5:
        return False
    # A word is whole if any row has it; a number or a blank, if the case's other processes do.
    return not any(
        row[-1].strip() == cell for row in earlier if cell[:1].isalpha() or row[case] == last[case]
    )


def _typed(
    family: Family, delimiter: str, lines: list[int], texts: dict[str, Sequence[str]]
) -> pd.DataFrame:
    def parse(name: str, parser: cells.Parser) -> list[Any]:
        meanings = {}
        for text in dict.fromkeys(texts[name]):
            try:
                meanings[text] = parser(text.strip())
            except ValueError as error:
                line = lines[texts[name].index(text)]
                raise ValueError(f"line {line}: {name} {text[:60]!r} {error}") from error
        return [meanings[text] for text in texts[name]]

    decimal_comma = delimiter != "," and any(
        _DECIMAL_COMMA.search(" ".join(texts[name]))
        for name, column in family.columns.items()
        if column.numeric
    )
    cases, processes = parse("case", cells.case), parse("process", cells.process)
    first_lines: dict[tuple[str, int], int] = {}
    for line, key in zip(lines, zip(cases, processes, strict=True), strict=True):
        if (first := first_lines.setdefault(key, line)) != line:
            raise ValueError(f"line {line}: repeats the case and process of line {first}")
    data: dict[str, Any] = {
        "case": np.array(cases, dtype=object),
        "process": np.array(processes, dtype=np.int64),
        "status": np.array(parse("status", cells.status), dtype=object),
        "reason": np.array(parse("reason", str), dtype=object),
    }
    for name, column in family.columns.items():
        values = parse(name, cells.parser_for(column, decimal_comma))
        if column.kind == "verdict":
            data[name] = pd.array(values, dtype="boolean")
        else:
            data[name] = np.array(values, dtype=float if column.numeric else object)
    return pd.DataFrame(data)
