"""The findings as tables for people."""

from collections.abc import Callable

from stallmap.output.numbers import format_bytes, format_value
from stallmap.output.tables import Table
from stallmap.trace.findings import Row

Columns = dict[str, Callable[[Row], str]]

PARTS = {
    "waiting_us": "waiting for earlier GPU work",
    "staging_us": "staging",
    "transfer_us": "transfer",
    "rest_us": "other",
}
_EVIDENCE = {"recorded": " (recorded by CUPTI)", "inferred": " (inferred from intervals)"}


def format_time(microseconds: float) -> str:
    return format_value(microseconds, "us")


def _size(row: Row) -> str:
    return "" if row["bytes"] is None else format_bytes(row["bytes"])


def _direction(row: Row) -> str:
    return " → ".join(filter(None, (row["src"], row["dst"])))


def _cause(row: Row) -> str:
    return f"{row['cause']}{_EVIDENCE.get(row['evidence'], '')}"


def _split(row: Row) -> str:
    return ", ".join(f"{format_time(row[key])} {part}" for key, part in PARTS.items() if row[key])


def _calls(row: Row) -> str:
    text = f"{row['count']:,}, median {format_time(row['median_us'])}"
    text += f", max {format_time(row['max_us'])}"
    return text + (", and the last never returned" if row["never_returned"] else "")


def stall_details(row: Row) -> dict[str, str]:
    """Every fact about one call site, by label."""
    facts = {
        "Cause": _cause(row),
        "Where": row["place"],
        "Through": row["through"],
        "Called from": row["called_from"],
        "NVTX range": row["nvtx_range"],
        "Calls": _calls(row),
        "Bytes": ", ".join(filter(None, (_size(row), _direction(row)))),
        "Time": _split(row),
        "Behind": row["waited_for"],
        "Held by": row["held_by"],
        "Cure": row["cure"],
        "See it alone": row["see"],
    }
    return {label: fact for label, fact in facts.items() if fact}


_COUNT: Columns = {"Count": lambda row: f"{row['count']:,}"}
_ORIGIN: Columns = {
    "Call": lambda row: row["call"],
    "Where": lambda row: row["place"],
    "Through": lambda row: row["through"],
}
_TABLES: dict[str, tuple[str, Columns]] = {
    "stalls": (
        "Call sites by host time lost",
        {
            "Lost": lambda row: format_time(row["total_us"]),
            **_COUNT,
            "Call": lambda row: row["call"],
            "Cause": _cause,
            "Where": lambda row: row["place"],
            "Behind": lambda row: row["held_by"] or row["waited_for"],
        },
    ),
    "copies": (
        "Copies and memsets by origin",
        {
            "Kind": lambda row: f"{row['kind']} {_direction(row)}",
            **_COUNT,
            "Bytes": _size,
            "GPU time": lambda row: format_time(row["gpu_us"]),
            **_ORIGIN,
        },
    ),
    "managed": (
        "Managed memory",
        {
            "Event": lambda row: row["event"],
            "During": lambda row: row["during"],
            **_COUNT,
            "Bytes": _size,
        },
    ),
    "callers": (
        "Who launches the kernel",
        {"Kernel": lambda row: row["kernel"], **_COUNT, **_ORIGIN},
    ),
}


def trace_tables(findings: Row) -> dict[str, Table]:
    """By name, those that have rows."""
    return {
        name: Table(
            name,
            title,
            list(columns),
            [[str(cell(row)) for cell in columns.values()] for row in findings[name]],
        )
        for name, (title, columns) in _TABLES.items()
        if findings[name]
    }
