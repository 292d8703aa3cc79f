"""The processes that share the reading of runs, and the writing of figures and tables."""

import gc
import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

_MOST_WORKERS = 12  # Each costs memory, and there are only a few dozen figures a GPU.


@contextmanager
def worker_pool(most: int = _MOST_WORKERS) -> Iterator[Executor]:
    """Ctrl-C is left to the parent, and an error drops the work still queued."""
    workers = min(len(os.sched_getaffinity(0)), most)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Rows and fonts are many small objects, and by default the collector walks them over and over.
    gc.freeze()
    gc.set_threshold(100_000, 2)
