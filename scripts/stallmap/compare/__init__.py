"""The one judge, for pairs, interleaved variants and fleets. docs/compare-method.md explains it.

evidence    the readings of two sides, matched by case and column
estimate    each timing's shift, and how uncertain that is
attribute   how much of a shift can be the host's doing, and what the counts say
decide      worse, better, same or unknown; `exact` and `coverage` do so for all but timings
group       results with one cause become a finding
conclude    one status, which `screen` and `files` lay out
"""
