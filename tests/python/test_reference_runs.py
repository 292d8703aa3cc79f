"""The committed runs are real files of format 1, which every later version must open whole."""

from pathlib import Path

import pytest

from stallmap.runs import find_runs, load_run

RUNS = find_runs([Path(__file__).parents[2] / "results"])


@pytest.mark.parametrize("path", RUNS, ids=lambda path: path.name)
def test_every_row_loads(path):
    frames = load_run(path).frames
    assert sorted(frames) == sorted(file.stem for file in path.glob("*.csv"))
    for name, frame in frames.items():
        assert len(frame) == (path / f"{name}.csv").read_text().count("\n") - 1
