import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

TOOLS = ["memcheck", "racecheck", "synccheck", "initcheck"]


def test_the_kernels_are_clean_under_compute_sanitizer(gpu, build):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("no compute-sanitizer")

    def check(tool):
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
        command += [build / "tests" / "gpu_tests", "--gtest_filter=Kernels.*"]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    # Side by side, since each spends most of its time starting up.
    with ThreadPoolExecutor(len(TOOLS)) as pool:
        for tool, done in zip(TOOLS, pool.map(check, TOOLS), strict=True):
            assert done.returncode == 0, f"{tool}: {done.stdout[-3000:]}"
            assert "[  PASSED  ] 3 tests" in done.stdout, tool
