"""The report: one page of tables and figures for one run or many."""
