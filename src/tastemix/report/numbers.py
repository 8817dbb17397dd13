"""Numbers as a manager would say them."""

MINUS = "\N{MINUS SIGN}"


def percent(part: float) -> str:
    """Write "42%", "4.2%" or "0.04%"."""
    if part >= 0.0995 or part <= 0:
        return f"{part:.0%}"
    if part < 0.00005:
        return "<0.01%"
    return f"{part:.1%}" if part >= 0.00095 else f"{part:.2%}"


def fine_percent(part: float) -> str:
    """Write "42.3%", as for a count of votes."""
    return f"{part:.1%}" if part >= 0.00095 or part <= 0 else percent(part)


def times(ratio: float) -> str:
    """Write a ratio to the population's, with a multiplication sign."""
    number = "<0.1" if ratio < 0.05 else f"{ratio:.0f}" if ratio >= 9.95 else f"{ratio:.1f}"
    return number + "\N{MULTIPLICATION SIGN}"


def points(part: float) -> str:
    """Write a signed number of points in a hundred."""
    whole = round(100 * part)
    return f"{whole:+d}".replace("-", MINUS) if whole else "0"


def signed(value: float) -> str:
    """Write a number with its sign and one decimal."""
    return f"{value:+.1f}".replace("-", MINUS) if round(value, 1) else "0.0"


def score(value: float) -> str:
    """Write a score, with a decimal unless it is large."""
    return f"{value:.0f}" if value >= 99.95 else f"{value:.1f}"


def figure(value: float) -> str:
    """Write any number to about three digits."""
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", MINUS)


def whole(value: float) -> str:
    """Write a count."""
    return f"{value:,.0f}"
