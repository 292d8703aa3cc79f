def test_a_launch_has_a_time_and_counts_that_processes_agree_on(gpu):
    gpu("run", "cost", "--set=call=cuLaunchKernel,cudaMalloc", "--benchmark_filter=-detail")
    counted = [row for row in gpu.rows("cost") if row["instructions"]]
    for call, enters_kernel in (("cuLaunchKernel", False), ("cudaMalloc", True)):
        first, second = (row for row in counted if row["call"] == call)
        assert abs(int(first["instructions"]) / int(second["instructions"]) - 1) < 0.01
        assert int(first["instructions"]) > 1000
        assert (first["system_calls"] != "0") == enters_kernel
        assert float(first["call_us_p50"]) > 0


def test_both_ways_gives_each_direction_and_their_sum(gpu):
    both_ways = ["--set=flow=both-ways", "--set=bytes=16MiB"]
    gpu("run", "transfer", "--quick", *both_ways)
    rows = gpu.rows("transfer")
    assert len(rows) == 2
    for row in rows:
        total = float(row["forward_gbps"]) + float(row["reverse_gbps"])
        assert abs(total / float(row["device_gbps"]) - 1) < 0.05
