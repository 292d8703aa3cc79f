"""The comparison on runs that the command wrote, and the commands that it prints."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

COMPARE = Path(__file__).parents[3] / "scripts" / "compare.py"


def compare(*arguments):
    command = [sys.executable, COMPARE, *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return ended.returncode, ended.stdout + ended.stderr


def run_as_printed(toy, text):
    """The runs that the settling command makes, pasted into a shell."""
    (toy.folder / "bin").mkdir()
    (toy.folder / "bin/stallmap").symlink_to(toy.program)
    env = toy.env | {"PATH": f"{toy.folder / 'bin'}:{os.environ['PATH']}"}
    before = toy.runs()
    subprocess.run(text.splitlines()[-3], shell=True, cwd=toy.folder, env=env, check=True)
    return [run for run in toy.runs() if run not in before]


@pytest.mark.parametrize(("speed", "status"), [(1000, 0), (900, 1)])
def test_variants_that_took_turns_are_compared_as_a_pair(toy, speed, status):
    toy("run", "sizes", "--variant", "a:", "--variant", f"b:TOY_SPEED={speed}")
    found, text = compare(*toy.runs())
    assert (found, "Paired" in text) == (status, True), text


@pytest.mark.parametrize("chosen", [[], ["--set=bytes=4096,5000,6000"]])
def test_the_settling_command_measures_the_case_in_doubt_and_settles_it(toy, chosen):
    crashing = {"TOY_CRASH_AT": "4096"}
    toy("run", "sizes", *chosen, "--variant", "a:", "--variant", "b:", status=1, **crashing)
    status, text = compare(*toy.runs())
    assert status == 3, text
    again = run_as_printed(toy, text)
    assert {row["case"] for run in again for row in toy.rows("sizes", run)} == {"sizes/bytes:4096"}
    assert compare(*again)[0] == 0


def test_the_settling_command_completes_an_unfinished_run(toy):
    toy("run", "sizes", "fates", "--out=a")
    toy("run", "sizes", "fates", "--out=b", "--plan-only")
    toy("run", "sizes", "--resume", toy.runs()[1])
    status, text = compare(*toy.runs())
    assert status == 3, text
    run_as_printed(toy, text)
    assert compare(*toy.runs())[0] == 0


def test_a_fleet_names_its_slow_gpu(toy):
    for node, speed in enumerate((1000, 1000, 400, 1000)):
        toy("run", "sizes", "--out=fleet", TOY_UUID=f"node{node}-", TOY_SPEED=str(speed))
    status, text = compare("--fleet", toy.folder / "fleet")
    assert (status, "worse 1, inconclusive 0, passed 3" in text) == (1, True), text
    assert "(node2-0)\n    1. Regression: total_us_p50 slower, up to 2.50x" in text
