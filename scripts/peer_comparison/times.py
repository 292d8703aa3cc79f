"""stallmap's copy times and wall time against Comm|Scope's."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from peer_comparison import comm_scope, ours
from peer_comparison.comm_scope import COPIES, PARTS
from peer_comparison.findings import DISTURBED, MISSING, Findings, shown, usable
from peer_comparison.ours import Copy, Figure
from peer_comparison.steps import finished, wall_seconds
from stallmap.output.numbers import format_bytes
from stallmap.output.tables import Table
from stallmap.runs import InputError

TIME_COLUMN = "device_us_p50"
JUDGED_FROM = 16 << 20
TOLERANCE = 0.05
LEAST_SPEED_UP = 30


@dataclass(frozen=True)
class Pair:
    copy: Copy
    ours: float
    processes: int
    theirs: float
    unjudged: str

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def verdict(self) -> str:
        if self.unjudged or self.copy.size < JUDGED_FROM:
            return self.unjudged
        return f"{'within' if abs(self.ratio - 1) <= TOLERANCE else 'beyond'} {TOLERANCE:.0%}"


def compare(folder: Path) -> Findings:
    our_steps, peer_steps = finished(folder, "stallmap-*"), finished(folder, "peer-*")
    if not our_steps or not peer_steps:
        raise InputError(f"{folder}: needs a finished step of stallmap and of Comm|Scope")
    runs = [ours.read(step, COPIES, TIME_COLUMN) for step in our_steps]
    theirs = {copy: time for step in peer_steps for copy, time in comm_scope.read(step).items()}
    pairs = [
        _pair(copy, [one for _, run in runs for one in run[copy]], theirs.get(copy, math.nan))
        for copy in COPIES
    ]
    # Wall times compare only if both sides did all the work.
    whole = len(peer_steps) == len(PARTS) and all(pair.unjudged != MISSING for pair in pairs)
    whole &= not any(math.isnan(one.value) for _, run in runs for c in COPIES for one in run[c])
    our_walls = [wall_seconds(step) for step in our_steps]
    their_wall = sum(map(wall_seconds, peer_steps))
    speed_up = their_wall / median(our_walls) if whole else math.nan
    caption = runs[0][0].caption + "."
    return Findings(
        [_case_table(pairs, caption), _wall_table(our_walls, their_wall, speed_up, caption)],
        [_record(pair) for pair in pairs],
        speed_up >= LEAST_SPEED_UP and all(pair.unjudged != DISTURBED for pair in pairs),
    )


def _pair(copy: Copy, figures: list[Figure], theirs: float) -> Pair:
    chosen, unjudged = usable(figures)
    time = median(figures[index].value for index in chosen) if chosen else math.nan
    return Pair(copy, time, len(chosen), theirs, MISSING if math.isnan(theirs) else unjudged)


def _case_table(pairs: list[Pair], caption: str) -> Table:
    header = ["Copy", "Size", "stallmap µs", "Comm|Scope µs", "Ratio", "Verdict"]
    rows = [
        [
            f"{pair.copy.src} to {pair.copy.dst}",
            format_bytes(pair.copy.size),
            shown(pair.ours, ",.2f"),
            shown(pair.theirs, ",.2f"),
            shown(pair.ratio, ".3f"),
            pair.verdict,
        ]
        for pair in pairs
    ]
    caption += " stallmap's median over its processes, and Comm|Scope's mean."
    return Table("comm-scope", "Time of a copy beside Comm|Scope", header, rows, caption)


def _wall_table(our_walls: list[float], their_wall: float, speed_up: float, caption: str) -> Table:
    if math.isnan(speed_up):
        verdict = "incomplete"
    else:
        verdict = f"{'at least' if speed_up >= LEAST_SPEED_UP else 'below'} {LEAST_SPEED_UP}x"
    header = ["stallmap s", "Each run", "Comm|Scope s", "Speed-up", "Verdict"]
    each = ", ".join(f"{wall:.1f}" for wall in our_walls)
    row = [f"{median(our_walls):.1f}", each, f"{their_wall:.1f}", shown(speed_up, ".1f"), verdict]
    return Table("comm-scope-wall", f"Wall time of the {len(COPIES)} cases", header, [row], caption)


def _record(pair: Pair) -> dict[str, str | float]:
    return {
        "src": pair.copy.src,
        "dst": pair.copy.dst,
        "bytes": pair.copy.size,
        "processes": pair.processes,
        "stallmap_us": pair.ours,
        "comm_scope_us": pair.theirs,
        "ratio": pair.ratio,
        "verdict": pair.verdict,
    }
