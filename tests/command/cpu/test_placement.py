import os

import pytest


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
    assert (numa["worker_cpus"], numa["worker_memory_node"]) == (two_nodes[1], 1)
    assert numa["nodes"]["0"] == {"cpus": two_nodes[0], "distance": 21}


def test_set_numa_sweeps_the_placement(toy, two_nodes):
    toy("run", "sizes", "--set", "numa=near,far,1,01", "--set", "bytes=1KiB")
    rows = toy.rows("sizes")
    assert len(rows) == 30
    assert {(row["case"], row["cpus"]) for row in rows} == {
        ("sizes/bytes:1024/numa:near", two_nodes[1]),
        ("sizes/bytes:1024/numa:far", two_nodes[0]),
        ("sizes/bytes:1024/numa:1", two_nodes[1]),
    }


def test_workers_stay_within_the_cpus_that_the_user_allows(toy, two_nodes):
    toy.wrapper = ["taskset", "-c", two_nodes[0]]
    toy("run", "sizes", "--quick")
    assert {row["cpus"] for row in toy.rows("sizes")} == {two_nodes[0]}
    assert toy.manifest()["numa"]["worker_memory_node"] == 0
    assert "may run on nodes: 0." in toy("run", "--set", "numa=1", status=2)
