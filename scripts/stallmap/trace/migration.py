"""Brings a findings.json of version 0.1 up to date.

It has no `text`, so its columns are shown under their own names. It also holds the whole command
line, which may have secrets in it.
"""

import re
from pathlib import PurePosixPath
from typing import Any

from stallmap.output.numbers import format_value

Row = dict[str, Any]

_PARTS = ("waiting_us", "staging_us", "transfer_us", "rest_us")
_TOTALS = ("calls", "processes", "dropped", "recorded_us")


def migrate(findings: Row) -> Row:
    if "text" in findings:
        return findings
    stalls = findings["stalls"]
    set_up = ", ".join(
        f"{call} {format_value(time, 'us')}" for call, time in findings["set_up_us"].items()
    )
    text = {
        "coverage": ", ".join(" ".join(_fact(name, findings[name])) for name in _TOTALS),
        "verdict": " ".join(_fact("lost_us", sum(row["total_us"] for row in stalls))),
        "lead": ["These findings have no gains. Replay the trace to predict them."],
        "gains": [],
        "asides": [],
        "set_up": set_up and f"set-up: {set_up}",
        "parts": {column: _label(column) for column in _PARTS},
        "stalls": [_site(row) for row in stalls],
        "copies": [
            {"kind": f"{row['kind']} {' → '.join(filter(None, (row['src'], row['dst'])))}"}
            for row in findings["copies"]
        ],
    }
    return findings | {"command": _without_arguments(findings["command"]), "text": text}


def _label(column: str) -> str:
    return column.removesuffix("_us").replace("_", " ")


def _fact(column: str, value: Any) -> tuple[str, str]:
    return _label(column), format_value(value, "us") if column.endswith("_us") else str(value)


def _site(row: Row) -> Row:
    cause = f"{row['cause']} ({row['evidence']})"
    return {
        "headline": f"{format_value(row['total_us'], 'us')} in {row['call']}: {cause}",
        "cause": cause,
        "gain_unknown": True,
        "details": [_fact(column, value) for column, value in row.items() if value],
    }


def _without_arguments(command: list[str]) -> list[str]:
    names = [PurePosixPath(word).name for word in command[:2]]
    runs_script = re.fullmatch(r"python[\d.]* [\w.][\w.-]*\.py", " ".join(names))
    return names if runs_script else names[:1]
