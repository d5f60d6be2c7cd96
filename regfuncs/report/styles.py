"""How cells look, and number formats that suit their magnitudes."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

from regfuncs.report.live import is_number

NAVY, BLUE, ORANGE, GREY, PALE_GREY = "1F3864", "2F6DB5", "D9730D", "6B7280", "E3E6EA"
PALE_BLUE, RED, PALE_RED, BLACK = "9DBFE6", "B3202C", "E39AA0", "111111"
SERIES_COLOURS = (BLUE, ORANGE, "2E8B57", "B03060", "6A51A3", "8C6D31", "17A2B8", "555555", "C9A800", "E377C2")

WHOLE, PROPORTION, P_VALUE, TEXT = "#,##0", "0.0000", '[<0.0001]"<0.0001";0.0000', "@"
FIRST_DAY, LAST_DAY = 61, 2_958_465  # of Excel's calendar, but for the two months that it gets wrong
_RULE, _FAINT = Side("thin", color=NAVY), Side("thin", color="C8CDD3")


class Look(NamedTuple):
    size: int = 11
    bold: bool = False
    italic: bool = False
    colour: str = "000000"
    fill: str | None = None
    align: str = "right"
    wrap: bool = False
    border: str | None = None  # "above" or "box"
    number_format: str = "General"

    def showing(self, number_format: str) -> "Look":
        return self._replace(number_format=number_format)

    def apply(self, cell: Any) -> None:
        cell.font = Font("Calibri", self.size, self.bold, self.italic, color=self.colour)
        cell.alignment = Alignment(self.align, "center", wrap_text=self.wrap)
        cell.number_format = self.number_format
        if self.fill:
            cell.fill = PatternFill("solid", fgColor=self.fill)
        if self.border:
            cell.border = Border(top=_RULE) if self.border == "above" else Border(_FAINT, _FAINT, _FAINT, _FAINT)


NUMBER = Look()
WORKING = Look(number_format="0.0000E+00")  # of hidden cells. With General, a date's format would spread to them
LABEL = Look(align="left")
TITLE = Look(16, bold=True, colour=NAVY, align="left", wrap=True)
EQUATION = Look(14, bold=True, colour=BLUE, align="left", wrap=True)
HEADING = Look(12, bold=True, colour=NAVY, align="left")
PROSE = Look(align="left", wrap=True)
WARNING = Look(bold=True, colour="B45309", align="left", wrap=True)
NOTE = Look(10, italic=True, colour=GREY, align="left", wrap=True)
HEADER = Look(bold=True, colour="FFFFFF", fill=NAVY, wrap=True)
LEFT_HEADER = HEADER._replace(align="left")
MARK_HEADER = HEADER._replace(align="center")
TOTAL = Look(bold=True, border="above")
RESULT = Look(bold=True)
QUIET = Look(colour=GREY)
INPUT = Look(colour="0B3D91", fill="FFF9E5", border="box")
BLANK = Look(border="box")
MARK = Look(bold=True, colour="B45309", align="center")


def magnitude(values: Iterable[Any]) -> float:
    return max((abs(value) for value in values if is_number(value)), default=0.0)


def decimals_for(size: float, digits: int = 5) -> int:
    return digits - 1 - math.floor(math.log10(size)) if size else digits - 1


def format_for(size: float, finest: float = 0.0) -> str:
    """Five digits of the largest value, and three of the `finest` difference that matters. Decimal points line up,
    and trailing zeros are left blank."""
    decimals = max(decimals_for(size), decimals_for(finest, 3) if finest else 0)
    if size >= 1e12 or decimals > 10:
        return "0.0000E+00"
    whole = "#,##0" if size >= 1e4 else "0"
    return whole if decimals < 1 else f"{whole}.0{'?' * (decimals - 1)}"


def column_format(size: float, finest: float = 0.0) -> str:
    """As `format_for`, with the same decimals in every cell."""
    form = format_for(size, finest).replace("?", "0")
    return "0.0000E+00" if decimals_for(finest, 3) - decimals_for(size, 1) > 12 and finest else form


def input_format(values: Iterable[float], is_date: bool) -> str:
    """Data as it was typed. Excel cannot show a date before March 1900, so those stay numbers."""
    values = list(values)
    if is_date and all(FIRST_DAY <= value < LAST_DAY + 1 for value in values):
        return "yyyy-mm-dd" if all(value == int(value) for value in values) else "yyyy-mm-dd hh:mm:ss"
    if all(len(f"{value:.15g}") <= 10 for value in values):
        return "General"
    return (
        "0"
        if all(value == int(value) and abs(value) < 1e15 for value in values)
        else format_for(magnitude(values), (max(values) - min(values)) / 10)
    )
