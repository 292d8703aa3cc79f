#!/usr/bin/env python3
"""Times compare.py on two runs, and its --help."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

COMPARE = Path(__file__).parents[2] / "scripts" / "compare.py"
REPEATS, MOST_SECONDS = 5, 2


def median_seconds(*arguments):
    times = []
    for _ in range(REPEATS):
        start = time.monotonic()
        ended = subprocess.run([sys.executable, COMPARE, *arguments], stdout=subprocess.DEVNULL)
        times.append(time.monotonic() - start)
        if ended.returncode == 2:
            sys.exit(2)
    return statistics.median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", metavar="RUN", nargs=2, type=Path)
    seconds = median_seconds(*parser.parse_args().runs)
    print(f"Median of {REPEATS}: {seconds:.2f} s; --help {median_seconds('--help'):.2f} s")
    return int(seconds > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
