"""The processes that share the reading of runs, and the writing of figures and tables."""

import gc
import multiprocessing
import os
import signal
import threading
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
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Rows and fonts are many small objects, and by default the collector walks them over and over.
    gc.freeze()
    gc.set_threshold(100_000, 2)


def _end_with_parent() -> None:
    """A parent that a signal kills cannot tell its workers to go."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
