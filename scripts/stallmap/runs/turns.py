"""turns/FAMILY.csv: every turn that a worker took on a timed case under `--variant`."""

import io

import numpy as np
import pandas as pd

from stallmap.errors import InputError
from stallmap.runs.run import Run

ROW_KEY = ["case", "process"]
TURN_KEY = [*ROW_KEY, "turn"]


def load_turns(run: Run, family: str) -> pd.DataFrame:
    """The family's timings by case, process and turn. Empty if the run took no turns.

    The main CSV has the last word. A row there is a copy of one turn; where it has been edited,
    all turns of its process are scaled as it was. Turns of a row that is not `ok` are left out.
    """
    turns = _read(run, family)
    if turns.empty:
        return turns
    described = run.manifest.families[family].columns
    names = [name for name in turns if name in described and described[name].kind == "timing"]
    rows = run.frames[family]
    rows = rows.loc[rows["status"] == "ok", [*ROW_KEY, *names]]
    if rows.empty or not names:
        return turns.iloc[:0][TURN_KEY]
    turns = turns.merge(rows, on=ROW_KEY, suffixes=("", " of row"))
    measured = turns[names].to_numpy()
    stored = turns[[f"{name} of row" for name in names]].to_numpy()

    # A row's own turn has the most cells in common with it, and is the best of them.
    signs = np.array([-1 if described[name].better == "higher" else 1 for name in names])
    cost = (signs * np.log(np.where(measured > 0, measured, 1))).sum(1)
    row = turns.groupby(ROW_KEY, sort=False).ngroup().to_numpy()
    order = np.lexsort((cost, -np.isclose(measured, stored, rtol=1e-9, atol=0).sum(1), row))
    own = order[np.unique(row[order], return_index=True)[1]]
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = measured * (stored / measured[own[row]])
    turns[names] = np.where(np.isfinite(scaled), scaled, np.nan)
    return turns[[*TURN_KEY, *names]]


def _read(run: Run, family: str) -> pd.DataFrame:
    path = run.path / "turns" / f"{family}.csv"
    content = path.read_bytes() if path.exists() else b""
    whole_lines = content[: content.rfind(b"\n") + 1]  # A killed run may stop within a line.
    if not whole_lines:
        return pd.DataFrame(columns=TURN_KEY)
    try:
        turns = pd.read_csv(io.BytesIO(whole_lines))
        if list(turns.columns[:3]) != TURN_KEY:
            raise ValueError(f"its header does not start with {','.join(TURN_KEY)}")
        types = dict.fromkeys(turns.columns, "float64")
        types |= {"case": "str", "process": "int64", "turn": "int64"}
        turns = turns.astype(types)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: not a table of turns: {error}") from error
    # A resumed run measures a process again, and the row is then from the later attempt.
    return turns.drop_duplicates(TURN_KEY, keep="last")
