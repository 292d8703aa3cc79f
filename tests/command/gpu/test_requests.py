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


def test_workers_run_where_numa_asks(gpu):
    gpu("run", "launch", "--quick", "--set=numa=near,any", "--set=wait=spin", "--set=kernel_us=0")
    assert {row["numa"]: row["status"] for row in gpu.rows("launch")} == {"near": "ok", "any": "ok"}
    assert gpu.manifest()["numa"]["worker_cpus"]
