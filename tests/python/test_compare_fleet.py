"""scripts/compare.py --fleet, on made-up hosts."""

import functools
import math
import re
from xml.etree import ElementTree

import pytest

import made_up
import made_up_machine as machine
from made_up import blocking, edited, queue, slowed, transfer


@pytest.fixture
def fleet(run_compare, tmp_path):
    """Healthy hosts and the given ones. Gives the status, the hosts named, and the text."""

    def run(
        odd, *options, healthy=4, usual=lambda seed: [blocking(), queue(), transfer(seed)], **both
    ):
        for seed in range(healthy):
            made_up.write_run(tmp_path / f"n{seed}", usual(seed), host=f"n{seed}", **both)
        for name, (families, manifest) in odd.items():
            made_up.write_run(tmp_path / name, families, **{"host": name} | both | manifest)
        status, text = run_compare("--fleet", tmp_path, *options)
        return status, re.findall(r"^  (\S+), GPU", text, re.MULTILINE), text

    return run


def host(*changed, **manifest):
    families = {family.name: family for family in (blocking(), queue(), transfer(9), *changed)}
    return list(families.values()), manifest


def test_healthy_hosts_that_drift_apart_pass(fleet):
    status, _, text = fleet({}, healthy=12, usual=machine.families)
    assert (status, "worse 0, inconclusive 0, passed 12" in text) == (0, True)


def test_a_slow_family_stands_out_from_hosts_that_drift(fleet):
    slow = machine.families(99, math.log(2) * machine.having("launch/"))
    status, named, text = fleet({"odd": (slow, {})}, healthy=8, usual=machine.families)
    assert (status, named, "launch, " in text) == (1, ["odd"], True)


def crowded(family):
    return made_up.disturbed(family, lambda row: True, "other-process")


@pytest.mark.parametrize(
    ("odd", "status", "words"),
    [
        (host(edited(blocking(), waits_own=True)), 1, "waits_own false → true"),
        (host(queue(250)), 1, "capacity 1,000 calls → 250 calls"),
        (host(transfer(9, slowdown=2)), 1, "call_us_p50, total_us_p50 slower"),
        (host(edited(queue(), status="failed", reason="hung")), 1, "newly fails"),
        (host(transfer(9, slowdown=0.5)), 0, "Improvement"),
        (host(transfer(9, slowdown=1.27)), 3, "not confirmed"),
        (host(slowed(transfer(9), 100, lambda row: row["process"] < 4)), 3, "not confirmed"),
        (host(crowded(transfer(9, slowdown=3))), 3, "not confirmed"),
        (host(crowded(queue(250))), 3, "beside another process"),
        (host(edited(queue(), status="unsupported")), 3, "ok → unsupported"),
        (host(edited(queue(), capacity=None)), 3, "ok → no value"),
        (host(transfer(9, noise=0.5)), 3, "timed cases could be judged"),
        (([queue()], {}), 3, "ok → missing"),
        (host(finished=False), 3, "--resume"),
        (host(driver="595.1"), 3, "it takes 3 hosts"),
    ],
)
def test_the_host_that_differs_is_named(fleet, odd, status, words):
    found, named, text = fleet({"odd": odd})
    assert (found, named, words in text) == (status, ["odd"], True), text


def test_two_slow_hosts_do_not_hide_each_other(fleet):
    slow = {name: host(transfer(seed, slowdown=3)) for seed, name in ((8, "a"), (9, "b"))}
    assert fleet(slow)[:2] == (1, ["a", "b"])


@pytest.mark.parametrize("seed", range(100, 104))
def test_a_few_cases_that_are_a_quarter_slower_do_not_pass(fleet, seed):
    few = machine.having("launch/", "call:kernel/", "bytes:64/") | machine.having("bytes:256/")
    slow = machine.families(seed, math.log(1.25) * few, drift_size=0)
    steady = functools.partial(machine.families, drift_size=0)
    assert fleet({"odd": (slow, {})}, healthy=5, usual=steady)[:2] == (3, ["odd"])


@pytest.mark.parametrize("factors", [(1.3, 2, 3, 4, 5), (1, 1, 1, 20, 20)])
def test_two_hosts_that_are_slow_and_noisy_in_one_case_do_not_hide_each_other(fleet, factors):
    def erratic(seed):
        family = transfer(seed, processes=5)
        for process, factor in enumerate(factors):
            family.rows[2 * process]["total_us_p50"] *= factor
        return host(family)

    assert fleet({"a": erratic(8), "b": erratic(9)})[:2] == (3, ["a", "b"])


def test_hosts_are_compared_within_their_driver(fleet):
    newer = {f"m{n}": host(queue(250), transfer(n, slowdown=2), driver="595.1") for n in range(3)}
    assert fleet(newer)[:2] == (0, [])


@pytest.mark.parametrize(("started", "status"), [("2025", 0), ("2027", 1)])
def test_a_hosts_latest_run_of_each_case_counts(fleet, started, status):
    assert fleet({"again": ([queue(250)], {"host": "n0", "started": started})})[0] == status


@pytest.mark.parametrize(("options", "status"), [((), 3), (("--only", "verdicts"), 0)])
def test_quick_runs_serve_verdicts_alone(fleet, options, status):
    assert fleet({}, *options, quick=True)[0] == status


def test_one_host_is_no_fleet(fleet):
    assert fleet({}, healthy=1)[0] == 2


def test_an_unreadable_run_is_named(fleet, tmp_path):
    (made_up.write_run(tmp_path / "broken") / "queue.csv").unlink()
    status, _, text = fleet({})
    assert (status, "broken/queue.csv: missing" in text) == (2, True)


def test_junit_has_a_test_for_each_host(fleet, tmp_path):
    fleet({"odd": host(queue(250))}, "--junit", tmp_path / "fleet.xml")
    tests = ElementTree.parse(tmp_path / "fleet.xml").getroot().iter("testcase")
    assert {test.get("name").split(",")[0]: [one.tag for one in test] for test in tests} == {
        **{f"n{number}": [] for number in range(4)},
        "odd": ["failure"],
    }
