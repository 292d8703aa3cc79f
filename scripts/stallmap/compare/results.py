"""What the judge says of one column of one case."""

import math
from dataclasses import dataclass
from enum import Enum

import numpy as np

from stallmap.compare.attribute import Attribution, Work
from stallmap.compare.decide import Decisions
from stallmap.compare.estimate import Shifts
from stallmap.compare.readings import cost_sign
from stallmap.output.numbers import format_value
from stallmap.runs import Column

WIDEST = 50  # Two processes can give an interval whose end, as a log, would overflow.
RAGGED = "in some processes or runs only"


class Outcome(Enum):
    """From worst to best. A case counts under the worst outcome of its columns."""

    REGRESSION = "regression"
    NOT_COMPARED = "not compared"
    ACCEPTED = "accepted"
    UNCONFIRMED = "unconfirmed"
    CHANGE = "change"
    IMPROVEMENT = "improvement"
    NOISY = "not judged"
    UNCHANGED = "unchanged"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {outcome: rank for rank, outcome in enumerate(Outcome)}


@dataclass(frozen=True)
class Ratio:
    """New cost over old cost, with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(shift: float, reach: float) -> "Ratio | None":
        ends = (math.exp(min(shift + by, WIDEST)) for by in (0, -reach, reach))
        return None if math.isnan(reach) else Ratio(*ends)

    def __str__(self) -> str:
        return f"{self.value:.2f}x ({self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True)
class Result:
    case: str
    column: Column | None  # None if the result is about the whole case.
    outcome: Outcome
    old: str = ""
    new: str = ""
    note: str = ""
    suspect: bool = False  # Whether it stands in the way of a pass, without being a regression.
    # A timing's slowdown as a factor, or the worst new value of a verdict or count.
    size: float = math.nan
    amount: float = math.nan  # New less old, in the column's unit.
    ratio: Ratio | None = None
    detectable: float = math.nan  # The smallest slowdown that is ruled out, as a factor.

    @property
    def name(self) -> str:
        return self.column.name if self.column else ""

    @property
    def timed(self) -> bool:
        return self.column is not None and self.column.kind == "timing" and self.size >= 0

    def __str__(self) -> str:
        move = f"{self.name} {self.old} → {self.new}".strip()
        return ", ".join(map(str, filter(None, (self.outcome.value, move, self.ratio, self.note))))


def spell_work(work: Work, case: str) -> str:
    moves = work.get(case, {}).items()
    return ", ".join(
        f"{name} {old:,.0f} → {new:,.0f}".replace("_", " ") for name, (old, new) in moves
    )


def timing_result(shifts: Shifts, cause: Attribution, decided: Decisions, row: int) -> Result:
    column, size = shifts.column[row], float(decided.size[row])
    outcome, note = _outcome(shifts, cause, decided, row)
    old, new = (math.exp(cost_sign(column) * (shifts.old[row] + by)) for by in (0, size))
    return Result(
        *(shifts.case[row], column, outcome),
        *(format_value(old, column.unit), format_value(new, column.unit), note),
        suspect=bool(decided.suspect[row]),
        size=math.exp(size),
        amount=new - old,
        ratio=Ratio.of(float(shifts.shift[row]), float(decided.reach[row])),
        detectable=float(np.exp(np.minimum(decided.ruled_out[row], WIDEST))),
    )


def _outcome(
    shifts: Shifts, cause: Attribution, decided: Decisions, row: int
) -> tuple[Outcome, str]:
    if decided.slower[row] or decided.faster[row]:
        if not shifts.gates[row]:
            return Outcome.CHANGE, "descriptive, so it never gates"
        if decided.faster[row]:
            return Outcome.IMPROVEMENT, ""
        if decided.harmless[row]:
            return Outcome.CHANGE, "too small to matter in a function used for set-up"
        return Outcome.REGRESSION, "its counts alone confirm it" if decided.forced[row] else ""
    if decided.ragged[row]:
        return Outcome.UNCONFIRMED, RAGGED
    outcome = Outcome.UNCONFIRMED if decided.suspect[row] else Outcome.NOISY
    if decided.judged[row] and not decided.suspect[row]:
        outcome = Outcome.UNCONFIRMED if decided.moved[row] else Outcome.UNCHANGED
    if outcome is Outcome.UNCHANGED:
        return outcome, ""
    if shifts.disturbed_sides[row]:
        return outcome, "the GPU was throttled or shared"
    if math.isnan(decided.reach[row]):
        return outcome, "a quick run, or too few processes"
    if outcome is Outcome.UNCONFIRMED:
        return outcome, "drift, the host or chance may explain it"
    helped = decided.ruled_out[row] - cause.hidden[row] < cause.hidden[row]
    return outcome, "the host may have got faster" if helped else "too much spread"
