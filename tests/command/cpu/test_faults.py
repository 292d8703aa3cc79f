import os
import resource
import signal
import subprocess
import time

import pytest


def outcomes(toy):
    return {(r["fate"], r["process"]): (r["status"], r["reason"]) for r in toy.rows("fates")}


def test_a_hang_a_crash_and_a_wrong_result_fail_their_case_alone(toy):
    toy("run", "fates", "--set", "fate=fine,hang,crash,wrong,lacking", "--timeout", "2", status=1)
    seen = outcomes(toy)
    assert seen["fine", "0"] == seen["fine", "1"] == ("ok", "")
    assert seen["lacking", "0"] == ("unsupported", "no such unit")
    assert seen["wrong", "0"] == ("failed", 'wrong, "very" wrong')
    assert seen["crash", "0"] == ("failed", "the worker died (signal: Aborted)")
    assert seen["hang", "0"] == ("failed", "hung: no answer within 2 s (--timeout)")
    assert seen["hang", "1"][1].startswith("not tried again")
    assert all(row["waits"] == "" for row in toy.rows("fates") if row["status"] != "ok")
    assert toy.manifest()["finished"]
    toy.wait_until(lambda: not toy.processes())


def test_processes_that_disagree_on_a_verdict_are_unstable(toy):
    output = toy("run", "fates", "--set", "fate=fickle", TOY_MARKER=str(toy.folder / "marker"))
    assert outcomes(toy)["fickle", "1"][0] == "unstable"
    assert "unstable: waits is 'true' here but 'false' in process 0" in output


def assert_resume_completes(toy, planned=18):
    kept = toy.rows("sizes")
    assert 0 < len(kept) < planned
    assert not toy.manifest()["finished"]
    toy("run", "--resume", toy.runs()[0])
    rows = toy.rows("sizes")
    assert rows[: len(kept)] == kept
    assert len({(row["case"], row["process"]) for row in rows}) == len(rows) == planned
    assert {row["status"] for row in rows} == {"ok"}
    assert toy.manifest()["finished"]


def test_ctrl_c_keeps_rows_and_resume_completes_the_run(toy):
    process = toy.start("run", TOY_PAUSE_MS="50")
    toy.wait_until(lambda: len(toy.rows("sizes")) >= 8)
    os.killpg(process.pid, signal.SIGINT)
    assert "stallmap run --resume results/" in process.communicate()[1]
    assert process.returncode == 2
    assert toy.processes() == []
    assert_resume_completes(toy)
    assert len(toy.rows("fates")) == 4


def test_kill_9_of_the_parent_leaves_no_worker_or_grandchild(toy):
    process = toy.start("run", "fates", "--set", "fate=hang")
    toy.wait_until(lambda: len(toy.processes()) == 4)
    process.kill()
    process.communicate()
    toy.wait_until(lambda: not toy.processes())


def test_a_full_disk_leaves_whole_rows(toy):
    process = subprocess.run(
        [toy.program, "run", "sizes", f"--set=bytes={','.join(map(str, range(1000, 1030)))}"],
        cwd=toy.folder,
        env=toy.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
    )
    assert process.returncode == 2
    assert "sizes.csv: File too large" in process.stderr
    assert (toy.runs()[0] / "sizes.csv").read_text().endswith("\n")
    assert_resume_completes(toy, planned=90)


def test_a_row_cut_off_is_measured_again(toy):
    toy("run", "sizes")
    path = toy.runs()[0] / "sizes.csv"
    path.write_bytes(path.read_bytes()[:-4])
    toy("run", "--resume", toy.runs()[0])
    assert [len(row["started"]) > 8 for row in toy.rows("sizes")] == [True] * 18


def test_resume_refuses_another_set_up_and_a_rewritten_file(toy):
    toy("run", "sizes")
    (run,) = toy.runs()
    assert "settings was" in toy("run", "--resume", run, status=2, CUDA_LAUNCH_BLOCKING="1")
    assert "gpu/uuid was" in toy("run", "--resume", run, status=2, TOY_UUID="another")
    assert "--quick" in toy("run", "--resume", run, "--quick", status=2)
    rewritten = (run / "sizes.csv").read_text().replace(",", ";")
    (run / "sizes.csv").write_text(rewritten)
    assert "header" in toy("run", "--resume", run, status=2)
    assert (run / "sizes.csv").read_text() == rewritten


def test_families_add_to_a_planned_run_one_at_a_time(toy):
    run = toy("run", "--plan-only").strip()
    toy("run", "fates", "--resume", run)
    assert (toy.rows("sizes"), toy.manifest()["finished"]) == ([], False)
    toy("run", "sizes", "--resume", run)
    assert (len(toy.runs()), toy.manifest()["finished"]) == (1, True)


def test_a_second_run_on_the_same_gpu_is_refused(toy):
    first = toy.start("run", "sizes", TOY_PAUSE_MS="200")
    toy.wait_until(lambda: toy.rows("sizes"))
    assert "Another stallmap run" in toy("run", status=2)
    first.terminate()
    first.communicate()
    assert len(toy.runs()) == 1


def test_a_read_only_folder_is_refused_and_a_writable_one_needs_no_privilege(toy):
    toy.drop_privileges()
    (toy.folder / "locked").mkdir(mode=0o555)
    assert "under locked: Permission denied" in toy("run", "--out", "locked", status=2)
    toy("run", "--quick")
    assert toy.manifest()["finished"]


def test_a_file_system_that_fills_up_keeps_a_run_that_resumes(toy):
    small = toy.folder / "small"
    small.mkdir()
    namespace = ["unshare", "--map-root-user", "--mount"]
    mount = "mount -t tmpfs -o size=12k none small"
    if subprocess.run([*namespace, "sh", "-c", mount], cwd=toy.folder).returncode:
        pytest.skip("cannot mount a small file system")
    script = f'{mount} && "$@"; status=$?; cp -r small results; exit $status'
    toy.wrapper = [*namespace, "sh", "-c", script, "sh"]
    sizes = ",".join(map(str, range(1, 51)))
    output = toy("run", "sizes", "--set", f"bytes={sizes}", "--out", "small", status=2)
    assert "No space left on device" in output
    assert "--resume" in output
    kept = toy.rows("sizes")
    toy.wrapper = []
    toy("run", "--resume", toy.runs()[0])
    assert (len(toy.rows("sizes")), toy.rows("sizes")[: len(kept)]) == (150, kept)
    assert kept


def test_a_decimal_comma_locale_changes_no_number(toy, decimal_comma):
    output = toy("run", "sizes", "--quick", "--set", "bytes=1.5KiB", **decimal_comma)
    assert [row["total_us_p50"] for row in toy.rows("sizes")] == ["1.5360"]
    assert "1.5360" in output


def test_a_million_cases_are_refused_at_once(stallmap):
    def up_to(most):
        return ",".join(map(str, range(1, most + 1)))

    choices = [f"--set=bytes={up_to(1000)}", f"--set=pieces={up_to(1000)}"]
    started = time.monotonic()
    assert "more than 20000 cases" in stallmap("run", "fragments", *choices, status=2)
    assert time.monotonic() - started < 2
