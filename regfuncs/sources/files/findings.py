"""What both ways of running a file's rules ask of whole columns, and what they tell the user."""

from typing import Any

from regfuncs.sources.files.cells import Reading, highest, lowest
from regfuncs.sources.files.rules import Rules


def extents_sql(aliases: list[str]) -> str:
    """Each column's least value, greatest value and sum."""
    parts = [f"[{lowest(alias)}, {highest(alias)}, sum(sum({alias}::DOUBLE)) OVER ()]::DOUBLE[]" for alias in aliases]
    return f"[{', '.join(parts)}]"


def may_hold_total(rules: Rules, extents: list[list[Any]]) -> bool:
    """A row that holds the sums of the others holds half of each column's sum."""
    within = [total and low - abs(total) / 100 <= total / 2 <= high + abs(total) / 100 for low, high, total in extents]
    return rules.options.totals != "keep" and len(extents) > 1 and all(within)


def left_out(count: int, noun: str, what: str = "", where: str = "") -> list[str]:
    place = f" ({'the first is ' * (count > 1)}{where})" if where else ""
    return [f"Left out {count:,} {noun}{'s' * (count != 1)}{what}{place}."] if count else []


def notes_of(rules: Rules, readings: dict[str, Reading], more: list[str]) -> tuple[str, ...]:
    return (*rules.layout.choice.notes, *[reading.note for reading in readings.values() if reading.note], *more)
