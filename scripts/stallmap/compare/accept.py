"""Known changes that no longer fail the gate, unless they grow: the file of `--accept`."""

import io
import math
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stallmap.compare.cases import family_of, grouped, selector_of, selects
from stallmap.compare.exact import WOBBLE
from stallmap.compare.group import Finding
from stallmap.compare.results import Outcome, Result
from stallmap.errors import InputError

HEADROOM = 1.15  # The same slowdown measures a little differently each time.
WHOLE_CASE = "status"
_STATUSES = ("failed", "unsupported", "unstable", "missing")
_SIZE = re.compile(rf"\d+(\.\d+)?x?|true|false|{'|'.join(_STATUSES)}")


@dataclass(frozen=True)
class Acceptance:
    cases: str
    column: str
    size: str
    reason: str

    def names(self, result: Result) -> bool:
        return self.column == (result.name or WHOLE_CASE) and selects(self.cases, result.case)

    def covers(self, result: Result) -> bool:
        if result.column is None or not self.size[0].isdigit():
            return self.size == _size_of([result])
        if result.timed != self.size.endswith("x"):
            return False
        limit = float(self.size.removesuffix("x"))
        if result.timed:
            return result.size <= limit
        if result.column.better == "higher":
            return result.size >= limit * (1 - WOBBLE)
        return result.size <= limit * (1 + WOBBLE)


def load_acceptances(path: Path) -> list[Acceptance]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8; save it as UTF-8") from error
    found = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        words = shlex.shlex(stream := io.StringIO(line), posix=True)
        words.whitespace_split, words.commenters = True, ""
        try:
            cases, column, size = (words.get_token() or "" for _ in range(3))
        except ValueError as error:
            raise InputError(f"{path}: line {number}: a quote is not closed") from error
        if not (reason := line[stream.tell() :].strip()):
            raise InputError(f"{path}: line {number}: needs cases, a column, a size and a reason")
        if not _SIZE.fullmatch(size):
            raise InputError(
                f"{path}: line {number}: {size!r} is not a size, such as 2.5x, 250, true or failed"
            )
        found.append(Acceptance(cases, column, size, reason))
    return found


def accepted(result: Result, acceptances: list[Acceptance]) -> Result:
    if result.outcome is not Outcome.REGRESSION and not result.suspect:
        return result
    named = [one for one in acceptances if one.names(result)]
    if covering := next((one for one in named if one.covers(result)), None):
        return replace(result, outcome=Outcome.ACCEPTED, suspect=False, note=covering.reason)
    return replace(result, note=f"it grew beyond the accepted {named[0].size}") if named else result


def lines_to_accept(findings: list[Finding], reason: str) -> Iterator[str]:
    """For all that stands in the way of a pass, and has a size."""
    for finding in findings:
        if finding.outcome is Outcome.REGRESSION or finding.results[0].suspect:
            for part in grouped(finding.results, lambda one: (family_of(one.case), one.name)):
                if size := _size_of(part):
                    words = selector_of([one.case for one in part]), part[0].name or WHOLE_CASE
                    yield "  ".join([*map(_quoted, words), size, reason])


def _quoted(word: str) -> str:
    return shlex.quote(word) if re.search(r"[\s'\"\\]", word) else word


def _size_of(results: list[Result]) -> str:
    first, sizes = results[0], [one.size for one in results]
    if first.column is None:
        return first.new if first.new in _STATUSES else ""
    worst = min(sizes) if first.column.better == "higher" and not first.timed else max(sizes)
    if not math.isfinite(worst):
        return ""
    if first.timed:
        return f"{math.ceil(100 * HEADROOM * worst) / 100:.2f}x"
    return str(bool(worst)).lower() if first.column.kind == "verdict" else f"{worst:.0f}"
