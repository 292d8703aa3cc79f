"""Reports and comparisons of the runs that the stallmap command writes."""
