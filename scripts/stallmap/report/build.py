"""Building the whole report."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from functools import partial
from pathlib import Path

from stallmap.output.figures import SavedFigure
from stallmap.output.folder import output_folder
from stallmap.output.labels import short_name
from stallmap.output.page import save_page
from stallmap.output.tables import Table
from stallmap.output.workers import worker_pool
from stallmap.report.drivers import changes_in, drivers_table, judged_timings
from stallmap.report.drivers_picture import changes_caption, draw_changes, shown_changes
from stallmap.report.drivers_trend import TREND_CAPTION, Trend, draw_trend, trend_of, trend_table
from stallmap.report.matrix import Pooled, matrix_tables
from stallmap.report.run_tables import runs_table
from stallmap.report.sections import Files, gpu_section
from stallmap.report.sources import (
    Setup,
    Source,
    by_setup,
    described_families,
    featured_results,
    fullness,
    having,
    pooled_cases,
)
from stallmap.runs import Family, load_manifest

_TEMPLATE = Path(__file__).parent / "templates" / "report.html"


def build_report(runs: Sequence[Path], out: Path) -> Path:
    """Writes the page, with its figures and tables, and returns its path."""
    setups = by_setup([Source(run, load_manifest(run)) for run in runs])
    sources = [source for group in setups.values() for source in group]
    families = described_families(sources)
    with output_folder(out, "report") as folder, worker_pool() as pool:
        files = Files(folder, pool)
        # Every file of every run is read, and so checked, before a figure is drawn.
        pooled = _pool_runs(setups, families, pool) if len(sources) > 1 else {}
        featured = {}
        for gpu in dict.fromkeys(setup.gpu for setup in setups):
            own = [source for source in sources if source.manifest.gpu == gpu]
            featured[gpu] = [featured_results(own, name) for name in described_families(own)]
        gpus, across_drivers = [], []
        for gpu in sorted(featured, key=lambda gpu: fullness(featured[gpu]), reverse=True):
            gpus.append(gpu_section(gpu, featured[gpu], files))
            if len(drivers := [setup for setup in setups if setup.gpu == gpu]) > 1:
                if trend := trend_of({setup: setups[setup] for setup in drivers}, pool):
                    across_drivers.append(_trend(trend, files))
                across_drivers.append(_across_drivers(drivers, families, pooled, files))
        matrix = matrix_tables(list(setups), families, pooled) if len(setups) > 1 else []
        save_page(
            _TEMPLATE,
            folder,
            gpus=gpus,
            matrix=[files.table(table) for table in matrix],
            across_drivers=across_drivers,
            short_name=short_name,
            runs=files.table(runs_table(sources)),
        )
    return out / "index.html"


def _pool_runs(
    setups: dict[Setup, list[Source]], families: dict[str, Family], pool: Executor
) -> dict[str, Pooled]:
    futures = {
        name: {
            setup: pool.submit(pooled_cases, sources, family)
            for setup in setups
            if (sources := having(setups[setup], name))
        }
        for name, family in families.items()
    }
    return {
        name: {setup: future.result() for setup, future in futures[name].items()}
        for name in families
    }


def _trend(trend: Trend, files: Files) -> tuple[Future[SavedFigure] | None, Table | None]:
    name, title = files.name(f"{trend.gpu}-trend"), f"The trend over drivers on {trend.gpu}"
    figure = files.figure(name, partial(draw_trend, trend), title, f"{trend.gpu}. {TREND_CAPTION}")
    return figure, files.table(trend_table(files.name(f"{trend.gpu}-trend-changes"), trend))


def _across_drivers(
    setups: list[Setup], families: dict[str, Family], pooled: dict[str, Pooled], files: Files
) -> tuple[Future[SavedFigure] | None, Table | None]:
    timings = judged_timings(setups, families, pooled)
    figure = None
    if changes := changes_in(timings):
        gpu = setups[0].gpu
        figure = files.figure(
            files.name(f"{gpu}-drivers"),
            partial(draw_changes, shown_changes(changes)),
            f"The largest changes between drivers on {gpu}",
            changes_caption(gpu, changes),
        )
    table = drivers_table(files.name(f"{setups[0].gpu}-drivers-timings"), setups, timings)
    return figure, files.table(table)
