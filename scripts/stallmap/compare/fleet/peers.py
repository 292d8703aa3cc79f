"""Each host of a group against what its peers have in common."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from stallmap.compare.cases import family_of
from stallmap.compare.chance import confirmed_rises
from stallmap.compare.coverage import (
    NO_VALUE,
    NOT_ASKED,
    Standing,
    absence_is_a_value,
    status_result,
)
from stallmap.compare.exact import WOBBLE, Span, SpanPair
from stallmap.compare.fleet.hosts import OK, Host, Key
from stallmap.compare.judgement import STRAGGLERS_TOTAL, assumed_drift, too_slow_to_pass
from stallmap.compare.requests import asked_for_all
from stallmap.compare.results import Outcome, Result
from stallmap.compare.rules import Rules
from stallmap.compare.samples import Estimate, Flags, Floats, median
from stallmap.compare.timing_findings import ratios_of
from stallmap.compare.timings import cost_sign
from stallmap.output.numbers import format_value

FEWEST_HOSTS = 3  # Of two that differ, neither is the odd one.
# A median absolute deviation, as a normal deviation; and its worth in degrees of freedom a host.
DEVIATIONS_PER_MAD, MAD_EFFICIENCY = 1.4826, 0.37


@dataclass
class Standout:
    """How one host differs. Cases in which it is like its peers leave no trace here."""

    spans: list[SpanPair] = field(default_factory=list)
    timings: list[Result] = field(default_factory=list)
    gaps: list[Result] = field(default_factory=list)
    suspect: set[str] = field(default_factory=set)  # Slower, but not confirmed.
    blind: set[str] = field(default_factory=set)  # Timed, but not judged.
    lonely: set[str] = field(default_factory=set)  # With a verdict or count that too few share.


@dataclass(frozen=True)
class _Table:
    """One column of a family: quantities x cases x hosts, with NaN where a host has none."""

    key: Key
    cases: list[str]
    values: Floats


def compare_peers(hosts: list[Host], rules: Rules) -> tuple[list[Standout], set[str], set[str]]:
    """For each host how it differs; then the cases with a timing, and with a verdict or count."""
    standouts = [Standout() for _ in hosts]
    tables = [_table(hosts, key) for key in dict.fromkeys(k for one in hosts for k in one.readings)]
    timed = [table for table in tables if table.key[1].kind == "timing"]
    exact = [table for table in tables if table.key[1].kind != "timing"]
    timed_cases, exact_cases = (
        {case for table in part for case in np.compress(_held(table).any(1), table.cases).tolist()}
        for part in (timed, exact)
    )
    skipped = timed_cases - exact_cases if rules.only_verdicts else set()
    _compare_statuses(hosts, standouts, skipped)
    for table in exact if rules.only_verdicts else tables:
        _find_lost_values(table, hosts, standouts)
    for table in exact:
        _compare_exact(table, standouts)
    if timed and not rules.only_verdicts:
        _compare_timings(timed, standouts, rules)
    return standouts, set() if rules.only_verdicts else timed_cases, exact_cases


def _table(hosts: list[Host], key: Key) -> _Table:
    owned = {at: host.readings[key] for at, host in enumerate(hosts) if key in host.readings}
    cases = sorted(set().union(*(one.cases for one in owned.values())))
    rows = {case: row for row, case in enumerate(cases)}
    values = np.full((len(next(iter(owned.values())).values), len(cases), len(hosts)), np.nan)
    for at, one in owned.items():
        values[:, [rows[case] for case in one.cases], at] = one.values
    return _Table(key, cases, values)


def _held(table: _Table) -> Flags:
    return np.asarray(~np.isnan(table.values[0]))


def _compare_statuses(hosts: list[Host], standouts: list[Standout], skipped: set[str]) -> None:
    having = Counter(case for host in hosts for case in host.standings)
    troubles: dict[str, Counter[str]] = defaultdict(Counter)
    for host in hosts:
        for case, standing in host.standings.items():
            if standing is not OK:
                troubles[case][standing.status] += 1
    usual = dict.fromkeys(having, OK)
    for case, statuses in troubles.items():
        status, count = statuses.most_common(1)[0]
        usual[case] = Standing({status: ""}) if 2 * count > having[case] else OK

    fullest = max(hosts, key=lambda host: len(host.standings))
    for host, standout in zip(hosts, standouts, strict=True):
        asked = {
            family: asked_for_all([host.manifest], [fullest.manifest], family)
            for family in fullest.manifest.families
        }
        odd = {case for case in troubles if case in host.standings}
        for case in sorted(odd.union(fullest.standings.keys() - host.standings.keys()) - skipped):
            absent = Standing({} if asked.get(family_of(case), True) else {NOT_ASKED: ""})
            own = host.standings.get(case, absent)
            alike = own.status == usual[case].status == "unsupported"
            if not alike and (result := status_result(case, usual[case], own)):
                standout.gaps.append(result)


def _find_lost_values(table: _Table, hosts: list[Host], standouts: list[Standout]) -> None:
    column, held = table.key[1], _held(table)
    lost = ~held & (2 * held.sum(1, keepdims=True) > len(hosts))
    for row, at in () if absence_is_a_value(column) else np.argwhere(lost):
        if hosts[at].standings.get(case := table.cases[row]) is OK:
            gap = Result(case, column.name, Outcome.NOT_COMPARED, "ok", NO_VALUE)
            standouts[at].gaps.append(gap)


def _compare_exact(table: _Table, standouts: list[Standout]) -> None:
    """Against the median host. Where the hosts split evenly, the better half sets the standard."""
    low, high, crowded = table.values
    column, held = table.key[1], _held(table)
    count = held.sum(1, keepdims=True)
    for row, at in np.argwhere(held & (count < FEWEST_HOSTS)):
        standouts[at].lonely.add(table.cases[row])
    middle = count // 2 if column.better == "higher" else (count - 1) // 2
    usual_low, usual_high = (np.take_along_axis(np.sort(end, 1), middle, 1) for end in (low, high))
    alike = np.isclose(low, usual_low, rtol=WOBBLE / 2) & np.isclose(high, usual_high, WOBBLE / 2)
    for row, at in np.argwhere(held & ~(alike & ((low == high) | (column.kind == "count")))):
        usual, own = Span(usual_low[row, 0], usual_high[row, 0]), Span(low[row, at], high[row, at])
        pair = SpanPair(table.cases[row], column, usual, own, bool(crowded[row, at]))
        if pair.outcome is not Outcome.UNCHANGED:
            standouts[at].spans.append(pair)


def _compare_timings(tables: list[_Table], standouts: list[Standout], rules: Rules) -> None:
    """All timings of all hosts are tested together, so a large fleet raises no more alarms."""
    cases = [case for table in tables for case in table.cases]
    columns = [table.key[1] for table in tables for _ in table.cases]
    if not cases:
        return
    quantities = np.hstack([table.values for table in tables])
    levels, variance, freedom, spread, slowest, disturbed = quantities
    usual = median(levels, 1)[:, None]
    estimate, from_median = _against_peers(Estimate(levels - usual, variance, freedom))
    calm = (disturbed == 0).ravel()
    luck = np.hypot(spread, median(spread, 1)[:, None]).ravel()
    margin = np.fmax(math.log1p(rules.tolerance), math.log1p(assumed_drift(rules, True)) + luck)
    slower, faster = (confirmed_rises(one, margin) & calm for one in (estimate, -estimate))
    suspect = too_slow_to_pass(estimate, rules, looks=len(standouts))
    straggling = slowest - median(slowest, 1)[:, None]
    suspect |= straggling.ravel() >= rules.large + STRAGGLERS_TOTAL / 2
    blind = ~(slower | (from_median.interval()[1] < rules.large)) & np.isfinite(estimate.shift)

    for row, at in np.argwhere(blind.reshape(levels.shape)).tolist():
        standouts[at].blind.add(cases[row])
    moved = np.flatnonzero(slower | faster | suspect)
    for position, ratio in zip(moved.tolist(), ratios_of(estimate[moved]), strict=True):
        row, at = divmod(position, len(standouts))
        column, gained = columns[row], faster[position] and not suspect[position]
        if not (slower[position] or gained):
            outcome = Outcome.UNCONFIRMED
            standouts[at].suspect |= {cases[row]} if column.better else set()
        elif column.better:
            outcome = Outcome.IMPROVEMENT if gained else Outcome.REGRESSION
        else:
            outcome = Outcome.CHANGE
        old, new = (
            format_value(math.exp(cost_sign(column) * value), column.unit)
            for value in (usual[row, 0], levels[row, at])
        )
        note = "faster" if gained else "slower"
        standouts[at].timings.append(
            Result(cases[row], column.name, outcome, old, new, note, ratio)
        )


def _against_peers(own: Estimate) -> tuple[Estimate, Estimate]:
    """Each host's shift, flattened: against any one healthy peer, and against the median host."""
    hosts = np.isfinite(own.shift).sum(1, keepdims=True)
    scatter = (DEVIATIONS_PER_MAD * median(np.abs(own.shift), 1)[:, None]) ** 2
    scatter = np.fmax(scatter, median(own.variance, 1)[:, None])
    scatter[hosts < FEWEST_HOSTS] = np.nan
    freedom = np.fmax(MAD_EFFICIENCY * hosts, median(own.freedom, 1)[:, None])

    def beside(variance: Floats) -> Estimate:
        both = own.minus(Estimate(np.zeros_like(variance), variance, freedom))
        return Estimate(both.shift.ravel(), both.variance.ravel(), both.freedom.ravel())

    return beside(scatter), beside(scatter / np.maximum(hosts, 1))
