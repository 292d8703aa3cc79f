"""What a release stored opens whole, and so do the reference runs."""

import csv
import shutil
from collections import Counter
from pathlib import Path

import pytest

from stallmap.runs import find_runs, load_run

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(ROOT / "tests/released/0.1-runs.tar.xz", folder)
    return find_runs([folder])


def test_every_cell_of_every_row_loads(released):
    assert len(released) == 4
    for path in (*released, *find_runs([ROOT / "results"])):
        frames = load_run(path).frames
        assert sorted(frames) == sorted(file.stem for file in path.glob("*.csv"))
        for name, frame in frames.items():
            stored = list(csv.DictReader((path / f"{name}.csv").read_text().splitlines()))
            assert list(frame["case"]) == [row["case"] for row in stored]
            for column in stored[0]:
                filled = frame[column].notna() & (frame[column].astype(str) != "")
                assert list(filled) == [row[column] != "" for row in stored], (name, column)


def test_the_migration_says_what_each_call_waited_for(released):
    (full,) = (path for path in released if path.name == "20261231T183929Z-vm")
    rows = load_run(full).frames["blocking"]
    assert Counter(rows["waits_for"]) == {
        "nothing": 720,
        "its stream": 459,
        "its stream but not the legacy stream": 16,
        "the whole device": 26,
    }
    assert set(rows["surprise"][rows["call"] == "cudaFreeHost"]) == {"hidden sync"}


def test_runs_of_every_release_compare_with_each_other(released, run_compare):
    old, new = (next(p for p in released if p.name.endswith(end)) for end in ("-old", "-new"))
    status, text = run_compare(old, new)
    assert (status, "cudaPointerGetAttributes: 1.9" in text) == (1, True), text
    for reference in (path.parent for path in ROOT.glob("results/*/*/*/transfer.csv")):
        status, text = run_compare(old, reference)
        assert (status != 2, len(text.splitlines()) <= 25) == (True, True), text
