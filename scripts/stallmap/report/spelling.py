"""How axis values and results are ordered and worded."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from stallmap.output.labels import short_name
from stallmap.output.numbers import format_number, format_value
from stallmap.output.tables import Cell
from stallmap.report.sources import Case
from stallmap.runs import Column

MEMORY_KINDS = ("pageable", "pinned", "registered", "managed", "device")
_CUSTOMARY_ORDER = (
    *("", *MEMORY_KINDS),
    *("legacy", "per-thread", "blocking", "nonblocking"),
    *("absent", "light", "full"),
)
_PHRASES = {
    "call": "{}",
    "bytes": "{}",
    "flow": "{}",
    "measure": "{}",
    "stream": "{} stream",
    "src": "from {} memory",
    "dst": "to {} memory",
}


def axis_value(value: Any) -> Any:
    """A value that can be a key: the empty string where the axis does not apply, never NaN."""
    return "" if pd.isna(value) else value


def value_order(value: Any) -> tuple[Any, ...]:
    """Sorts numbers by size, memory and stream kinds as the docs list them, and 4x before 16x."""
    if isinstance(value, tuple):
        return tuple(map(value_order, value))
    if value in _CUSTOMARY_ORDER:
        return 0, _CUSTOMARY_ORDER.index(value)
    if not isinstance(value, str):
        return 1, value
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", value)
    return 2, [float(part) if index % 2 else part for index, part in enumerate(parts)]


def in_order(values: Iterable[Any]) -> list[Any]:
    return sorted(set(values), key=value_order)


def spell_value(value: Any, column: Column) -> str:
    """For a table cell, whose column already names what a plain number counts."""
    if isinstance(value, str):
        return value
    with_unit = column.unit in ("bytes", "us")
    return format_value(value, column.unit) if with_unit else format_number(value)


def spell_values(values: Iterable[Any], column: Column) -> str:
    return ", ".join(spell_value(value, column) for value in in_order(values))


def name_values(values: dict[str, Any], columns: dict[str, Column]) -> str:
    """Axes' values as a phrase that says what they are: "pinned → device, 4 KiB, 8 threads"."""
    texts = {axis: spell_value(value, columns[axis]) for axis, value in values.items()}
    texts = {axis: text for axis, text in texts.items() if text}
    names = {axis: _phrase(values[axis], texts[axis], columns[axis]) for axis in texts}
    # A call that reads nothing has one buffer, and copies nothing to it.
    if "dst" in names and ("src" not in columns or values.get("src") == ""):
        names["dst"] = f"{texts['dst']} memory"
    for first, second, joined in (("src", "dst", "{} → {}"), ("call", "detail", "{} ({})")):
        if first in texts and second in texts:
            names[first] = joined.format(texts[first], texts[second])
            del names[second]
    return ", ".join(names.values())


def _phrase(value: Any, text: str, column: Column) -> str:
    if column.name == "bytes" and value == 0:
        return "size = 0 B"
    if column.name in _PHRASES:
        return _PHRASES[column.name].format(text)
    if column.unit == column.name:
        return format_value(value, column.unit)
    return f"{short_name(column)} = {text}"


def call_name(case: Case) -> str:
    return f"{case['call']} ({case['detail']})" if case.get("detail") else str(case["call"])


def result_cell(case: Case, column: Column) -> Cell:
    value = case[column.name]
    if pd.isna(value):
        return Cell("")
    if column.kind == "note":
        return Cell(value)
    if column.kind == "verdict":
        worse = column.better == ("lower" if value else "higher")
        return Cell("yes" if value else "no", "warn" if worse else "")
    low, high = (format_value(case[f"{column.name}_{end}"], column.unit) for end in ("low", "high"))
    if column.kind == "timing":
        spread = f" ({_spell_range(low, high)})" if case["processes"] > 1 else ""
        return Cell(format_value(value, column.unit) + spread)
    if is_unbounded(case, column):
        return Cell(f"no limit found up to {low}", "good")
    found = case[f"{column.name}_processes"]
    # A count that is better or worse is always there, and missing only where it was not taken.
    elusive = not column.better and found < case["processes"]
    rarely = f" (in {found:.0f} of {case['processes']} processes)" * elusive
    return Cell(_spell_range(low, high) + rarely)


def _spell_range(low: str, high: str) -> str:
    """As "720 to 722 calls"."""
    number, _, unit = low.partition(" ")
    return low if low == high else f"{number if high.partition(' ')[2] == unit else low} to {high}"


def is_unbounded(case: Case, column: Column) -> bool:
    return column.bounded_by is not None and case[column.bounded_by] is False


def status_cell(status: str) -> Cell:
    return Cell(status, "muted" if status == "unsupported" else "bad")
