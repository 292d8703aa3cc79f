"""The report's trend over three or more drivers."""

import csv

import pytest

import made_up
from made_up import calling, cost, queue, slowed


@pytest.mark.parametrize("drivers", [2, 3])
def test_each_change_is_named_with_the_driver_that_brought_it(run_report, tmp_path, drivers):
    runs = {
        "580.95.05": [cost(0), queue()],
        "590.48.01": [slowed(cost(1), 2, calling(1)), queue()],
        "595.45.04": [slowed(cost(2), 2, calling(1)), queue(250)],
    }
    for driver in list(runs)[:drivers]:
        made_up.write_run(tmp_path / "runs" / driver, runs[driver], driver=driver)
    assert run_report(tmp_path / "runs", "--out", tmp_path / "out").returncode == 0
    assert (tmp_path / "out/figures/made-up-gpu-trend.svg").exists() == (drivers == 3)
    if drivers == 3:
        with open(
            tmp_path / "out/tables/made-up-gpu-trend-changes.csv", encoding="utf-8-sig"
        ) as file:
            rows = [row for row in csv.DictReader(file) if row["outcome"] != "in all"]
        assert [(row["came with"], row["what"].split()[0]) for row in rows] == [
            ("590.48.01", "cuF1:"),
            ("595.45.04", "capacity"),
        ]
