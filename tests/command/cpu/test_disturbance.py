import time

import pytest


@pytest.fixture
def activity(toy):
    toy.env["TOY_ACTIVITY"] = str(toy.folder / "activity")
    return toy.folder / "activity"


def test_throttling_marks_the_rows_that_it_overlaps(toy, activity):
    sizes = ",".join(map(str, range(1, 17)))
    process = toy.start("run", "sizes", "--quick", "--set", f"bytes={sizes}", TOY_PAUSE_MS="250")
    toy.wait_until(lambda: len(toy.rows("sizes")) >= 2)
    activity.write_text("power-cap")
    toy.wait_until(lambda: toy.rows("sizes")[-1]["disturbed"])
    activity.unlink()
    assert "disturbed: power-cap" in process.communicate()[0]
    marks = [row["disturbed"] for row in toy.rows("sizes")]
    assert marks[:2] == marks[-2:] == ["", ""]
    assert set(marks) == {"", "power-cap"}


@pytest.mark.parametrize(
    ("busy", "mark"),
    [
        ({"TOY_BUSY": ""}, ""),
        ({"TOY_BUSY": "77"}, "other-process"),
        (
            {"TOY_BUSY": "1234"},
            "other-process",
        ),  # The same process, as another namespace numbers it.
        ({"TOY_BUSY": "", "TOY_IN_USE": "1"}, "other-process"),  # One that only copies.
        ({}, "other-process"),
    ],
)
def test_a_process_that_was_there_first_marks_rows_unless_known_to_be_idle(
    toy, activity, busy, mark
):
    activity.write_text("77")
    toy("run", "sizes", "--quick", **busy)
    assert {row["disturbed"] for row in toy.rows("sizes")} == {mark}


def test_an_idle_stranger_does_not_make_our_own_processes_newcomers(toy, activity):
    activity.write_text("77")
    toy("run", "fates", "--set=fate=company", "--quick", TOY_PROCESSES="77 1 2", TOY_BUSY="")
    assert [row["disturbed"] for row in toy.rows("fates")] == [""]


@pytest.mark.parametrize(("processes", "mark"), [("1 2", ""), ("1 2 3", "other-process")])
def test_a_workers_own_child_is_no_stranger_but_a_newcomer_is(toy, activity, processes, mark):
    toy("run", "fates", "--quick", "--set", "fate=company", TOY_PROCESSES=processes)
    assert [row["disturbed"] for row in toy.rows("fates")] == [mark]


def test_a_verdict_that_a_newcomer_caught_unawares_is_taken_again(toy, activity):
    # The toy's verdict is wrong unless its worker was told of the crowding.
    toy("run", "fates", "--quick", "--set", "fate=company", TOY_PROCESSES="1 2 3")
    assert [row["waits"] for row in toy.rows("fates")] == ["false"]


def test_a_workers_child_that_lingers_on_the_gpu_is_no_stranger_to_the_next(toy, activity):
    process = toy.start("run", "fates", "--set", "fate=company", TOY_PROCESSES="1 2")
    toy.wait_until(lambda: toy.rows("fates"))
    time.sleep(0.5)
    activity.write_text("")
    process.communicate()
    assert [row["disturbed"] for row in toy.rows("fates")] == ["", ""]
