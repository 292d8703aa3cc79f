"""A saved trace's findings.json."""

import json
import shlex
from pathlib import Path
from typing import Any

from stallmap.runs import InputError

FORMAT = 1
_LARGEST_FILE = 1 << 30

Row = dict[str, Any]


def is_trace(folder: Path) -> bool:
    names = ("trace.json", "findings.json", "process-*.records")
    return any(path.is_file() for name in names for path in folder.glob(name))


def holds_gpu(stall: Row) -> bool:
    """Such a row's times are delays of GPU work, and not of the host."""
    return bool(stall.get("held") == "GPU")


def findings_path(folder: Path) -> Path:
    """The findings have another name where findings.json was not stallmap's to replace."""
    ledger = folder / ".stallmap-written.json"
    try:
        name = _read_json(ledger)["findings.json"]["saved_as"] if ledger.is_file() else None
        return folder / Path(name or "findings.json").name
    except (InputError, KeyError, TypeError):
        return folder / "findings.json"


def _read_json(path: Path) -> Any:
    if path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path}: is past the limit of {_LARGEST_FILE >> 30} GiB")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON: {error}") from error


def load_findings(folder: Path) -> Row:
    path = findings_path(folder)
    if not path.is_file():
        name = shlex.quote(str(folder))
        raise InputError(
            f"{path}: is missing; `stallmap trace --replay {name} --out {name}` writes it"
        )
    findings = _read_json(path)
    version = findings.get("format") if isinstance(findings, dict) else None
    if version != FORMAT:
        raise InputError(f"{path}: has format {version}, and this report reads format {FORMAT}")
    return dict(findings)
