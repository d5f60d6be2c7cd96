"""A formula together with the core's value for it, and sentences built from such pairs."""

import math
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

UNDEFINED = "n/a"


class Live(NamedTuple):
    formula: str  # without the equals sign
    value: Any

    def __str__(self) -> str:
        return self.formula


def guarded(formula: str, value: Any, otherwise: str = UNDEFINED) -> Live:
    """A formula that shows plain text, not an error value, when it is undefined."""
    return Live(f'IFERROR({formula},"{otherwise}")', value if is_number(value) else otherwise)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def number(cell: Live) -> float:
    """A cell's value to compare with; NaN if it is undefined."""
    return cell.value if is_number(cell.value) else math.nan


def text(*parts: "str | Live") -> Live:
    """Join pieces of text. A plain string is ours; a user's text comes as the Live of the cell that holds it."""
    pieces = ['"' + part.replace('"', '""') + '"' if isinstance(part, str) else part.formula for part in parts]
    return Live("&".join(pieces), "".join(part if isinstance(part, str) else str(part.value) for part in parts))


def when(condition: str, holds: bool, then: "str | Live", otherwise: "str | Live") -> Live:
    first, second = text(then), text(otherwise)
    return Live(f"IF({condition},{first},{second})", first.value if holds else second.value)


def if_defined(cell: Live, then: "str | Live", otherwise: "str | Live" = "") -> Live:
    return when(f"ISNUMBER({cell})", is_number(cell.value), then, otherwise)


def written(cell: Live, digits: int = 6, scale: float = 0.0) -> Live:
    """A number for a sentence, to significant digits. Beside its natural `scale`, rounding noise reads as 0.

    TEXT would not do: its format codes change with Excel's language.
    """
    least = float(f"{scale * 1e-6 if is_number(scale) and scale > 1e-290 else 1e-290:.0e}")
    formula = f"ROUND({cell},{digits - 1}-INT(LOG10(MAX(ABS({cell}),{least:.0E}))))"
    if not is_number(cell.value):
        return Live(formula, "")
    return Live(formula, _rounded(cell.value, digits - 1 - math.floor(math.log10(max(abs(cell.value), least)))))


def readable(cell: Live, digits: int = 6, scale: float = 0.0) -> Live:
    """As `written`, with thousands separators."""
    shown, least = written(cell, digits, scale), 1000 - 5 * 10.0 ** (2 - digits)  # which rounds to 1,000
    decimals = f"MAX(0,LEN(ABS({shown}))-LEN(INT(ABS({shown})))-1)" if digits > 4 else "0"
    is_large = least <= abs(number(cell)) < 1e15
    separated = Live(f"FIXED({shown},{decimals})", f"{float(shown.value):,}".removesuffix(".0") if is_large else "")
    return when(f"AND(ABS({cell})>={least!r},ABS({cell})<1E15)", is_large, separated, shown)


def fixed(cell: Live, decimals: int) -> Live:
    return Live(f"ROUND({cell},{decimals})", _rounded(cell.value, decimals) if is_number(cell.value) else "")


def counted(cell: Live) -> Live:
    """A whole number, with thousands separators."""
    return Live(f"FIXED({cell},0)", f"{cell.value:,}")


def _rounded(value: float, decimals: int) -> str:
    """As a spreadsheet rounds: the decimal that it shows, with halves away from zero."""
    result = Decimal(f"{value:.15g}").scaleb(decimals).to_integral_value(ROUND_HALF_UP).scaleb(-decimals)
    return f"{float(result) + 0.0:.15G}"


def size_of(cell: Live) -> Live:
    return Live(f"ABS({cell})", abs(number(cell)))


def exp_of(cell: Live) -> Live:
    return Live(f"EXP({cell})", math.exp(cell.value) if number(cell) < 709 else math.nan)


def factor(cell: Live, digits: int = 6, scale: float = 0.0) -> Live:
    """A number to put after an operator: in brackets if it is negative."""
    shown = written(cell, digits, scale)
    return when(f"{shown}<0", shown.value.startswith("-"), text("(", shown, ")"), shown)
