"""Saying in few words in which of a call's cases something holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from stallmap.output.numbers import format_bytes
from stallmap.report.folding import Outcome, Point, fold, fold_to_conditions
from stallmap.report.sources import Case
from stallmap.report.spelling import MEMORY_KINDS, axis_value, call_name, in_order

Names = tuple[str, ...]
Form = tuple[str, str]  # A function, and its name with whatever tells this form of it apart.

EVERY_CASE = "every case"
EXCEPT = "except "
_MEMORY_GROUPS = {
    "any": set(MEMORY_KINDS),
    "non-pageable": set(MEMORY_KINDS) - {"pageable"},
    "host": {"pageable", "pinned", "registered"},
    "page-locked": {"pinned", "registered"},
}


def point_of(case: Case) -> Point:
    """Any axis that this table has no place for goes with the call's name."""
    known = {"call", "detail", "src", "dst", "bytes", "stream"}
    others = [part for part in case["case"].split("/")[1:] if part.split(":")[0] not in known]
    call = case["call"], " ".join([call_name(case), *others])
    return call, (case["src"], case["dst"]), axis_value(case["bytes"]), case["stream"]


def fold_calls(outcomes: Mapping[Point, Outcome]) -> list[tuple[Names, Names, Outcome]]:
    """Calls, the conditions under any of which they have an outcome, and that outcome."""
    conditions: dict[tuple[Names, Outcome], list[str]] = defaultdict(list)
    every_form = {point[0] for point in outcomes}
    for (forms, memory, sizes, streams), outcome in fold_to_conditions(outcomes).items():
        # A call's forms need no naming if they are all here.
        split = {call for call, _ in every_form - forms}
        calls = {form if call in split else call for call, form in forms}
        at = _spell_sizes(sizes)
        on = f" on {'/'.join(in_order(streams))} stream" if streams else ""
        for pairs in _spell_memory(memory) or [""]:
            clause = f"{pairs}{at}{on}".strip() or EVERY_CASE
            conditions[tuple(sorted(calls)), outcome].append(clause)
    rows = [(calls, tuple(sorted(when)), outcome) for (calls, outcome), when in conditions.items()]
    return sorted(rows, key=lambda row: row[:2])


def when(chosen: Collection[Point], measured: Iterable[Point]) -> Names:
    """Of one form's cases: the clauses that pick these out, or the rest if that is shorter."""
    clauses = {
        inside: spelled
        for _, spelled, inside in fold_calls({point: point in chosen for point in measured})
    }
    rest = tuple(EXCEPT + clause for clause in clauses.get(False, ()))
    return rest if 0 < len("".join(rest)) < len("".join(clauses[True])) else clauses[True]


def name_forms(forms: Iterable[Form], every_form: Collection[Form]) -> Names:
    """As "cudaFree" if all its forms are here, and otherwise as "cudaFree (managed, pool)"."""
    here = set(forms)
    split = {call for call, _ in set(every_form) - here}
    names, details = set(), defaultdict(list)
    for call, name in sorted(here):
        if call in split and name.startswith(f"{call} (") and name.endswith(")"):
            details[call].append(name[len(call) + 2 : -1])
        else:
            names.add(name if call in split else call)
    names |= {f"{call} ({', '.join(own)})" for call, own in details.items()}
    return tuple(sorted(names, key=api_order))


def api_order(name: str) -> tuple[bool, str]:
    """The runtime's functions before the driver's."""
    return not name.startswith("cuda"), name


def _spell_sizes(sizes: frozenset[float | str]) -> str:
    """A size is a number of bytes, empty, or already in words such as "above 2 MiB"."""
    exact = [format_bytes(size) for size in in_order(sizes) if not isinstance(size, str)]
    worded = [size or "of no size" for size in in_order(sizes) if isinstance(size, str)]
    parts = [f"at {', '.join(exact)}"] * bool(exact) + worded
    return f" {' or '.join(parts)}" if parts else ""


def _spell_memory(pairs: frozenset[tuple[str, str]]) -> list[str]:
    """As "host → device" and "device → pageable"."""
    boxes = fold({(src, dst): (src == "", dst == "") for src, dst in pairs})
    return [" → ".join(filter(None, map(_spell_kinds, box))) or "no buffer" for box in boxes]


def _spell_kinds(kinds: frozenset[str]) -> str:
    for name, members in _MEMORY_GROUPS.items():
        if kinds >= members:
            return "/".join([name, *in_order(kinds - members)])
    return "/".join(in_order(kinds))
