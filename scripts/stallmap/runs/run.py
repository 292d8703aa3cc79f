"""Finding run folders and loading one."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stallmap.errors import InputError
from stallmap.output.text import printable
from stallmap.runs.manifest import Manifest, is_manifest, load_manifest
from stallmap.runs.results import FIXED_COLUMNS, read_results


@dataclass(frozen=True)
class Run:
    path: Path
    manifest: Manifest
    frames: dict[str, pd.DataFrame]  # By family, for every family of the manifest; may be empty.


def load_run(path: Path) -> Run:
    manifest = load_manifest(path)
    frames = {
        name: read_results(path / f"{name}.csv", family, manifest.finished)
        for name, family in manifest.families.items()
    }
    return Run(path, manifest, frames)


def find_runs(paths: Iterable[Path]) -> list[Path]:
    """Every run at or under the paths, once each. Each path must hold at least one."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.is_dir():
            cause = "is a file; give the run's folder" if path.exists() else "no such folder"
            raise InputError(f"{path}: {cause}")
        runs = _runs_under(path)
        if not runs:
            raise InputError(
                f"{path}: no run here: no manifest.json of stallmap's in it or under it"
            )
        for run in runs:
            found.setdefault(run.resolve(), run)
    return list(found.values())


def _runs_under(root: Path) -> list[Path]:
    """Results without a manifest count too, so that loading them says what is missing.

    In a folder with runs under it they are only stray files.
    """
    runs, orphans = [], []
    for folder, files in _folders_under(root):
        if "manifest.json" in files and is_manifest(folder / "manifest.json"):
            runs.append(folder)
        elif any(_holds_results(folder / file) for file in files):
            orphans.append(folder)
    for folder in orphans:
        if any(folder in run.parents for run in runs):
            note = f"{folder}: leaving out CSV files that no manifest describes"
            print(printable(note), file=sys.stderr)
        else:
            runs.append(folder)
    return sorted(runs)


def _folders_under(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each with its files, once however many links lead to it."""

    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for name, subfolders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(name)
        subfolders[:] = sorted(sub for sub in subfolders if not sub.startswith("."))
        if (real := folder.resolve()) in seen:
            subfolders.clear()
        else:
            seen.add(real)
            yield folder, files


def _holds_results(path: Path) -> bool:
    if path.suffix != ".csv" or not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return set(FIXED_COLUMNS) <= set(re.findall(r"\w+", file.readline(4096)))
