"""What one cell of text can mean. The patterns are for both Python and DuckDB, so each rule is stated once."""

import functools
import re
from typing import NamedTuple

from regfuncs.sources.table import literal

# Marks a number that a workbook stored as a number, to which no question of notation applies. It is a private-use
# character, so no user's text has it.
NATIVE = "\ue000"

_CURRENCY = r"[A-Z]{0,2}[$¢-¥₠-₿฿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|kr|zł|Kč"
MISSING = rf"(?i:|na|n/a|n\.a\.|#n/a|-?nan|<na>|nat|null|none|\\n)|(?:{_CURRENCY})? *[-–—−.…?:*]+ *(?:{_CURRENCY})?"
TRUTH = {"true": 1, "false": 0}
TIMES = {
    "h:m": r"-?[0-9]{1,3}:[0-5][0-9]",
    "m:s": r"-?[0-9]{1,3}:[0-5][0-9][.,][0-9]+",
    "h:m:s": r"-?[0-9]{1,6}:[0-5][0-9]:[0-5][0-9](?:[.,][0-9]+)?",
    "clock": r"[0-9][0-9]?:[0-5][0-9](?::[0-5][0-9](?:[.,][0-9]+)?)? ?[AaPp][Mm]",
}

STRAYS = ("_", "+-")  # DuckDB's cast would take 2_0 and +-2 for numbers
SIGNS = {"point": ".", "comma": ","}
DIGITS = {  # for each decimal mark, with groups of thousands or India's groups
    "point": r"(?:[0-9]+|[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+|(?:['’ ][0-9]{3})+)|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"
    r"(?:\.[0-9]*)?|\.[0-9]+",
    "comma": r"(?:[0-9]+|[1-9][0-9]{0,2}(?:(?:\.[0-9]{3})+|(?:['’ ][0-9]{3})+))(?:,[0-9]+)?|,[0-9]+",
}
POWER = r"[eE][-+]?[0-9]+"
_NUMBER = re.compile(
    rf"((?:[-+−–( ]|{_CURRENCY})*)([0-9](?:[0-9.,'’ ]*[0-9])?\.?|[.,][0-9]+)({POWER})?((?:[-) %]|{_CURRENCY})*)"
)
_NEGATIONS = {("", ""), ("+", ""), ("-", ""), ("−", ""), ("–", ""), ("", "-"), ("(", ")")}
_SHAPE = str.maketrans("12345678", "9" * 8)  # which digit makes no difference, but for a leading zero
_ODD_FORMS, _PLAIN_FORMS = "０１２３４５６７８９．，－＋％（）＄\u00a0\u2009\u202f\u3000", "0123456789.,-+%()$    "
_TIDY = str.maketrans(_ODD_FORMS, _PLAIN_FORMS)

is_missing, is_time = re.compile(MISSING).fullmatch, re.compile("|".join(TIMES.values())).fullmatch


class Sample(NamedTuple):
    """A cell that shows how its column is written."""

    row: int
    cell: str  # tidied


class Doubt(NamedTuple):
    """A reason to refuse a column, if an aggregate condition holds of its values."""

    condition: str
    message: str


class Reading(NamedTuple):
    """SQL for a column's values, with NULL for any cell that is not written as its samples are."""

    guess: str  # a lenient cast, computed once as the column ALIAS_guess
    sql: str  # the guess where it is sound
    doubts: list[Doubt]
    is_date: bool = False
    note: str | None = None
    plain_mark: str | None = None  # the decimal mark, if the guess needs no check but of its size


class Place(NamedTuple):
    """A column, for messages."""

    name: str
    source: str

    def of(self, sample: Sample) -> str:
        return f"row {sample.row}, column {self.name!r} of {self.source} holds {sample.cell.lstrip(NATIVE)[:60]!r}"


class Number(NamedTuple):
    marks: frozenset[str]  # the decimal marks under which the cell is well formed
    separator: str  # a point or comma that it holds, if any
    unit: str  # a currency or a percent sign
    before: str
    after: str


def shape(cell: str) -> str:
    return cell.translate(_SHAPE)


def shape_sql(cell: str) -> str:
    return f"translate({cell}, '012345678', '999999999') || starts_with(ltrim({cell}, '-+−( $£€'), '0')"


def read_number(cell: str) -> Number | None:
    return _read_shape(shape(cell)) if len(cell) < 400 else None


@functools.lru_cache(maxsize=4096)
def _read_shape(cell: str) -> Number | None:
    if not (match := _NUMBER.fullmatch(cell)):
        return None
    before, digits, power, after = match.groups()
    units = re.findall(rf"{_CURRENCY}|%", before + after)
    separator = "." if "." in digits else "," if "," in digits else ""
    marks = {mark for mark, pattern in DIGITS.items() if re.fullmatch(pattern, digits)}
    if len(marks) == 2 and separator and (power or (separator == "," and before.strip("-+( ") in ("$", "£"))):
        marks = {"comma" if separator == "," and power else "point"}
    signs = tuple(re.sub(rf"{_CURRENCY}|[ %]", "", side) for side in (before, after))
    if not marks or signs not in _NEGATIONS or len(units) > 1 or (power and "%" in units):
        return None
    return Number(frozenset(marks), separator, "".join(units), before, after)


def tidy(cell: str) -> str:
    """Without the spaces round it, and with plain forms for full-width digits and no-break spaces."""
    return cell.strip() if cell.isascii() else cell.translate(_TIDY).strip()


def tidy_sql(column: str, written: str) -> str:
    """The same for a column, doing only what this sample of its text needs. Its readers allow for plain spaces."""
    for odd, plain in zip(_ODD_FORMS + "\t\r\n", _PLAIN_FORMS + "   ", strict=True):
        if odd in written:
            column = f"replace({column}, '{odd}', '{plain}')"
    return column


def matches_sql(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {literal(f' *(?:{pattern}) *')})"


def lowest(value: str) -> str:
    """Over the whole table, even in a query with groups."""
    return f"min(min({value})) OVER ()"


def highest(value: str) -> str:
    return f"max(max({value})) OVER ()"
