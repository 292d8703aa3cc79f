"""Finding, loading and summarizing runs. docs/result-format.md describes the files."""

from stallmap.errors import InputError
from stallmap.runs.manifest import (
    Column,
    Family,
    Manifest,
    Plot,
    Request,
    load_manifest,
    version_key,
)
from stallmap.runs.results import DISTURBED, is_disturbed
from stallmap.runs.run import Run, find_runs, load_run
from stallmap.runs.summary import summarize

__all__ = [
    "DISTURBED",
    "Column",
    "Family",
    "InputError",
    "Manifest",
    "Plot",
    "Request",
    "Run",
    "find_runs",
    "is_disturbed",
    "load_manifest",
    "load_run",
    "summarize",
    "version_key",
]
