"""What a comparison with a peer gives, and the rules that both comparisons share."""

import csv
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from peer_comparison.ours import Figure
from stallmap.output.tables import Table
from stallmap.output.text import escape_spreadsheet

MISSING = "missing"
DISTURBED = "disturbed: not judged"


@dataclass(frozen=True)
class Findings:
    tables: Sequence[Table]
    pairs: Sequence[Mapping[str, str | float]]
    targets_met: bool


def usable(figures: Sequence[Figure]) -> tuple[list[int], str]:
    """Which figures to summarize, and the verdict if there is nothing to judge.

    Disturbed figures are shown only where there are no others.
    """
    measured = [index for index, figure in enumerate(figures) if not math.isnan(figure.value)]
    if clean := [index for index in measured if not figures[index].note]:
        return clean, ""
    return measured, DISTURBED if measured else MISSING


def shown(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def write_pairs(findings: Findings, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(findings.pairs[0].keys())
        for pair in findings.pairs:
            writer.writerow(
                escape_spreadsheet(cell) if isinstance(cell, str) else shown(cell, ".10g")
                for cell in pair.values()
            )
