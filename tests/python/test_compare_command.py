"""scripts/compare.py as a user runs it."""

import csv
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import made_up
from conftest import SCRIPTS

ODD_TEXT = "=<b>[red]$x_\x1b[2J"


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


def test_exit_statuses(run_compare, runs, tmp_path):
    old, new = runs
    assert run_compare(old, new)[0] == 1
    assert run_compare(old, tmp_path / "x") == (
        2,
        f"compare.py: {tmp_path / 'x'}: no such folder\n",
    )


def test_sections_come_in_order_and_text_stays_text(run_compare, runs):
    _, text = run_compare(*runs, "--all")
    landmarks = [
        "driver.user_mode: 580.1.2 → 595.1",
        "Regression: capacity",
        "stallmap run queue ",
        "Regression: cudaMemcpyAsync: 2.",
        "Too noisy to judge: none",
        "Regression: newly fails",
        "3 regressions. Cases",
    ]
    positions = [text.index(landmark) for landmark in landmarks]
    assert positions == sorted(positions)
    assert "[red]" in text
    assert "\x1b" not in text


def test_tolerance_is_a_percentage(run_compare, tmp_path, capsys):
    old = made_up.write_run(tmp_path / "old", [made_up.transfer()])
    new = made_up.write_run(tmp_path / "new", [made_up.transfer(1, slowdown=1.8)])
    assert [run_compare(old, new, "--tolerance", value)[0] for value in ("50", "90%")] == [1, 0]
    assert run_compare(old, new, "--drift", "90")[0] == 3
    for value, cause in (("0.05", "write 5% or 0.05%"), ("nan", "not a percentage")):
        with pytest.raises(SystemExit, match="2"):
            run_compare(old, new, "--tolerance", value)
        assert cause in capsys.readouterr().err


def test_out_holds_every_format(run_compare, runs, tmp_path):
    out = tmp_path / "out"
    assert run_compare(*runs, "--out", out)[0] == 1
    assert {path.name for path in (out / "figures").iterdir()} == {
        f"timings-transfer.{suffix}" for suffix in ("svg", "pdf", "png")
    }
    assert {path.name for path in (out / "tables").iterdir()} == {
        f"{name}.{suffix}"
        for name in ("setup", "findings", "columns", "cases")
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


def junit_of(path):
    tests = ElementTree.parse(path).getroot().iter("testcase")
    return {test.get("name"): [(one.tag, one.text) for one in test] for test in tests}


def test_junit_has_each_case_and_keeps_text_as_text(run_compare, runs, tmp_path):
    assert run_compare(*runs, "--junit", tmp_path / "ci/junit.xml")[0] == 1
    root = ElementTree.parse(tmp_path / "ci/junit.xml").getroot()
    assert (root.get("tests"), root.get("failures")) == ("37", "26")
    tests = junit_of(tmp_path / "ci/junit.xml")
    assert [("failure", "regression, ok → failed, =<b>[red]$x_ [2J")] in tests.values()


@pytest.mark.parametrize(("quick", "status", "tags"), [(False, 0, []), (True, 3, ["error"])])
def test_junit_fails_unless_the_status_is_0(
    run_compare, write_sides, tmp_path, quick, status, tags
):
    sides = write_sides([made_up.transfer()], [made_up.transfer(1)], quick=quick)
    assert run_compare(*sides, "--junit", tmp_path / "j.xml")[0] == status
    assert [tag for tag, _ in junit_of(tmp_path / "j.xml")["conclusion"]] == tags


def test_junit_leaves_no_stale_result_and_replaces_no_other_file(run_compare, runs, tmp_path):
    junit, manifest = tmp_path / "j.xml", runs[0] / "manifest.json"
    run_compare(*runs, "--junit", junit)
    assert run_compare(runs[0], tmp_path / "x", "--junit", junit)[0] == 2
    assert junit.read_text() == ""
    before = manifest.read_text()
    status, text = run_compare(*runs, "--junit", manifest)
    assert (status, "choose another --junit" in text, manifest.read_text()) == (2, True, before)


def test_the_reason_and_the_command_are_in_every_format(run_compare, write_sides, tmp_path):
    sides = write_sides([made_up.transfer(processes=1)], [made_up.transfer(1, 1, slowdown=9)])
    status, text = run_compare(*sides, "--out", tmp_path / "out")
    assert status == 3
    files = ((tmp_path / "out" / name).read_text() for name in ("index.html", "comparison.md"))
    for content in (text, *files):
        assert "only 0 of 16 timed cases could be judged" in content
        assert "compare the two runs" in content


@pytest.mark.parametrize(
    "arguments", [[], ["a"], ["a", "b", "--fleet", "c"], ["a", "b", "--only=x"]]
)
def test_bad_usage_is_status_2(run_compare, arguments):
    with pytest.raises(SystemExit, match="2"):
        run_compare(*arguments)


def script(name, *arguments, options=(), **streams):
    command = [sys.executable, *options, SCRIPTS / name, *arguments]
    return subprocess.run(command, text=True, timeout=120, **streams or {"capture_output": True})


@pytest.mark.parametrize("name", ["compare.py", "report.py", "calibrate.py"])
def test_without_its_packages_a_script_gives_help_and_otherwise_status_2(name, runs, tmp_path):
    without_packages = ["-S", "-E"]
    # A copy, because the checkout's own would turn to build/venv.
    name = shutil.copytree(SCRIPTS, tmp_path / "scripts") / name
    assert "usage:" in script(name, "--help", options=without_packages).stdout
    out = ["--out", tmp_path / "out"] if name.name == "report.py" else []
    ended = script(name, *runs, *out, options=without_packages)
    assert (ended.returncode, "pip install -r" in ended.stderr) == (2, True)
    assert "Traceback" not in ended.stderr


def test_without_its_packages_a_script_turns_to_the_builds_environment(tmp_path):
    python = tmp_path / "build/venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "$@"')
    python.chmod(0o755)
    copy = shutil.copytree(SCRIPTS, tmp_path / "scripts") / "compare.py"
    assert script(copy, "a", "b", options=["-S", "-E"]).stdout == f"{copy} a b\n"


def test_a_reader_that_has_gone_gives_status_2(write_sides):
    sides = write_sides([made_up.queue()], [made_up.queue()])
    reader, writer = os.pipe()
    os.close(reader)
    assert script("compare.py", *sides, stdout=writer, stderr=writer).returncode == 2
    os.close(writer)


@pytest.mark.parametrize(
    ("error", "cause"), [(MemoryError, "out of memory"), (ZeroDivisionError, "a fault in stallmap")]
)
def test_any_other_failure_gives_status_2(run_compare, runs, monkeypatch, error, cause):
    def fail(*_):
        raise error

    monkeypatch.setattr("stallmap.compare.conclude.compare", fail)
    status, text = run_compare(*runs)
    assert (status, cause in text) == (2, True)
