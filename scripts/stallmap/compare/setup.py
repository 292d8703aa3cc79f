"""What differs between the sides' set-ups, and what that means for reading the comparison."""

import math
from collections.abc import Iterator

from stallmap.compare.attribute import probe_shifts
from stallmap.compare.evidence import Evidence, Side
from stallmap.output.numbers import counted
from stallmap.runs import Manifest
from stallmap.runs.link import working_generation

SETUP_TITLE = "Differences in set-up"
WORTH_A_NOTICE = math.log(1.1)
SECTIONS = ("driver", "runtime", "settings", "gpu", "pcie", "cpu", "numa", "os")
SINGLE_FACTS = ("host", "stallmap_version", "variant.name", "quick", "finished")
# Clocks and temperature always differ a little; these do so for a reason.
STATE_FACTS = ("memory_mhz", "throttling", "other_processes")
# Earlier runs did not record these, which is no difference between machines.
LATER_FACTS = ("cpu.quota", "pcie.card_generation", "pcie.card_width", "driver.build_id")


def setup_differences(evidence: Evidence) -> list[tuple[str, str, str]]:
    """Each fact that differs, with its old and new value."""
    manifests = [*evidence.old.manifests, *evidence.new.manifests]
    facts = [
        *(fact for section in SECTIONS for fact in _facts_under(section, manifests)),
        *SINGLE_FACTS,
        *(f"{when}.{fact}" for when in ("state_before", "state_after") for fact in STATE_FACTS),
    ]
    recorded = (fact for fact in facts if _recorded(fact, manifests))
    values = ((fact, _spell(evidence.old, fact), _spell(evidence.new, fact)) for fact in recorded)
    return [(fact, old, new) for fact, old, new in values if old != new]


def notices(evidence: Evidence) -> Iterator[str]:
    if evidence.machines_differ:
        yield "The sides ran on different GPUs or CPU models, so timings mix driver and machine."
    if evidence.left_out:
        yield f"Left out, for another set-up than the pair's: {counted(evidence.left_out, 'run')}."
    for name, side in (("old", evidence.old), ("new", evidence.new)):
        if any(manifest.quick for manifest in side.manifests):
            yield f"The {name} side has a quick run, whose timings are never judged."
        if not all(manifest.complete for manifest in side.manifests):
            yield f"The {name} side has an unfinished run; `stallmap run --resume` completes it."
        if disturbed := int(side.levels.disturbed.sum()):
            yield (
                f"The {name} side has {counted(disturbed, 'timing')} measured while the GPU was "
                "throttled or shared, or the CPU quota had run out. "
                "No slowdown is confirmed from those."
            )
    probes = probe_shifts(evidence.old, evidence.new, list(evidence.new.families)).items()
    moved = [f"{name} took {math.exp(by):.2f}x" for name, by in probes if abs(by) > WORTH_A_NOTICE]
    if moved and not evidence.interleaved:
        yield f"The host itself changed. With no driver involved, {', '.join(moved)}."


def _facts_under(section: str, manifests: list[Manifest]) -> list[str]:
    facts: dict[str, None] = {}
    for manifest in manifests:
        value = manifest.fact(section)
        names = [f"{section}.{key}" for key in value] if isinstance(value, dict) else [section]
        facts |= dict.fromkeys(names if value is not None else [])
    return list(facts)


def _recorded(fact: str, manifests: list[Manifest]) -> bool:
    section, _, key = fact.partition(".")
    return fact not in LATER_FACTS or all(
        isinstance(facts := manifest.fact(section), dict) and key in facts for manifest in manifests
    )


def _value(manifest: Manifest, fact: str) -> object:
    at_work = working_generation(manifest) if fact == "pcie.generation" else None
    return at_work or manifest.fact(fact)


def _spell(side: Side, fact: str) -> str:
    """Every value that the fact takes on the side."""

    def one(value: object) -> str:
        if isinstance(value, list):
            return " + ".join(sorted(map(one, value))) or "none"
        if isinstance(value, bool):
            return str(value).lower()
        return "none" if value is None else str(value)

    return ", ".join(sorted({one(_value(manifest, fact)) for manifest in side.manifests}))
