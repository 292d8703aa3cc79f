"""scripts/compare.py as a user runs it."""

import csv
import sys

import pytest

import compare
import made_up
from stallmap.output.command import run_command

ODD_TEXT = "=<b>[red]$x_\x1b[2J"


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["compare.py", *map(str, arguments)])
        status = run_command(compare.main)
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def runs(tmp_path):
    failing = made_up.threshold()
    failing.rows[0].update(status="failed", reason=ODD_TEXT)
    old = [made_up.queue(), made_up.threshold(), made_up.transfer()]
    new = [made_up.queue(250), failing, made_up.transfer(1, slowdown=2)]
    return (
        made_up.write_run(tmp_path / "old", old),
        made_up.write_run(tmp_path / "new", new, driver="595.1", host=ODD_TEXT),
    )


def test_exit_statuses(command, runs, tmp_path):
    old, new = runs
    assert command(old, old)[0] == 0
    assert command(old, new)[0] == 1
    assert command(old, tmp_path / "x") == (2, f"compare.py: {tmp_path / 'x'}: no such folder\n")


def test_sections_come_in_order_and_text_stays_text(command, runs):
    _, text = command(*runs)
    landmarks = [
        "driver.user_mode: 580.1.2 → 595.1",
        "Regression: capacity",
        "stallmap run queue --set call=cudaLaunchKernel",
        "slower, 1.99x (",
        "Too noisy to judge: none",
        "newly fails",
        "3 regressions.",
    ]
    positions = [text.index(landmark) for landmark in landmarks]
    assert positions == sorted(positions)
    assert "[red]" in text
    assert "\x1b" not in text


def test_tolerance_is_a_percentage(command, tmp_path, capsys):
    old = made_up.write_run(tmp_path / "old", [made_up.transfer()])
    new = made_up.write_run(tmp_path / "new", [made_up.transfer(1, slowdown=1.8)])
    assert [command(old, new, "--tolerance", value)[0] for value in ("50", "90%")] == [1, 0]
    assert command(old, new, "--drift", "90")[0] == 0
    for value, cause in (("0.05", "write 5% or 0.05%"), ("nan", "not a percentage")):
        with pytest.raises(SystemExit, match="2"):
            command(old, new, "--tolerance", value)
        assert cause in capsys.readouterr().err


def test_out_holds_every_format(command, runs, tmp_path):
    out = tmp_path / "out"
    assert command(*runs, "--out", out)[0] == 1
    assert {path.name for path in (out / "figures").iterdir()} == {
        f"{name}.{suffix}"
        for name in ("counts-queue-capacity", "findings", "timings-transfer")
        for suffix in ("svg", "pdf", "png")
    }
    assert {path.name for path in (out / "tables").iterdir()} == {
        f"{name}.{suffix}"
        for name in ("setup", "findings", "cases")
        for suffix in ("md", "tex", "csv")
    }
    page, document = ((out / name).read_text() for name in ("index.html", "comparison.md"))
    assert "=&lt;b&gt;[red]" in page
    assert r"=\<b\>\[red\]" in document
    assert "<b>" not in page + document
    with open(out / "tables/cases.csv", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    timed = [row for row in rows if row["Ratio"]]
    assert len(timed) == 32
    assert all(1.9 < float(row["Ratio"]) < 2.1 for row in timed)
    assert [row["Note"][:3] for row in rows if row["New"] == "failed"] == ["'=<"]
