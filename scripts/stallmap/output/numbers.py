"""Numbers, sizes and times as people read them. NaN gives the empty string."""

import math

_SIZE_UNITS = (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10))


def format_number(value: float) -> str:
    """Three significant digits, or every digit before the point."""
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.3g}"


def format_bytes(value: float) -> str:
    """Exact, since thresholds are found to the byte: 2 MiB, but 2,097,153 B."""
    if math.isnan(value):
        return ""
    for name, size in _SIZE_UNITS:
        if value >= size and value % size == 0:
            return f"{value / size:,.0f} {name}"
    return f"{format_number(value)} B"


def format_value(value: float, unit: str) -> str:
    """A value with its manifest unit."""
    if math.isnan(value):
        return ""
    if unit == "bytes":
        return format_bytes(value)
    if unit == "us" and abs(value) >= 1e6:
        return f"{format_number(value / 1e6)} s"
    if unit == "us" and abs(value) >= 1e3:
        return f"{format_number(value / 1e3)} ms"
    if value == 1 and unit.isalpha() and unit != "us":
        unit = unit.removesuffix("s")
    return f"{format_number(value)} {unit_label(unit)}".rstrip()


def unit_label(unit: str) -> str:
    return {"us": "µs", "1/s": "per s", "ratio": ""}.get(unit, unit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
