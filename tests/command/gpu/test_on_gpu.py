import os
import signal


def test_launch_blocking_is_reported_and_hangs_nothing(gpu):
    families = ["blocking", "threshold", "queue", "ordering"]
    only = ["--set", "call=cudaMemcpyAsync", "--set", "src=pinned", "--set", "stream=nonblocking"]
    gpu("run", *families, *only, "--quick", "--benchmark_filter=-4x", CUDA_LAUNCH_BLOCKING="1")
    assert gpu.manifest()["settings"]["CUDA_LAUNCH_BLOCKING"] == "1"
    for family in families:
        assert {row["status"] for row in gpu.rows(family)} == {"unsupported"}
        assert "CUDA_LAUNCH_BLOCKING=1" in gpu.rows(family)[0]["reason"]


def test_a_wrong_device_and_a_size_that_cannot_fit_are_refused(gpu):
    assert "There is no GPU 99" in gpu("run", "--device", "99", status=2)
    assert "will not fit" in gpu("run", "transfer", "--set", "bytes=1000GiB", status=2)
    assert gpu.runs() == []


def test_ctrl_c_among_gates_then_resume(gpu):
    process = gpu.start("run", "blocking", "--set", "call=cudaMemcpy", "--set", "bytes=1KiB")
    gpu.wait_until(lambda: len(gpu.rows("blocking")) >= 3)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    assert (process.returncode, gpu.processes(), gpu.manifest()["finished"]) == (2, [], False)
    gpu("run", "--resume", gpu.runs()[0])
    assert [row["status"] for row in gpu.rows("blocking")] == ["ok"] * 50


def test_kill_9_leaves_no_busy_neighbour(gpu):
    process = gpu.start("run", "processes", "--set", "neighbours=2")
    gpu.wait_until(lambda: len(gpu.processes()) == 4 and gpu.rows("processes"))
    process.kill()
    process.communicate()
    gpu.wait_until(lambda: not gpu.processes())
