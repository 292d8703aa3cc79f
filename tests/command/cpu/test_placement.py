import os
import re
from pathlib import Path

import pytest


def may_use_node(node):
    mask = re.search(r"Mems_allowed:\s*(\S+)", Path("/proc/self/status").read_text())[1]
    return int(mask.replace(",", ""), 16) >> node & 1


@pytest.fixture
def two_nodes(toy):
    """A machine with one real CPU on each of two nodes, and its GPU on the second."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    files = {"bus/pci/devices/0/numa_node": 1}
    for name, text in {
        "online": "0-1",
        "has_memory": "0-1",
        "node0/cpulist": cpus[0],
        "node1/cpulist": cpus[1],
        "node1/distance": "21 10",
    }.items():
        files[f"devices/system/node/{name}"] = text
    for name, text in files.items():
        path = toy.folder / "sys" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    toy.env["TOY_SYSFS"] = str(toy.folder / "sys")
    return [str(cpu) for cpu in cpus]


def test_workers_run_beside_the_gpu_and_the_manifest_says_where(toy, two_nodes):
    toy("run", "sizes", "--quick")
    assert {(row["numa"], row["cpus"]) for row in toy.rows("sizes")} == {("", two_nodes[1])}
    numa = toy.manifest()["numa"]
    assert numa["worker_cpus"] == two_nodes[1]
    # Memory is bound only to a node that the real machine lets this process use.
    assert numa["worker_memory_node"] == (1 if may_use_node(1) else None)
    assert numa["nodes"]["0"] == {"cpus": two_nodes[0], "distance": 21}


def test_set_numa_sweeps_the_placement(toy, two_nodes):
    output = toy("run", "sizes", "--set", "numa=near,far,1,01", "--set", "bytes=1KiB")
    assert output.count("1 KiB") == 3
    rows = toy.rows("sizes")
    assert len(rows) == 9
    assert {(row["case"], row["cpus"]) for row in rows} == {
        ("sizes/bytes:1024/numa:near", two_nodes[1]),
        ("sizes/bytes:1024/numa:far", two_nodes[0]),
        ("sizes/bytes:1024/numa:1", two_nodes[1]),
    }


def test_workers_stay_within_the_cpus_that_the_user_allows(toy, two_nodes):
    toy.wrapper = ["taskset", "-c", two_nodes[0]]
    toy("run", "sizes", "--quick")
    assert {row["cpus"] for row in toy.rows("sizes")} == {two_nodes[0]}
    assert toy.manifest()["numa"]["worker_memory_node"] == (0 if may_use_node(0) else None)
    for place in ("1", "far"):
        assert "may run on nodes: 0." in toy("run", "--set", f"numa={place}", status=2)
