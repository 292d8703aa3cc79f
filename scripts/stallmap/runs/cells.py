"""What one CSV cell means, as stallmap or a spreadsheet spells it. Parsers raise ValueError."""

import math
import re
from collections.abc import Callable

from stallmap.runs.manifest import Column

STATUSES = ("ok", "unsupported", "unstable", "failed")  # From best to worst.

Parser = Callable[[str], object]

_BOOLEANS = {"true": 1.0, "false": 0.0, "": math.nan}
_REAL = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_REALS = re.compile(rf"(?:{_REAL.pattern}(?: +|$))*+")
# 1.000 may be a thousand and 1.7E+07 has lost digits, so neither passes for a whole number.
_WHOLE = re.compile(r"-?\d+([.,]00?)?")


def parser_for(column: Column, decimal_comma: bool) -> Parser:
    if column.kind == "verdict":
        return _verdict
    if column.kind == "count" or (column.kind == "axis" and column.unit == "bytes"):
        return _whole
    if column.numeric:
        return _real_with_comma if decimal_comma else _real
    return _text


def case(text: str) -> str:
    if not text:
        raise ValueError("is empty")
    return text


def process(text: str) -> int:
    if not re.fullmatch(r"\d{1,9}([.,]00?)?", text):
        raise ValueError("is not a process number")
    return int(_whole(text))


def status(text: str) -> str:
    if text.lower() not in STATUSES:
        raise ValueError(f"is not one of {', '.join(STATUSES)}")
    return text.lower()


def reals(text: str) -> list[float]:
    """A list with spaces between its numbers. A spreadsheet may give a lone one a decimal comma."""
    if not _REALS.fullmatch(text := text.replace(",", ".") if " " not in text else text):
        raise ValueError("is not a list of plain numbers")
    return list(map(float, text.split()))


def _text(text: str) -> str:
    return text.lower() if text.lower() in _BOOLEANS else text


def _verdict(text: str) -> float:
    if text.lower() not in _BOOLEANS:
        raise ValueError("is not true or false")
    return _BOOLEANS[text.lower()]


def _whole(text: str) -> float:
    if text and not _WHOLE.fullmatch(text):
        raise ValueError("is not a whole number; save every digit, without separators")
    return _real(text.replace(",", "."))


def _real(text: str) -> float:
    if not text:
        return math.nan
    if not _REAL.fullmatch(text) or not math.isfinite(number := float(text)):
        raise ValueError("is not a plain number; save it without units or thousands separators")
    return number


def _real_with_comma(text: str) -> float:
    if "." in text:
        raise ValueError("is ambiguous in a file with decimal commas; use one decimal mark")
    return _real(text.replace(",", "."))
