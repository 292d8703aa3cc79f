"""The report of a trace that `stallmap trace --out` saved. docs/trace.md describes the files."""

from stallmap.trace.findings import is_trace
from stallmap.trace.report import build_trace_report

__all__ = ["build_trace_report", "is_trace"]
