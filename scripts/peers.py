#!/usr/bin/env python3
"""Run stallmap in turn with nvbandwidth or Comm|Scope, and compare their figures."""

import sys

from peer_comparison.command import main
from stallmap.output.command import run_command

if __name__ == "__main__":
    sys.exit(run_command(main))
