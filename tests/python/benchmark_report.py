#!/usr/bin/env python3
"""The report's CPU time over that of another checkout, on stored runs from small to large."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
FULL_RUN, MOST_RATIO = "a full run", 0.5


def inputs(folder):
    shutil.unpack_archive(ROOT / "tests/released/0.1-runs.tar.xz", folder / "runs")
    (quick,) = folder.glob("runs/*H100*/*/*")
    (full,) = folder.glob("runs/*H200/*/*-vm")
    one = Path(shutil.copytree(full, folder / "one"))
    manifest = json.loads((one / "manifest.json").read_text())
    manifest["families"] = {"transfer": manifest["families"]["transfer"]}
    (one / "manifest.json").write_text(json.dumps(manifest))
    return {"one family": one, "a quick run": quick, FULL_RUN: full, "four runs": folder / "runs"}


def report(checkout, runs):
    """The CPU-seconds of the command and its workers, and the files that it wrote."""
    with tempfile.TemporaryDirectory() as out:
        before = os.times()
        command = [sys.executable, checkout / "scripts/report.py", runs, "--out", out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        after = os.times()
        files = {path.relative_to(out) for path in Path(out).rglob("*.*")}
    used = after.children_user + after.children_system
    return used - before.children_user - before.children_system, files


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout, such as of the last release")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    failed = False
    print("| Input | Files | Other, CPU-s | This, CPU-s | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        for label, runs in inputs(Path(name)).items():
            rounds = []
            for turn in range(arguments.rounds):
                order = 1 if turn % 2 else -1
                rounds.append(
                    [report(one, runs) for one in (arguments.other, ROOT)[::order]][::order]
                )
            (_, their_files), (_, our_files) = rounds[0]
            theirs, ours = (statistics.median(one[side][0] for one in rounds) for side in (0, 1))
            ratio = statistics.median(new[0] / old[0] for old, new in rounds)
            print(
                f"| {label} | {len(our_files)} | {theirs:.1f} | {ours:.1f} | {ratio:.2f} |",
                flush=True,
            )
            if lost := sorted(map(str, their_files - our_files)):
                print(f"Not written: {', '.join(lost)}", file=sys.stderr)
            failed = failed or bool(lost) or (label == FULL_RUN and ratio > MOST_RATIO)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
