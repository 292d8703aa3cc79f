"""Keeping a run's text as text in each output format."""

import re

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SIGNED_NUMBER = re.compile(r"[-+]\d+(\.\d+)?%?")
_LATEX = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        # A row that starts with [ or * would be read as an argument of the \\ before it.
        **{char: "{" + char + "}" for char in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "≠": r"$\neq$",
        "→": r"$\to$",
        "µ": r"$\mu$",
    }
)


def printable(text: str) -> str:
    """One line, free of terminal escapes and of characters that XML or UTF-8 cannot hold."""
    return _CONTROLS.sub(" ", text)


def escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", printable(text))


def escape_latex(text: str) -> str:
    return printable(text).translate(_LATEX).replace("--", "-{}-")


def escape_spreadsheet(text: str) -> str:
    """Quotes what a spreadsheet would run as a formula."""
    text = printable(text)
    formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _SIGNED_NUMBER.fullmatch(text)
    return "'" + text if formula else text


def slug(text: str) -> str:
    """A file stem or HTML id."""
    return re.sub(r"[^a-z0-9]+", "-", text.lower())[:100].strip("-") or "unnamed"
