"""One GPU's timings across driver versions, in version order."""

import pandas as pd

from stallmap.output.numbers import format_value
from stallmap.output.tables import Table
from stallmap.report.charts import Chart, Mark, Panel
from stallmap.report.family_tables import Row, table_of
from stallmap.report.matrix import Pooled
from stallmap.report.sources import Setup
from stallmap.report.spelling import result_label
from stallmap.runs import Column, Family
from stallmap.runs.summary import BAND

Timings = dict[tuple[str, Column], pd.DataFrame]  # By family and column: a row per case.

_CAUTION = "Runs also differ by host and by chance: compare.py judges whether a change is real"


def judged_timings(
    setups: list[Setup], families: dict[str, Family], pooled: dict[str, Pooled]
) -> Timings:
    """The cases timed under at least two of the set-ups, whose indices are the columns."""
    timings = {}
    for name, family in families.items():
        for column in (column for column in family.of_kind("timing") if column.judged):
            medians = {
                index: pooled[name][setup].set_index("case")[column.name]
                for index, setup in enumerate(setups)
                if setup in pooled[name]
            }
            frame = pd.DataFrame(medians).dropna(thresh=2).dropna(axis="columns", how="all")
            if len(frame):
                timings[name, column] = frame
    return timings


def drivers_chart(setups: list[Setup], timings: Timings) -> Chart | None:
    panels: dict[str, Panel] = {}
    for (family, column), frame in timings.items():
        positive = frame.where(frame > 0)
        ratios = positive.div(positive.iloc[:, 0], axis="index").dropna(axis="columns", how="all")
        if column.better == "higher":
            ratios = 1 / ratios
        marks = [Mark(x, *ratios[x].quantile([0.5, *BAND])) for x in ratios]
        if marks:
            panels.setdefault(family, {})[result_label(column)] = marks
    caption = (
        f"{setups[0].gpu}, drivers {setups[0].software} to {setups[-1].software}. Each case's time "
        "is divided by its time under the family's first driver, and rates are inverted, so higher "
        f"is slower. Median of the cases; bands span their 10th to 90th percentile. {_CAUTION}."
    )
    x, y = Column("driver", "axis"), Column("relative time", "timing", unit="ratio")
    title = f"Timings across drivers on {setups[0].gpu}"
    return Chart(title, caption, x, [y], False, panels) if panels else None


def drivers_table(name: str, setups: list[Setup], timings: Timings) -> Table | None:
    rows: list[Row] = [
        [str(case), column.name, *(format_value(value, column.unit) for value in values)]
        for (_, column), frame in timings.items()
        for case, *values in frame.reindex(columns=range(len(setups))).itertuples()
    ]
    header = ["case", "result", *(setup.software for setup in setups)]
    caption = f"{setups[0].gpu}. The median of every process of a driver's runs. {_CAUTION}."
    return table_of(name, f"Every timing across drivers on {setups[0].gpu}", header, rows, caption)
