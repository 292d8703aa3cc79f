"""The exit status that findings and doubts amount to. Two sides and a fleet share it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from stallmap.compare.results import describe
from stallmap.compare.rules import LEAST_SHARE_JUDGED, Rules, Status


@dataclass(frozen=True)
class Doubt:
    """A reason why a comparison cannot pass, and the cases whose measuring would remove it."""

    reason: str
    cases: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.reason} ({describe(list(self.cases))})" if self.cases else self.reason


def status_of(regressed: bool, doubts: list[Doubt]) -> Status:
    if regressed:
        return Status.REGRESSION
    return Status.INCONCLUSIVE if doubts else Status.PASSED


def case_doubts(
    rules: Rules, slower: Iterable[str], changed: Iterable[str], lacking: Iterable[str]
) -> Iterator[Doubt]:
    reasons = {
        f"a slowdown that may be {rules.large_in_words} or more is not confirmed": slower,
        "a worse verdict or count is not confirmed": changed,
        "cases that were asked for have no result": lacking,
    }
    for reason, cases in reasons.items():
        if distinct := tuple(sorted(set(cases))):
            yield Doubt(reason, distinct)


def coverage_doubts(
    what: str, cases: Collection[str], judged: Collection[str], why: str = ""
) -> Iterator[Doubt]:
    if len(judged) < LEAST_SHARE_JUDGED * len(cases):
        reason = f"only {len(judged):,} of {len(cases):,} {what} could be judged{why}"
        yield Doubt(reason, tuple(sorted(set(cases) - set(judged))))
