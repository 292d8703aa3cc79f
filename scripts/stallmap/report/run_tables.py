"""The runs behind a report, and the machine behind a GPU's part of it."""

from collections.abc import Iterator, Sequence
from typing import Any

from stallmap.output.tables import Cell, Table
from stallmap.report.sources import Source

_MACHINE_KEYS = (
    *("gpu", "driver", "runtime", "pcie", "state_before", "state_after"),
    *("cpu", "numa", "os", "settings", "stallmap_version"),
)


def runs_table(sources: Sequence[Source]) -> Table:
    rows: list[list[str | Cell]] = []
    for source in sources:
        manifest = source.manifest
        written = sum(family.rows for family in manifest.families.values())
        planned = sum(family.planned_rows for family in manifest.families.values())
        state = ["quick"] * manifest.quick + ["unfinished"] * (not manifest.finished)
        rows.append(
            [
                *(manifest.gpu, source.setup.software, manifest.started, manifest.host),
                source.path.resolve().name,
                f"{written:,} of {planned:,}",
                Cell(", ".join(state), "warn") if state else "finished",
            ]
        )
    header = ("GPU", "Driver", "Started", "Host", "Folder", "Rows", "State")
    return Table("runs", "Runs in this report", header, rows)


def machine_table(name: str, source: Source) -> Table:
    manifest = source.manifest
    rows = [(key, "; ".join(_facts(manifest.document.get(key)))) for key in _MACHINE_KEYS]
    title = f"Machine of the run started {manifest.started} on {manifest.host}"
    return Table(name, title, ("Part", "Facts"), [row for row in rows if row[1]], source.caption)


def _facts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            if text := ", ".join(_facts(inner)):
                yield f"{str(key).replace('_', ' ')} {text}"
    elif isinstance(value, list):
        yield from map(str, value)
    elif value is not None:
        yield str(value).lower() if isinstance(value, bool) else str(value)
