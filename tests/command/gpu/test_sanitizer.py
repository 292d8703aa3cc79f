import shutil
import subprocess

import pytest


@pytest.mark.parametrize("tool", ["memcheck", "racecheck", "synccheck", "initcheck"])
def test_the_kernels_are_clean_under_compute_sanitizer(gpu, build, tool):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("no compute-sanitizer")
    command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1"]
    command += [build / "tests" / "gpu_tests", "--gtest_filter=Kernels.*"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout[-3000:]
    assert "[  PASSED  ] 3 tests" in done.stdout
