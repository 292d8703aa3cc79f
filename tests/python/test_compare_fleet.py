"""scripts/compare.py --fleet, on made-up hosts."""

import functools
import math
import os
import pty
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import made_up
import made_up_machine as machine
from conftest import SCRIPTS
from made_up import blocking, edited, queue, slowed, transfer


@pytest.fixture
def fleet(run_compare, tmp_path):
    """Healthy hosts and the given ones. Gives the status, the hosts named, and the text."""

    def run(
        odd, *options, healthy=4, usual=lambda seed: [blocking(), queue(), transfer(seed)], **both
    ):
        for seed in range(healthy):
            made_up.write_run(
                tmp_path / f"n{seed}", usual(seed), host=f"n{seed}", uuid=f"n{seed}", **both
            )
        for name, (families, manifest) in odd.items():
            made_up.write_run(
                tmp_path / name, families, **{"host": name, "uuid": name} | both | manifest
            )
        status, text = run_compare("--fleet", tmp_path, "--all", *options)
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
        (host(transfer(9, slowdown=2)), 1, "cudaMemcpyAsync: 2."),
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


def test_one_process_that_is_far_slower_in_every_case_is_named(fleet):
    def five(seed):
        return [transfer(seed, processes=5)]

    odd = {
        "a": ([slowed(*five(8), 4, lambda row: row["process"] < 2)], {}),
        "b": ([slowed(*five(9), 1000, lambda row: row["process"] == 3)], {}),
    }
    assert fleet(odd, usual=five)[:2] == (3, ["a", "b"])


@pytest.mark.parametrize(
    ("families", "status"),
    [([queue(), transfer(9, 1)], 0), ([queue(250)], 1), ([transfer(9, 1, slowdown=3)], 3)],
)
def test_a_new_quick_run_is_not_hidden_by_an_older_full_one(fleet, families, status):
    assert (
        fleet({"again": (families, {"uuid": "n0", "started": "2027", "quick": True})})[0] == status
    )


@pytest.mark.parametrize(("healthy", "status"), [(0, 2), (1, 3)])
def test_one_gpu_seen_from_three_containers_is_one_host(fleet, healthy, status):
    containers = {name: host(transfer(ord(name)), uuid="one") for name in "abc"}
    assert fleet(containers, healthy=healthy)[0] == status


@pytest.mark.parametrize(
    ("link", "status", "words"),
    [
        ({"width": 8}, 1, "link_width 16 → 8"),
        ({"max_generation": 4}, 1, "link_generation 5 → 4"),
        ({"generation": 3, "degraded": True}, 1, "link_generation 5 → 3"),
        ({"generation": 1}, 0, "passed 5"),  # An idle link.
    ],
)
def test_a_narrower_or_slower_link_is_a_regression(fleet, link, status, words):
    found, _, text = fleet({"odd": host(pcie={"width": 16, "max_generation": 5} | link)})
    assert (found, words in text) == (status, True)


def test_a_roll_out_compares_each_host_with_itself(fleet):
    def unequal(seed, slowdown=1):
        return [queue(), transfer(seed, slowdown=slowdown * (1 + seed % 10 / 20))]

    later = {"driver": "595.1", "started": "2027"}
    newer = {f"m{n}": (unequal(10 + n, 1.6), later | {"uuid": f"n{n}"}) for n in range(2)}
    status, named, text = fleet(newer, usual=unequal)
    assert (status, named, "host against itself, on 2" in text) == (1, [], True), text
    assert re.search(r"to driver 595\.1.*\n +cudaMemcpyAsync: 1\.6", text)


@pytest.mark.parametrize(("capacity", "status"), [(1000, 0), (250, 1)])
def test_without_a_host_on_both_drivers_the_groups_are_compared(fleet, capacity, status):
    newer = {f"m{n}": host(queue(capacity), transfer(10 + n), driver="595.1") for n in range(3)}
    found, named, text = fleet(newer)
    assert (found, named, "4 against 3 other hosts" in text) == (status, [], True)


def test_many_odd_hosts_fit_on_a_screen(fleet, run_compare, tmp_path):
    fleet({f"odd{n}": ([queue(250)], {}) for n in range(30)}, healthy=31, usual=lambda _: [queue()])
    status, text = run_compare("--fleet", tmp_path)
    assert (status, len(text.splitlines()), "of 30; --all" in text) == (1, 25, True)


def test_progress_shows_on_a_terminal_and_sigterm_leaves_no_worker(tmp_path):
    for name in "abc":
        made_up.write_run(tmp_path / name, [queue()], uuid=name)
    (tmp_path / "b/queue.csv").unlink()
    os.mkfifo(tmp_path / "b/queue.csv")  # A worker waits here for good.
    screen, terminal = pty.openpty()
    command = [sys.executable, SCRIPTS / "compare.py", "--fleet", tmp_path]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as run:
        os.close(terminal)
        shown = b""
        while b"Reading runs" not in shown:
            shown += os.read(screen, 4096)
        run.terminate()
        run.communicate(timeout=60)  # Ends once no worker holds the pipe any more.
    os.close(screen)
    assert run.returncode == -signal.SIGTERM


@pytest.mark.parametrize(("started", "status"), [("2025", 0), ("2027", 1)])
def test_a_hosts_latest_run_of_each_case_counts(fleet, started, status):
    assert fleet({"again": ([queue(250)], {"uuid": "n0", "started": started})})[0] == status


@pytest.mark.parametrize(("options", "status"), [((), 3), (("--only", "verdicts"), 0)])
def test_quick_runs_serve_verdicts_alone(fleet, options, status):
    assert fleet({}, *options, quick=True)[0] == status


def test_one_host_is_no_fleet(fleet):
    assert fleet({}, healthy=1)[0] == 2


def test_a_damaged_run_is_named_and_the_others_are_judged(fleet, tmp_path):
    (made_up.write_run(tmp_path / "broken") / "queue.csv").unlink()
    status, _, text = fleet({})
    assert (status, "broken/queue.csv: missing" in text, "passed 4" in text) == (3, True, True)
    assert fleet({"odd": host(queue(250))}, healthy=0)[:2] == (1, ["odd"])


def test_junit_has_a_test_for_each_host(fleet, tmp_path):
    fleet({"odd": host(queue(250))}, "--junit", tmp_path / "fleet.xml")
    tests = ElementTree.parse(tmp_path / "fleet.xml").getroot().iter("testcase")
    assert {test.get("name").split(",")[0]: [one.tag for one in test] for test in tests} == {
        **{f"n{number}": [] for number in range(4)},
        "odd": ["failure"],
    }
