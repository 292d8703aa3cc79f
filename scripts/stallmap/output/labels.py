"""What to call a column, in the manifest's words."""

import re

from stallmap.output.numbers import unit_label
from stallmap.runs import Column

# The axes that most families have. Their descriptions cover every use, and so suit no one figure.
_SHARED = {
    "call": "call",
    "src": "source memory",
    "dst": "destination memory",
    "bytes": "size",
    "stream": "stream kind",
}
_SUFFIXES = {"us": "time", "bytes": "size", "gbps": "", "p50": "", "p99": "(p99)", "max": "(max)"}
_QUANTITIES = {"us": "Time", "GB/s": "Bandwidth", "bytes": "Size"}


def short_name(column: Column) -> str:
    """For a table's heading: call_us_p99 is "call time (p99)"."""
    first, *rest = column.name.replace("_per_s", " per second").split("_")
    words = (first, *(_SUFFIXES.get(word, word) for word in rest))
    return _SHARED.get(column.name) or " ".join(dict.fromkeys(filter(None, words)))


def meaning(column: Column) -> str:
    """For an axis or a legend: the description's first clause."""
    clause = re.split("[;:] ", column.description)[0]
    return capitalized(short_name(column) if column.name in _SHARED or not clause else clause)


def gloss(column: Column) -> str:
    """A caption's sentence on a column that the figure only names. Empty if the name says it."""
    if column.name in (*_SHARED, "detail") or not column.description:
        return ""
    return f"{capitalized(short_name(column))}: {_uncapitalized(column.description)}".replace(
        "`", ""
    )


def scale_label(columns: list[Column]) -> str:
    """For the scale of these results. Ticks of times and sizes carry their own units."""
    unit = columns[0].unit
    if len(columns) == 1 and unit != "GB/s":
        return meaning(columns[0])
    if unit == "GB/s":
        return "Bandwidth (GB/s)"
    return _QUANTITIES.get(unit) or capitalized(unit_label(unit) or unit)


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _uncapitalized(text: str) -> str:
    """A name in capitals stays as it is."""
    return text if text[:2].isupper() else text[:1].lower() + text[1:]
