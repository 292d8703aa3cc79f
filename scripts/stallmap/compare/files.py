"""A comparison as files: a page, a Markdown document, tables and figures."""

from collections.abc import Iterator
from pathlib import Path

from stallmap.compare.comparison import Comparison
from stallmap.compare.plots import save_count_figures, save_timing_figures
from stallmap.compare.results import Finding, Section
from stallmap.compare.rules import Status
from stallmap.compare.tables import TONES, cases_table, columns_table, findings_table, setup_table
from stallmap.output.figures import SavedFigure
from stallmap.output.folder import output_folder
from stallmap.output.page import save_page
from stallmap.output.tables import Table, save_table, to_markdown
from stallmap.output.text import escape_markdown, printable
from stallmap.output.workers import worker_pool


def save_comparison(comparison: Comparison, out: Path) -> Path:
    """Returns the page's path."""
    with output_folder(out, "compare") as folder, worker_pool() as pool:
        drawn = save_timing_figures(comparison, folder, pool)
        setup = setup_table(comparison)
        tables = [findings_table(comparison), columns_table(comparison), cases_table(comparison)]
        for table in (setup, *tables):
            save_table(table, folder)
        figures = {
            Section.EXACT: list(save_count_figures(comparison, folder)),
            Section.TIMINGS: [figure.result() for figure in drawn],
        }
        document = "\n\n".join(_paragraphs(comparison, setup, figures))
        (folder / "comparison.md").write_text(f"{document}\n", encoding="utf-8")
        save_page(
            Path(__file__).with_name("page.html"),
            folder,
            comparison=comparison,
            sections=list(Section),
            tones=TONES,
            setup=setup,
            tables=tables,
            figures=figures,
        )
    return out / "index.html"


def _paragraphs(
    comparison: Comparison, setup: Table, figures: dict[Section, list[SavedFigure]]
) -> Iterator[str]:
    yield "# stallmap comparison"
    yield f"**{comparison.headline}**"
    if comparison.status is Status.INCONCLUSIVE:
        yield "\n".join(f"- {escape_markdown(str(doubt))}" for doubt in comparison.doubts)
        yield comparison.remedy[0]
        yield f"```sh\n{printable(comparison.remedy[1])}\n```"
    yield from map(escape_markdown, (comparison.caption, comparison.method))
    yield from (f"> {notice}" for notice in comparison.notices)
    yield f"## {setup.title}"
    yield to_markdown(setup).strip() if setup.rows else "None."
    for section in Section:
        yield f"## {section.value}"
        yield from [_finding(finding) for finding in comparison.section(section)] or ["None."]
        for figure in figures.get(section, []):
            yield f"![{escape_markdown(figure.title)}](figures/{figure.name}.svg)"


def _finding(finding: Finding) -> str:
    points = (f"- {escape_markdown(text)}" for text in (finding.subject, *finding.details))
    title = f"**{finding.label}:** {escape_markdown(finding.summary)}"
    # The command starts its only line with "stallmap", so nothing in it can close the fence.
    return "\n".join([title, "", *points, "", "```sh", printable(finding.command), "```"])
