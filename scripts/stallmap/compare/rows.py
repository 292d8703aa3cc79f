"""The tables that the stages hand on: dataclasses of arrays, with a row for each result."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]
Objects = NDArray[Any]


@dataclass(frozen=True)
class Arrays:
    """Every field has one entry for each row."""

    def __getitem__(self, rows: Integers | Flags) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        none = [np.empty(0, dtype=np.int64)]
        columns = ([getattr(part, field.name) for part in parts] or none for field in fields(cls))
        return cls(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Rows(Arrays):
    key: Integers  # A hash of the case and of what the column measures, method included.
    case: Objects
    column: Objects

    def __len__(self) -> int:
        return len(self.key)

    def find(self, keys: Integers) -> Integers:
        """Where each key stands, or -1."""
        return np.asarray(pd.Index(self.key).get_indexer(pd.Index(keys)), dtype=np.int64)

    def matched(self, other: Self) -> tuple[Self, Self]:
        """The rows that both have, in one order."""
        at = self.find(other.key)
        return self[at[at >= 0]], other[at >= 0]

    def without(self, other: "Rows") -> Self:
        return self[other.find(self.key) < 0]

    @classmethod
    def union(cls, parts: Sequence[Self]) -> Self:
        """Each row as the last part that has it gives it."""
        whole = parts[-1]
        for part in reversed(parts[:-1]):
            if len(more := part.without(whole)):
                whole = cls.joined([whole, more])
        return whole

    def across(self, parts: Sequence[Self], *names: str) -> list[Floats]:
        """For each named field, a matrix of these rows by the parts, with NaN for a missing row."""
        matrices = np.full((len(names), len(self), len(parts)), np.nan)
        for position, part in enumerate(parts):
            at = part.find(self.key)
            for matrix, name in zip(matrices, names, strict=True):
                matrix[at >= 0, position] = getattr(part, name)[at[at >= 0]]
        return list(matrices)


def median(values: Floats) -> Floats:
    """Over the last axis. As `nanmedian`, but quick, and quiet about a row without values."""
    ordered = np.sort(values, -1)
    count = (~np.isnan(values)).sum(-1, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, -1) for at in ((count - 1) // 2, count // 2))
    return np.asarray((low + high)[..., 0] / 2)


def mean(values: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, -1) / np.isfinite(values).sum(-1))


def median_of_own(groups: Integers, values: Floats) -> Floats:
    """For each row, the median of the rows in its group."""
    return pd.Series(values, dtype=float).groupby(groups).transform("median").to_numpy()
