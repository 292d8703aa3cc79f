"""Whether the driver has a GPU. Login nodes and containers often have its device files alone."""

import ctypes
import subprocess
import sys
from functools import cache


@cache
def has_usable_gpu():
    # In a process of its own, so that the tests' process does not hold the driver open.
    return subprocess.run([sys.executable, __file__], capture_output=True).returncode == 0


if __name__ == "__main__":
    sys.exit(ctypes.CDLL("libcuda.so.1").cuInit(0) != 0)
