"""What one cell of text can mean. Whole columns settle what a cell leaves open; see `values`."""

import functools
import re
from typing import NamedTuple

from regfuncs.sources.table import literal

# Marks a number that a workbook stored as a number, to which no question of notation applies. It is a private-use
# character, so no user's text has it.
NATIVE = "\ue000"

DASHES = ("-", "--", "–", "—", "−")
MISSING = frozenset(("", "na", "n/a", "n.a.", "#n/a", "nan", "-nan", "<na>", "nat", "null", "none", "\\n", *DASHES))
MISSING_SQL = ", ".join(map(literal, sorted(MISSING)))
TRUTH = {"true": 1, "false": 0}

CURRENCY = r"[A-Z]{0,2}[$¢-¥₠-₿฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr|zł|Kč"
_AFFIX = rf"(?:[-+−( ]|{CURRENCY})*"
_NUMBER = re.compile(
    rf"(?P<before>{_AFFIX})(?P<digits>[0-9](?:[0-9.,'’ ]*[0-9])?\.?|[.,][0-9]+)(?P<power>[eE][-+]?[0-9]+)?"
    rf"(?P<after>(?:[-) %]|{CURRENCY})*)"
)
_SHAPE = str.maketrans("12345678", "9" * 8)  # which digit makes no difference, but for a leading zero
_SIGNS = {("", ""), ("+", ""), ("-", ""), ("−", ""), ("", "-"), ("(", ")")}


def _notation(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}([{other}'’ ])(?:[0-9]{{3}}\1)*[0-9]{{3}}|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    return re.compile(rf"(?:[0-9]*|{grouped if mark == '.' else grouped.partition('|')[0]})(?:[{mark}][0-9]*)?")


_NOTATIONS = {"point": _notation(".", ","), "comma": _notation(",", ".")}  # the second grouping is India's

MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    rf"(?:\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}|\d{{4}}[-/]\d\d|\d\d?/\d{{4}})(?:[T, ]+\d\d?:\d\d.*)?"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?(?:st|nd|rd|th)?[-/. ]*)?(?:{MONTHS})[a-z]{{0,6}}[-/., ]*\d[-\dstndrh:.,/ apm]*",
    re.IGNORECASE,
)


class Number(NamedTuple):
    marks: frozenset[str]  # the decimal marks under which the cell is well formed
    separator: str  # a point or comma that it holds, if any
    unit: str  # a currency or a percent sign

    @property
    def is_ambiguous(self) -> bool:
        """Like 1,234: well formed either way, with different values."""
        return len(self.marks) == 2 and bool(self.separator)


def read_number(cell: str) -> Number | None:
    return _read_shape(cell.translate(_SHAPE))


@functools.lru_cache(maxsize=4096)
def _read_shape(cell: str) -> Number | None:
    match = _NUMBER.fullmatch(cell)
    if not match:
        return None
    before, after = (re.sub(rf"{CURRENCY}|[ %]", "", match[side]) for side in ("before", "after"))
    units = re.findall(rf"{CURRENCY}|%", match["before"] + match["after"])
    separator = "." if "." in match["digits"] else "," if "," in match["digits"] else ""
    marks = frozenset(mark for mark, notation in _NOTATIONS.items() if notation.fullmatch(match["digits"]))
    if (
        len(marks) == 2
        and separator
        and (match["power"] or (separator == "," and match["before"].strip("-+( ") in ("$", "£")))
    ):
        marks = frozenset(["comma" if separator == "," and match["power"] else "point"])
    if not marks or (before, after) not in _SIGNS or len(units) > 1 or (match["power"] and "%" in units):
        return None
    return Number(marks, separator, "".join(units))


def kind_of(cell: str) -> str:
    """`missing`, `number`, `date` or `text`, for a tidied cell."""
    if cell.lower() in MISSING:
        return "missing"
    if cell.startswith(NATIVE) or read_number(cell):
        return "number"
    return "date" if len(cell) < 50 and _DATE.fullmatch(cell) else "text"


def is_value(cell: str) -> bool:
    return kind_of(cell) in ("number", "date")


_PLAIN_FORMS = {wide: wide - 0xFEE0 for wide in map(ord, "０１２３４５６７８９．，－＋％（）＄")}
_PLAIN_FORMS |= dict.fromkeys(map(ord, "\u00a0\u2009\u202f\u3000"), ord(" "))


def tidy(cell: str) -> str:
    """Without the spaces round it, and with plain forms for full-width digits and no-break spaces."""
    return cell.strip() if cell.isascii() else cell.translate(_PLAIN_FORMS).strip()
