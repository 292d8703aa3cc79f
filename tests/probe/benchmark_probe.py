"""Times whole probes of quick PyTorch callables. Exits with 1 if a median misses its target."""

import statistics
import sys
import time

import torch

import stallmap
from stallmap import Waits

REPEATS = 21

x = torch.ones(8, device="cuda")
cases = [
    ("x + x", lambda: x + x, Waits.NOTHING, 10),
    ("x.sum().item()", lambda: x.sum().item(), Waits.STREAM, 100),
    ("x.cpu()", x.cpu, Waits.STREAM, 100),
    ("torch.cuda.synchronize()", torch.cuda.synchronize, Waits.DEVICE, 100),
]
missed = False
print("| Callable | Right verdicts | Median | Longest | Target |\n|---|---|---|---|---|")
# In a stream of its own, four streams are held and not three.
with torch.cuda.stream(torch.cuda.Stream()):
    for name, fn, expected, target_ms in cases:
        stallmap.probe(fn)
        times_ms, right = [], 0
        for _ in range(REPEATS):
            start = time.perf_counter()
            right += stallmap.probe(fn).waits is expected
            times_ms.append((time.perf_counter() - start) * 1000)
        median = statistics.median(times_ms)
        missed |= median > target_ms or right < REPEATS
        print(
            f"| `{name}` | {right} of {REPEATS} | {median:.1f} ms | {max(times_ms):.1f} ms "
            f"| {target_ms} ms |"
        )
sys.exit(missed)
