import itertools
import random

import pytest

from stallmap.report import waiting
from stallmap.report.conditions import fold_calls
from stallmap.report.folding import ALL, fold, fold_to_conditions


def random_outcomes(seed):
    """Mostly regular, with holes and exceptions, as real sweeps are."""
    luck = random.Random(seed)
    axes = [range(luck.randint(1, 4)) for _ in range(luck.randint(1, 4))]
    holes, exceptions = luck.choice([0, 0.1, 0.6]), luck.choice([0, 0.05, 0.5])
    return {
        point: luck.randrange(3) if luck.random() < exceptions else int(point[0] > point[-1])
        for point in itertools.product(*axes)
        if luck.random() >= holes
    }


def claims(box, measured):
    points = [()]
    for axis, values in enumerate(box):
        points = [
            (*point, value)
            for point in points
            for value in values or {one[axis] for one in measured if one[:axis] == point}
        ]
    return points


@pytest.mark.parametrize("folding", [fold, fold_to_conditions])
def test_rows_claim_each_measured_case_once_and_nothing_else(folding):
    for seed in range(300):
        outcomes = random_outcomes(seed)
        rows = folding(outcomes).items()
        claimed = [(point, outcome) for box, outcome in rows for point in claims(box, outcomes)]
        assert sorted(claimed) == sorted(outcomes.items()), seed


def test_a_uniform_sweep_is_one_row():
    outcomes = dict.fromkeys(itertools.product("ab", "cd", "ef"), True)
    assert list(fold(outcomes)) == [(frozenset("ab"), frozenset("cd"), frozenset("ef"))]


def test_calls_with_different_sweeps_share_a_row():
    outcomes = {("a", 1): True, ("a", 2): True, ("b", 3): True}
    assert list(fold_to_conditions(outcomes)) == [(frozenset("ab"), ALL)]
    assert len(fold(outcomes)) == 2


@pytest.mark.parametrize(
    ("waits_for", "text", "tone"),
    [
        ("nothing", "does not wait", "good"),
        ("the whole device", "waits for the whole device", "bad"),
        ("its stream", "waits for its stream", "warn"),
        ("only the legacy stream", "waits for only the legacy stream", "warn"),
        ("", "not measured", "muted"),
    ],
)
def test_the_stored_answer_is_laid_out_as_it_is(waits_for, text, tone):
    cell = waiting.observed({"status": "ok", "waits_for": waits_for})
    assert (cell.text, cell.tone) == (text, tone)


def test_a_calls_forms_are_named_only_where_they_differ():
    forms = {"a": "same", "a (x)": "same", "b": "same", "b (x)": "other"}
    outcomes = {((form[0], form), ("", ""), "", "legacy"): forms[form] for form in forms}
    assert [row[0] for row in fold_calls(outcomes)] == [("a", "b"), ("b (x)",)]
