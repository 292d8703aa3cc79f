"""What differs between the sides' set-ups, and what that means for reading the comparison."""

from collections.abc import Iterator
from dataclasses import dataclass

from stallmap.compare.sides import Side, Sides, pair_of
from stallmap.output.numbers import counted
from stallmap.runs import Manifest, is_disturbed
from stallmap.runs.link import working_generation

SECTIONS = ("driver", "runtime", "settings", "gpu", "pcie", "cpu", "numa", "os")
SINGLE_FACTS = ("host", "stallmap_version", "variant.name", "quick", "finished")
# Clocks and temperature always differ a little; these do so for a reason.
STATE_FACTS = ("memory_mhz", "throttling", "other_processes")
# Earlier runs did not record these, which is no difference between machines.
LATER_FACTS = ("cpu.quota", "pcie.card_generation", "pcie.card_width")


@dataclass(frozen=True)
class Difference:
    fact: str
    old: str
    new: str


def setup_differences(sides: Sides) -> list[Difference]:
    facts = [
        *(fact for section in SECTIONS for fact in _facts_under(section, sides)),
        *SINGLE_FACTS,
        *(f"{when}.{fact}" for when in ("state_before", "state_after") for fact in STATE_FACTS),
    ]
    values = (
        Difference(fact, _spell(sides.old, fact), _spell(sides.new, fact))
        for fact in facts
        if _recorded(fact, sides)
    )
    return [difference for difference in values if difference.old != difference.new]


def notices(sides: Sides) -> Iterator[str]:
    if sides.machines_differ:
        yield "The sides ran on different GPUs or CPU models, so timings mix driver and machine."
    old_pairs, new_pairs = (set(map(pair_of, side.runs)) - {""} for side in (sides.old, sides.new))
    if old_pairs & new_pairs and not sides.paired:
        yield "Only some of these runs were interleaved. Give just those for a paired comparison."
    for name, side in (("old", sides.old), ("new", sides.new)):
        if any(run.manifest.quick for run in side.runs):
            yield f"The {name} side has a quick run, whose timings are never judged."
        if not all(run.manifest.complete for run in side.runs):
            yield f"The {name} side has an unfinished run; `stallmap run --resume` completes it."
        frames = [frame for run in side.runs for frame in run.frames.values()]
        if disturbed := sum(int(is_disturbed(frame).sum()) for frame in frames):
            yield (
                f"The {name} side has {counted(disturbed, 'row')} measured while the GPU was "
                "throttled or shared, or the CPU quota had run out. "
                "No slowdown is confirmed from those."
            )


def _facts_under(section: str, sides: Sides) -> list[str]:
    facts: dict[str, None] = {}
    for run in (*sides.old.runs, *sides.new.runs):
        value = run.manifest.fact(section)
        names = [f"{section}.{key}" for key in value] if isinstance(value, dict) else [section]
        facts |= dict.fromkeys(names if value is not None else [])
    return list(facts)


def _recorded(fact: str, sides: Sides) -> bool:
    section, _, key = fact.partition(".")
    return fact not in LATER_FACTS or all(
        isinstance(facts := run.manifest.fact(section), dict) and key in facts
        for run in (*sides.old.runs, *sides.new.runs)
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

    return ", ".join(sorted({one(_value(run.manifest, fact)) for run in side.runs}))
