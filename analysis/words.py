"""Numbers and lists as every sentence writes them."""

from collections.abc import Sequence

PLAIN_UNIT = "tonnes a hectare"  # Mg/ha, for people who are no scientists


def counted(count: int, noun: str) -> str:
    """Such as "1 plot" or "1,204 plots"."""
    return f"{count:,} {noun}" + "s" * (count != 1)


def joined(parts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def number_text(value: float, form: str) -> str:
    """`format(value, form)`, with a true minus sign."""
    return format(value, form).replace("-", "−")


def share_text(share: float) -> str:
    """A percentage that reads 0% or 100% only if it is exactly that."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.1 or 0.99 < share < 1 else f"{share:.0%}"


def area_text(area_km2: float) -> str:
    """Such as "1,204 km²" or "0.25 km²"."""
    decimals = 0 if area_km2 >= 100 else 4 if 0 < area_km2 < 0.1 else 2
    return f"{area_km2:,.{decimals}f} km²"
