"""No figure suggests what was not measured, and each speaks in words."""

import dataclasses
import itertools
import math
import random
import re
import shutil
from pathlib import Path

import pytest

import made_up
from stallmap.output.labels import short_name
from stallmap.output.recording import recorded
from stallmap.report.bars import bars_reading, draw_bars
from stallmap.report.charts import chart_of, plots_of
from stallmap.report.drivers import Change, Ratio, changes_in, judged_timings
from stallmap.report.drivers_picture import MOST_ROWS, shown_changes
from stallmap.report.lines import draw_lines
from stallmap.report.sources import Setup, Source, described_families, featured_results
from stallmap.runs import Column, find_runs, load_manifest

ROOT = Path(__file__).parents[2]


def results_of(folder, family):
    run = made_up.write_run(folder / "run", [family])
    return featured_results([Source(run, load_manifest(run))], family.name)


def only_chart(folder, family):
    results = results_of(folder, family)
    return chart_of(results, plots_of(results)[0])


def segments(axes):
    """The ends, along x, of every stretch of a line or a band."""
    paths = [line.get_xydata() for line in axes.lines if line.get_linestyle() != "None"]
    paths += [patch.get_xy() for patch in axes.patches]
    pairs = (pair for path in paths for pair in itertools.pairwise(path))
    return {
        (min(a[0], b[0]), max(a[0], b[0]))
        for a, b in pairs
        if not any(map(math.isnan, (*a, *b))) and a[0] != b[0]
    }


@pytest.mark.parametrize("seed", range(12))
def test_no_line_passes_a_size_that_its_series_lacks(tmp_path, seed):
    luck = random.Random(seed)
    columns = [*made_up.axis_columns("src", "bytes"), made_up.column("time_us", "timing", "us")]
    family = made_up.MadeUpFamily("f", columns, plots=[made_up.plot("p", "bytes", ["time_us"])])
    measured, tried = {"a": [], "b": []}, set()
    for src in measured:
        for index, size in enumerate(sorted(luck.sample([2**power for power in range(9)], 6))):
            status = "failed" if index and luck.random() < 0.2 else "ok"
            for process in range(3):
                family.add({"src": src, "bytes": size}, process, status, time_us=1 + luck.random())
            measured[src] += [size] * (status == "ok")
            tried.add(size)
    neighbours = set(itertools.pairwise(sorted(tried)))
    expected = {pair for own in measured.values() for pair in itertools.pairwise(own)} & neighbours
    (axes,) = draw_lines(only_chart(tmp_path, family)).axes
    assert segments(axes) == expected


def test_a_caption_counts_what_is_disturbed_or_missing(tmp_path):
    family = made_up.disturbed(made_up.transfer(), lambda row: row["bytes"] == 4)
    family.add(
        {"call": "cudaMemcpyAsync", "src": "pinned", "dst": "device", "bytes": 8}, 0, "failed"
    )
    caption = only_chart(tmp_path, family).caption
    assert "Disturbed while measured: 2 cases. Without a result, and not shown: 1 case." in caption


def test_a_logarithmic_scale_has_no_bars_and_a_place_for_zero(tmp_path):
    family = made_up.threshold(largest=0)
    family.plots = [made_up.plot("p", "src", ["largest_async_bytes"], log_y=True)]
    chart = only_chart(tmp_path, family)
    (axes,) = draw_bars(chart).axes
    assert all(patch.get_zorder() == 0 for patch in axes.patches)  # Only the shading of rows.
    assert axes.get_xticklabels()[0].get_text() == "0"
    assert {line.get_xdata()[1] for line in axes.lines} == {axes.get_xticks()[0], 256 << 20}
    assert "→ no limit found up to 256 MiB" in {text.get_text().strip() for text in axes.texts}
    assert bars_reading(chart) == "The scale is logarithmic, with a place for 0"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Each family of the runs that a release stored."""
    folder = tmp_path_factory.mktemp("released")
    shutil.unpack_archive(ROOT / "tests/released/0.1-runs.tar.xz", folder)
    sources = [Source(run, load_manifest(run)) for run in find_runs([folder])]
    return [featured_results(sources, name) for name in described_families(sources)]


def draw(chart):
    return (draw_lines if chart.x.numeric else draw_bars)(chart)


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_every_mark_of_a_few_stored_cases_lies_within_its_panel(stored):
    for seed, whole in enumerate(stored):
        results = dataclasses.replace(whole, cases=whole.cases.sample(frac=0.3, random_state=seed))
        for chart in filter(None, (chart_of(results, plot) for plot in plots_of(results))):
            figure = draw(chart)
            recorded(figure)
            for axes, panel in zip(figure.axes, chart.panels.values(), strict=True):
                start, end = axes.get_ylim() if chart.x.numeric else axes.get_xlim()
                for mark in itertools.chain(*panel.values()):
                    assert mark.low == 0 or start <= mark.low <= mark.high <= end, chart.title


def test_no_label_of_a_stored_run_is_a_columns_name(stored):
    code = re.compile(r"[a-z]_[a-z]|\b(src|dst|p50)\b")
    for results in stored:
        texts = [short_name(column) for column in results.family.columns.values()]
        for plot in plots_of(results):
            chart = chart_of(results, plot)
            texts += [chart.caption, chart.legend_title, *chart.series, *chart.panels]
            for axes in draw(chart).axes:
                texts += [axes.get_xlabel(), axes.get_ylabel()]
        assert [text for text in texts if code.search(text)] == []


@pytest.mark.parametrize(
    ("name", "heading"),
    [
        ("call_us_p99", "call time (p99)"),
        ("time_slice_us", "time slice"),
        ("ring_bytes", "ring size"),
    ],
)
def test_a_heading_is_the_name_in_words(name, heading):
    assert short_name(Column(name, "timing")) == heading


def changes_between(folder, old, new):
    results = [results_of(folder / str(index), one) for index, one in enumerate((old, new))]
    pooled = {Setup("GPU", str(index), ()): one.cases for index, one in enumerate(results)}
    families = {"transfer": results[0].family}
    return changes_in(judged_timings(list(pooled), families, {"transfer": pooled}))


def test_changes_between_drivers_come_largest_first_with_their_intervals(tmp_path):
    new = made_up.transfer(seed=1)
    made_up.slowed(new, 1.5, lambda row: row["src"] == "pinned", ["call_us_p50"])
    made_up.slowed(new, 0.5, lambda row: row["dst"] == "pageable", ["total_us_p50"])
    first, second, *rest = changes_between(tmp_path, made_up.transfer(), new)
    assert first.subject == "transfer: total time\ncudaMemcpyAsync, device → pageable (4 cases)"
    assert first.ratio.low < 0.5 < first.ratio.high < 0.6 and first.step == "0 → 1"
    assert 1.3 < second.ratio.low < 1.5 < second.ratio.high
    assert first.ratio.clear and second.ratio.clear and not any(one.ratio.clear for one in rest)


def test_a_rate_that_falls_is_a_cost_that_rises(tmp_path):
    old, new = made_up.transfer(), made_up.transfer(slowdown=2)
    for family in (old, new):
        family.columns[-1]["judged"] = True
    ratios = [change.ratio.value for change in changes_between(tmp_path, old, new)]
    assert ratios == pytest.approx([2] * 12, rel=0.01)


def test_two_processes_make_no_change_clear_and_noise_hides_none():
    assert not Ratio(2, 1.9, 2.1, 2).clear
    assert Ratio(2, 1.9, 2.1, 3).clear and not Ratio(1.06, 1.05, 1.07, 3).clear
    noise = [Change(str(index), "", Ratio(3, 0.5, 9, 10)) for index in range(2 * MOST_ROWS)]
    small = Change("small", "", Ratio(1.1, 1.05, 1.15, 10))
    assert shown_changes([*noise, small]) == [*noise[: MOST_ROWS - 1], small]
