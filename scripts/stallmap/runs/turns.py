"""turns/FAMILY.csv: every turn that a worker took on a timed case under `--variant`."""

import io
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from stallmap.errors import InputError
from stallmap.runs.run import Run

ROW_KEY = ["case", "process"]
TURN_KEY = [*ROW_KEY, "turn"]
MOST_TURNS = 100  # Of one process. Far more than stallmap takes.


def load_turns(run: Run, family: str) -> pd.DataFrame:
    """The family's timings by case, process and turn. Empty if the run took no turns.

    The main CSV has the last word. Where a row there has been edited, the turns of its process are
    scaled as it was. Turns of a row that is not `ok` are left out.
    """
    path = run.path / "turns" / f"{family}.csv"
    content = path.read_bytes() if path.exists() else b""
    whole_lines = content[: content.rfind(b"\n") + 1]  # A killed run may stop within a line.
    if not whole_lines:
        return pd.DataFrame(columns=TURN_KEY)
    try:
        return _turns(_lines(whole_lines), run, family)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: not a table of turns: {error}") from error


def _lines(content: bytes) -> pd.DataFrame:
    lines = pd.read_csv(io.BytesIO(content), dtype=object, na_filter=False)
    if list(lines.columns[:2]) != ROW_KEY:
        raise ValueError(f"its header does not start with {','.join(ROW_KEY)}")
    # A resumed run measures a process again, and the row is then from the later attempt.
    return lines.astype({"process": "int64"}).drop_duplicates(ROW_KEY, keep="last")


def _turns(lines: pd.DataFrame, run: Run, family: str) -> pd.DataFrame:
    timings = run.manifest.families[family].of_kind("timing")
    names = [column.name for column in timings if column.name in lines]
    rows = run.frames[family]
    rows = rows.loc[rows["status"] == "ok", [*ROW_KEY, *names]]
    lines = lines.merge(rows, on=ROW_KEY, suffixes=("", " of row"))
    if lines.empty or not names:
        return pd.DataFrame(columns=TURN_KEY)
    listed = _numbers([cell for name in names for cell in lines[name]])
    listed = listed.reshape(len(names), len(lines), -1)
    stored = lines[[f"{name} of row" for name in names]].to_numpy(dtype=float).T
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = listed[..., 1:] * (stored / listed[..., 0])[..., None]
    scaled[~np.isfinite(scaled)] = np.nan
    line, turn = np.nonzero(np.isfinite(scaled).any(0))
    turns = lines[ROW_KEY].take(line).reset_index(drop=True)
    return turns.assign(turn=turn, **dict(zip(names, scaled[:, line, turn], strict=True)))


def _numbers(cells: list[str]) -> NDArray[np.float64]:
    """A row for each cell's list of numbers, padded with NaN."""
    words = [cell.split() for cell in cells]
    lengths = np.array([len(listed) for listed in words])
    if lengths.max() > 1 + MOST_TURNS:
        raise ValueError(f"a cell has more than {MOST_TURNS} turns")
    numbers = np.full((len(cells), max(lengths.max(), 1)), np.nan)
    numbers[np.arange(numbers.shape[1]) < lengths[:, None]] = list(map(float, chain(*words)))
    return numbers
