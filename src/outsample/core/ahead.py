"""A feature that is known in advance says so by its name, as `weekday_ahead_2` does."""

import re


def name_ahead(name: str, steps: int) -> str:
    return f"{name}_ahead_{steps}" if steps else name


def steps_ahead(name: str) -> int:
    """How many bars after its row lies the bar that a feature describes. For most, 0."""
    return int(match[1]) if (match := re.search(r"_ahead_([0-9]+)\Z", name)) else 0
