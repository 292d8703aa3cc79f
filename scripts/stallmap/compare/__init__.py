"""What changed between two sets of runs. docs/compare.md explains the method."""
