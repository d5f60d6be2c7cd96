"""The rules for a column of dates: each way that they are written, and which part is the day."""

import datetime as dt
import functools
import re
from collections import Counter
from collections.abc import Sequence

from regfuncs.sources.files.cells import NATIVE, Doubt, Place, Reading, Sample, highest, lowest, shape
from regfuncs.sources.table import in_utc_note, literal

LATEST_SHORT_YEAR = 2040  # 55 is read as 2055, but may well be 1955
_IN_FULL = "write the dates in full, like 2026-01-31"

_MONTHS = re.findall(r"\w+", "january february march april may june july august september october november december")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_WORDS = dict.fromkeys(_MONTHS, "%B") | {name[:3]: "%b" for name in _MONTHS}
_WORDS |= dict.fromkeys(_WEEKDAYS, "%A") | {name[:3]: "%a" for name in _WEEKDAYS}
_RESPELLINGS = {  # into what strptime knows; a quarter is its first day
    **{rf"(?i)q{quarter}\b": month for quarter, month in enumerate(("Jan", "Apr", "Jul", "Oct"), 1)},
    r"(?i)\bsept\b": "Sep",
    r"(?i)(\d)(?:st|nd|rd|th)\b": r"\1",
}
_CLOCK = re.compile(
    r"(.+?)(T|,? +)\d\d?:\d\d(:\d\d(?:[.,]\d+)?)?( ?[AaPp][Mm])?( ?(?:Z|UTC|GMT)?)([-+]\d\d:?(?:\d\d)?)?"
)
_LOCAL_MIDNIGHT = r"(?:T|,? +)0?0:00(?::00(?:[.,]0+)?)? ?(?:UTC|GMT)?[-+]\d\d:?(?:\d\d)?$"
# The fields for each run of parts: Y has four digits, n one or two, and b is a month's name.
_FIELDS = {"Ynn": "Ymd", "Yn": "Ym", "nY": "mY", "Yb": "Yb", "Ybn": "Ybd", "bY": "bY", "bn": "by", "nnY": "dmY"}
_FIELDS |= {"nnn": "dmy", "nbY": "dbY", "nbn": "dby", "bnY": "bdY", "bnn": "bdy"}
_ORDERED = {"month-first": {"nnY": "mdY", "nnn": "mdy"}, "year-first": {"nnn": "ymd", "nbn": "ybd"}}

_YEAR, _MONTH, _DAY, _HOUR = r"(?:18|19|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])", r"(?:[01]\d|2[0-3])"
_COMPACT = {  # dates that are also numbers: the decimals that each is written with, and its pattern
    "%Y%m%d": (0, _YEAR + _MONTH + _DAY),
    "%Y%m": (0, _YEAR + _MONTH),
    "%Y%m%d%H": (0, _YEAR + _MONTH + _DAY + _HOUR),
    "%Y%m%d%H%M": (0, _YEAR + _MONTH + _DAY + _HOUR + r"[0-5]\d"),
    "%Y%m%d%H%M%S": (0, _YEAR + _MONTH + _DAY + _HOUR + r"[0-5]\d" * 2),
    "%m.%Y": (4, rf"(?:[1-9]|{_MONTH})\.{_YEAR}"),
    "%Y.%m": (2, rf"{_YEAR}\.{_MONTH}"),
}
_UNCLEAR = {  # these are dates only on the user's word
    "day-first": {"%d%m%Y": (0, _DAY + _MONTH + _YEAR)},
    "month-first": {"%m%d%Y": (0, _MONTH + _DAY + _YEAR)},
    "year-first": {"%y%m%d": (0, r"\d\d" + _MONTH + _DAY)},
}
_NAMED_FOR_TIME = re.compile(r"(?i)dat[eu]|day|month|monat|time|period|yyyy").search


def date_format(cell: str, order: str | None = None) -> str | None:
    """strptime's format for the cell, or None if it is no date."""
    if not 4 < len(cell) < 60:
        return None
    for pattern, replacement in _RESPELLINGS.items() if not cell[-1].isdigit() or cell.lower() != cell.upper() else ():
        cell = re.sub(pattern, replacement, cell)
    return _format_of_shape(shape(cell), order)


@functools.lru_cache(maxsize=4096)
def _format_of_shape(cell: str, order: str | None) -> str | None:
    clock = ""
    if match := _CLOCK.fullmatch(cell):
        cell, gap, seconds, half, zone, offset = (part or "" for part in match.groups())
        fraction = seconds[3:4] + ("%n" if len(seconds) > 10 and not offset else "%f") if seconds[3:] else ""
        clock = f"{gap}{'%I' if half else '%H'}:%M{':%S' * bool(seconds)}{fraction}{half[:-2] + '%p' * bool(half)}"
        clock += zone + "%z" * bool(offset)
    parts = [_WORDS.get(part.lower(), part) for part in re.findall(r"[0-9]+|[A-Za-z]+|.", cell.replace("%", "?"))]
    kinds = [{1: "n", 2: "n", 4: "Y"}.get(len(p), "?") if p.isdigit() else "b" * (p in ("%b", "%B")) for p in parts]
    gaps = "".join(part for part, kind in zip(parts, kinds, strict=True) if not kind and part not in ("%a", "%A"))
    run = "".join(kinds)
    allowed = r"[-/., ']*" if "b" in run else r"[, ]*([-/.]) ?\1 ?\.?" if len(run) == 3 else "[-/:]|-?M"
    if run not in _FIELDS or not re.fullmatch(allowed, gaps) or re.fullmatch(r"\d+\D\d+\D\d|\d{4}\D\d", cell):
        return None
    fields = iter((_FIELDS | _ORDERED.get(order or "", {}))[run])
    named = [(part, next(fields) if kind else "b") for part, kind in zip(parts, kinds, strict=True)]
    return "".join(part if field == "b" else f"%{field}" for part, field in named) + clock


def read_dates(cell: str, alias: str, samples: Sequence[Sample], given: str | None, place: Place) -> Reading:
    """`alias` names the values, and `given` is the user's order."""
    cell, samples, note = _without_midnights(cell, samples, place)
    figures = [(sample, re.match(r"\D*(\d\d?)[-/. ]+(\d\d?)[-/. ]+\d", sample.cell)) for sample in samples]
    pairs = {sample: (int(found[1]), int(found[2])) for sample, found in figures if found and date_format(sample.cell)}
    pairs = {sample: pair for sample, pair in pairs.items() if "%m" in str(date_format(sample.cell))}
    shown = next((("day-first", "month-first")[b > 12] for a, b in pairs.values() if max(a, b) > 12), None)
    order = given if given not in (None, "none") else None
    formats = {sample: form for sample in samples if (form := date_format(sample.cell, order or shown))}

    for pattern, replacement in _RESPELLINGS.items():
        if any(re.search(pattern, sample.cell) for sample in formats):
            cell = f"regexp_replace({cell}, '{pattern}', '{replacement}')"
    uses = Counter(formats.values())
    ways = [_parsed(cell, form) for form in sorted(uses, key=lambda form: ("%y" not in form, -uses[form]))]
    value = f"{alias}_guess"  # %Y would take 26 for the year 26, and any format takes "epoch" and "infinity"
    is_sound = f"isfinite({value}) AND {value} >= '1000-01-01' AND ({value} <> '1970-01-01' OR contains({cell}, '70'))"
    is_sound = f"isfinite({value})" if "%n" in "".join(uses) else is_sound

    year, month, day = (f"{part}({alias})" for part in ("year", "month", "day"))
    doubts = []

    telling_first = sorted(formats, key=lambda sample: len(set(pairs.get(sample, ()))) == 1)  # 01/01 tells nothing

    def doubt(pattern: str, condition: str, reading: str) -> None:
        if sample := next((sample for sample in telling_first if re.match(pattern, formats[sample])), None):
            doubts.append(Doubt(condition, f"{place.of(sample)}, {reading}"))

    def spans_more(first: str, second: str) -> str:
        return f"{highest(first)} - {lowest(first)} >= {highest(second)} - {lowest(second)}"

    may_be_days = f"{lowest(year)} > 2000 AND {highest(year)} <= 2031 AND {highest(year)} > {lowest(year)}"
    if not order:
        remedy = "give --dates day-first or --dates year-first"
        doubt(r"%d\W+%m\W+%y", f"{may_be_days} AND {spans_more(year, day)}", f"which could be year first; {remedy}")
    if not shown and order in (None, "year-first"):
        is_open = f"{highest(day)} <= 12 AND {highest(f'abs({day} - {month})')} > 0"
        remedy = "give --dates day-first or --dates month-first"
        doubt(r"(%a\W*)?%d\W+%m", is_open, f"and nothing settles which part is the day; {remedy}")
    doubt(".*%y", f"{highest(year)} >= {LATEST_SHORT_YEAR}", f"which could be in either century; {_IN_FULL}")
    if not order:
        few_months = f"count(DISTINCT {year}) >= count(DISTINCT {month})"
        doubt(r"%[bB]\W*%y", f"{may_be_days} AND {few_months}", f"which could be a month and a day; {_IN_FULL}")
        is_span = highest(f"(({year} + 1) % 100 <> {month})::INTEGER") + " = 0"
        doubt(r"%Y[-/]%m$", is_span, f"which could be a span of two years; {_IN_FULL}")
        doubts += [_quarters(alias, sample, place) for sample, form in formats.items() if form == "%Y:%m"][:1]
    return Reading(f"coalesce({', '.join(ways)})", f"CASE WHEN {is_sound} THEN {value} END", doubts, True, note)


def _without_midnights(cell: str, samples: Sequence[Sample], place: Place) -> tuple[str, Sequence[Sample], str]:
    """Times with an offset are dates if all are at local midnight. A later one that is not goes unread, and so becomes
    a sample."""
    zoned = [sample for sample in samples if "%z" in (date_format(sample.cell) or "")]
    if not zoned or not all(re.search(_LOCAL_MIDNIGHT, sample.cell) for sample in zoned):
        return cell, samples, in_utc_note(place.name) * bool(zoned)
    days = [sample._replace(cell=re.sub(_LOCAL_MIDNIGHT, "", sample.cell)) for sample in samples]
    note = f"Read {place.name} as the dates written, without their offsets, since every time is midnight."
    return f"regexp_replace({cell}, '{_LOCAL_MIDNIGHT}', '')", days, note


def _parsed(text: str, form: str) -> str:
    value = f"try_strptime({text}, {literal(form)})"
    return f"try(make_timestamp(epoch_us({value})))" if "%z" in form else value


def read_compact_dates(
    numbers: Reading, alias: str, samples: Sequence[Sample], given: str | None, place: Place
) -> Reading | None:
    """For a column of numbers that are all, or nearly all, like 20240131, 202401 or 01.2024."""
    cells = {sample.cell.lstrip(NATIVE) for sample in samples}
    unclear = {form: way for order, ways in _UNCLEAR.items() if given in (None, order) for form, way in ways.items()}
    for form, (decimals, pattern) in (_COMPACT | unclear).items() if given != "none" and len(cells) > 1 else ():
        width = 0 if decimals else len(f"{dt.date(2000, 1, 1):{form}}")
        dates = {cell for cell in cells if re.fullmatch(pattern, _padded(cell, width, decimals))}
        # Exchange rates of 1.20-something, and decimal years, would all be in one month.
        months = {cell.split(".")[form[1] == "Y"] for cell in dates} if decimals else dates
        if len(dates) < 0.9 * len(cells) or len(months) < 2:
            continue
        is_shown = bool(given or len(dates) > 12 or _NAMED_FOR_TIME(place.name))
        if form in unclear and not is_shown:
            continue
        text = f"TRY_CAST({numbers.sql} AS DECIMAL(18, {decimals}))::VARCHAR"
        text = f"if(strlen({text}) < {width}, '0' || {text}, {text})" if form in unclear else text
        sql = f"CASE WHEN regexp_full_match({text}, '{pattern}') THEN try_strptime({text}, '{form}') END"
        order = {"d": "day", "m": "month"}.get(form[1], "year")
        remedy = f"give --dates {order}-first or --dates none"
        doubts = [Doubt("true", f"{place.of(samples[0])}, which could be a date or a number; {remedy}")]
        if given or (is_shown and form not in unclear):
            doubts = [] if given or "%d" in form else [_quarters(alias, samples[0], place)]
        note = f"Read {place.name} as dates, like {min(dates)}; --dates none keeps them numbers."
        return Reading(numbers.guess, sql, doubts, True, note)
    return None


def _padded(cell: str, width: int, decimals: int) -> str:
    """With the zeros that a spreadsheet drops from 01022020 and 01.2020."""
    whole, point, fraction = cell.partition(".")
    return whole.zfill(width if len(whole) == width - 1 else 0) + point + fraction.ljust(decimals * bool(point), "0")


def _quarters(alias: str, sample: Sample, place: Place) -> Doubt:
    condition = f"{highest(f'month({alias})')} = 4 AND {highest(f'year({alias})')} > {lowest(f'year({alias})')}"
    return Doubt(condition, f"{place.of(sample)}, which could be a quarter; write 2026 Q1, or give --dates year-first")
