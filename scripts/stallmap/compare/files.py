"""A comparison as files: a page, a Markdown document, tables and figures."""

from collections.abc import Iterator
from pathlib import Path

from stallmap.compare.plots import save_figures
from stallmap.compare.setup import notices
from stallmap.compare.summary import Summary
from stallmap.compare.tables import TONES, detailed_tables, headline_table, setup_table
from stallmap.output.figures import SavedFigure
from stallmap.output.folder import output_folder
from stallmap.output.page import save_page
from stallmap.output.tables import save_table, to_markdown
from stallmap.output.text import escape_markdown, printable
from stallmap.output.workers import worker_pool

MOST_ON_SHEET = 8  # Of each list, so that the summary prints on one sheet.


def save_comparison(summary: Summary, out: Path) -> Path:
    """Returns the page's path."""
    evidence = summary.comparison.evidence
    with output_folder(out, "compare") as folder, worker_pool() as pool:
        drawn = list(save_figures(summary, folder, pool))
        setup, tables = setup_table(summary), detailed_tables(summary)
        for table in (setup, *tables):
            save_table(table, folder)
        figures = [figure.result() for figure in drawn]
        document = "\n\n".join(_paragraphs(summary, figures))
        (folder / "comparison.md").write_text(f"{document}\n", encoding="utf-8")
        old, new = (
            f"{s.manifest.started} on {s.manifest.host}" for s in (evidence.old, evidence.new)
        )
        save_page(
            Path(__file__).with_name("page.html"),
            folder,
            summary=summary,
            dates=f"The old side was measured {old}, and the new side {new}.",
            headline_table=headline_table(summary),
            most_on_sheet=MOST_ON_SHEET,
            notices=list(notices(evidence)),
            tones=TONES,
            setup=setup,
            tables=tables,
            figures=figures,
        )
    return out / "index.html"


def _paragraphs(summary: Summary, figures: list[SavedFigure]) -> Iterator[str]:
    yield "# stallmap comparison"
    yield f"**{escape_markdown(summary.decision)}**"
    yield from map(escape_markdown, (summary.method, summary.tally, *summary.remarks))
    if (headlines := headline_table(summary)).rows:
        yield to_markdown(headlines).strip()
    yield from (f"- {escape_markdown(str(doubt))}" for doubt in summary.comparison.doubts)
    if summary.remedy:
        yield summary.remedy[0]
        yield _fenced(summary.remedy[1])
    setup = setup_table(summary)
    yield f"## {setup.title}"
    yield from (f"> {notice}" for notice in notices(summary.comparison.evidence))
    yield to_markdown(setup).strip() if setup.rows else "None."
    for section, findings in summary.sections.items():
        yield f"## {section.value}" + "\n\nNone." * (not findings)
        for label, finding in findings:
            yield f"**{label}:** {escape_markdown(finding.summary)}"
            yield "\n".join(f"- {escape_markdown(t)}" for t in (finding.subject, *finding.details))
            yield _fenced(summary.command(finding))
    yield from (f"![{escape_markdown(one.title)}](figures/{one.name}.svg)" for one in figures)


def _fenced(command: str) -> str:
    """A command is one line that starts with a word, so nothing in it can close the fence."""
    return f"```sh\n{printable(command)}\n```"
