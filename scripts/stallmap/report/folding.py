"""Folding many cases with equal outcomes into few rows, without claiming more than was measured."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any, TypeVar

Outcome = TypeVar("Outcome", bound=Hashable)
Point = tuple[Any, ...]  # A value for each axis.
Box = tuple[frozenset[Any], ...]  # Every combination of a set of values for each axis.

ALL: frozenset[Any] = frozenset()


def fold(outcomes: Mapping[Point, Outcome]) -> dict[Box, Outcome]:
    """Disjoint boxes that hold exactly the given points, each box of one outcome."""
    boxes = _single_boxes(outcomes)
    while boxes:
        axes = range(len(next(iter(boxes))))
        fewest = min((_merge(boxes, axis) for axis in reversed(axes)), key=len, default=boxes)
        if len(fewest) == len(boxes):
            break
        boxes = fewest
    return boxes


def fold_to_conditions(outcomes: Mapping[Point, Outcome]) -> dict[Box, Outcome]:
    """Like fold, but an axis that makes no difference is ALL.

    ALL stands for every value measured together with the values of the axes before it, so calls
    that take different streams or sizes can share a row. The first axis is never ALL.
    """
    boxes = _single_boxes(outcomes)
    points = list(boxes)
    for axis in reversed(range(len(points[0]) if points else 0)):
        measured: dict[Box, set[Any]] = defaultdict(set)
        for point in points:
            measured[point[:axis]] |= point[axis]
        boxes = {
            _with(box, axis, ALL) if axis and box[axis] == measured[box[:axis]] else box: outcome
            for box, outcome in _merge(boxes, axis).items()
        }
    return boxes


def _single_boxes(outcomes: Mapping[Point, Outcome]) -> dict[Box, Outcome]:
    return {tuple(frozenset([value]) for value in point): outcomes[point] for point in outcomes}


def _merge(boxes: dict[Box, Outcome], axis: int) -> dict[Box, Outcome]:
    """Joins boxes of one outcome that differ in this axis alone."""
    joined: dict[tuple[Box, Outcome], set[Any]] = defaultdict(set)
    for box, outcome in boxes.items():
        joined[_with(box, axis, ALL), outcome] |= box[axis]
    return {
        _with(box, axis, frozenset(values)): outcome for (box, outcome), values in joined.items()
    }


def _with(box: Box, axis: int, values: frozenset[Any]) -> Box:
    return (*box[:axis], values, *box[axis + 1 :])
