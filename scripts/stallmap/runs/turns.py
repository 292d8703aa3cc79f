"""turns/FAMILY.csv: every turn that a worker took on a timed case under `--variant`."""

from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stallmap.runs import cells
from stallmap.runs.manifest import Family
from stallmap.runs.results import Columns
from stallmap.runs.text_table import text_table

MOST_TURNS = 100  # Of one process. Far more than stallmap takes.


def read_turns(run: Path, family: Family, finished: bool) -> Columns:
    """`case`, `process`, and for each timing a matrix of lines by turns, padded with NaN.

    A turn is given as a multiple of its row's figure, so the main CSV has the last word: where a
    row there has been edited, its turns follow. A resumed run may have two lines for a process.
    """
    path = run / "turns" / f"{family.name}.csv"
    timings = [column.name for column in family.of_kind("timing")]
    with text_table(path, ["case", "process"], None if finished else 0, timings) as table:
        listed = (name for name in timings if name in table.texts and table.lines)
        return {
            "case": table.parse("case", cells.case),
            "process": table.parse("process", cells.process, np.int64),
            **{name: _multiples(table.parse(name, _turns).tolist()) for name in listed},
        }


def _turns(text: str) -> list[float]:
    if len(numbers := cells.reals(text)) > 1 + MOST_TURNS:
        raise ValueError(f"has more than {MOST_TURNS} turns")
    return numbers


def _multiples(lists: list[list[float]]) -> NDArray[np.float64]:
    lengths = np.array([len(numbers) for numbers in lists])
    numbers = np.full((len(lists), max(lengths.max(), 1)), np.nan)
    numbers[np.arange(numbers.shape[1]) < lengths[:, None]] = list(chain(*lists))
    numbers[numbers <= 0] = np.nan
    return numbers[:, 1:] / numbers[:, :1]
