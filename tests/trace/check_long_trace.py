"""Checks that GPU times stay usable through a trace of some minutes.

    python3 tests/trace/check_long_trace.py build --seconds 240

Needs a GPU, which it keeps busy for 5 ms a second. Exits 1 unless the trace is whole and every
synchronization is tied to its kernel.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--seconds", type=int, default=240)
    parser.add_argument("--out", type=Path, help="Keep the trace here")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary:
        out = options.out or Path(temporary)
        program = [options.build / "examples/workloads", "seconds", str(options.seconds)]
        subprocess.run(
            [options.build / "bin/stallmap", "trace", "--out", out, *program], check=True
        )
        findings = json.loads((out / "findings.json").read_text())
        events = json.loads((out / "timeline.json").read_text())["traceEvents"]
    waits = [event for event in events if event["name"].startswith("cudaStreamSynchronize:")]
    tied = sum(event["args"]["waiting_us"] > 0 for event in waits)
    whole = not findings["partial"]
    print(f"{tied} of {options.seconds} waits are tied to their kernel. Whole: {whole}.")
    return 0 if whole and tied == options.seconds else 1


if __name__ == "__main__":
    sys.exit(main())
