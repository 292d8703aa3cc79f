import html
import json
import tarfile
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[1] / "released" / "0.1-traces.tar.xz"


@pytest.fixture
def saved(tmp_path):
    """Copies findings that version 0.1 wrote, after an optional edit."""

    def save(name, edit=lambda findings: None):
        with tarfile.open(RELEASED) as archive:
            findings = json.load(archive.extractfile(f"{name}/findings.json"))
        edit(findings)
        folder = tmp_path / name
        folder.mkdir()
        (folder / "findings.json").write_text(json.dumps(findings))
        return folder

    return save


def test_the_page_gives_cause_line_and_cure_with_names_as_text(saved, run_report, tmp_path):
    def rename(findings):
        findings["stalls"][0]["nvtx_range"] = "<script>$x$"

    result = run_report(saved("pytorch_loop", rename), "--out", tmp_path / "out")
    assert result.returncode == 0, result.stderr
    page = (tmp_path / "out/index.html").read_text()
    for text in (
        "pageable copy (inferred",
        "pytorch_loop.py:14",
        "pin_memory",
        "&lt;script&gt;$x$",
    ):
        assert text in page
    assert (tmp_path / "out/figures/stalls.pdf").is_file()
    assert "cudaMemcpyAsync" in (tmp_path / "out/tables/copies.md").read_text()


def test_released_findings_render_whole_but_for_the_arguments(saved, run_report, tmp_path):
    command = ["/opt/bin/python3", "jobs/train.py", "--token", "hunter2"]
    folder = saved("killed", lambda findings: findings.update(command=command))
    run_report(folder, "--out", tmp_path / "o")
    page = html.unescape((tmp_path / "o/index.html").read_text())
    findings = json.loads((folder / "findings.json").read_text())
    cells = [cell for row in findings["stalls"] for cell in row.values() if isinstance(cell, str)]
    assert len(cells) > 20
    for text in (*cells, *findings["notes"], *findings["set_up_us"]):
        assert text in page
    assert "This trace is partial" in page
    assert "never returned" in page
    assert "<code>python3 train.py</code>" in page
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "o").rglob("*.*"))


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 2}, "has format 2"), ({"stalls": [{}]}, "is damaged")]
)
def test_bad_findings_are_refused(saved, run_report, tmp_path, change, message):
    folder = saved("no_stall", lambda findings: findings.update(change))
    result = run_report(folder, "--out", tmp_path / "out")
    assert result.returncode == 2
    assert message in result.stderr
    assert not (tmp_path / "out/index.html").exists()


def test_a_trace_without_findings_says_how_to_get_them(run_report, tmp_path):
    (tmp_path / "trace.json").write_text("{}")
    result = run_report(tmp_path, "--out", tmp_path / "out")
    assert result.returncode == 2
    assert "stallmap trace --replay" in result.stderr
