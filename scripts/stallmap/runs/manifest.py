"""A run's manifest.json, checked and typed."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stallmap.errors import InputError
from stallmap.runs.migration import ADDED_COLUMNS, needs_migration, newly_judged

FORMAT = 1
KINDS = ("axis", "verdict", "count", "timing", "note")


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    description: str = ""
    unit: str = ""
    better: str | None = None
    judged: bool = False
    bounded_by: str | None = None
    max_column: str | None = None
    revision: int = 1  # Of the method. Values of different revisions cannot be compared.

    @property
    def numeric(self) -> bool:
        return self.kind in ("count", "timing") or (self.kind == "axis" and bool(self.unit))


@dataclass(frozen=True)
class Plot:
    name: str
    title: str
    x: str
    y: tuple[str, ...]
    panel: str
    where: dict[str, list[str]]
    log_y: bool


@dataclass(frozen=True)
class Family:
    name: str
    question: str
    planned_rows: int
    rows: int
    columns: dict[str, Column]
    plots: tuple[Plot, ...]
    # Readings of the host alone, by name. Each is a time, so lower is better.
    controls: dict[str, tuple[float, ...]] = field(default_factory=dict)
    # The case and column of each timing that cannot be made to repeat.
    descriptive: frozenset[tuple[str, str]] = frozenset()
    migrated: bool = False  # Whether `columns` has some that the file lacks.

    def of_kind(self, *kinds: str) -> list[Column]:
        return [column for column in self.columns.values() if column.kind in kinds]

    @property
    def axes(self) -> list[str]:
        return [column.name for column in self.of_kind("axis")]


@dataclass(frozen=True)
class Request:
    """What one `stallmap run` was asked for. An empty part stands for no restriction."""

    families: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()
    filter: str = ""

    @property
    def narrowed(self) -> bool:
        return bool(self.sets or self.filter)


@dataclass(frozen=True)
class Manifest:
    gpu: str
    driver: str
    host: str
    started: str
    finished: bool
    quick: bool
    families: dict[str, Family]
    requests: tuple[Request, ...]
    document: dict[str, Any]

    def fact(self, path: str) -> Any:
        """The value at a dotted path such as "pcie.width", or None. Any keys in it are sorted."""
        value: Any = self.document
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return json.loads(json.dumps(value, sort_keys=True)) if isinstance(value, dict) else value

    @property
    def complete(self) -> bool:
        return self.finished and all(one.rows >= one.planned_rows for one in self.families.values())

    @property
    def caption(self) -> str:
        """GPU and driver, and whatever else a reader of a lone figure must know."""
        parts = [self.gpu, f"driver {self.driver}"]
        if variant := self.fact("variant.name"):
            parts.append(f"variant {variant}")
        if self.quick:
            parts.append("quick run")
        if not self.finished:
            parts.append("unfinished run")
        return ", ".join(parts)


def version_key(version: str) -> tuple[int, ...]:
    """Sorts 580.95.05 before 580.178.04."""
    return tuple(int(part) for part in re.findall(r"[0-9]{1,9}", version))


def is_manifest(path: Path) -> bool:
    """Whether a manifest.json is stallmap's, even if it is damaged, and not another program's."""
    text = path.read_bytes()
    return b'"stallmap_version"' in text or (b'"families"' in text and b'"planned_rows"' in text)


def load_manifest(run: Path) -> Manifest:
    path = run / "manifest.json"
    if not path.is_file():
        raise InputError(f"{path}: missing; a run's CSV files cannot be read without it")
    try:
        return _manifest(json.loads(path.read_bytes()))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: line {error.lineno}: truncated or not JSON") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error


def _get(owner: Any, key: str, kind: type, *default: Any) -> Any:
    """owner[key] if it has the type; a key with a default may be absent or null."""
    value = owner.get(key) if isinstance(owner, dict) else None
    if value is None and default:
        return default[0]
    if type(value) is not kind:
        raise ValueError(f'"{key}" is missing or not of type {kind.__name__}')
    return value


def _manifest(document: Any) -> Manifest:
    if (found := _get(document, "format", int)) != FORMAT:
        advice = "; update stallmap" if found > FORMAT else ""
        raise ValueError(f"has format {found}, and this version reads format {FORMAT}{advice}")
    version = version_key(_get(document, "stallmap_version", str, ""))
    families = _get(document, "families", dict)
    return Manifest(
        gpu=_get(document.get("gpu"), "name", str, "unknown GPU"),
        driver=_get(document.get("driver"), "user_mode", str, "unknown"),
        host=_get(document, "host", str, "unknown host"),
        started=_get(document, "started", str),
        finished=_get(document, "finished", bool),
        quick=_get(document, "quick", bool),
        families={name: _family(name, entry, version) for name, entry in families.items()},
        requests=tuple(map(_request, _get(document, "requests", list, []))),
        document=document,
    )


def _request(item: Any) -> Request:
    families, sets = (tuple(map(str, _get(item, key, list, []))) for key in ("families", "set"))
    return Request(families, sets, _get(item, "filter", str, ""))


def _family(name: str, entry: Any, version: tuple[int, ...]) -> Family:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError(f"{name!r} is not a family name")
    columns = [_column(item, version) for item in _get(entry, "columns", list)]
    if migrated := needs_migration(name, [column.name for column in columns]):
        columns += [Column(added, "note", meaning) for added, meaning in ADDED_COLUMNS.items()]
    family = Family(
        name=name,
        question=_get(entry, "question", str, ""),
        planned_rows=_get(entry, "planned_rows", int),
        rows=_get(entry, "rows", int),
        columns={column.name: column for column in columns},
        plots=tuple(_plot(item) for item in _get(entry, "plots", list, [])),
        controls=_controls(entry),
        descriptive=frozenset(
            (_get(item, "case", str), _get(item, "column", str))
            for item in _get(entry, "descriptive", list, [])
        ),
        migrated=migrated,
    )
    _check_references(family)
    return family


def _controls(entry: Any) -> dict[str, tuple[float, ...]]:
    stored = _get(entry, "host_controls", dict, {})
    controls = {name: _readings(stored, name, "time") for name in stored}
    speeds = _readings(entry, "host_read_gbps", "speed")
    return {"memory_read": tuple(1 / speed for speed in speeds), **controls}


def _readings(owner: Any, key: str, meaning: str) -> tuple[float, ...]:
    values = _get(owner, key, list, [])
    for value in values:
        if type(value) not in (int, float) or not 0 < value < 1e9:
            raise ValueError(f'"{key}" holds {value!r}, which is not a {meaning}')
    return tuple(map(float, values))


def _column(item: Any, version: tuple[int, ...]) -> Column:
    if (kind := _get(item, "kind", str)) not in KINDS:
        raise ValueError(f"column kind {kind!r} is not one of {', '.join(KINDS)}")
    name = _get(item, "name", str)
    migrated = kind == "timing" and newly_judged(version, name)
    return Column(
        name=name,
        kind=kind,
        description=_get(item, "description", str, ""),
        unit=_get(item, "unit", str, ""),
        better=_get(item, "better", str, None),
        judged=_get(item, "judged", bool, False) or migrated,
        bounded_by=_get(item, "bounded_by", str, None),
        max_column=_get(item, "max_column", str, None),
        revision=_get(item, "revision", int, 1),
    )


def _plot(item: Any) -> Plot:
    where = _get(item, "where", dict, {})
    return Plot(
        name=_get(item, "name", str),
        title=_get(item, "title", str),
        x=_get(item, "x", str),
        y=tuple(str(name) for name in _get(item, "y", list)),
        panel=_get(item, "panel", str, ""),
        where={axis: [str(value) for value in _get(where, axis, list)] for axis in where},
        log_y=_get(item, "log_y", bool, False),
    )


def _check_references(family: Family) -> None:
    references: list[tuple[str | None, tuple[str, ...]]] = []
    for column in family.columns.values():
        references += [(column.bounded_by, ("verdict",)), (column.max_column, ("count",))]
    for plot in family.plots:
        references += [(axis, ("axis",)) for axis in (plot.x, plot.panel or None, *plot.where)]
        references += [(name, ("count", "timing")) for name in plot.y or ("",)]
    for name, kinds in references:
        if name is not None and name not in [column.name for column in family.of_kind(*kinds)]:
            raise ValueError(f"family {family.name} has no {' or '.join(kinds)} column {name!r}")
