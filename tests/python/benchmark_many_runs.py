#!/usr/bin/env python3
"""Times the report, or the fleet check, of 200 copies of a run on made-up hosts."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

SCRIPTS = Path(__file__).parents[2] / "scripts"
RUNS, MOST_BYTES = 200, 2 << 30
MOST_SECONDS = {"report": 60, "fleet": 20}


def write_copies(run, root, gpus, drivers):
    manifest = json.loads((run / "manifest.json").read_text())
    for index in range(RUNS):
        copy = root / str(index)
        copy.mkdir(parents=True)
        for results in run.glob("*.csv"):
            shutil.copyfile(results, copy / results.name)
        manifest["host"], manifest["gpu"]["uuid"] = f"node{index}", f"GPU-{index}"
        manifest["gpu"]["name"] = f"GPU {index % gpus}"
        manifest["driver"]["user_mode"] = f"{500 + index // gpus % drivers}.1"
        (copy / "manifest.json").write_text(json.dumps(manifest))
    return sum(family["rows"] for family in manifest["families"].values())


def group_bytes(group):
    """The memory of a process group, with shared pages counted once."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):  # It has just ended.
            if os.getpgid(int(process.name)) == group:
                fields = (process / "smaps_rollup").read_text().partition("\nPss:")[2].split()
                total += int(fields[0]) << 10
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a default run")
    parser.add_argument("--gpus", type=int, default=2)
    parser.add_argument("--drivers", type=int, default=10)
    parser.add_argument("--fleet", action="store_true", help="time compare.py --fleet instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        rows = write_copies(arguments.run, Path(name, "runs"), arguments.gpus, arguments.drivers)
        command = [SCRIPTS / "report.py", Path(name, "runs"), "--out", Path(name, "report")]
        if arguments.fleet:
            command = [SCRIPTS / "compare.py", "--fleet", Path(name, "runs")]
        command.insert(0, sys.executable)
        start, peak = time.monotonic(), 0
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, process_group=0) as report:
            while report.poll() is None:
                peak = max(peak, group_bytes(report.pid))
                time.sleep(0.5)
        seconds = time.monotonic() - start
    cores = len(os.sched_getaffinity(0))
    print(f"{RUNS} runs of {rows:,} rows on {cores} cores: {seconds:.1f} s, {peak >> 20} MiB")
    print(f"CPU time: {os.times().children_user + os.times().children_system:.1f} s")
    limit = MOST_SECONDS["fleet" if arguments.fleet else "report"]
    return report.returncode or int(seconds > limit or peak > MOST_BYTES)


if __name__ == "__main__":
    sys.exit(main())
