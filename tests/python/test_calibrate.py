"""scripts/calibrate.py, on made-up runs."""

import re
import sys

import pytest

import calibrate
import made_up
import made_up_machine as machine
from stallmap.calibration.groups import natural_groups
from stallmap.output.command import run_command

TRANSFERS = [case for case in machine.CASES if case.startswith("transfer/")]


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    def run(*transfers, options=(), **manifest):
        for name, family in enumerate(transfers):
            made_up.write_run(tmp_path / str(name), [family], **manifest)
        monkeypatch.setattr(sys, "argv", ["calibrate.py", str(tmp_path), "--groups", "6", *options])
        return run_command(calibrate.main), "".join(capsys.readouterr())

    return run


def test_groups_are_small_and_of_several_kinds():
    kinds = natural_groups(TRANSFERS)
    assert list(kinds) == ["series", "slice", "band"]
    assert all(2 <= len(group) <= 30 for groups in kinds.values() for group in groups)
    assert frozenset(case for case in TRANSFERS if "bytes:64/" in case) in kinds["slice"]


def test_a_quiet_machine_meets_every_mark(command):
    status, text = command(*(made_up.transfer(seed, noise=0.01) for seed in range(3)))
    assert status == 0
    assert "Unpaired, 3 pairs both ways round: 6 exit 0, 0 exit 1, 0 exit 3" in text
    assert "Timed cases judged: 100.0%" in text
    assert re.search(
        r"all \| 100% \| 6 \| 0% \| 0% \| \d+% \| 100% \| 100% \| 100% \| 0% \| 0%", text
    )


def test_interleaved_runs_are_compared_with_their_partners_alone(command, tmp_path):
    for seed in range(2):
        for name, families in zip("ab", machine.paired_families(seed), strict=True):
            variant = {"name": name, "pair": str(seed + 1)}
            made_up.write_run(tmp_path / f"{name}{seed}", families[1:2], variant=variant)
    assert "Interleaved, 2 pairs both ways round: 4 exit 0" in command()[1]


def test_a_noisy_machine_is_reported_as_such(command):
    _, text = command(*(made_up.transfer(seed, noise=2) for seed in range(2)))
    assert "0 exit 0, 0 exit 1, 2 exit 3" in text
    assert "No pair exits 0" in text


def test_false_alarms_are_counted(command):
    _, text = command(made_up.transfer(), made_up.transfer(1, slowdown=3))
    assert "1 exit 0, 1 exit 1, 0 exit 3\n  0 to 1: cudaMemcpyAsync: 3." in text


def test_real_changes_are_listed_and_are_no_false_alarms(command, tmp_path):
    def slower(number):
        return [made_up.slowed(made_up.cost(number), 2, made_up.calling(number))]

    made_up.write_run(tmp_path / "newer", slower(5), driver="595.1")
    wrapped = made_up.write_run(tmp_path / "wrapped", slower(6))
    _, text = command(*map(made_up.cost, range(3)), options=["--changed", str(wrapped)])
    assert "6 exit 0, 0 exit 1" in text
    assert re.findall("confirmed in 3 of 3: cost/call:(\\w+)", text) == ["cuF5", "cuF6"]


@pytest.mark.parametrize(
    ("count", "quick", "cause"), [(1, False, "needs 2 to 20 runs"), (2, True, "is a quick run")]
)
def test_unfit_runs_are_refused(command, count, quick, cause):
    status, text = command(*map(made_up.transfer, range(count)), quick=quick)
    assert (status, cause in text) == (2, True)
