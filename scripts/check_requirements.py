#!/usr/bin/env python3
"""Check that this Python has new enough versions of the packages in some requirement files."""

import os
import re
import shlex
import sys
from importlib import metadata
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().with_name("requirements.txt")
BUILD_VENV = REQUIREMENTS.parents[1] / "build" / "venv"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def _shortcoming(requirement: str) -> str:
    name, _, floor = requirement.partition(">=")
    try:
        found = metadata.version(name)
    except metadata.PackageNotFoundError:
        return f"{name} is missing"
    return f"{name} is {found} but must be {floor}" if _numbers(found) < _numbers(floor) else ""


def _problems(*files: Path) -> list[str]:
    return list(filter(None, (_shortcoming(line) for f in files for line in f.read_text().split())))


def require(*files: Path) -> None:
    """Exits with status 2, the cause and the cure unless every requirement is met."""
    if problems := _problems(*files):
        options = shlex.join(word for file in files for word in ("-r", str(file)))
        print(
            f"In {sys.executable}, {', '.join(problems)}.\n"
            "Make an environment that has them, and run this with its venv/bin/python:\n"
            f"  python3 -m venv venv && venv/bin/pip install {options}",
            file=sys.stderr,
        )
        sys.exit(2)


def use_suitable_python() -> None:
    """Starts the script again in the environment that the build made, if this Python won't do."""
    if not _problems(REQUIREMENTS):
        return
    python = BUILD_VENV / "bin" / "python"
    if python.exists() and Path(sys.prefix).resolve() != BUILD_VENV.resolve():
        os.execv(python, [str(python), *sys.argv])
    if not {"-h", "--help"} & set(sys.argv):
        require(REQUIREMENTS)


if __name__ == "__main__":
    require(*map(Path, sys.argv[1:]))
