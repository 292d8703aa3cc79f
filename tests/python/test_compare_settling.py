"""The command that would settle an inconclusive comparison."""

import json
import random
import re
import shlex

import pytest

import made_up
import made_up_machine as machine
from made_up import queue, transfer
from stallmap.compare.settling import rerun_command
from stallmap.runs import load_manifest


def test_the_command_selects_exactly_the_cases(tmp_path):
    manifest = load_manifest(made_up.write_run(tmp_path / "run", [queue()]))
    known = [
        *machine.CASES,
        "launch",
        "launch/call:a.b(c)+",
        "launch/call:aab",
        "launch/call:kernel",
    ]
    chance = random.Random(0)
    for count in (1, 2, 5, 20, 60) * 8:
        cases = {*chance.sample(known, count), *chance.sample(known[-4:], 2)}
        *words, option = shlex.split(rerun_command([manifest], cases, known))
        pattern = option.removeprefix("--benchmark_filter=")
        assert {case for case in known if re.search(pattern, case)} == cases
        assert set(words[2:]) == {case.split("/")[0] for case in cases}


@pytest.mark.parametrize(
    ("changes", "command"),
    [
        ({}, "stallmap run transfer"),
        ({"driver": {"user_mode": "595.1", "kernel_mode": "595.1"}}, "stallmap run transfer"),
        (
            {"driver": {"user_mode": "595.1", "kernel_mode": "580.1.2"}},
            'stallmap run transfer --variant old: --variant new:LD_LIBRARY_PATH="${NEW_DRIVER:?its folder}"',  # noqa: E501
        ),
        (
            {"settings": {"CUDA_A": "$(x)"}},
            "stallmap run transfer --variant old: --variant 'new:CUDA_A=$(x)'",
        ),
    ],
)
def test_the_command_interleaves_where_it_can(run_compare, write_sides, changes, command):
    old, new = write_sides([transfer()], [transfer(1, slowdown=1.25)])
    manifest = new / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))
    status, text = run_compare(old, new)
    assert (status, text.splitlines()[-3].strip()) == (3, command)
