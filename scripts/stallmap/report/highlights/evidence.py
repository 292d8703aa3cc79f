"""Picking out the cases that a statement rests on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from stallmap.output.numbers import format_value
from stallmap.report.sources import Case
from stallmap.report.spelling import axis_value, in_order, result_cell
from stallmap.runs import Family, Manifest


class NoEvidence(Exception):
    """The run lacks a column or a case, or has several cases where a statement needs one."""


@dataclass(frozen=True)
class Evidence:
    """Some of a family's ok cases."""

    manifest: Manifest
    family: Family
    cases: list[Case]

    def of(self, cases: list[Case]) -> "Evidence":
        return Evidence(self.manifest, self.family, cases)

    def where(self, **wanted: Any) -> "Evidence":
        """The cases with these values, of which there must be some."""
        self.need(*wanted)
        cases = [
            case
            for case in self.cases
            if all(axis_value(case[name]) == value for name, value in wanted.items())
        ]
        if not cases:
            raise NoEvidence
        return self.of(cases)

    def split(self, name: str) -> dict[Any, "Evidence"]:
        """By a column's value, in order, less the cases where it is empty. May be empty."""
        self.need(name)
        values = in_order(axis_value(case[name]) for case in self.cases)
        return {value: self.where(**{name: value}) for value in values if value != ""}

    def smallest(self, axis: str) -> "Evidence":
        return self.where(**{axis: min(self.split(axis), default=None)})

    def largest(self, axis: str) -> "Evidence":
        return self.where(**{axis: max(self.split(axis), default=None)})

    def value(self, name: str) -> Any:
        """The one value that these cases have."""
        values = list(self.split(name))
        if len(values) != 1:
            raise NoEvidence
        return values[0]

    def text(self, name: str) -> str:
        """That value with its unit; for a count, its range or bound."""
        value, column = self.value(name), self.family.columns[name]
        if column.kind == "count":
            return result_cell(self.where(**{name: value}).cases[0], column).text
        return format_value(value, column.unit)

    def beats(self, other: "Evidence", timing: str) -> bool:
        """Whether this case's whole band is below the other's."""
        self.need(timing)
        high = max(case[f"{timing}_high"] for case in self.cases)
        return not pd.isna(high) and high < min(case[f"{timing}_low"] for case in other.cases)

    def need(self, *names: str) -> None:
        if not self.family.columns.keys() >= set(names):
            raise NoEvidence


def listed(words: Iterable[str]) -> str:
    """As "a, b and c"."""
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last
