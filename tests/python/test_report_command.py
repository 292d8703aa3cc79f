import csv
import json
import re
import shutil
import subprocess
from html import unescape

import pytest

import made_up

HOSTILE = "=<script>alert(1)</script>|$\\input{x}"

# Loads the page in a frame of an exact width, which a headless window cannot have below 500 px.
PROBE = """<iframe src="index.html#made-up-gpu-transfer-timings" width="%d"></iframe><pre></pre>
<script>
onload = () => {
  const page = frames[0].document;
  const table = page.getElementById("made-up-gpu-transfer-timings");
  const shown = (words) => {
    table.querySelector("input").value = words;
    table.querySelector("input").dispatchEvent(new Event("input"));
    return [...table.querySelectorAll("tbody tr")].filter((row) => row.offsetHeight).length;
  };
  const opened = table.open;
  page.querySelectorAll("details").forEach((details) => (details.open = true));
  document.querySelector("pre").textContent = JSON.stringify({
    opened,
    rows: [shown("PINNED kib"), shown("no such thing"), shown("")],
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map((image) => image.naturalWidth > 0),
  });
};
</script>"""


def new_family():
    """One that the report has never heard of, with no plots."""
    columns = [
        *made_up.axis_columns("way"),
        made_up.column("spins", "verdict", better="lower"),
        made_up.column("spin_us", "timing", "us", "lower"),
    ]
    family = made_up.MadeUpFamily("novel", columns)
    for way in ("left", "right"):
        family.add({"way": way}, spins=True, spin_us=2.5)
    family.add({"way": "up"}, status="failed", reason=HOSTILE)
    family.add({"way": "down"}, status="unsupported", reason="no such hardware")
    return family


@pytest.fixture(scope="module")
def out(tmp_path_factory, run_report):
    """The report of three drivers on one GPU, and of an unfinished quick run on another."""
    root = tmp_path_factory.mktemp("report")
    changed = made_up.blocking()
    changed.rows[-1] |= made_up.waits("stream", "nonblocking")
    threshold = made_up.threshold()
    download = {"call": "cudaMemcpyAsync", "src": "device", "dst": "pageable"}
    threshold.add(download | {"stream": "nonblocking"}, largest_async_bytes=0, limit_found=True)
    newest = [changed, made_up.queue(900), made_up.transfer(slowdown=2), new_family()]
    made_up.write_run(
        root / "runs/t", [threshold], driver="580.178.04", started="2026-03-01T00:00:00Z"
    )
    made_up.write_run(root / "runs/a", newest, driver="595.1", started="2026-03-01T00:00:00Z")
    made_up.write_run(root / "runs/b", driver="580.178.04")
    made_up.write_run(root / "runs/c", [made_up.transfer()], driver="580.95.05")
    made_up.write_run(
        root / "runs/q", [made_up.transfer(slowdown=9)], driver="580.95.05", quick=True
    )
    narrow = [made_up.blocking(memory=["device"])]
    made_up.write_run(root / "runs/d", narrow, driver="580.178.04", started="2026-04-01T00:00:00Z")
    made_up.write_run(root / "runs/e", narrow, gpu=HOSTILE, quick=True, finished=False)
    done = run_report(root / "runs", "--out", root / "out")
    assert (done.returncode, done.stderr, done.stdout) == (0, "", f"{root}/out/index.html\n")
    return root / "out"


def table(out, name):
    with open(out / "tables" / f"{name}.csv", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_the_async_table_comes_from_the_newest_full_run(out):
    rows = table(out, "made-up-gpu-async-vs-sync")
    assert len(rows) <= 12
    assert rows[1] == [
        "cudaFree",
        "every case",
        "waits for the whole device",
        "may wait",
        "hidden sync",
    ]
    assert ["cudaMemcpy", "except device → device", "waits for its stream", "waits", ""] in rows
    assert [row[:2] for row in rows[1:] if row[4] == "against the docs"] == [
        ["cudaLaunchKernel", "on nonblocking stream"]
    ]


def test_the_async_tables_come_first_and_promise_nothing(out):
    page = (out / "index.html").read_text()
    first, second = re.findall(r'<(?:details class="table"|figure) id="([^"]*)"', page)[:2]
    assert first.endswith("async-vs-sync") and second.endswith("async-vs-sync")
    assert "An observation is no guarantee" in page


def test_the_page_opens_with_the_fullest_run_and_its_answers(out):
    page = (out / "index.html").read_text()
    assert re.findall("<h2 [^>]*>([^<]*)", page)[0] == "Made-up GPU"  # The other sorts first.
    assert page.index("<h3>On this machine") < page.index('<details class="table"')


def test_every_link_leads_somewhere_offline(out):
    page = (out / "index.html").read_text()
    links = re.findall(r'(?:href|src)="(?!data:)([^"]*)"', page)
    assert {link.rpartition(".")[2] for link in links} >= {"svg", "pdf", "png", "md", "tex", "csv"}
    for link in links:
        assert page.count(f' id="{link[1:]}"') == 1 if link[0] == "#" else (out / link).is_file()


def test_a_count_without_a_limit_says_so(out):
    rows = table(out, "made-up-gpu-queue-verdicts")
    assert [row[-1] for row in rows[1:]] == [
        "no limit found up to 20,000 calls",
        "900 calls",
        "450 calls",
    ]


def test_a_new_family_needs_no_code(out):
    assert table(out, "made-up-gpu-novel-verdicts") == [["way", "spins"], ["left, right", "yes"]]
    assert (out / "figures" / "made-up-gpu-novel-spin-us-by-way.png").is_file()
    assert ["down", "unsupported", "no such hardware"] in table(out, "made-up-gpu-novel-problems")


def test_doubtful_runs_and_cases_are_labelled(out):
    page = (out / "index.html").read_text()
    for label in ("Unfinished run", "Quick run", "quick run, unfinished run", "1 failed case"):
        assert label in page
    assert "different drivers: 595.1; 580.178.04." in page


def test_text_from_a_run_stays_text(out):
    page = (out / "index.html").read_text()
    assert "<script>alert" not in page and HOSTILE in unescape(page)
    assert ["up", "failed", "'" + HOSTILE] in table(out, "made-up-gpu-novel-problems")
    assert not any("\\input{" in path.read_text() for path in out.glob("tables/*.tex"))


def test_the_matrix_marks_differences_and_puts_them_first(out):
    header, first, *rest = table(out, "matrix-waits")
    answers = dict(zip(header, first, strict=True))
    assert answers["Made-up GPU, 580.178.04"] == "does not wait"
    assert answers["Made-up GPU, 595.1"] == "≠ waits for its stream"
    assert "≠" not in str(rest)
    assert table(out, "matrix")[2][-2:] == ["477 answers", "≠ 9 of 470 answers"]
    assert [row[-1] for row in table(out, "matrix-queue")[1:]] == ["≠ 900 calls", "≠ 450 calls"]


def test_timings_are_in_version_order_and_leave_out_quick_runs(out):
    header, first, *_ = table(out, "made-up-gpu-drivers-timings")
    assert header[2:5] == ["580.95.05", "580.178.04", "595.1"]
    old, same, new = (float(cell.split()[0]) for cell in first[2:5])
    assert same == old and new == pytest.approx(2 * old, rel=0.01)
    assert first[5].startswith("2.00 (")
    assert (out / "figures" / "made-up-gpu-drivers.pdf").is_file()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize("width", [1400, 375])
def test_the_page_fits_and_filters_in_a_browser(out, tmp_path, width):
    shutil.copy(out / "index.html", tmp_path)  # Alone: it must need no other file.
    (tmp_path / "probe.html").write_text(PROBE % width)
    flags = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--dump-dom"]
    flags += ["--disable-background-networking", f"--user-data-dir={tmp_path}/profile"]
    command = ["chromium", *flags, (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(re.search("<pre>(.*?)</pre>", dom)[1])
    assert seen == {"opened": True, "rows": [2, 0, 16], "overflow": 0, "images": [True] * 5}


def test_a_bad_run_among_good_ones_exits_2_and_writes_nothing(tmp_path, run_report):
    made_up.write_run(tmp_path / "runs/new", [made_up.queue()], started="2026-02-01T00:00:00Z")
    broken = made_up.write_run(tmp_path / "runs/old", [made_up.queue()]) / "queue.csv"
    broken.write_text(broken.read_text()[:-30])
    done = run_report(tmp_path / "runs", "--out", tmp_path / "out")
    assert done.returncode == 2
    assert re.fullmatch(f"report.py: {broken}: line 13: truncated.*\n", done.stderr)
    assert not list((tmp_path / "out").iterdir())


def test_a_run_stopped_before_its_first_row_gives_a_page(tmp_path, run_report):
    families = [made_up.blocking(), made_up.transfer(), new_family()]
    for family in families:
        family.rows.clear()
    for driver in ("1", "2"):
        made_up.write_run(tmp_path / "runs" / driver, families, driver=driver, finished=False)
    assert run_report(tmp_path / "runs", "--out", tmp_path / "out").stderr == ""
    assert (tmp_path / "out" / "index.html").read_text().count("No case was measured") == 3
