"""scripts/calibrate.py, on made-up runs."""

import math
import sys

import numpy as np
import pytest

import calibrate
import made_up
import made_up_machine as machine
from stallmap.compare.planting import natural_groups, plant
from stallmap.output.command import run_command

TRANSFERS = [case for case in machine.CASES if case.startswith("transfer/")]


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    def run(*transfers, **manifest):
        for name, family in enumerate(transfers):
            made_up.write_run(tmp_path / str(name), [family], **manifest)
        monkeypatch.setattr(sys, "argv", ["calibrate.py", str(tmp_path), "--groups", "6"])
        return run_command(calibrate.main), "".join(capsys.readouterr())

    return run


def test_groups_are_small_and_of_several_kinds():
    kinds = natural_groups(TRANSFERS)
    assert list(kinds) == ["series", "slice", "band"]
    assert all(2 <= len(group) <= 30 for groups in kinds.values() for group in groups)
    assert frozenset(case for case in TRANSFERS if "bytes:64/" in case) in kinds["slice"]


def test_planting_slows_the_group_alone_and_leaves_the_original():
    timings = machine.timings(0)
    planted, rows = plant(timings, frozenset(TRANSFERS[:5]), 0.25)
    added = planted.samples.estimate().shift - timings.samples.estimate().shift
    assert np.flatnonzero(rows).tolist() == [0, 1, 2, 3, 4]
    assert added == pytest.approx(math.log(1.25) * rows)


def test_a_quiet_machine_meets_every_mark(command):
    status, text = command(*(made_up.transfer(seed, noise=0.01) for seed in range(3)))
    assert status == 0
    assert "Of 3 pairs: 3 exit 0, 0 exit 1, 0 exit 3" in text
    assert "Pairs with a false regression, either way round: 0 of 3" in text
    assert "Timed cases judged: 100.0%" in text
    confirmed, stopped = (line for line in text.splitlines() if line.startswith("| all"))
    assert confirmed == "| all | 100% | 6 | 0% | 0% | 0% | 0% | 100% | 100% |"
    assert stopped.endswith("| 100% | 100% | 100% |")


def test_interleaved_runs_are_compared_with_their_partners_alone(command, tmp_path):
    for seed in range(2):
        for name, families in zip("ab", machine.paired_families(seed), strict=True):
            variant = {"name": name, "pair": str(seed + 1)}
            made_up.write_run(tmp_path / f"{name}{seed}", families[1:2], variant=variant)
    _, text = command()
    assert "Of 2 pairs: 2 exit 0" in text
    assert "found in 90% of groups: 10%" in text
    status, text = command(made_up.transfer())
    assert (status, "has no partner" in text) == (2, True)


def test_a_noisy_machine_is_reported_as_such(command):
    _, text = command(*(made_up.transfer(seed, noise=2) for seed in range(2)))
    assert "Of 1 pairs: 0 exit 0, 0 exit 1, 1 exit 3" in text
    assert "found in 90% of groups: above 100%" in text
    assert "No pair exits 0" in text


def test_false_alarms_are_counted_and_never_pass_for_detections(command):
    _, text = command(made_up.transfer(), made_up.transfer(1, slowdown=3))
    assert "0 exit 0, 1 exit 1, 0 exit 3\n  0 to 1: common shift" in text
    assert "either way round: 1 of 1" in text
    assert text.count("| all | 100% | 6 | 0% | 0% | 0% | 0% | 0% | 0% |") == 2


@pytest.mark.parametrize(
    ("count", "quick", "cause"), [(1, False, "needs 2 to 20 runs"), (2, True, "is a quick run")]
)
def test_unfit_runs_are_refused(command, count, quick, cause):
    status, text = command(*map(made_up.transfer, range(count)), quick=quick)
    assert (status, cause in text) == (2, True)
