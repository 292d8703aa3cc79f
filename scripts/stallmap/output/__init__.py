"""Figures, tables and pages, shared by the report and the comparison."""
