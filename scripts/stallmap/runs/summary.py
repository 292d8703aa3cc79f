"""What a case's processes say together."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stallmap.runs.cells import STATUSES
from stallmap.runs.manifest import Family
from stallmap.runs.results import is_disturbed

BAND = (0.1, 0.9)  # The quantiles of a timing's processes that bound its band.


def summarize(family: Family, frame: pd.DataFrame) -> pd.DataFrame:
    """A row per case: `case`, `status`, `reason`, `processes` and the family's columns.

    A case has the worst status of its processes. The stallmap command marks those that disagree
    within a run; a verdict that differs between pooled runs makes the case unstable here.
    Only ok cases carry results. A count or timing is the median of the processes, with NAME_low and
    NAME_high beside it: a count's whole range, `max_column` included, and a timing's BAND.
    A count also has NAME_processes: how many of the processes found one.
    """
    codes, cases = pd.factorize(frame["case"], sort=True)
    statuses = frame["status"].to_numpy(dtype=object)
    severity = np.array([STATUSES.index(status) for status in statuses], dtype=int)
    processes = np.bincount(codes, minlength=len(cases))
    worst_first = np.lexsort((frame["process"], ~is_disturbed(frame), -severity, codes))
    worst_rows = worst_first[np.cumsum(processes) - processes]
    status = statuses[worst_rows]
    reason = frame["reason"].to_numpy(dtype=object)[worst_rows]

    def quantiles(name: str, *levels: float) -> NDArray[np.float64]:
        values = frame[name].to_numpy(dtype=float, na_value=np.nan)
        return _quantiles_by_group(values, codes, processes, levels)

    verdicts = {column.name: quantiles(column.name, 0, 1) for column in family.of_kind("verdict")}
    for name, (low, high) in verdicts.items():
        differ = (low < high) & (status == "ok")
        status[differ], reason[differ] = "unstable", f"{name} differs between runs"
    ok = status == "ok"

    data: dict[str, Any] = {
        "case": cases,
        "status": status,
        "reason": reason,
        "processes": processes,
    }
    for name, column in family.columns.items():
        if column.kind in ("axis", "note"):
            data[name] = frame[name].array[worst_rows]
        elif column.kind == "verdict":
            low = verdicts[name][0]
            data[name] = pd.arrays.BooleanArray(low == 1, np.isnan(low) | ~ok)
        else:
            spread = quantiles(name, 0.5, *(BAND if column.kind == "timing" else (0, 1)))
            if column.max_column:
                spread[2] = np.fmax(spread[2], quantiles(column.max_column, 1)[0])
            data[name], data[f"{name}_low"], data[f"{name}_high"] = np.where(ok, spread, np.nan)
        if column.kind == "count":
            data[f"{name}_processes"] = np.bincount(codes, frame[name].notna(), len(cases))
    return pd.DataFrame(data)


def _quantiles_by_group(
    values: NDArray[np.float64],
    groups: NDArray[np.intp],
    sizes: NDArray[np.intp],
    levels: tuple[float, ...],
) -> NDArray[np.float64]:
    """A row per level, ignoring NaN. pandas' groupby is too slow for hundreds of runs."""
    ordered = values[np.lexsort((values, groups))]  # NaN sorts last within each group.
    present = np.bincount(groups, weights=~np.isnan(values), minlength=len(sizes))
    position = np.outer(levels, np.maximum(present - 1, 0))
    starts = np.cumsum(sizes) - sizes
    below = ordered[starts + np.floor(position).astype(int)]
    above = ordered[starts + np.ceil(position).astype(int)]
    return np.asarray(below + (above - below) * (position % 1), dtype=float)
