"""A saved trace's findings.json."""

import json
import shlex
from pathlib import Path
from typing import Any

from stallmap.runs import InputError

FORMAT = 1

Row = dict[str, Any]


def is_trace(folder: Path) -> bool:
    return (folder / "trace.json").is_file() or (folder / "findings.json").is_file()


def load_findings(folder: Path) -> Row:
    path = folder / "findings.json"
    if not path.is_file():
        name = shlex.quote(str(folder))
        raise InputError(
            f"{path}: is missing; `stallmap trace --replay {name} --out {name}` writes it"
        )
    try:
        findings = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not JSON: {error}") from error
    version = findings.get("format") if isinstance(findings, dict) else None
    if version != FORMAT:
        raise InputError(f"{path}: has format {version}, and this report reads format {FORMAT}")
    return dict(findings)
