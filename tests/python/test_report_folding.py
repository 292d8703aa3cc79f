import itertools
import random

import pytest

import made_up
from stallmap.report import waiting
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
    ("stream", "pattern", "text"),
    [
        ("legacy", "....", "does not wait"),
        ("nonblocking", "wwww", "waits for the whole device"),
        ("legacy", "www.", "waits for its stream"),
        ("per-thread", "ww..", "waits for its stream"),
        ("blocking", "ww..", "waits for its stream"),
        ("nonblocking", "w...", "waits for its stream"),
        ("nonblocking", "ww..", "waits for its stream, the legacy stream"),
        ("per-thread", "w...", "waits for its stream only"),
        ("blocking", "...?", "not measured for other non-blocking streams"),
    ],
)
def test_gate_patterns_are_read_by_stream_kind(stream, pattern, text):
    verdicts = [{"w": True, ".": False, "?": None}[letter] for letter in pattern]
    case = dict(zip(made_up.WAITS, verdicts, strict=True)) | {"stream": stream, "status": "ok"}
    assert waiting.observed(case).text == text


@pytest.mark.parametrize(
    ("call", "seen", "documented", "surprise"),
    [
        ("cudaMemset", waiting.ITS_STREAM, "async", "against the docs"),
        ("cudaMemcpy", waiting.NO_WAIT, "waits", "against the docs"),
        ("cudaMemcpyAsync", waiting.ITS_STREAM, "may-wait", "despite the name"),
        ("cudaFreeHost", waiting.WHOLE_DEVICE, "unstated", "hidden sync"),
        ("cudaDeviceSynchronize", waiting.WHOLE_DEVICE, "waits", ""),
        ("cudaMemcpy", waiting.ITS_STREAM, "unstated", ""),
        ("cudaMemcpyAsync", waiting.NO_WAIT, "may-wait", ""),
    ],
)
def test_surprises_are_named(call, seen, documented, surprise):
    assert waiting.surprise(call, seen, documented) == surprise


def test_a_calls_forms_are_named_only_where_they_differ():
    forms = {"a": "same", "a (x)": "same", "b": "same", "b (x)": "other"}
    outcomes = {((form[0], form), ("", ""), "", "legacy"): forms[form] for form in forms}
    assert [row[0] for row in waiting.fold_calls(outcomes)] == [("a", "b"), ("b (x)",)]
