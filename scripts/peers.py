#!/usr/bin/env python3
"""Run stallmap in turn with nvbandwidth or Comm|Scope, and compare their figures."""

import sys

from check_requirements import use_suitable_python
from stallmap.output.command import run_command


def main() -> int:
    # Imported late, so that a missing package is an ordinary failure.
    from peer_comparison import command

    return command.main()


if __name__ == "__main__":
    use_suitable_python()
    sys.exit(run_command(main))
