"""Times empty launches bare, under `stallmap trace` and under Nsight Systems, taking turns.

    python3 tests/trace/benchmark_overhead.py build --nsys PATH

Needs a GPU. Exits 1 if a target is missed.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20


@dataclass(frozen=True)
class Sample:
    loop_seconds: float
    command_seconds: float
    peak_bytes: int


def measure(command: list[str]) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        run = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
        seconds = time.perf_counter() - start
    result = re.search(r"result (\S+) (\d+)", run.stdout)
    if result is None or "PARTIAL" in run.stderr or "Nothing was recorded" in run.stderr:
        sys.exit(f"{command[0]} gave no whole result:\n{run.stderr}")
    return Sample(float(result[1]), seconds, int(result[2]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda text: Path(text).resolve())
    parser.add_argument("--nsys", type=lambda text: Path(text).resolve())
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--launches", type=int, default=200_000)
    options = parser.parse_args()

    program = [str(options.build / "examples/empty_launches"), str(options.launches)]
    trace = [str(options.build / "bin/stallmap"), "trace"]
    prefixes = {"bare": [], "light": [*trace, "--light", "--"], "default": [*trace, "--"]}
    if options.nsys:
        quiet = ["--sample=none", "--cpuctxsw=none"]
        prefixes["nsys"] = [str(options.nsys), "profile", "--trace=cuda", *quiet]
    samples: dict[str, list[Sample]] = {name: [] for name in prefixes}
    for _ in range(options.rounds):
        for name, prefix in prefixes.items():
            samples[name].append(measure(prefix + program))
            print(name, samples[name][-1], flush=True)

    loop = {name: statistics.median(s.loop_seconds for s in some) for name, some in samples.items()}
    peak = {name: max(s.peak_bytes for s in some) for name, some in samples.items()}
    for name in samples:
        print(f"{name:8} {loop[name]:.3f} s, {loop[name] / loop['bare']:.2f}x bare")
    targets = [
        ("light over bare", loop["light"] / loop["bare"], 1.2),
        ("growth in MiB", (max(peak["light"], peak["default"]) - peak["bare"]) / MIB, 128),
    ]
    if options.nsys:
        targets.append(("default over nsys", loop["default"] / loop["nsys"], 1.05))
    for name, value, limit in targets:
        print(f"{name}: {value:.2f}, at most {limit}: {'met' if value <= limit else 'MISSED'}")
    return int(any(value > limit for _, value, limit in targets))


if __name__ == "__main__":
    sys.exit(main())
