"""The comparison on runs that the command wrote, and the commands that it prints."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

COMPARE = Path(__file__).parents[3] / "scripts" / "compare.py"


def compare(*arguments):
    command = [sys.executable, COMPARE, *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    return ended.returncode, ended.stdout + ended.stderr


def run_as_printed(toy, text, **variables):
    """The runs that the settling command makes, pasted into a shell."""
    if not (toy.folder / "bin").exists():
        (toy.folder / "bin").mkdir()
        (toy.folder / "bin/stallmap").symlink_to(toy.program)
    env = toy.env | variables | {"PATH": f"{toy.folder / 'bin'}:{os.environ['PATH']}"}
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


def test_the_settling_command_of_unpaired_runs_serves_both_sides(toy):
    toy("run", "sizes", "--out=a")
    toy("run", "sizes", "--out=b", TOY_SPEED="800")
    status, text = compare(*toy.runs())
    assert (status, "on each side's set-up" in text) == (3, True), text
    assert compare(*run_as_printed(toy, text), *run_as_printed(toy, text))[0] == 0


def test_the_settling_command_lets_two_drivers_take_turns(toy):
    folders = {}
    for name, version in (("OLD", "580.1"), ("NEW", "595.1")):
        (folder := toy.folder / name).mkdir()
        (folder / "libcuda.so.1").write_text(f"nvidia-application-profiles-{version}-rc")
        folders[f"{name}_DRIVER"] = str(folder)
        speed = "1000" if name == "OLD" else "800"
        toy("run", "sizes", LD_LIBRARY_PATH=str(folder), TOY_SPEED=speed)
    status, text = compare(*toy.runs())
    assert status == 3, text
    status, text = compare(*run_as_printed(toy, text, **folders))
    assert (status, "Paired" in text, "595.1" in text) == (0, True, True), text


def test_the_settling_command_makes_a_new_baseline_for_a_revised_column(toy):
    toy("run", "sizes", "--out=a")
    toy("run", "sizes", "--out=b")
    old, new = toy.runs()
    manifest = toy.manifest(old)
    for column in manifest["families"]["sizes"]["columns"]:
        column["revision"] = 0
    (old / "manifest.json").write_text(json.dumps(manifest))
    status, text = compare(old, new)
    assert (status, "new baseline" in text) == (3, True), text
    assert compare(*run_as_printed(toy, text), new)[0] == 0


def fleet_of(toy, *speeds):
    for node, speed in enumerate(speeds):
        toy("run", "sizes", "--out=fleet", TOY_UUID=f"node{node}-", TOY_SPEED=str(speed))
    return compare("--fleet", toy.folder / "fleet")


def test_a_fleet_names_its_slow_gpu(toy):
    status, text = fleet_of(toy, 1000, 1000, 400, 1000)
    assert (status, "worse 1, inconclusive 0, passed 3" in text) == (1, True), text
    assert "(node2-0): sizes: 2.50x" in text


@pytest.mark.parametrize("speeds", [(1000, 1000, 800), (1000, 1000)])
def test_the_settling_command_of_a_fleet_settles_it(toy, speeds):
    status, text = fleet_of(toy, *speeds)
    assert status == 3, text
    time.sleep(1)  # Runs are ordered by the second in which they started.
    run_as_printed(toy, text, TOY_UUID="node2-")
    assert compare("--fleet", toy.folder / "fleet")[0] == 0
