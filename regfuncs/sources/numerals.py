"""The rules for a column of numbers: which decimal mark it uses, and the SQL that reads it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from regfuncs.errors import InputError
from regfuncs.sources.cells import CURRENCY, NATIVE, TRUTH, Number, read_number
from regfuncs.sources.options import remedy


class Sample(NamedTuple):
    """The first of a column's cells that have one shape, such as $9,999.99. They all read alike."""

    row: int
    cell: str


class Place(NamedTuple):
    """A column, for messages."""

    name: str
    source: str

    def of(self, sample: Sample) -> str:
        shown = sample.cell.removeprefix(NATIVE)
        return f"row {sample.row}, column {self.name!r} of {self.source} holds {shown[:60]!r}"


def shape_of(column: str) -> str:
    """SQL for a cell's shape. A leading zero is part of it, since 0,123 cannot be thousands."""
    leading_zero = f"starts_with(ltrim({column}, '-+−( $£€'), '0')"
    return f"translate({column}, '012345678', '999999999') || {leading_zero}"


def is_readable(cell: str) -> bool:
    return cell.startswith(NATIVE) or cell.lower() in TRUTH or read_number(cell) is not None


def _numbers(samples: Sequence[Sample]) -> dict[Sample, Number]:
    return {sample: number for sample in samples if (number := read_number(sample.cell))}


def marks_in(samples: Sequence[Sample]) -> dict[str, Sample]:
    """Each decimal mark that some cell needs, with the first such cell."""
    needed = [
        (next(iter(number.marks)), sample) for sample, number in _numbers(samples).items() if len(number.marks) == 1
    ]
    return dict(reversed(needed))


def decimal_mark(
    samples: Sequence[Sample], chosen: str | None, elsewhere: set[str], separator: str, place: Place
) -> str:
    """The column's own cells settle it, or else the rest of the file does."""
    marks = marks_in(samples)
    if chosen:
        if contrary := [sample for mark, sample in marks.items() if mark != chosen]:
            raise InputError(
                f"{place.of(contrary[0])}, which is no number with --decimal {chosen}; correct one or the other"
            )
        return chosen
    if len(marks) > 1:
        first, second = sorted(marks.values())
        raise InputError(f"{place.of(second)}, but row {first.row} has {first.cell!r}; use one decimal mark throughout")
    if len(settled := set(marks) or elsewhere) == 1:
        return next(iter(settled))
    for sample, number in _numbers(samples).items():
        # 1.234 is a decimal unless semicolons, which go with decimal commas, put that in doubt.
        if number.is_ambiguous and (number.separator == "," or separator == ";" or settled):
            raise InputError(f"{place.of(sample)}, which could be thousands or a decimal; give {remedy('decimal')}")
    return "point"


def check_units(samples: Sequence[Sample], place: Place) -> None:
    """5% beside 7, or dollars beside euros, cannot be put on one scale."""
    units = {number.unit: sample for sample, number in reversed(_numbers(samples).items()) if sample.cell.strip("0.,")}
    if "%" not in units:
        units.pop("", None)
    if len(units) > 1:
        first, second, *_ = sorted(units.values())
        raise InputError(f"{place.of(second)}, but row {first.row} has {first.cell!r}; use one unit throughout")


def number_sql(column: str, samples: Sequence[Sample], mark: str) -> str:
    """SQL for the column's values, with NULL for anything else. It does only what these cells need."""
    cells = [sample.cell for sample in samples if is_readable(sample.cell)]
    if all(re.fullmatch(rf"{NATIVE}?-?\d{{1,38}}", cell) for cell in cells):
        digits = max(map(len, cells), default=0)
        kind = "DOUBLE" if digits <= 15 else "HUGEINT"  # long integers, such as times in nanoseconds, stay exact
        return f"TRY_CAST(ltrim({column}, '{NATIVE}') AS {kind})"
    text = column
    if any(number.unit for number in _numbers(samples).values()):
        text = f"regexp_replace({text}, '{CURRENCY}', '')"
    decimal, thousands = ",." if mark == "comma" else ".,"
    text = f"translate({text}, '−({decimal}{thousands})''’ ', '--.')"  # what has no counterpart is dropped
    if any("%" in cell for cell in cells):
        text = f"replace({text}, '%', 'e-2')"  # scaled as a decimal, so that 7% is the same double as 0.07
    if any(re.search(r"\d[^\deE]*-", cell) for cell in cells):
        text = f"regexp_replace({text}, '^(.*)-$', '-\\1')"
    cases = [f"WHEN starts_with({column}, '{NATIVE}') THEN {column}[2:]"] * any(
        cell.startswith(NATIVE) for cell in cells
    )
    cases += [
        f"WHEN lower({column}) = '{word}' THEN '{value}'"
        for word, value in TRUTH.items()
        if word in map(str.lower, cells)
    ]
    if cases:
        text = f"CASE {' '.join(cases)} ELSE {text} END"
    return f"TRY_CAST({text} AS DOUBLE)"
