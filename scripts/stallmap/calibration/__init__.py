"""What scripts/calibrate.py does: scoring the comparison on runs whose changes are known."""
