"""One family's CSV, checked and typed."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stallmap.runs import cells
from stallmap.runs.manifest import Family
from stallmap.runs.migration import ADDED_COLUMNS, migrate
from stallmap.runs.text_table import TextTable, text_table

FIXED_COLUMNS = ("case", "process", "status", "reason")
DISTURBED = "disturbed"
_DECIMAL_COMMA = re.compile(r"\d,\d")

Columns = dict[str, NDArray[Any]]


def read_results(path: Path, family: Family, finished: bool) -> pd.DataFrame:
    """A row per case and process.

    Numbers are float64 (NaN where empty), verdicts nullable booleans and the rest text ("" where
    empty). `process` is int64.
    """
    data: dict[str, Any] = read_columns(path, family, finished)
    for column in family.of_kind("verdict"):
        values = data[column.name]
        data[column.name] = pd.arrays.BooleanArray(values == 1, np.isnan(values))
    rows = pd.DataFrame(data)
    return migrate(rows) if family.migrated else rows


def read_columns(path: Path, family: Family, finished: bool, axes: bool = True) -> Columns:
    """The stored columns as plain arrays, which is quicker. A verdict is 1, 0 or NaN."""
    names = [name for name in family.columns if not (family.migrated and name in ADDED_COLUMNS)]
    with text_table(path, [*FIXED_COLUMNS, *names], None if finished else family.rows) as table:
        if not path.exists() and family.rows > 0:
            raise ValueError(f"missing, though the manifest counts {family.rows} rows")
        if len(lines := table.lines) < family.rows:
            raise ValueError(
                f"line {lines[-1] if lines else 1}: truncated: "
                f"it ends after {len(lines)} rows, and the manifest counts {family.rows}"
            )
        wanted = [name for name in names if axes or family.columns[name].kind != "axis"]
        return _typed(family, wanted, table)


def is_disturbed(rows: pd.DataFrame) -> pd.Series:
    """Which rows were measured while the GPU was throttled or shared."""
    return rows[DISTURBED] != "" if DISTURBED in rows else pd.Series(False, index=rows.index)


def _typed(family: Family, names: list[str], table: TextTable) -> Columns:
    decimal_comma = table.delimiter != "," and any(
        _DECIMAL_COMMA.search(" ".join(table.texts[name]))
        for name in names
        if family.columns[name].numeric
    )
    data = {
        "case": table.parse("case", cells.case),
        "process": table.parse("process", cells.process, np.int64),
    }
    first_lines: dict[tuple[str, int], int] = {}
    keys = zip(data["case"].tolist(), data["process"].tolist(), strict=True)
    for line, key in zip(table.lines, keys, strict=True):
        if (first := first_lines.setdefault(key, line)) != line:
            raise ValueError(f"line {line}: repeats the case and process of line {first}")
    data |= {"status": table.parse("status", cells.status), "reason": table.parse("reason", str)}
    for name in names:
        column = family.columns[name]
        kind = float if column.numeric or column.kind == "verdict" else object
        data[name] = table.parse(name, cells.parser_for(column, decimal_comma), kind)
    return data
