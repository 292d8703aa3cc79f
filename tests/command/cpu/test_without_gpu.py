import os
import subprocess


def test_list_needs_no_gpu(stallmap):
    assert "contention" in stallmap("list", CUDA_VISIBLE_DEVICES="")
    listed = stallmap("list", "blocking", "--set", "src=pageable", "--set", "bytes=28KiB,3MiB")
    assert (
        "blocking/call:cudaMemcpyAsync/src:pageable/dst:device/bytes:28672/stream:legacy" in listed
    )


def test_run_names_the_cause_and_points_to_the_reference_runs(stallmap):
    output = stallmap("run", status=2, CUDA_VISIBLE_DEVICES="")
    assert "No NVIDIA driver" in output or "No GPU" in output
    assert "reference-report" in output
    assert stallmap.runs() == []


def test_the_bench_label_fails_and_says_why(build, tmp_path):
    # From a folder of its own, so that the ctest that runs this test keeps its logs.
    (tmp_path / "CTestTestfile.cmake").write_text(f'subdirs("{build}")')
    (tmp_path / "CTestCustom.cmake").write_text(f'include("{build}/CTestCustom.cmake")')
    result = subprocess.run(
        ["ctest", "-L", "bench"],
        cwd=tmp_path,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode != 0
    assert "\n0% tests passed" in result.stdout
    assert "reference-report" in result.stdout
