"""The Python side of the protocol that benchmark_gains.py describes."""

import os
import statistics
import sys
import time
from collections.abc import Callable

VARIANTS = sys.argv[1:] or ["base"]


def step_when_told(milliseconds: Callable[[], float]) -> None:
    """For benchmark_overhead.py: a step for each line of input, on the CPU that the line names."""
    print("READY", flush=True)
    for line in sys.stdin:
        os.sched_setaffinity(0, {int(line)})
        print(f"STEP {milliseconds()}", flush=True)


def take_turns(step: Callable[[set[str]], object], drain: Callable[[], object], steps: int) -> None:
    """`step` is given the names of the cures to apply."""

    def milliseconds_a_step(variant: str, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            step(set(variant.split("+")))
        drain()
        return (time.perf_counter() - start) * 1e3 / count

    for variant in VARIANTS:
        milliseconds_a_step(variant, 2)
    if "IN_TURNS" in os.environ:
        return step_when_told(lambda: milliseconds_a_step(VARIANTS[0], 1))
    times: dict[str, list[float]] = {variant: [] for variant in VARIANTS}
    for _ in range(int(os.environ.get("ROUNDS", "1"))):
        for variant in VARIANTS:
            times[variant].append(milliseconds_a_step(variant, steps))
    for variant, some in times.items():
        print(f"RESULT program {variant} median {statistics.median(some):.4f} ms/step", flush=True)
