"""Running one program into a folder of its own, and reading back how that went."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from stallmap.runs import InputError

RECORD, STDOUT, STDERR = "step.json", "stdout.txt", "stderr.txt"


@dataclass(frozen=True)
class Step:
    folder: Path
    command: Sequence[str]
    statuses: tuple[int, ...] = (0,)  # Those with which it leaves results.


def find_program(path: Path) -> str:
    if not path.is_file():
        cause = "is a folder; give the program" if path.is_dir() else "no such program"
        raise InputError(f"{path}: {cause}")
    if not os.access(path, os.X_OK):
        raise InputError(f"{path}: is not executable")
    return str(path.absolute())


def ask(command: Sequence[str]) -> list[str]:
    """The lines that a quick command prints."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        raise InputError(_failure(command, done.returncode, done.stderr or done.stdout))
    return done.stdout.splitlines()


def run_steps(steps: Sequence[Step]) -> None:
    """Runs in order those that have not finished, and stops at the first that fails."""
    for number, step in enumerate(steps, 1):
        if not (step.folder / RECORD).exists():
            seconds = _run(step)
            name = f"{step.folder.parent.name}/{step.folder.name}"
            print(f"[{number}/{len(steps)}] {name}: {seconds:.1f} s", file=sys.stderr)


def finished(folder: Path, pattern: str) -> list[Path]:
    return sorted(record.parent for record in folder.glob(f"{pattern}/{RECORD}"))


def wall_seconds(step: Path) -> float:
    try:
        return float(json.loads((step / RECORD).read_bytes())["seconds"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{step / RECORD}: holds no time in seconds") from error


def _run(step: Step) -> float:
    if step.folder.exists():
        shutil.rmtree(step.folder)  # An attempt that failed or was stopped.
    step.folder.mkdir(parents=True)
    started = datetime.now(UTC).isoformat(timespec="seconds")
    stdout, stderr = step.folder / STDOUT, step.folder / STDERR
    with stdout.open("wb") as out, stderr.open("wb") as err:
        before = time.monotonic()
        status = subprocess.call(step.command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
        seconds = time.monotonic() - before
    if status not in step.statuses:
        said = stderr.read_text(errors="replace") or stdout.read_text(errors="replace")
        raise InputError(
            f"{_failure(step.command, status, said)} (output in {step.folder}; "
            "--resume keeps the finished steps)"
        )
    record = {"command": step.command, "started": started, "seconds": seconds, "status": status}
    (step.folder / RECORD).write_text(json.dumps(record, indent=1) + "\n")
    return seconds


def _failure(command: Sequence[str], status: int, said: str) -> str:
    how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    return f"{command[0]} {how}: {' '.join(said.split())[-400:] or 'it printed nothing'}"
