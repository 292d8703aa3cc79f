"""stallmap's bandwidths against nvbandwidth's, pair by pair."""

import math
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from peer_comparison import nvbandwidth, ours
from peer_comparison.findings import Findings, shown, usable
from peer_comparison.nvbandwidth import WORKS, Work
from peer_comparison.ours import Figure
from peer_comparison.steps import finished
from stallmap.output.tables import Table
from stallmap.runs import InputError
from stallmap.runs.link import link_limit

BANDWIDTH_COLUMN = "device_gbps"
LOWEST, HIGHEST = 0.98, 1.03
LEVEL, BELOW, ABOVE = "level", f"below {LOWEST}", f"above {HIGHEST}"


@dataclass(frozen=True)
class Pair:
    number: str
    ours: Figure
    theirs: float

    @property
    def ratio(self) -> Figure:
        note = "nvbandwidth gave no figure" if math.isnan(self.theirs) else self.ours.note
        return Figure(self.ours.value / self.theirs, note)


def compare(folder: Path) -> Findings:
    our_steps = finished(folder, "stallmap-*")
    pairs: dict[Work, list[Pair]] = {work: [] for work in WORKS}
    manifest = None
    for peer_step in finished(folder, "peer-*"):
        number = peer_step.name.removeprefix("peer-")
        if (our_step := folder / f"stallmap-{number}") in our_steps:
            manifest, figures = ours.read(our_step, nvbandwidth.COPIES, BANDWIDTH_COLUMN)
            for work, theirs in nvbandwidth.read(peer_step).items():
                pairs[work].append(Pair(number, figures[work.copy][0], theirs))
    if manifest is None:
        raise InputError(f"{folder}: holds no finished pair")

    limit = link_limit(manifest)
    rows = [_row(work, pairs[work], limit) for work in WORKS]
    header = ["Work", "stallmap GB/s", "nvbandwidth GB/s", "Ratio", "Range", "Pairs"]
    header += ["stallmap's share of link", "nvbandwidth's", "Verdict"]
    link = "is unknown" if math.isnan(limit) else f"is {limit:.1f} GB/s each way"
    caption = f"{manifest.gpu}, driver {manifest.driver}. Medians over the pairs. "
    caption += f"The PCIe link's limit {link}."
    title = f"Bandwidth beside nvbandwidth, at {nvbandwidth.MEBIBYTES} MiB"
    return Findings(
        [Table("nvbandwidth", title, header, rows, caption)],
        [_record(work, pair) for work in WORKS for pair in pairs[work]],
        all(row[-1] in (LEVEL, ABOVE) for row in rows),
    )


def _row(work: Work, pairs: list[Pair], limit: float) -> list[str]:
    chosen, unjudged = usable([pair.ratio for pair in pairs])
    if not chosen:
        return [work.name, "", "", "", "", "0", "", "", f"{unjudged} ({pairs[0].ratio.note})"]
    used = [pairs[index] for index in chosen]
    ratios = [pair.ratio.value for pair in used]
    ratio = median(ratios)
    sides = median(pair.ours.value for pair in used), median(pair.theirs for pair in used)
    most = limit * work.link_directions or math.nan
    return [
        work.name,
        *(f"{side:,.1f}" for side in sides),
        f"{ratio:.3f}",
        f"{min(ratios):.3f} to {max(ratios):.3f}",
        str(len(used)),
        *(shown(side / most, ".0%") for side in sides),
        unjudged or (BELOW if ratio < LOWEST else ABOVE if ratio > HIGHEST else LEVEL),
    ]


def _record(work: Work, pair: Pair) -> dict[str, str | float]:
    return {
        "work": work.name,
        "pair": pair.number,
        "stallmap_gbps": pair.ours.value,
        "nvbandwidth_gbps": pair.theirs,
        "ratio": pair.ratio.value,
        "note": pair.ratio.note,
    }
