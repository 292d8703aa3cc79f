"""What the figures and the "on this machine" list say."""

import dataclasses
import random
from pathlib import Path

import pytest

import made_up
from stallmap.report.charts import chart_of, plots_of
from stallmap.report.highlights import highlights_of
from stallmap.report.matrix import matrix_tables
from stallmap.report.sources import Setup, Source, featured_results
from stallmap.runs import load_manifest

REFERENCE_RUNS = [path.parent for path in Path(__file__).parents[2].glob("results/*/*/*/*.json")]


def results_of(folder, family):
    run = made_up.write_run(folder / "run", [family])
    return featured_results([Source(run, load_manifest(run))], family.name)


def said(folder, family):
    return " ".join(highlight.text for highlight in highlights_of(results_of(folder, family)))


def test_a_chart_has_units_bands_and_its_machine(tmp_path):
    results = results_of(tmp_path, made_up.transfer())
    chart = chart_of(results, plots_of(results)[0])
    assert list(chart.panels[""]) == ["pageable", "pinned"]
    assert [mark.x for mark in chart.panels[""]["pinned"]] == [4, 4096, 1 << 20, 256 << 20]
    assert all(mark.low < mark.value < mark.high for mark in chart.panels[""]["pinned"])
    assert chart.y[0].unit == "GB/s"
    assert chart.caption.startswith("Made-up GPU, driver 580.1.2.")
    assert "Median of 10 processes" in chart.caption


@pytest.mark.parametrize("seed", range(30))
def test_a_chart_shows_each_selected_case_once(tmp_path, seed):
    luck = random.Random(seed)
    axes = {"call": ["a", "b"], "src": ["", "pinned"], "dst": ["", "pinned"], "bytes": [1, 2, 4]}
    columns = [*made_up.axis_columns(*axes), made_up.column("time_us", "timing", "us")]
    x, panel = luck.sample(list(axes), 2)
    plot = made_up.plot("p", x, ["time_us"], luck.choice([panel, ""]), {"bytes": ["1", "4"]})
    family = made_up.MadeUpFamily("sparse", columns, plots=[plot])
    for index, case in enumerate(luck.sample(made_up.sweep(**axes), luck.randint(9, 24))):
        family.add(case, time_us=float(index))
    results = results_of(tmp_path, family)
    panels = chart_of(results, plots_of(results)[0]).panels.values()
    shown = [mark.value for panel in panels for marks in panel.values() for mark in marks]
    assert sorted(shown) == [row["time_us"] for row in family.rows if row["bytes"] != 2]


@pytest.mark.parametrize(
    ("ring_times", "claim"),
    [
        ([(12, 13), (5, 6), (5, 6)], "beats a plain pageable upload from 2 KiB up"),
        ([(5, 6), (8, 14), (5, 6)], "beats a plain pageable upload from 4 KiB up"),
        ([(5, 6), (5, 6), (12, 13)], "does not clearly beat"),
    ],
)
def test_the_ring_wins_only_from_where_it_always_clearly_does(tmp_path, ring_times, claim):
    columns = [
        *made_up.axis_columns("measure", "method", "bytes"),
        made_up.column("threads", unit="threads"),
        made_up.column("total_us_p50", "timing", "us"),
        made_up.column("bandwidth_gbps", "timing", "GB/s"),
    ]
    family = made_up.MadeUpFamily("pipeline", columns)
    for size, ring in zip((1024, 2048, 4096), ring_times, strict=True):
        for method, times, rate in (
            ("ring", ring, 40),
            ("plain", (10, 11), 8),
            ("pinned", (1, 1), 50),
        ):
            axes = {"measure": "upload", "method": method, "bytes": size}
            axes["threads"] = 4 if method == "ring" else ""
            for process, time in enumerate(times):
                family.add(axes, process, total_us_p50=time, bandwidth_gbps=rate)
    text = said(tmp_path, family)
    assert claim in text and "40 GB/s, 80% of pinned" in text


def test_the_ring_that_tunes_itself_stands_for_all_rings(tmp_path):
    columns = [
        *made_up.axis_columns("measure", "method", "bytes", "stores"),
        made_up.column("threads", unit="threads"),
        made_up.column("total_us_p50", "timing", "us"),
        made_up.column("bandwidth_gbps", "timing", "GB/s"),
    ]
    family = made_up.MadeUpFamily("pipeline", columns)
    for method, stores, threads, rate in (
        ("ring", "cached", 14, 30),
        ("ring", "auto", "", 45),
        ("plain", "", "", 8),
        ("pinned", "", "", 50),
    ):
        axes = {"method": method, "stores": stores, "threads": threads}
        for process in range(2):
            case = axes | {"measure": "upload", "bytes": 1024}
            family.add(case, process, total_us_p50=1 / rate, bandwidth_gbps=rate)
    text = said(tmp_path, family)
    assert text.startswith("A ring that tunes itself beats") and "45 GB/s, 90% of pinned" in text


def test_only_calls_that_froze_a_thread_are_blamed(tmp_path):
    columns = [*made_up.axis_columns("call", "victim"), made_up.column("victim_waits", "verdict")]
    family = made_up.MadeUpFamily("threads", columns)
    for case in made_up.sweep(call=["free", "sync"], victim=["launch", "malloc", "query"]):
        family.add(case, victim_waits=case["call"] == "free" and case["victim"] != "query")
    assert said(tmp_path, family) == "Waiting in free freezes another thread's launch and malloc."


def test_many_culprits_are_counted(tmp_path):
    columns = [*made_up.axis_columns("call", "victim"), made_up.column("victim_waits", "verdict")]
    family = made_up.MadeUpFamily("threads", columns)
    for case in made_up.sweep(call=[*(f"cu{n}" for n in range(9)), "cudaFree"], victim=["launch"]):
        family.add(case, victim_waits=True)
    assert said(tmp_path, family).startswith("Waiting in cudaFree, cu0, cu1, cu2 or one of 6 other")


@pytest.mark.parametrize(
    ("stuck", "text"),
    [
        (True, "A slow host function holds up another stream's host functions."),
        (False, "A slow host function held up nothing in another stream."),
    ],
)
def test_what_a_slow_host_function_holds_up(tmp_path, stuck, text):
    columns = [*made_up.axis_columns("slow", "work"), made_up.column("work_waits", "verdict")]
    family = made_up.MadeUpFamily("host-functions", columns)
    for case in made_up.sweep(slow=["host-function"], work=["kernel", "host-function"]):
        family.add(case, work_waits=stuck and case["work"] != "kernel")
    assert said(tmp_path, family) == text


@pytest.mark.parametrize(("lowest", "marked"), [(1002, False), (1003, True)])
def test_the_matrix_marks_only_ranges_that_do_not_overlap(tmp_path, lowest, marked):
    pooled = {}
    for driver, capacity in (("1", 1000), ("2", lowest)):
        family = made_up.queue()
        family.rows[0] |= {"capacity": capacity, "capacity_max": capacity + 2}
        results = results_of(tmp_path / driver, family)
        pooled[Setup("GPU", driver, ())] = results.cases
    overview, *_ = matrix_tables(list(pooled), {"queue": results.family}, {"queue": pooled})
    assert overview.text_rows[1][2] == ("≠ 1 of 12 answers" if marked else "12 answers")


def test_a_later_variant_does_not_stand_for_its_gpu(tmp_path):
    later = {"started": "2026-02-01T00:00:00Z", "variant": {"name": "new", "pair": "1"}}
    plain = made_up.write_run(tmp_path / "plain", [made_up.queue()])
    variant = made_up.write_run(tmp_path / "variant", [made_up.queue()], **later)
    sources = [Source(run, load_manifest(run)) for run in (variant, plain)]
    assert featured_results(sources, "queue").source.path == plain


def test_an_item_without_its_cases_is_left_out(tmp_path):
    assert said(tmp_path / "no-downloads", made_up.threshold()) == ""
    assert said(tmp_path / "other-columns", made_up.transfer()) == ""


@pytest.mark.skipif(not REFERENCE_RUNS, reason="needs a run under results/")
def test_each_family_of_the_fullest_real_run_has_its_item_and_survives_gaps():
    sources = [Source(run, load_manifest(run)) for run in REFERENCE_RUNS]
    source = max(sources, key=lambda one: sum(f.rows for f in one.manifest.families.values()))
    silent = set()
    for name in source.manifest.families:
        results = featured_results([source], name)
        if not highlights_of(results):
            silent.add(name)
        for seed, share in enumerate((0, 0.1, 0.5, 0.9, 0.9)):
            cases = results.cases.sample(frac=share, random_state=seed)
            for highlight in highlights_of(dataclasses.replace(results, cases=cases)):
                assert "nan" not in highlight.text.split() and "  " not in highlight.text
    assert silent == {"blocking"}  # Its answer is the table above the list.
