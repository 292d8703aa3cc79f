"""The script that scores predictions, on a recorded trace and made-up times."""

import shutil
import subprocess
import sys

import pytest
from tracing import BUILD, ROOT, findings

UPLOAD, LOG = 14, 21


@pytest.fixture
def rescore(stallmap):
    folder = stallmap.folder / "pytorch_loop"
    shutil.copytree(BUILD / "tests/trace/recordings/pytorch_loop", folder / "trace")
    stallmap("trace", "--replay", folder / "trace", "--out", "first")
    found = findings(stallmap.folder / "first")
    waits = (gain for gain in found["gains"] if not gain["reorders"])
    upload, log = (gain["gain_us"] / found["untraced_us"] for gain in waits)

    def run(cures, upload_factor=1.0, log_factor=1.0):
        """The real gains are the predicted ones times these factors."""
        times = {"base": 1, "pin": 1 - upload * upload_factor, "log": 1 - log * log_factor}
        lines = [f"RESULT x {name} n=5 median {time:.6f} ms/step" for name, time in times.items()]
        (folder / "untraced.txt").write_text("\n".join(lines))
        words = [sys.executable, ROOT / "tests/trace/benchmark_gains.py", BUILD, "--rescore"]
        words += ["--out", stallmap.folder, "--only", "pytorch_loop"]
        words += ["--program", f"pytorch_loop.py {cures}"]
        result = subprocess.run(words, capture_output=True, text=True, timeout=60)
        return result.returncode, result.stdout

    return run


def test_right_predictions_meet_the_targets(rescore):
    status, table = rescore(f"pin={UPLOAD} log={LOG} bound=stalls")
    assert (status, table.count("| met |")) == (0, 3), table


@pytest.mark.parametrize(
    ("cures", "factors", "verdict"),
    [
        (f"pin={UPLOAD} log={LOG}", (0.5, 1), "MISSED: off by over a factor"),
        (f"pin={UPLOAD} log={LOG}", (1, 0), "MISSED: not worth curing"),
        (f"pin={UPLOAD} log={LOG}", (1, 40), "MISSED: another cure gains more"),
        (f"pin={UPLOAD}", (1, 1), "could not tell: finding 2"),
        (f"pin={UPLOAD} other={LOG}", (1, 1), "could not tell: not timed"),
        ("bound=launches", (1, 1), "MISSED"),
    ],
)
def test_a_miss_or_a_doubt_is_no_pass(rescore, cures, factors, verdict):
    status, table = rescore(cures, *factors)
    assert status == 1
    assert verdict in table
