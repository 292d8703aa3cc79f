#!/usr/bin/env python3
"""Check that this Python has the packages of the given requirement files, in new enough versions."""

import re
import shlex
import sys
from importlib import metadata
from pathlib import Path

REQUIREMENTS = Path(__file__).resolve().with_name("requirements.txt")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def _shortcoming(requirement: str) -> str:
    name, _, floor = requirement.partition(">=")
    try:
        found = metadata.version(name)
    except metadata.PackageNotFoundError:
        return f"{name} is missing"
    return f"{name} is {found} but must be {floor}" if _numbers(found) < _numbers(floor) else ""


def require(*files: Path) -> None:
    """Exits with status 2, the cause and the cure unless every requirement is met."""
    requirements = [line for file in files for line in file.read_text().split()]
    if problems := list(filter(None, map(_shortcoming, requirements))):
        options = [word for file in files for word in ("-r", str(file))]
        print(
            f"In {sys.executable}, {', '.join(problems)}.\n"
            "Run this with build/venv/bin/python if the build made one, or with venv/bin/python "
            f"after:\n  python3 -m venv venv && venv/bin/pip install {shlex.join(options)}",
            file=sys.stderr,
        )
        sys.exit(2)


if __name__ == "__main__":
    require(*map(Path, sys.argv[1:]))
