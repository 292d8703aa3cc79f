"""A new run against the one before it on the same machine, in a few lines."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from stallmap.compare.conclude import Context, compare
from stallmap.compare.evidence import evidence_of, machine_of
from stallmap.compare.readings import read_run
from stallmap.compare.summary import Summary, what_differs
from stallmap.runs import InputError, Manifest, load_manifest

MOST_SHOWN = 3


def previous_run(run: Path) -> Path | None:
    """The latest earlier one that was asked for the same, under any driver."""

    def kind(manifest: Manifest) -> object:
        narrowed = {request for request in manifest.requests if request.narrowed}
        return machine_of(manifest), manifest.fact("settings"), manifest.quick, narrowed

    own, earlier = load_manifest(run), []
    for path in run.resolve().parents[1].glob("*/*/manifest.json"):
        with suppress(InputError, OSError):  # A damaged run is no baseline.
            other = load_manifest(path.parent)
            shared = len(other.families.keys() & own.families.keys())
            fits = other.complete and 2 * shared > len(own.families) and kind(other) == kind(own)
            if fits and other.started < own.started:
                earlier.append((other.started, path.parent))
    return max(earlier)[1] if earlier else None


def since_previous(run: Path) -> Iterator[str]:
    if not (previous := previous_run(run)):
        return
    comparison = compare(evidence_of([read_run(previous)], [read_run(run)]), Context())
    old = comparison.evidence.old.manifest
    yield (
        f"Since:  {Summary(comparison).verdict} against the run of {old.started} on driver "
        f"{old.driver}; {what_differs(comparison.evidence)}."
    )
    for cause in (comparison.regressions or comparison.doubts)[:MOST_SHOWN]:
        yield f"        {cause}"
    yield f"        {shlex.join(['scripts/compare.py', str(previous), str(run)])}"
