"""The command that measures chosen cases again, and the one that settles a comparison."""

import re
import shlex
from collections.abc import Collection, Iterable

from stallmap.compare.cases import family_of, grouped, natural_order, set_options
from stallmap.compare.conclude import Comparison
from stallmap.compare.coverage import REVISED
from stallmap.compare.evidence import Evidence, difference_in_identity, drivers_differ
from stallmap.runs import Manifest

# From this share of a family's cases on, naming the family is clearer than naming the cases.
NEARLY_ALL = 0.8


def remedy(comparison: Comparison) -> tuple[str, str]:
    """What would settle an inconclusive comparison: a sentence, and its command."""
    evidence = comparison.evidence
    old, new = evidence.old.manifest, evidence.new.manifest
    unfinished = [run for run in evidence.new.runs if not run.manifest.complete]
    if unfinished and not evidence.interleaved:
        words = ["stallmap", "run", "--resume", str(unfinished[0].path.resolve())]
        return "Complete the new run, and compare again:", shlex.join(words)
    if any(result.note == REVISED for result in comparison.untimed):
        cases = evidence.new.standings
        advice = "Make a new baseline: run this with the newer stallmap on the old set-up:"
        return advice, with_settings(old, rerun_command([old, new], cases, cases))
    doubted = {case for doubt in comparison.doubts for case in doubt.cases} or comparison.cases
    if _can_interleave(evidence):
        command = _with_variants(old, new, rerun_command([new, old], doubted, comparison.cases))
        return (
            "Run this, adding any other variables of each side, and compare its two runs:",
            command,
        )
    controls = comparison.shifts.case[comparison.cause.controls]
    command = rerun_command([new, old], {*doubted, *controls}, comparison.cases)
    advice = "Run this on each side's set-up while it is quiet, and compare the two runs:"
    return advice, with_settings(new, command)


def _can_interleave(evidence: Evidence) -> bool:
    """Whether the sides differ in something that `--variant` sets, and in nothing else."""
    old, new = evidence.old.manifest, evidence.new.manifest
    same_kernel = old.fact("driver.kernel_mode") == new.fact("driver.kernel_mode")
    possible = same_kernel and not evidence.machines_differ and not evidence.old.peers
    return evidence.interleaved or (possible and bool(difference_in_identity(old, new)))


def _with_variants(old: Manifest, new: Manifest, command: str) -> str:
    variants = []
    for name, manifest in (("old", old), ("new", new)):
        variant = shlex.quote(f"{name}:{','.join(_settings(manifest))}")
        installed = manifest.driver == manifest.fact("driver.kernel_mode")
        if drivers_differ(old, new) and (not installed or old.driver == new.driver):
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
