import json
import re
from collections import Counter


def test_each_timed_case_runs_in_three_fresh_processes_in_shuffled_order(toy):
    toy("run", "sizes")
    rows = toy.rows("sizes")
    assert set(Counter(row["case"] for row in rows).values()) == {3}
    assert len({row["pid"] for row in rows}) == len({(r["process"], r["pid"]) for r in rows}) == 3
    orders = {tuple(row["case"] for row in rows if row["process"] == str(p)) for p in range(3)}
    assert len(orders) > 1
    assert {row["total_us_p50"] for row in rows if row["bytes"] == "4096"} == {"4.0960"}


def test_a_row_is_one_visit_and_the_json_agrees_with_it(toy):
    toy("run", "fates", "--set", "fate=uneven", "--benchmark_out=g.json")
    assert [(row["total_us_p50"], row["per_ms"]) for row in toy.rows("fates")] == [
        ("10.000", "100.00")
    ] * 2
    results = json.loads((toy.folder / "g.json").read_text())["benchmarks"]
    assert [(round(one["real_time"], 6), one["per_ms"], one["iterations"]) for one in results] == [
        (10, 100, 3)
    ] * 2


def test_the_manifest_describes_the_run_and_holds_no_paths(toy):
    toy("run", CUDA_DEVICE_MAX_CONNECTIONS="4", CUDA_CACHE_PATH="/secret/place")
    (run,) = toy.runs()
    assert re.fullmatch(r"results/Toy-GPU-0/1.0/\d{8}T\d{6}Z-.+", str(run.relative_to(toy.folder)))
    manifest = toy.manifest()
    assert (manifest["format"], manifest["finished"]) == (1, True)
    assert manifest["settings"]["CUDA_DEVICE_MAX_CONNECTIONS"] == "4"
    assert manifest["families"]["sizes"]["rows"] == len(toy.rows("sizes")) == 18
    speeds = manifest["families"]["sizes"]["host_read_gbps"]
    assert [0.01 < speed < 1000 for speed in speeds] == [True] * 3
    controls = manifest["families"]["sizes"]["host_controls"]
    for name in ("arithmetic_us", "syscall_us", "fault_us"):
        assert [1 < time < 1e7 for time in controls[name]] == [True] * 3
    assert not re.search("/secret|/proc|résults", (run / "manifest.json").read_text())


def test_set_and_quick_answer_one_question(toy):
    output = toy("run", "--set", "bytes=28KiB,3MiB", "sizes", "--quick")
    assert sorted(row["bytes"] for row in toy.rows("sizes")) == ["28672", "3145728"]
    assert re.search(r"28 KiB +28.672", output)


def test_quick_thins_only_the_cases_that_were_not_picked(toy):
    def listed(*picks):
        return toy("run", "sizes", "--quick", "--benchmark_list_tests", *picks).split()

    assert listed() == ["sizes/bytes:1024", "sizes/bytes:1048576"]
    assert listed("--benchmark_filter=4096") == listed("--set=bytes=4KiB") == ["sizes/bytes:4096"]


def test_runs_started_in_the_same_second_do_not_overwrite_each_other(toy):
    started = [toy.start("run", "sizes", "--quick", TOY_UUID=f"{toy.token}{i}-") for i in range(6)]
    for process in started:
        process.communicate()
    assert [len(toy.rows("sizes", run)) for run in toy.runs()] == [2] * 6


def test_device_all_makes_a_run_for_each(toy):
    toy("run", "--quick", "--device", "all", TOY_DEVICES="3")
    assert [toy.manifest(run)["gpu"]["index"] for run in toy.runs()] == [0, 1, 2]


def test_google_benchmark_flags(toy):
    listed = toy("run", "sizes", "--benchmark_list_tests=true", "--benchmark_filter=-bytes:[26]")
    assert listed.split() == [f"sizes/bytes:{size}" for size in (1024, 4096, 16384, 1048576)]
    assert toy.runs() == []

    toy(
        "run", "--benchmark_filter=:4096$|fine", "--benchmark_out=g.json", BENCHMARK_REPETITIONS="3"
    )
    results = json.loads((toy.folder / "g.json").read_text())["benchmarks"]
    assert [result["repetition_index"] for result in results] == list(range(3))
    first = results[0]
    assert (first["name"], first["iterations"], first["time_unit"]) == ("sizes/bytes:4096", 7, "us")
    assert round(first["real_time"], 6) == round(first["total_us_p50"], 6) == 4.096


def test_bad_requests_exit_2_and_write_nothing(toy):
    (toy.folder / "file").touch()
    for arguments, message in [
        (["size"], "Valid families: sizes, fates"),
        (["--set", "byte=1"], "Valid axes: bytes, numa, fate"),
        *(
            (["--set", f"bytes={size}"], "not a value of bytes")
            for size in (0, -1, "9e99", "1KiBs")
        ),
        (["--set", "bytes"], "AXIS=VALUE"),
        (["--set", "bytes=1,,2"], "empty value"),
        (["--set", "numa=close"], "near, far, any or a node's number"),
        (["--set", "numa=1000"], "There is no numa=1000 here"),
        (["--set", "bytes=5GiB"], "will not fit"),
        (["--device", "1"], "no GPU 1"),
        (["--device", "-1"], "--device"),
        (["--benchmark_filter=nothing"], "nothing"),
        (["--benchmark_filter=("], "Could not compile"),
        (["--out", "file/runs"], "Not a directory"),
        (["--benchmark_out=file/g.json"], "Not a directory"),
        (["--resume", "."], "no manifest.json"),
        (["--frobnicate"], "frobnicate"),
    ]:
        assert message in toy("run", *arguments, status=2)
    assert toy.runs() == []
