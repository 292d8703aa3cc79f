"""Which of Comm|Scope's benchmarks match which copies, their order, and reading its JSON."""

import json
import math
import re
from pathlib import Path

from peer_comparison import ours
from peer_comparison.ours import Copy
from peer_comparison.steps import Step, ask
from stallmap.runs import InputError

FOLDER = "comm-scope"
RESULTS = "results.json"
POWERS = range(8, 29)  # 256 B to 256 MiB.
# What it calls pinned comes from cudaHostRegister.
PARTS = {
    "PinnedToGPU": ("registered", "device"),
    "GPUToPinned": ("device", "registered"),
    "HostToGPU": ("pageable", "device"),
    "GPUToHost": ("device", "pageable"),
}
COPIES = [Copy(src, dst, 1 << power) for src, dst in PARTS.values() for power in POWERS]

_NAME = re.compile(rf"Comm_cudaMemcpyAsync_({'|'.join(PARTS)})/\d+/\d+/log2\(N\):(\d+)/")
_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}


def schedule(folder: Path, stallmap: str, peer: str, runs: int, node: int) -> list[Step]:
    """Each part once, with whole stallmap runs spread evenly among them."""
    our_command = ours.run_command(stallmap, COPIES)
    placed = [
        ((index + 0.5) / len(PARTS), _step(folder / f"peer-{part}", peer, part, node))
        for index, part in enumerate(PARTS)
    ]
    placed += [
        ((index + 0.5) / runs, ours.step(folder / f"stallmap-{index + 1:03}", our_command))
        for index in range(runs)
    ]
    return [step for _, step in sorted(placed, key=lambda entry: entry[0])]


def read(step: Path) -> dict[Copy, float]:
    """The mean time of a copy in microseconds, for each case that ran without an error."""
    path = step / RESULTS
    times = {}
    try:
        for case in json.loads(path.read_bytes())["benchmarks"]:
            name = _NAME.match(case["name"])
            if name and case["run_type"] == "iteration" and not case.get("error_occurred"):
                copy = Copy(*PARTS[name[1]], 1 << int(name[2]))
                times[copy] = case["real_time"] * _MICROSECONDS[case["time_unit"]]
    except (ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: not the JSON of Comm|Scope 0.12: {error!r}") from error
    return {copy: time for copy, time in times.items() if 0 < time < math.inf}


def _step(folder: Path, peer: str, part: str, node: int) -> Step:
    powers = "|".join(map(str, POWERS))
    only = rf"--benchmark_filter=^Comm_cudaMemcpyAsync_{part}/{node}/0/log2\(N\):({powers})/"
    listed = sum(bool(_NAME.match(line)) for line in ask([peer, only, "--benchmark_list_tests"]))
    if listed != len(POWERS):
        raise InputError(
            f"{peer}: lists {listed} cases of Comm_cudaMemcpyAsync_{part} for NUMA node {node} "
            f"and GPU 0, and Comm|Scope 0.12 has {len(POWERS)}"
        )
    results = f"--benchmark_out={folder / RESULTS}"
    return Step(folder, [peer, only, results, "--benchmark_out_format=json"])
