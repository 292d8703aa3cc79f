"""Each step reads a number back, and so waits for the kernel before it."""

import cupy

busy_for_20_ms = cupy.RawKernel(
    r"""
    extern "C" __global__ void busy_for() {
      unsigned long long start, now;
      asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
      do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
      } while (now - start < 20000000);
    }""",
    "busy_for",
)
result = cupy.zeros(1)

for _ in range(5):
    busy_for_20_ms((1,), (1,), ())
    result.get()  # planted: 100 ms, pageable copy
