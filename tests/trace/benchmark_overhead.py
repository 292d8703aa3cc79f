"""Times programs bare, under `stallmap trace` and under its peers, taking turns.

    python3 tests/trace/benchmark_overhead.py build --nsys PATH

The programs are a storm of empty launches, the same in large graphs, and a Python program that
uses curable/turns.py. Its variants are alive together and take turns at each step, on one CPU,
since its speed follows the host's. Needs a GPU. Exits 1 unless every target is met.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmark_gains import CURABLE, run

MIB = 1 << 20
# The workload, a variant, the one that it is held against, and the largest ratio if there is one.
RATIOS = [
    ("launches", "default", "nsys", 1.01),
    ("launches", "default", "minimal", None),
    ("launches", "default", "bare", None),
    ("launches", "light", "bare", 1.15),
    ("launches", "before a window", "bare", 1.05),
    ("launches", "after a window", "bare", 1.05),
    ("graphs", "default", "bare", None),
    ("graphs", "light", "bare", None),
    ("python", "default", "minimal", 1.05),
    ("python", "default", "bare", None),
]
MOST_GROWTH = 128
STEPS_A_ROUND = 5


@dataclass(frozen=True)
class Sample:
    time: float
    peak_bytes: int = 0


Key = tuple[str, str]  # The workload and the variant.
Samples = dict[Key, list[Sample]]


def require_whole(output: str, variant: str) -> None:
    proof = {"minimal": "client attached", "after a window": "window has closed"}.get(variant, "")
    if "PARTIAL" in output or "Nothing was recorded:" in output or proof not in output:
        raise ChildProcessError(f"no whole result:\n{output[-2000:]}")


def measure(command: list[str], variant: str) -> Sample:
    with tempfile.TemporaryDirectory() as folder:
        output = run(["env", "-C", folder, *command], Path(folder, "output"), 60)
    require_whole(output, variant)
    if result := re.search(r"^result (\S+) (\d+)$", output, re.MULTILINE):
        return Sample(float(result[1]), int(result[2]))
    raise ChildProcessError(f"no result:\n{output[-2000:]}")


def measure_in_rounds(commands: dict[Key, list[str]], rounds: int) -> Samples:
    samples: Samples = {key: [] for key in commands}
    for _ in range(rounds):
        for key in list(samples):
            try:
                samples[key].append(measure(commands[key], key[1]))
                print(*key, samples[key][-1], file=sys.stderr, flush=True)
            except (OSError, subprocess.TimeoutExpired) as error:
                print(*key, error, file=sys.stderr, flush=True)
                del samples[key]
    return samples


def measure_in_turns(commands: dict[Key, list[str]], steps: int) -> Samples:
    outputs = dict.fromkeys(commands, "")
    samples: Samples = {key: [] for key in commands}
    with ExitStack() as stack:
        processes = {
            key: stack.enter_context(
                subprocess.Popen(
                    ["timeout", "300", "env", "IN_TURNS=1", *command],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
            )
            for key, command in commands.items()
        }

        def await_line(key: Key, word: str) -> str:
            for line in processes[key].stdout or []:
                outputs[key] += line
                if line.startswith(word):
                    return line.removeprefix(word)
            raise ChildProcessError(f"no {word} from {key[1]}:\n{outputs[key][-2000:]}")

        for key in commands:
            await_line(key, "READY")
        for _ in range(steps):
            for key, process in processes.items():
                print(max(os.sched_getaffinity(0)), file=process.stdin, flush=True)
                samples[key].append(Sample(float(await_line(key, "STEP"))))
        for key, process in processes.items():
            require_whole(outputs[key] + process.communicate()[0], key[1])
    return samples


def commands_of(options: argparse.Namespace) -> dict[Key, list[str]]:
    launches = [str(options.build / "examples/empty_launches"), str(options.launches)]
    programs = {
        "launches": launches,
        "graphs": [*launches, "2000"],
        "python": ["python3", str(options.python)],
    }
    trace = [str(options.build / "bin/stallmap"), "trace"]
    prefixes = {
        "bare": [],
        "light": [*trace, "--light"],
        "default": trace,
        "before a window": [*trace, "--delay", "1000"],
        "after a window": [*trace, "--duration", "0.1"],
        "minimal": [f"CUDA_INJECTION64_PATH={options.build}/tests/trace/libminimal_client.so"],
        "nsys": [str(options.nsys), "profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none"],
    }
    commands = {
        (workload, variant): prefixes[variant] + programs[workload]
        for workload, *pair, _ in RATIOS
        for variant in pair
        if workload in options.only and (options.nsys or variant != "nsys")
    }
    if "launches" in options.only:
        commands["launches", "after a window"] += ["0", "1500"]  # it waits for the window to close
    return commands


def report(samples: Samples, wanted: list[Key]) -> bool:
    """Whether every target is met."""
    verdicts = []
    print("| Program | Ratio | Of medians | Rounds | Limit | Verdict |\n|---|---|---|---|---|---|")
    for workload, variant, other, limit in RATIOS:
        keys = (workload, variant), (workload, other)
        if not set(keys) <= set(wanted):
            continue
        cells = ["", "", str(limit or ""), "could not tell"]
        if set(keys) <= set(samples):
            times, bases = ([sample.time for sample in samples[key]] for key in keys)
            ratios = [time / base for time, base in zip(times, bases, strict=True)]
            ratio = statistics.median(times) / statistics.median(bases)
            cells[:2] = f"{ratio:.2f}x", f"{min(ratios):.2f} to {max(ratios):.2f}"
            cells[3] = "no target" if limit is None else "met" if ratio <= limit else "MISSED"
        verdicts.append(cells[3])
        print(f"| {workload} | {variant} over {other} |", " | ".join(cells), "|")
    peaks = {
        variant: max(sample.peak_bytes for sample in some)
        for (workload, variant), some in samples.items()
        if workload == "launches"
    }
    if {"bare", "light", "default"} <= set(peaks):
        growth = (max(peaks["light"], peaks["default"]) - peaks["bare"]) / MIB
        verdicts.append("met" if growth <= MOST_GROWTH else "MISSED")
        print(f"| launches | growth in MiB | {growth:.0f} | | {MOST_GROWTH} | {verdicts[-1]} |")
    return set(verdicts) <= {"met", "no target"}


def main() -> int:
    def path(text: str) -> Path:
        return Path(text).resolve()

    workloads = ["launches", "graphs", "python"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=path)
    parser.add_argument("--nsys", type=path)
    parser.add_argument("--python", type=path, default=CURABLE / "torch_detector.py")
    parser.add_argument("--only", nargs="+", choices=workloads, default=workloads)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--launches", type=int, default=200_000)
    options = parser.parse_args()

    commands = commands_of(options)
    stepped = {key: command for key, command in commands.items() if key[0] == "python"}
    whole = {key: command for key, command in commands.items() if key not in stepped}
    samples = measure_in_rounds(whole, options.rounds)
    try:
        samples |= measure_in_turns(stepped, STEPS_A_ROUND * options.rounds)
    except OSError as error:
        print("python", error, file=sys.stderr, flush=True)
    return int(not report(samples, list(commands)))


if __name__ == "__main__":
    sys.exit(main())
