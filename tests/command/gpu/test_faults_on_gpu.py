"""Whatever happens: no finished row is lost, no wrong row is ok, and the GPU is left empty."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

# cudaFree waits behind each gate, so one is shut nearly all the time.
SIZES = ",".join(f"{size}MiB" for size in range(4, 24))
AMONG_GATES = ["blocking", "--set=call=cudaFree", f"--set=bytes={SIZES}", "--set=stream=legacy"]
AMONG_GATES += ["--benchmark_filter=-detail"]
UPLOADS = ["blocking", "transfer", "--quick", "--set=call=cudaMemcpyAsync", "--set=dst=device"]
UPLOADS += ["--set=src=pageable,pinned", "--set=stream=nonblocking", "--set=bytes=16MiB"]

LEAVE_FREE = """
import ctypes, select, sys
from ctypes import byref, c_size_t, c_void_p
cuda, context, free = ctypes.CDLL("libcuda.so.1"), c_void_p(), c_size_t()
assert not cuda.cuInit(0) and not cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
assert not cuda.cuCtxSetCurrent(context)
assert not cuda.cuMemGetInfo_v2(byref(free), byref(c_size_t()))
memory, size = c_void_p(), c_size_t(max(free.value - (int(sys.argv[1]) << 20), 256 << 20))
assert not cuda.cuMemAlloc_v2(byref(memory), size)
host, piece = c_void_p(), c_size_t(64 << 20)
if "copies" in sys.argv:
    assert not cuda.cuMemAllocHost_v2(byref(host), piece)
print(flush=True)
while sys.argv[2:] and not select.select([sys.stdin], [], [], 0)[0]:
    if "copies" in sys.argv:
        assert not cuda.cuMemcpyHtoD_v2(memory, host, piece)
    elif "greedy" in sys.argv:
        assert not cuda.cuMemGetInfo_v2(byref(free), byref(c_size_t()))
        if free.value > (int(sys.argv[1]) << 20) + piece.value:
            cuda.cuMemAlloc_v2(byref(memory), piece)
    else:
        assert not cuda.cuMemsetD8_v2(memory, 1, piece) and not cuda.cuCtxSynchronize()
sys.stdin.read()
"""


def ask_driver(query):
    command = ["nvidia-smi", f"--query-{query}", "--format=csv,noheader"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


@pytest.fixture(autouse=True)
def nothing_stays_behind(gpu):
    before = ask_driver("compute-apps=pid")
    yield
    gpu.wait_until(lambda: not gpu.processes() and ask_driver("compute-apps=pid") == before)


@contextlib.contextmanager
def stranger_leaving(mebibytes, *manner):
    command = [sys.executable, "-c", LEAVE_FREE, str(mebibytes), *manner]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as stranger:
        assert stranger.stdout.readline()
        yield


def assert_uploads_are_right(gpu):
    blocking, transfer = gpu.rows("blocking"), gpu.rows("transfer")
    assert {(row["status"], row["disturbed"]) for row in blocking + transfer} == {("ok", "")}
    assert {row["src"]: row["waits_own"] for row in blocking} == {
        "pageable": "true",
        "pinned": "false",
    }
    for row in transfer:
        moved = float(row["bandwidth_gbps"]) * float(row["total_us_p50"]) * 1e3
        assert moved == pytest.approx((32 if row["flow"] == "both-ways" else 16) << 20, rel=1e-3)


def start_among_gates(gpu):
    process = gpu.start("run", *AMONG_GATES)
    gpu.wait_until(lambda: len(gpu.rows("blocking")) >= 2)
    return process


def test_kill_9_of_a_worker_behind_a_gate_fails_one_case(gpu):
    process = start_among_gates(gpu)
    (worker,) = (p for p in gpu.processes() if b"worker" in Path(f"/proc/{p}/cmdline").read_bytes())
    os.kill(worker, signal.SIGKILL)
    process.communicate()
    assert process.returncode == 1
    assert sorted((row["reason"], row["waits_own"]) for row in gpu.rows("blocking")) == [
        *[("", "true")] * 19,
        ("the worker died (signal: Killed)", ""),
    ]


def test_kill_9_of_the_parent_behind_a_gate_then_resume(gpu):
    process = start_among_gates(gpu)
    process.kill()
    process.communicate()
    gpu.wait_until(lambda: not gpu.processes())
    kept = gpu.rows("blocking")
    assert len(kept) < 20
    gpu("run", "--resume", gpu.runs()[0])
    assert gpu.rows("blocking")[: len(kept)] == kept
    assert [row["waits_own"] for row in gpu.rows("blocking")] == ["true"] * 20


def test_kill_9_leaves_no_busy_neighbour(gpu):
    process = gpu.start("run", "processes", "--set", "neighbours=2")
    gpu.wait_until(lambda: len(gpu.processes()) == 5 and gpu.rows("processes"))
    process.kill()
    process.communicate()
    assert {row["disturbed"] for row in gpu.rows("processes")} == {""}


def test_ctrl_c_in_each_family(gpu):
    cases = gpu("run", "--benchmark_list_tests").split()
    for family in dict.fromkeys(case.partition("/")[0] for case in cases):
        process = gpu.start("run", family, "--out", family)
        gpu.wait_until(lambda: gpu.rows(family))  # noqa: B023
        os.killpg(process.pid, signal.SIGINT)
        assert "--resume" in process.communicate()[1], family
        assert (process.returncode, gpu.processes()) == (2, []), family
        (run,) = (run for run in gpu.runs() if run.relative_to(gpu.folder).parts[0] == family)
        manifest, rows = gpu.manifest(run), gpu.rows(family)
        assert (manifest["finished"], manifest["families"][family]["rows"]) == (False, len(rows))
        assert {row["status"] for row in rows} <= {"ok", "unsupported"}, family


def test_of_two_runs_started_at_once_one_is_refused(gpu):
    both = [gpu.start("run", *UPLOADS) for _ in range(2)]
    assert "Another stallmap run" in "".join(process.communicate()[1] for process in both)
    assert sorted(process.returncode for process in both) == [0, 2]
    assert_uploads_are_right(gpu)


def test_beside_an_idle_stranger_what_fits_is_measured_and_not_marked(gpu):
    with stranger_leaving(900):
        assert "will not fit" in gpu("run", "transfer", "--set=bytes=1GiB", status=2)
        time.sleep(2)  # Until its own start has left NVML's readings.
        gpu("run", *UPLOADS)
    assert_uploads_are_right(gpu)


def test_a_default_run_with_most_of_the_memory_taken_measures_the_rest(gpu):
    with stranger_leaving(2400):
        process = gpu.start("run")
        try:
            said = "".join(process.communicate(timeout=420))
        finally:
            process.kill()
    assert process.returncode == 0, said[-4000:]
    assert gpu.manifest()["finished"]
    rows = {family: gpu.rows(family) for family in gpu.manifest()["families"]}
    assert [name for name in rows if all(row["status"] != "ok" for row in rows[name])] == []
    left_out = [row for row in rows["processes"] if row["reason"].startswith("too little memory")]
    assert {(row["status"], row["neighbour_kind"], row["neighbours"]) for row in left_out} == {
        ("unsupported", "process", "3"),
        ("unsupported", "process", "4"),
    }


@pytest.mark.parametrize("work", ["kernels", "copies"])
def test_a_busy_stranger_marks_every_row(gpu, work):
    with stranger_leaving(1 << 30, work):
        time.sleep(1.5)
        gpu("run", "launch", "--quick", "--set=wait=spin")
    assert {row["disturbed"] for row in gpu.rows("launch")} == {"other-process"}


def test_busy_strangers_change_no_verdict(gpu):
    calls = ["blocking", "--quick", "--set=call=cudaMemcpy,cudaMalloc,cudaFree", "--set=bytes=1KiB"]
    gpu("run", *calls, "--set=stream=legacy")
    with stranger_leaving(1 << 30, "kernels"), stranger_leaving(1 << 30, "copies"):
        time.sleep(1.5)
        gpu("run", *calls, "--set=stream=legacy")
    alone, crowded = (
        {row["case"]: row["waits_for"] for row in gpu.rows("blocking", run)} for run in gpu.runs()
    )
    assert crowded == alone
    assert {"nothing", "its stream", "the whole device"} <= set(alone.values())


def test_a_stranger_who_takes_the_memory_in_mid_run_stops_it(gpu):
    process = gpu.start("run", "launch", "--set=measure=wait")
    gpu.wait_until(lambda: gpu.rows("launch"))
    process.send_signal(signal.SIGSTOP)
    # It also takes what the worker of the moment leaves behind.
    with stranger_leaving(50, "greedy"):
        process.send_signal(signal.SIGCONT)
        assert "out of memory" in process.communicate()[1]
    assert process.returncode == 2
    assert {row["status"] for row in gpu.rows("launch")} == {"ok"}


def test_an_unprivileged_user_with_little_lockable_memory(gpu):
    gpu.drop_privileges()
    gpu.wrapper += ["prlimit", "--memlock=65536"]
    gpu("run", *UPLOADS)
    assert_uploads_are_right(gpu)


def test_one_cpu(gpu):
    gpu.wrapper = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    gpu("run", *UPLOADS)
    assert_uploads_are_right(gpu)
    gpu("run", "threads", "pipeline", "processes", "--quick")
    assert {row["status"] for row in gpu.rows("threads") + gpu.rows("pipeline")} == {"ok"}


def test_visible_devices_empty_or_a_uuid(gpu):
    assert "CUDA_VISIBLE_DEVICES=''" in gpu("run", status=2, CUDA_VISIBLE_DEVICES="")
    uuid = ask_driver("gpu=uuid")[-1]
    gpu("run", *UPLOADS, CUDA_VISIBLE_DEVICES=uuid)
    assert gpu.manifest()["gpu"]["uuid"] == uuid
    assert_uploads_are_right(gpu)


def test_a_decimal_comma_locale(gpu, decimal_comma):
    gpu("run", *UPLOADS, **decimal_comma)
    assert_uploads_are_right(gpu)
