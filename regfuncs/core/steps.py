"""The rhythm of a series of numbers or times, and the values that come next. A rule that does not fit gives None."""

import datetime as dt
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core.design import CALENDARS

SECOND = 10**6
DAY = 86_400 * SECOND
WEEK = 7 * DAY
NEARLY_ALL, MOST = 0.95, 0.8
JITTER, ROUNDING = 0.15, 0.02  # of a step. The first covers a weekly figure that comes a day early, in a longer series
FULL = 0.87  # of a timetable's slots, have a row
_UNITS = {"week": WEEK, "day": DAY, "hour": 3600 * SECOND, "minute": 60 * SECOND}
_PERIODS = {10: 4, 100: 52, 1000: 365}  # in a year, by the base of codes such as 20244 and 202452


class Steps(NamedTuple):
    values: list[Any]
    rule: str  # in words, like "every 3 months"


class _Spacing(NamedTuple):
    step: float
    last: float  # where the last value would be, if it were on time
    filled: float  # the share of steps that have a value

    def following(self, count: int) -> np.ndarray:
        return self.last + self.step * np.arange(1, count + 1)


def _has_slowed(steps: np.ndarray) -> bool:
    """The latest gaps have a longer step of their own, as when months give way to quarters."""
    return len(steps) > 2 and bool(steps[-1] == steps[-2] > 1)


def _every(count: float, unit: str) -> str:
    return f"every {unit}" if count == 1 else f"every {count:.6g} {unit}s"


def _spacing(values: np.ndarray) -> _Spacing | None:
    """Most gaps are one step, and the rest are whole numbers of steps."""
    gaps = np.diff(values).astype(float)
    usual = np.quantile(gaps, 0.5, method="lower")
    steps = np.round(gaps / usual)
    is_whole = (steps >= 1) & (np.abs(gaps / usual - steps) <= (JITTER if len(gaps) > 5 else ROUNDING))
    if is_whole.mean() < NEARLY_ALL or (steps == 1).mean() < 0.6 or steps.sum() > 2 * len(gaps):
        return None
    if _has_slowed(steps):
        return None
    is_exact = (gaps == usual * steps).mean() >= MOST
    step = usual if is_exact else gaps[is_whole].sum() / steps[is_whole].sum()
    lateness = np.cumsum((gaps - step * steps)[:-5:-1])
    return _Spacing(step, values[-1] - np.median([0, *lateness]) * (len(gaps) > 5), len(gaps) / steps.sum())


def next_numbers(values: np.ndarray, count: int) -> Steps | None:
    """After two or more distinct numbers in order, and with as many decimals."""
    if (spacing := _spacing(values)) is None:
        return None
    rule = f"in steps of {spacing.step:.6g}"
    if values.dtype.kind in "iu":  # which a double may not hold
        return Steps([int(values[-1]) + round(spacing.step * ahead) for ahead in range(1, count + 1)], rule)
    following, noise = spacing.following(count).tolist(), 4 * np.spacing(np.abs(values))
    places = next((places for places in range(16) if (np.abs(values.round(places) - values) <= noise).all()), None)
    return Steps(following if places is None else [round(value, places or None) for value in following], rule)


def crosses_coded_years(values: np.ndarray, following: list[Any]) -> bool:
    """Whether numbers code a year and its week, quarter or day, and they or the next ones pass a year's end."""
    for base, most in _PERIODS.items():
        years, periods = np.divmod(values.astype(float), base)
        is_code = (years >= 1900) & (years < 2100) & (periods % 1 == 0) & (periods >= 1) & (periods <= most + 1)
        if is_code.all() and np.ptp(periods) and max(values[-1], *following) > years[0] * base + most:
            return True
    return False


def next_times(values: np.ndarray, count: int) -> Steps | None:
    """After two or more distinct datetime64[us] in order: dates if all are at midnight, and otherwise datetimes.
    Raises OverflowError beyond the year 9999."""
    ticks = values.view(np.int64)
    unit = next(unit for unit in (DAY, SECOND, 1) if not (ticks % unit).any())
    spacing, found = _spacing(ticks - ticks[-1]), _by_months(values, count)
    if found is None and (filled := spacing.filled if spacing else 0) < 1:
        least = max(FULL, (1 + filled) / 2)  # a timetable must account for half of the gaps
        found = _by_timetable(ticks, WEEK, count, least) or _by_timetable(ticks, DAY, count, least)
    if found is None and spacing:
        following = [int(ticks[-1]) + round(ahead / unit) * unit for ahead in spacing.following(count).tolist()]
        name = next((name for name, size in _UNITS.items() if spacing.step % size == 0), None)
        name = name or next((name for name, size in _UNITS.items() if size <= spacing.step and size < WEEK), "second")
        found = Steps(following, _every(spacing.step / _UNITS.get(name, SECOND), name))
    if found is None:
        return None
    moments = [dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=tick) for tick in found.values]
    return found._replace(values=[moment.date() if unit == DAY else moment for moment in moments])


def _by_months(values: np.ndarray, count: int) -> Steps | None:
    """Months, quarters or years: at their ends, on one day of the month, or on the first or last working day."""
    months, days = values.astype("datetime64[M]"), values.astype("datetime64[D]")
    if not np.diff(months).all() or (spacing := _spacing(months.view(np.int64))) is None:
        return None
    into = days - months
    rules: list[Callable[[np.ndarray], np.ndarray]] = [
        _last_day,
        lambda months: np.minimum(months + into.max(), _last_day(months)),
        lambda months: np.minimum(months + np.sort(into)[len(into) // 2], _last_day(months)),
        lambda months: np.busday_offset(_last_day(months), 0, roll="backward"),
        lambda months: np.busday_offset(months, 0, roll="forward"),
    ]
    rule = max(rules, key=lambda rule: (rule(months) == days).sum())
    if (rule(months) == days).mean() < 0.6:  # holidays move the others
        return None
    following = rule(spacing.following(count).round().astype(np.int64).view("datetime64[M]")).view(np.int64)
    every = _every(spacing.step, "month") if spacing.step % 12 else _every(spacing.step / 12, "year")
    return Steps([day * DAY + int(values[-1].astype(int)) % DAY for day in following.tolist()], every)


def _last_day(months: np.ndarray) -> np.ndarray:
    return (months + 1).astype("datetime64[D]") - 1


def _by_timetable(ticks: np.ndarray, cycle: int, count: int, least: float) -> Steps | None:
    """The same slots in each week or day, as with working days and opening hours. The share `least` must be filled."""
    slots, seen = np.unique(ticks % cycle, return_counts=True)
    chances = (ticks[-1] - slots) // cycle - (ticks[0] - 1 - slots) // cycle
    is_kept, weekdays = 2 * seen >= chances, (slots // DAY + 3) % 7  # 1970 began on a Thursday
    is_working_week = cycle == WEEK and sorted(weekdays) in ([*range(5)], [*range(6)])
    if ticks[-1] - ticks[0] < (cycle if is_working_week else 2 * cycle):
        return None
    kept = seen[is_kept].sum()
    if kept < NEARLY_ALL * len(ticks) or kept < least * chances[is_kept].sum() or (seen[is_kept] == 1).mean() > MOST:
        return None
    slots, days = slots[is_kept], [CALENDARS["weekday"][day] for day in sorted(weekdays[is_kept])]
    passed = ticks // cycle * len(slots) + np.searchsorted(slots, ticks % cycle, "right")
    if _has_slowed(np.diff(passed)):
        return None
    ahead = (divmod(int(passed[-1]) + at, len(slots)) for at in range(count))
    rule = f"at the rows' {len(slots):,} times in each {'week' if cycle == WEEK else 'day'}"
    rule = f"every {', '.join(days)}" if cycle == WEEK and len(set(days)) == len(days) else rule
    return Steps([turns * cycle + int(slots[at]) for turns, at in ahead], rule)
