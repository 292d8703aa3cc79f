"""The "on this machine" list: a run's practical answers, a sentence each."""

from dataclasses import dataclass

from stallmap.report import waiting
from stallmap.report.sources import Results


@dataclass(frozen=True)
class Highlight:
    text: str
    timed: bool


def highlights_of(results: Results) -> list[Highlight]:
    if not waiting.reads_as_waiting(results.family):
        return []
    cases = results.ok.to_dict("records")
    calls = {case["call"] for case in cases if waiting.observed(case) == waiting.WHOLE_DEVICE}
    text = f"Some use of these waits for the whole device: {', '.join(sorted(calls))}."
    return [Highlight(text, timed=False)] if calls else []
