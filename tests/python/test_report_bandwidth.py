"""What "on this machine" gives as the reasons for the bandwidth."""

import pytest

import made_up
from stallmap.report.highlights import highlights_of
from stallmap.report.sources import Source, featured_results
from stallmap.runs import load_manifest

LINK = {"generation": 4, "max_generation": 4, "card_generation": 4}
LINK |= {"width": 16, "max_width": 16, "card_width": 16}
TWO_NODES = {"gpu_node": 0, "worker_memory_node": 0, "nodes": {"0": {}, "1": {}}}


def said(folder, pcie=None, numa=None, rates=None, size=64 << 20):
    axes = made_up.axis_columns("call", "flow", "src", "dst", "bytes", "stream", "numa")
    family = made_up.MadeUpFamily(
        "transfer", [*axes, made_up.column("bandwidth_gbps", "timing", "GB/s")]
    )
    for place, rate in (rates or {"": 12.0}).items():
        case = {"call": "cudaMemcpyAsync", "flow": "one-way", "src": "pinned", "dst": "device"}
        family.add(
            case | {"bytes": size, "stream": "nonblocking", "numa": place}, bandwidth_gbps=rate
        )
    facts = {"pcie": LINK | (pcie or {}), "numa": TWO_NODES | (numa or {})}
    run = made_up.write_run(folder / "run", [family], **facts)
    found = highlights_of(featured_results([Source(run, load_manifest(run))], "transfer"))
    return " ".join(one.text for one in found if one.topic == "Bandwidth")


@pytest.mark.parametrize(
    ("pcie", "words"),
    [
        ({}, "12 GB/s up: 38% of the 31.5 GB/s that PCIe 4.0 x16 carries"),
        ({"generation": 1}, "as wide and fast as the card allows"),  # It was idle.
        ({"card_width": None}, "as wide and fast as card and slot allow"),
        ({"width": 8, "max_width": 8}, "narrower than the card's x16"),
        ({"width": 8}, "narrower than the x16 that its slot allows"),
        ({"card_generation": 5}, "slower than the card's PCIe 5.0"),
        ({"generation": 3, "degraded": True}, "76% of the 15.8 GB/s"),
        ({"generation": 3, "degraded": True}, "slower than the PCIe 4.0 that its slot allows"),
        ({"width": 1, "max_width": 1, "card_width": 1}, "so the copies take another link"),
        ({"width": None}, "does not say what link"),
    ],
)
def test_the_link(tmp_path, pcie, words):
    assert words in said(tmp_path, pcie)


@pytest.mark.parametrize(
    ("numa", "rates", "words"),
    [
        ({}, None, "on the GPU's own NUMA node"),
        ({"worker_memory_node": 1}, None, "on NUMA node 1, far from the GPU on node 0"),
        ({"gpu_node": None}, None, "may have been far from it"),
        ({}, {"far": 9.0}, "placed with numa=far"),
        ({}, {"far": 9.0, "near": 12.0}, "With numa=far they reach 75% of that speed up"),
    ],
)
def test_the_workers_place(tmp_path, numa, rates, words):
    assert words in said(tmp_path, numa=numa, rates=rates)


def test_small_copies_say_nothing_of_the_link(tmp_path):
    assert said(tmp_path, size=4096) == ""
