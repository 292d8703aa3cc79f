import itertools
import subprocess
import sys
from pathlib import Path

import pytest

import made_up
from stallmap.commands import compare as compare_command
from stallmap.compare.conclude import Context, compare
from stallmap.compare.evidence import load_evidence
from stallmap.compare.rules import Rules

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture(scope="session")
def run_report():
    """Runs scripts/report.py as a user does."""

    def run(*arguments):
        command = [sys.executable, SCRIPTS / "report.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    return run


@pytest.fixture
def write_sides(tmp_path):
    """Writes two made-up runs, a day apart or interleaved, and gives their folders."""
    numbers = itertools.count()

    def write(old, new, old_manifest=None, paired=False, **new_manifest):
        folder = tmp_path / str(next(numbers))
        earlier = {"started": "2026-01-30T12:00:00Z", **(old_manifest or {})}
        for name, manifest in (("old", earlier), ("new", new_manifest)) if paired else ():
            manifest["variant"] = {"name": name, "pair": "x"}
        return (
            made_up.write_run(folder / "old", old, **earlier),
            made_up.write_run(folder / "new", new, **new_manifest),
        )

    return write


@pytest.fixture
def compared(write_sides):
    def run(*sides, rules=None, **manifest):
        return compare(load_evidence(*write_sides(*sides, **manifest)), Context(rules or Rules()))

    return run


@pytest.fixture
def run_compare(monkeypatch, capsys):
    """The exit status of scripts/compare.py, and all that it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["compare.py", *map(str, arguments)])
        return compare_command.main(), "".join(capsys.readouterr())

    return run
