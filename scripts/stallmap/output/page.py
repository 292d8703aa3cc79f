"""One offline HTML page from a template that extends base.html."""

import base64
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def save_page(template: Path, folder: Path, **context: object) -> None:
    """Writes index.html. parts.html has macros that show a Table and a SavedFigure."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent / "templates"]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.get_template(template.name).render(context)
    (folder / "index.html").write_text(page, encoding="utf-8", errors="replace")
