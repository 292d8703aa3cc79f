"""Opens the runs of stallmap 0.1 as today's.

Their `blocking` rows lack `waits_for` and `surprise`, which new runs get from the stallmap command.
A test holds this file to that command's rules. Their manifests leave some medians unjudged.
"""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

ADDED_COLUMNS = {
    "waits_for": "What the four verdicts on held streams amount to, in words",
    "surprise": "Against the docs, despite the name, hidden sync, or empty",
}
_HELD = {
    "waits_own": "its stream",
    "waits_legacy": "the legacy stream",
    "waits_blocking": "other blocking streams",
    "waits_nonblocking": "other non-blocking streams",
}
_SOURCES = ("status", "call", "stream", "documented", *_HELD)


def newly_judged(version: tuple[int, ...], timing: str) -> bool:
    return version < (0, 2) and (timing.endswith("_p50") or timing == "launches_per_s")


def needs_migration(family: str, columns: Collection[str]) -> bool:
    return (
        family == "blocking"
        and all(name in columns for name in _SOURCES[1:])
        and not any(name in columns for name in ADDED_COLUMNS)
    )


def migrate(rows: pd.DataFrame) -> pd.DataFrame:
    columns = (rows[name].tolist() for name in _SOURCES)
    answers = [_answer(dict(zip(_SOURCES, row, strict=True))) for row in zip(*columns, strict=True)]
    added = pd.DataFrame(answers, index=rows.index, columns=list(ADDED_COLUMNS), dtype=str)
    return pd.concat([rows, added], axis="columns")


def _answer(row: Mapping[str, Any]) -> tuple[str, str]:
    if row["status"] != "ok" or any(row[name] is pd.NA for name in _HELD):
        return "", ""
    waited = [words for name, words in _HELD.items() if row[name]]
    ordered_before = {"legacy": 3, "nonblocking": 1}.get(row["stream"], 2)
    if not waited:
        words = "nothing"
    elif len(waited) == len(_HELD):
        words = "the whole device"
    elif waited == list(_HELD.values())[:ordered_before]:
        words = "its stream"
    elif waited == ["its stream"]:
        words = "its stream but not the legacy stream"
    else:
        words = "only " + " and ".join(waited)

    if row["documented"] == ("async" if waited else "waits"):
        return words, "against the docs"
    if waited and "Async" in row["call"]:
        return words, "despite the name"
    beyond_own = waited and not words.startswith("its stream")
    return words, "hidden sync" if beyond_own and row["documented"] != "waits" else ""
