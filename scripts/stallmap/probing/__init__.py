"""The binding of the probe. It imports nothing outside the standard library."""
