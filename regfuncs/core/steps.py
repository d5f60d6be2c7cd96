"""The rhythm of a series of numbers or times, and the values that come next. A rule that does not fit gives None."""

import datetime as dt
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

SECOND = 10**6
DAY = 86_400 * SECOND
WEEK = 7 * DAY
NEARLY_ALL, MOST = 0.95, 0.8
JITTER, ROUNDING = 0.15, 0.02  # of a step. The first covers a weekly figure that comes a day early, in a longer series
FULL = 0.87  # of the steps, have a row. Six days a week are just short of it


class _Spacing(NamedTuple):
    step: float
    last: float  # where the last value would be, if it were on time
    filled: float  # the share of steps that have a value

    def following(self, count: int) -> np.ndarray:
        return self.last + self.step * np.arange(1, count + 1)


def _spacing(values: np.ndarray) -> _Spacing | None:
    """Most gaps are one step, and the rest are whole numbers of steps."""
    gaps = np.diff(values).astype(float)
    usual = np.quantile(gaps, 0.5, method="lower")
    steps = np.round(gaps / usual)
    is_whole = (steps >= 1) & (np.abs(gaps / usual - steps) <= (JITTER if len(gaps) > 5 else ROUNDING))
    if is_whole.mean() < NEARLY_ALL or (steps == 1).mean() < 0.6 or steps.sum() > 2 * len(gaps):
        return None
    is_exact = (gaps == usual * steps).mean() >= MOST
    step = usual if is_exact else gaps[is_whole].sum() / steps[is_whole].sum()
    lateness = np.cumsum((gaps - step * steps)[:-5:-1])
    return _Spacing(step, values[-1] - np.median([0, *lateness]) * (len(gaps) > 5), len(gaps) / steps.sum())


def next_numbers(values: np.ndarray, count: int) -> list[Any] | None:
    """After two or more distinct numbers in order, and with as many decimals."""
    if (spacing := _spacing(values)) is None:
        return None
    if values.dtype.kind in "iu":  # which a double may not hold
        return [int(values[-1]) + round(spacing.step * ahead) for ahead in range(1, count + 1)]
    following, noise = spacing.following(count), 4 * np.spacing(np.abs(values))
    places = next((places for places in range(16) if (np.abs(values.round(places) - values) <= noise).all()), None)
    return following.tolist() if places is None else [round(value, places or None) for value in following.tolist()]


def next_times(values: np.ndarray, count: int) -> list[dt.date] | None:
    """After two or more distinct datetime64[us] in order: dates if all are at midnight, and otherwise datetimes.
    Raises OverflowError beyond the year 9999."""
    ticks = values.view(np.int64)
    unit = next(unit for unit in (DAY, SECOND, 1) if not (ticks % unit).any())
    spacing, following = _spacing(ticks - ticks[-1]), _by_months(values, count)
    if following is None and not (spacing and spacing.filled >= FULL):
        following = _by_timetable(ticks, WEEK, count) or _by_timetable(ticks, DAY, count)
    if following is None and spacing:
        following = [int(ticks[-1]) + round(ahead / unit) * unit for ahead in spacing.following(count).tolist()]
    if following is None:
        return None
    moments = [dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=tick) for tick in following]
    return [moment.date() if unit == DAY else moment for moment in moments]


def _by_months(values: np.ndarray, count: int) -> list[int] | None:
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
    return [day * DAY + int(values[-1].astype(int)) % DAY for day in following.tolist()]


def _last_day(months: np.ndarray) -> np.ndarray:
    return (months + 1).astype("datetime64[D]") - 1


def _by_timetable(ticks: np.ndarray, cycle: int, count: int) -> list[int] | None:
    """The same slots in each week or day, as with working days and opening hours."""
    slots, seen = np.unique(ticks % cycle, return_counts=True)
    chances = (ticks[-1] - slots) // cycle - (ticks[0] - 1 - slots) // cycle
    is_kept = 2 * seen >= chances
    is_working_week = cycle == WEEK and len(slots) == 5 and np.is_busday((ticks // DAY).view("datetime64[D]")).all()
    if ticks[-1] - ticks[0] < (cycle if is_working_week else 2 * cycle):
        return None
    kept = seen[is_kept].sum()
    if kept < NEARLY_ALL * len(ticks) or kept < FULL * chances[is_kept].sum() or (seen[is_kept] == 1).mean() > MOST:
        return None
    slots, (turns, last) = slots[is_kept].tolist(), divmod(int(ticks[-1]), cycle)
    start = sum(slot <= last for slot in slots)
    return [(turns + at // len(slots)) * cycle + slots[at % len(slots)] for at in range(start, start + count)]
