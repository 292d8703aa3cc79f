"""The one screen, and what --workload and --accept make of it."""

import json
import random
import shutil
import subprocess
import sys

import pytest

import made_up
from conftest import SCRIPTS
from made_up import blocking, calling, cost, edited, queue, slowed, threshold, transfer


def flowing(text):
    return " ".join(text.split())


@pytest.mark.parametrize("seed", range(4))
def test_any_answer_fits_on_a_screen_with_the_largest_first(run_compare, write_sides, seed):
    luck, costs, verdicts = random.Random(seed), cost(1), blocking()
    for number in range(25):
        slowed(costs, 2 + number, calling(number))
    for row in luck.sample(verdicts.rows, 40):
        name = luck.choice(made_up.WAITS)
        row[name] = not row[name]
    new = [costs, verdicts, queue(250), transfer(1, noise=luck.random())]
    sides = write_sides([cost(), blocking(), queue(), transfer()], new)
    status, text = run_compare(*sides)
    lines = text.splitlines()
    assert (status, len(lines) <= 25, max(map(len, lines)) <= 120) == (1, True, True)
    assert text.partition("largest first")[2].splitlines()[1].startswith("  cuF24: 2")
    assert "cuF0: " in run_compare(*sides, "--all")[1]


@pytest.mark.parametrize(
    ("user", "kernel", "words"),
    [
        ("580.1.2", "580.1.2", "neither driver differs"),
        ("595.1", "580.1.2", "only the user-mode driver differs"),
        ("580.1.2", "595.1", "only the kernel driver differs"),
        ("595.1", "595.1", "both the user-mode and the kernel driver differ"),
        ("595.1", None, "the kernel driver is not recorded"),
    ],
)
def test_the_decision_says_which_driver_differs(run_compare, write_sides, user, kernel, words):
    sides = write_sides([queue()], [queue()], driver=user, driver_facts={"kernel_mode": kernel})
    assert words in flowing(run_compare(*sides)[1])


def test_the_reference_runs_give_every_headline(run_compare):
    (run,) = SCRIPTS.parent.glob("results/*H200/*/*")
    text = run_compare(run, next(SCRIPTS.parent.glob("results/*H100*/595*/*")))[1]
    assert (text.count("GB/s →"), text.count("µs →") >= 4) == (4, True)


@pytest.fixture
def trace(tmp_path):
    def write(**findings):
        (tmp_path / "trace").mkdir()
        findings = {"format": 1, "recorded_us": 2e6, "calls": 0} | findings
        (tmp_path / "trace/findings.json").write_text(json.dumps(findings))
        return tmp_path / "trace"

    return write


def test_a_workload_weighs_the_changes(run_compare, write_sides, trace):
    new = slowed(slowed(cost(1, noise=0), 2, calling(1)), 5, calling(2))
    sides = write_sides([cost(noise=0), blocking()], [new, blocking()])
    counts = {"cuF0": 60_000, "cuF1_v2": 20_000, "cuF2": 2, "cudaLaunchKernel": 20_000}
    _, text = run_compare(*sides, "--workload", trace(call_counts=counts, quick_calls_counted=True))
    assert text.index("cuF1: 2.00x") < text.index("cuF2: 5.00x")
    for words in ("50,001 CUDA calls a second", "10,000 cuF1", "25% more host time",
                  "10 ms a second", "No call of yours newly waits", "80% of its"):  # fmt: skip
        assert words in flowing(text)
    assert "lacks" not in text


@pytest.mark.parametrize(
    ("families", "words"),
    [
        ([edited(blocking(), waits_own=True)], "newly wait or wait sooner: cudaLaunchKernel"),
        ([edited(blocking(), status="unstable")], "could not be told"),
        ([], "could not be told"),
    ],
)
def test_a_workload_gets_no_false_all_clear(run_compare, write_sides, trace, families, words):
    sides = write_sides([cost(), blocking()], [cost(1), *families])
    _, text = run_compare(*sides, "--workload", trace(call_counts={"cudaLaunchKernel": 5}))
    assert words in flowing(text)


def test_a_released_trace_is_priced_by_what_it_holds(run_compare, write_sides, tmp_path):
    shutil.unpack_archive(SCRIPTS.parent / "tests/released/0.1-traces.tar.xz", tmp_path / "traces")
    sides = write_sides([transfer()], [transfer(1)])
    _, text = run_compare(*sides, "--workload", next(tmp_path.rglob("pytorch_loop")))
    assert "cudaMemcpyAsync" in text
    assert "lacks the counts of quick queries" in text


@pytest.mark.parametrize(
    ("findings", "cause"),
    [
        ({"call_counts": {"cuF0": "many"}}, "damaged"),
        ({"call_counts": {"cuF0": 0}}, "no CUDA call"),
    ],
)
def test_a_trace_without_usable_counts_is_refused(run_compare, write_sides, trace, findings, cause):
    status, text = run_compare(*write_sides([cost()], [cost(1)]), "--workload", trace(**findings))
    assert (status, cause in text) == (2, True)


def changed(seed, slowdown=2, capacity=250, other=1):
    costs = slowed(slowed(cost(seed), slowdown, calling(1)), other, calling(2))
    failing = edited(threshold(), status="failed")
    return [costs, queue(capacity), edited(blocking(), waits_own=True), failing]


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ({}, 0),
        ({"slowdown": 3}, 1),
        ({"capacity": 200}, 1),
        ({"other": 2}, 1),
        ({"slowdown": 1}, 0),
    ],
)
def test_the_printed_lines_accept_a_change_until_it_grows(
    run_compare, write_sides, tmp_path, later, status
):
    old, file = [cost(), queue(), blocking(), threshold()], tmp_path / "accepted.txt"
    file.touch()
    found, text = run_compare(*write_sides(old, changed(1)), "--accept", file)
    lines = text.partition("\n\n")[0].splitlines()[1:]
    assert (found, len(lines)) == (1, 4)
    file.write_bytes("\r\n".join(["\ufeff# Ours", "", *lines]).encode())
    assert run_compare(*write_sides(old, changed(2, **later)), "--accept", file)[0] == status


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("cost call_us_p50 2x", "line 1: needs cases, a column, a size and a reason"),
        ("cost call_us_p50 twice it's known", "line 1: 'twice' is not a size"),
        ("'cost call_us_p50 2x known", "line 1: a quote is not closed"),
    ],
)
def test_a_bad_line_to_accept_is_named(run_compare, write_sides, tmp_path, line, cause):
    (tmp_path / "file").write_text(line)
    status, text = run_compare(*write_sides([cost()], [cost(1)]), "--accept", tmp_path / "file")
    assert (status, cause in text) == (2, True)


def test_a_run_is_compared_with_its_machines_previous_one(tmp_path):
    def write(name, started, families, **manifest):
        return made_up.write_run(tmp_path / "gpu" / name, families, started=started, **manifest)

    def since(run):
        command = [sys.executable, SCRIPTS / "since_previous_run.py", run]
        return subprocess.check_output(command, text=True, timeout=120)

    first = write("470/a", "1", [queue(250)])
    write("580/b", "2", [queue()])
    write("580/elsewhere", "3", [queue(250)], uuid="another")
    write("580/unfinished", "4", [queue(250)], finished=False)
    text = since(write("595/new", "5", [queue(250)], driver="595.1"))
    assert "1 regression against the run of 2 on driver 580.1.2" in text
    assert since(first) == ""
