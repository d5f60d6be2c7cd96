"""The rules for a column of numbers or times: its decimal mark and unit, and the SQL that reads it."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from regfuncs.sources.files.cells import (
    DIGITS,
    NATIVE,
    POWER,
    SIGNS,
    TIMES,
    TRUTH,
    Doubt,
    Number,
    Place,
    Reading,
    Sample,
    is_time,
    matches_sql,
    read_number,
)
from regfuncs.sources.table import literal

EXACT_DIGITS = 15  # longer integers, such as times in nanoseconds, would be rounded as doubles
_REMEDY = "give --decimal point or --decimal comma"


def marks_in(samples: Iterable[Sample]) -> dict[str, Sample]:
    """Each decimal mark that some cell needs, with the first such cell."""
    numbers = [(read_number(sample.cell), sample) for sample in samples]
    return {min(number.marks): sample for number, sample in reversed(numbers) if number and len(number.marks) == 1}


class Context(NamedTuple):
    """What the file says beyond one column."""

    chosen: str | None  # the user's decimal mark
    marks: set[str]  # those that its columns show
    separator: str
    strays: Sequence[str]


def read_numbers(cell: str, alias: str, samples: Sequence[Sample], context: Context, place: Place) -> Reading:
    numbers = {sample: number for sample in samples if (number := read_number(sample.cell))}
    times = [sample for sample in samples if is_time(sample.cell)]
    mark, is_sure, problems = _decimal_mark(numbers, context, place)

    # 5% beside 7, or dollars beside euros, cannot be put on one scale. A bare 0 suits any.
    units = {number.unit: sample for sample, number in reversed(numbers.items()) if sample.cell.strip("0.,")}
    units |= {":": times[0]} if times else {}
    needs_unit = "%" in units or ":" in units
    if len(clash := sorted(sample for unit, sample in units.items() if unit or needs_unit)) > 1:
        problems.append(_differs(place, clash, "one unit"))
    forms = {form: sample for sample in times[::-1] for form in TIMES if re.fullmatch(TIMES[form], sample.cell)}
    if forms.keys() >= {"h:m", "h:m:s"} and "m:s" not in forms:  # is 58:10 an hour less than 1:01:05, or days more?
        problems.append(_differs(place, sorted([forms["h:m"], forms["h:m:s"]]), "hours, minutes and seconds"))
    doubts = [Doubt("true", problem) for problem in problems]

    cells = [sample.cell for sample in samples if sample in numbers or sample.cell.startswith(NATIVE)]
    if all(re.fullmatch(rf"{NATIVE}?[-+]?\d{{1,38}}", cell) for cell in cells) and any(map(_is_long, cells)):
        whole = f"ltrim({cell}, '{NATIVE}')"
        sql = f"CASE WHEN {matches_sql(whole, '[-+]?[0-9]+')} THEN {alias}_guess END"
        return Reading(f"TRY_CAST({whole} AS HUGEINT)", sql, doubts)

    # Each is tried only on the cells that those before it could not read.
    ways = [f"CASE WHEN starts_with({cell}, '{NATIVE}') THEN TRY_CAST({cell}[2:] AS DOUBLE) END"]
    ways = ways if any(cell.startswith(NATIVE) for cell in cells) else []
    guess, plain_mark = "NULL", None
    if needs_unit:
        ways.append(f"CASE WHEN {matches_sql(cell, '0+(?:[.,]0+)?')} THEN 0 END")
    elif not numbers or any(not number.unit for number in numbers.values()):
        # The common case, by DuckDB's cast alone, which also takes inf and nan(1).
        guess = "TRY_CAST(" + (f"replace({cell}, ',', '.')" if mark == "comma" else cell) + " AS DOUBLE)"
        strays = [*context.strays, *["."] * (mark == "comma" or not is_sure)]
        plain_mark = mark if is_sure and not context.strays else None
        tests = [f"abs({alias}_guess) < 1e{EXACT_DIGITS}", *[f"NOT contains({cell}, '{stray}')" for stray in strays]]
        ways.append(f"CASE WHEN {' AND '.join(tests)} THEN {alias}_guess END")
    if numbers:
        ways.append(_dressed(cell, numbers, mark, is_sure))
    if times:
        ways.append(_time(cell, list(forms)))
    ways.append(f"CASE lower(trim({cell})) {' '.join(f'WHEN {word!r} THEN {n}' for word, n in TRUTH.items())} END")
    meaning = "; 1:30 is an hour and a half" * ("h:m" in forms and "m:s" not in forms)
    note = f"Times in {place.name} count as days{meaning}." if times else None
    return Reading(guess, f"coalesce({', '.join(ways)})::DOUBLE", doubts, note=note, plain_mark=plain_mark)


def _is_long(cell: str) -> bool:
    return bool(re.search(rf"(?<![.,\d])\d{{{EXACT_DIGITS + 1}}}", cell))


def _differs(place: Place, samples: Sequence[Sample], wanted: str) -> str:
    return f"{place.of(samples[1])}, but row {samples[0].row} has {samples[0].cell!r}; use {wanted} throughout"


def _decimal_mark(numbers: dict[Sample, Number], context: Context, place: Place) -> tuple[str, bool, list[str]]:
    """The mark, whether a further cell like 1.234 could be read by it, and any reasons to refuse. The column's own
    cells settle it, or else the rest of the file does."""
    marks, (chosen, elsewhere, separator, _) = marks_in(numbers), context
    if chosen:
        contrary = [place.of(sample) for mark, sample in marks.items() if mark != chosen]
        return (
            chosen,
            True,
            [f"{at}, which is no number with --decimal {chosen}; correct one of them" for at in contrary],
        )
    if len(marks) > 1:
        return "point", True, [_differs(place, sorted(marks.values()), "one decimal mark")]
    if len(settled := set(marks) or elsewhere) == 1:
        return min(settled), True, []
    # A point is decimal among commas. Semicolons and tabs go with decimal commas too, and whatever writes 950 beside
    # 1.020 does not mean three decimals.
    signs = {number.separator for number in numbers.values()}
    if not settled and "," not in signs and (separator == "," or (separator not in (";", "\t") and "" not in signs)):
        return "point", True, []
    doubtful = [sample for sample, number in numbers.items() if number.separator][:1]
    return "point", False, [f"{place.of(at)}, which could be thousands or a decimal; {_REMEDY}" for at in doubtful]


def _dressed(cell: str, numbers: dict[Sample, Number], mark: str, is_sure: bool) -> str:
    """With the signs, units and separators that the samples have."""
    digits = DIGITS[mark] if is_sure else "[0-9]+|[1-9][0-9]{0,2}(?:['’ ][0-9]{3})+"
    dresses = sorted({(number.before, number.after) for number in numbers.values()})
    dresses += [(f"-{before}", after) for before, after in dresses if read_number(f"-{before}1{after}")]
    pattern = "|".join(f"{re.escape(before)}(?:{digits})(?:{POWER})?{re.escape(after)}" for before, after in dresses)
    test = matches_sql(cell, pattern)
    if not any(_is_long(sample.cell) for sample in numbers):
        test += f" AND (strlen({cell}) <= {EXACT_DIGITS} OR NOT {matches_sql(cell, '[-+]?[0-9]+')})"

    # 7% is scaled as a decimal, so that it is the same double as 0.07.
    changes = {number.unit: "" for number in numbers.values() if number.unit} | dict.fromkeys(" '’)", "")
    changes |= {"−": "-", "–": "-", "(": "-", "%": "e-2", ",."[mark == "comma"]: "", SIGNS[mark]: "."}
    text, written = cell, "".join(sample.cell for sample in numbers)
    for old, new in changes.items():
        if old != new and (old in written or old in ",."):
            text = f"replace({text}, {literal(old)}, '{new}')"
    if any("-" in after for _, after in dresses):
        text = f"regexp_replace({text}, '^(.*)- *$', '-\\1')"
    value = f"TRY_CAST({text} AS DOUBLE)"
    return f"CASE WHEN {test} THEN nullif(nullif({value}, 'inf'), '-inf') END"


def _time(cell: str, forms: list[str]) -> str:
    """In days, and as Excel reads them: 1:30 has hours and minutes, unless one like 1:30.5 is among them."""
    bare = f"replace(trim({cell}, ' -AaPpMm'), ',', '.')"
    first, second, third = (f"TRY_CAST(split_part({bare}, ':', {part}) AS DOUBLE)" for part in (1, 2, 3))
    hours = f"CASE WHEN {cell} ILIKE '%m%' THEN {first} % 12 + 12 * ({cell} ILIKE '%p%')::INTEGER ELSE {first} END"
    seconds = f"3600 * {hours} + 60 * {second} + coalesce({third}, 0)"
    if "m:s" in forms:
        seconds = f"CASE WHEN {third} IS NULL THEN 60 * {first} + {second} ELSE {seconds} END"
    is_known = matches_sql(cell, "|".join(TIMES[form] for form in forms))
    return f"CASE WHEN {is_known} THEN ({seconds}) / if(contains({cell}, '-'), -86400, 86400) END"
