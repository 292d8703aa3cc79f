"""What a family's figure shows: its cases, split into panels and series."""

import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from stallmap.output.labels import capitalized, gloss, meaning, scale_label, short_name
from stallmap.output.numbers import counted
from stallmap.report.family_tables import BAND_MEANING
from stallmap.report.sources import Case, Results
from stallmap.report.spelling import (
    axis_value,
    in_order,
    is_unbounded,
    name_values,
    spell_value,
)
from stallmap.runs import DISTURBED, Column, Plot

_MOST_DEFAULT_PANELS = 9


@dataclass(frozen=True)
class Mark:
    x: Any
    value: float
    low: float
    high: float
    unbounded: bool = False


Panel = dict[str, list[Mark]]  # By series name.


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    x: Column
    y: list[Column]
    log_y: bool
    panels: dict[str, Panel]  # By heading.
    places: dict[str, list[Any]]  # By heading: each x that was tried, with a result or not.
    legend_title: str

    @property
    def marks(self) -> list[Mark]:
        return [mark for panel in self.panels.values() for own in panel.values() for mark in own]

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(name for panel in self.panels.values() for name in panel))


def plots_of(results: Results) -> tuple[Plot, ...]:
    """The family's own plots, or else a plot of each judged timing."""
    if results.family.plots:
        return results.family.plots
    timings = results.family.of_kind("timing")
    chosen = [column for column in timings if column.judged] or timings[:1]
    return tuple(plot for column in chosen for plot in _default_plots(results, column))


def chart_of(results: Results, plot: Plot) -> Chart | None:
    columns = results.family.columns
    selected = [
        case | {axis: axis_value(case[axis]) for axis in results.family.axes}
        for case in results.records
        if all(_as_csv(axis_value(case[axis])) in allowed for axis, allowed in plot.where.items())
        and not (columns[plot.x].numeric and pd.isna(case[plot.x]))
    ]
    cases = [case for case in selected if not all(pd.isna(case[name]) for name in plot.y)]
    lacking = [case for case in selected if case["status"] != "ok"]
    if not cases:
        return None
    others = [axis for axis in results.family.axes if axis != plot.x]
    varying = _varying(cases, others)
    labelled = _telling_axes(cases, varying, plot, columns)
    panels, places = {}, {}
    for value in in_order(case.get(plot.panel, "") for case in cases):
        inside = [case for case in cases if case.get(plot.panel, "") == value]
        same = [axis for axis in varying if not _varying(inside, [axis])]
        named = {axis: inside[0][axis] for axis in same if axis not in labelled}
        heading = _heading(name_values(named, columns))
        panels[heading] = _series(inside, labelled, plot, columns)
        tried = (*inside, *(case for case in lacking if case.get(plot.panel, "") == value))
        places[heading] = in_order(case[plot.x] for case in tried)
    y = [columns[name] for name in plot.y]
    x = columns[plot.x]
    # `measure` names the experiment, as the title does.
    fixed = [axis for axis in others if axis not in (*labelled, plot.panel, "measure")]
    legend = meaning(columns[labelled[0]]) if len(labelled) == 1 else ""
    in_legend = len(y) > 1 and not labelled
    only_named = [
        *([] if x.numeric else [x]),
        *(columns[axis] for axis in (plot.panel, *([] if legend else labelled)) if axis in varying),
        *(one for one in y if one.description != (meaning(one) if in_legend else scale_label(y))),
    ]
    sentences = (
        results.source.caption,
        _conditions(cases, fixed, columns),
        *dict.fromkeys(map(gloss, only_named)),
        _uncertainty(cases, y),
        _doubts(cases, lacking),
    )
    caption = ". ".join(filter(None, sentences)) + "."
    return Chart(plot.title, caption, x, y, plot.log_y, panels, places, legend)


def _heading(phrase: str) -> str:
    """A function's name and a kind of memory keep their spelling."""
    return capitalized(phrase) if re.match(r"[a-z ]+ = |from |to ", phrase) else phrase


def _doubts(cases: list[Case], lacking: list[Case]) -> str:
    disturbed = sum(bool(case.get(DISTURBED)) for case in cases)
    doubts = (
        f"Disturbed while measured: {counted(disturbed, 'case')}" * bool(disturbed),
        f"Without a result, and not shown: {counted(len(lacking), 'case')}" * bool(lacking),
    )
    return ". ".join(filter(None, doubts))


def _telling_axes(
    cases: list[Case], varying: list[str], plot: Plot, columns: dict[str, Column]
) -> list[str]:
    """The axes that name the series: the varying ones, less those that follow from the rest."""

    def follows(axis: str, given: list[str]) -> bool:
        keys = {(tuple(map(case.get, given)), case[axis]) for case in cases}
        return len(keys) == len({key for key, _ in keys})

    # A line may not change its meaning along x, but each bar stands alone.
    place = [plot.panel] if columns[plot.x].numeric else [plot.panel, plot.x]
    kept = [axis for axis in varying if not follows(axis, place)]
    for axis in reversed(kept.copy()):
        if follows(axis, [other for other in kept if other != axis]):
            kept.remove(axis)
    return kept


def _series(cases: list[Case], axes: list[str], plot: Plot, columns: dict[str, Column]) -> Panel:
    panel: Panel = {}
    for key in in_order(tuple(case[axis] for axis in axes) for case in cases):
        members = {case[plot.x]: case for case in cases if tuple(map(case.get, axes)) == key}
        if len(axes) == 1:
            label = spell_value(key[0], columns[axes[0]]) or "none"
        else:
            label = name_values(dict(zip(axes, key, strict=True)), columns)
        for y in (columns[name] for name in plot.y):
            xs = in_order(x for x in members if not pd.isna(members[x][y.name]))
            series = label
            if len(plot.y) > 1:
                series = f"{label}, {short_name(y)}" if label else meaning(y)
            if xs:
                panel[series] = [_mark(x, members[x], y) for x in xs]
    return panel


def _conditions(cases: list[Case], axes: list[str], columns: dict[str, Column]) -> str:
    """The axes that have one value in all cases, then those with one value or none."""
    everywhere: dict[str, Any] = {}
    in_places: dict[str, Any] = {}
    for axis in axes:
        values = {case[axis] for case in cases}
        if len(given := values - {""}) == 1:
            (in_places if "" in values else everywhere)[axis] = given.pop()
    groups = (("Cases", everywhere), ("Where they apply", in_places))
    return ". ".join(f"{lead}: {name_values(group, columns)}" for lead, group in groups if group)


def _mark(x: Any, case: Case, y: Column) -> Mark:
    low, high = case[f"{y.name}_low"], case[f"{y.name}_high"]
    return Mark(x, case[y.name], low, high, is_unbounded(case, y))


def _varying(cases: list[Case], axes: list[str]) -> list[str]:
    return [axis for axis in axes if len({case[axis] for case in cases}) > 1]


def _as_csv(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"


def _uncertainty(cases: list[Case], y: list[Column]) -> str:
    if y[0].kind == "count":
        varies = any(
            case[f"{one.name}_low"] < case[f"{one.name}_high"] for case in cases for one in y
        )
        return "Bands and whiskers span the lowest to the highest count" * varies
    processes = in_order(case["processes"] for case in cases)
    if processes == [1]:
        return "One process a case, so no uncertainty is shown"
    count = processes[0] if len(processes) == 1 else f"{processes[0]} to {processes[-1]}"
    return f"Median of {count} processes; bands and whiskers span {BAND_MEANING}"


def _default_plots(results: Results, y: Column) -> list[Plot]:
    """Lines over the numeric axis with most values, and bars for the cases that lack it."""
    cases = results.ok.dropna(subset=[y.name])
    columns = results.family.columns
    where: dict[str, list[str]] = {}
    plots = []
    for numeric in (True, False):
        axes = results.family.of_kind("axis")
        sizes = {axis.name: cases[axis.name].nunique() for axis in axes}
        candidates = [axis.name for axis in axes if axis.numeric == numeric]
        x = max(candidates, key=sizes.__getitem__, default="")
        if not x or sizes[x] < (3 if numeric else 1):
            continue
        splits = [name for name in sizes if name != x and 1 < sizes[name] <= _MOST_DEFAULT_PANELS]
        values = cases[y.name]
        plots.append(
            Plot(
                name=f"{y.name}-by-{x}",
                title=f"{results.family.name}: {short_name(y)} by {short_name(columns[x])}",
                x=x,
                y=(y.name,),
                panel=max(splits, key=sizes.__getitem__, default=""),
                where=where,
                log_y=bool(values.min() > 0 and values.max() > 30 * values.min()),
            )
        )
        cases, where = cases[cases[x].isna()], {x: [""]}
    return plots
