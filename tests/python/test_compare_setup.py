"""What counts as a difference in set-up."""

import json
import random

import pytest

import made_up
from stallmap.compare.evidence import load_evidence
from stallmap.compare.setup import setup_differences
from stallmap.runs import load_manifest

FACTS = {
    "settings": {"CUDA_MODULE_LOADING": "LAZY", "CUDA_AUTO_BOOST": "0"},
    "numa": {"nodes": {"0": {"cpus": "0", "distance": 10}, "1": {"cpus": "1", "distance": 21}}},
}


def differing(write_sides, old, new):
    sides = load_evidence(*write_sides([made_up.queue()], [made_up.queue()], old, **new))
    return [fact for fact, _, _ in setup_differences(sides)]


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_keys_is_none(write_sides, seed):
    luck = random.Random(seed)
    old, new = write_sides([made_up.queue()], [made_up.queue()], FACTS, **FACTS)
    shuffled = json.loads(
        (new / "manifest.json").read_text(),
        object_pairs_hook=lambda pairs: dict(luck.sample(pairs, len(pairs))),
    )
    (new / "manifest.json").write_text(json.dumps(shuffled))
    assert setup_differences(load_evidence(old, new)) == []
    # Hosts of a fleet are grouped by this text.
    assert len({str(load_manifest(run).fact("settings")) for run in (old, new)}) == 1


def test_an_idle_link_and_a_fact_not_yet_recorded_are_none(write_sides):
    old = {"pcie": {"generation": 1, "max_generation": 4}, "cpu": {}}
    new = {"pcie": {"generation": 4, "max_generation": 4, "card_width": 16}, "cpu": {"quota": 2}}
    assert differing(write_sides, old, new) == []


def test_a_degraded_link_and_a_new_quota_are_differences(write_sides):
    old = {"pcie": {"generation": 4, "max_generation": 4}, "cpu": {"quota": None}}
    new = {"pcie": {"generation": 1, "max_generation": 4, "degraded": True}, "cpu": {"quota": 2}}
    assert differing(write_sides, old, new) == ["pcie.generation", "pcie.degraded", "cpu.quota"]
