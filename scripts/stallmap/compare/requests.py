"""What a side was asked to measure, and the command that measures chosen cases again."""

import re
import shlex
from collections.abc import Collection, Iterable

from stallmap.compare.cases import family_of, natural_order, set_options
from stallmap.compare.results import grouped
from stallmap.compare.sides import Sides
from stallmap.runs import Manifest, Request

# From this share of a family's cases on, naming the family is clearer than naming the cases.
NEARLY_ALL = 0.8


def asked_for_all(side: list[Manifest], other: list[Manifest], family: str) -> bool:
    """Whether `side` was asked for every case of the family that `other` holds."""

    def requests(manifests: list[Manifest]) -> set[tuple[tuple[str, ...], str, bool]]:
        return {
            (request.sets, request.filter, manifest.quick and not request.narrowed)
            for manifest in manifests
            for request in manifest.requests or (Request(),)
            if family in (request.families or (family,))
        }

    own, others = requests(side), requests(other)
    # The default cases include any sample or filter of them, but not all that --set can build.
    covered = {one for one in others if ((), "", False) in own and not one[0]}
    return bool(own) and others <= own | covered


def can_interleave(sides: Sides) -> bool:
    """Whether the sides differ in something that `--variant` sets, and in nothing else."""
    old, new = sides.old.runs[0].manifest, sides.new.runs[0].manifest
    differ = [
        old.fact(fact) != new.fact(fact)
        for fact in ("driver.kernel_mode", "driver.user_mode", "settings")
    ]
    return sides.paired or (not sides.machines_differ and not differ[0] and any(differ))


def settling_command(sides: Sides, cases: Collection[str], known: Collection[str]) -> str:
    old, new = sides.old.runs[0].manifest, sides.new.runs[0].manifest
    command = rerun_command([new, old], cases, known)
    if not can_interleave(sides):
        return with_settings(new, command)
    variants = []
    for name, manifest in (("old", old), ("new", new)):
        variant = shlex.quote(f"{name}:{','.join(_settings(manifest))}")
        if old.driver != new.driver and manifest.driver != manifest.fact("driver.kernel_mode"):
            # A run stores no path. The shell refuses to go on until the variable is set.
            comma = "," if _settings(manifest) else ""
            variant += f'{comma}LD_LIBRARY_PATH="${{{name.upper()}_DRIVER:?its folder}}"'
        variants.append(f"--variant {variant}")
    return " ".join([command, *variants])


def with_settings(manifest: Manifest, command: str) -> str:
    return " ".join([*map(_assignment, _settings(manifest)), command])


def rerun_command(manifests: list[Manifest], cases: Collection[str], known: Collection[str]) -> str:
    """Measures the cases, and of the `known` ones few others, on the first manifest's GPU."""
    families = {family_of(part[0]): part for part in grouped(sorted(cases), family_of)}
    sizes = {family_of(part[0]): len(part) for part in grouped(known, family_of)}
    whole = [
        name for name, part in families.items() if len(part) >= NEARLY_ALL * sizes.get(name, 0)
    ]
    words = ["stallmap", "run", *families]
    if device := manifests[0].fact("gpu.index"):
        words += ["--device", str(device)]
    requests = [request for manifest in manifests for request in manifest.requests]
    # Only --set builds a case that is not a default one.
    if sets := [request.sets for request in requests if request.sets]:
        given = [word for one in sets[0] for word in ("--set", one)]
        same = all(request.sets == sets[0] for request in requests)
        words += given if same else set_options(sorted(cases))
    if len(whole) < len(families) or any(request.filter for request in requests):
        whole = [] if any(request.filter for request in requests) else whole
        named = [case.split("/") for case in cases if family_of(case) not in whole]
        patterns = [*(f"{_literal(name)}(/.*)?" for name in whole), _pattern(named)]
        words.append(f"--benchmark_filter=^{_either(patterns)}$")
    return shlex.join(words)


def _pattern(names: list[list[str]]) -> str:
    """A regular expression for exactly these names, each split at its slashes."""
    by_tail: dict[str, list[str]] = {}
    for part in grouped(names, lambda name: name[0]):
        rests = [name[1:] for name in part if name[1:]]
        tail = f"/{_pattern(rests)}" if rests else ""
        tail = f"({tail})?" if 0 < len(rests) < len(part) else tail
        by_tail.setdefault(tail, []).append(_literal(part[0][0]))
    return _either(_either(heads) + tail for tail, heads in by_tail.items())


def _either(patterns: Iterable[str]) -> str:
    ordered = sorted(patterns, key=lambda pattern: (natural_order(pattern), pattern))
    return ordered[0] if len(ordered) == 1 else f"({'|'.join(ordered)})"


def _literal(text: str) -> str:
    """Not `re.escape`, whose `\\-` is an error in POSIX's syntax."""
    return re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", text)


def _settings(manifest: Manifest) -> list[str]:
    settings = manifest.fact("settings")
    named = settings.items() if isinstance(settings, dict) else ()
    return [f"{name}={value}" for name, value in named if re.fullmatch(r"CUDA_\w+", name, re.ASCII)]


def _assignment(setting: str) -> str:
    name, _, value = setting.partition("=")
    return f"{name}={shlex.quote(value)}"
