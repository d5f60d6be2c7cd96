"""A fit in a reader's terms: a curve's rate, or over dates the change per day, month or year and a real level."""

import datetime as dt
import math
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from regfuncs.core.covariance import Coordinates, covariance_matrix
from regfuncs.core.curves import LOGS_X, LOGS_Y
from regfuncs.core.design import Term, inputs_in
from regfuncs.core.layout import Head
from regfuncs.core.model import Model, critical_value, defined
from regfuncs.core.serials import as_date

DAYS_IN = {"year": 365.25, "month": 365.25 / 12, "day": 1.0, "hour": 1 / 24}
FEWEST_UNITS = 2.9  # in the data's span: three years of monthly rows are a month short of 3
FIRST_YEAR, LAST_YEAR = 1500, 2200
MOST_LEVELS = 6  # that each get a trend of their own
is_named_for_years = re.compile(r"(?i)year|(?<![a-z])(yr|fy|jahr|année|año)(?![a-z])").search


class Rate(NamedTuple):
    """What a curve's coefficient means: the change in y as x rises by 1, or for the log of x by 1%."""

    name: str
    coefficient: float
    change: float  # as a fraction of y, if the curve takes its log
    low: float | None
    high: float | None


class Trend(NamedTuple):
    name: str  # the column of dates or calendar years
    term: int  # its place in `model.terms`
    unit: str  # a key of DAYS_IN
    step: float  # the unit's length, as the column counts
    change: float  # in the left side, per unit; or if `is_relative`, in y as a fraction of y
    low: float | None  # the change's confidence interval
    high: float | None
    is_relative: bool  # the left side is log(y)
    date: dt.date | int | None = None  # or year: the data's last if the fit noted it, and otherwise their middle
    fitted: float | None = None  # there; if `is_relative`, on y's own scale
    is_averaged: bool = False  # there are other terms, such as months, and `fitted` has them at their means


class _Clock(NamedTuple):
    """The predictor that tells the time."""

    name: str
    terms: dict[int, Term]  # those that count it, by their places
    unit: str
    step: float
    told_at: float


def trend(model: Model, level: float = 0.95, unit: str | None = None) -> Trend | None:
    """None unless time has a slope of its own: no power, transform or interaction of it, but for its calendar.

    `unit` is for dates, in place of the one that suits their span.
    """
    if (clock := _clock(model)) is None:
        return None
    if unit and clock.name in model.dates:
        clock = clock._replace(unit=unit, step=DAYS_IN[unit])
    (at, term), *others = clock.terms.items()
    if others or term.levels:
        return None
    row = model.term_table(level)[at + model.has_intercept]
    if (found := _per_unit(model, clock, at, [row["estimate"], row["ci_low"], row["ci_high"]])) is None:
        return None
    shifts = _mean_shifts(model)
    shifts[at + 1] = clock.told_at - model.words[model.offsets.centres + at]
    is_averaged = len(model.terms) > 1
    has_level = (model.has_intercept or not is_averaged) and not model.has_absorbed
    fitted = Coordinates(model).basis[-1, :-1] @ shifts if has_level else math.nan
    with np.errstate(over="ignore"):
        fitted = np.exp(fitted) if found.is_relative else fitted
    date = as_date(clock.told_at) if clock.name in model.dates else int(clock.told_at)
    return found._replace(date=date, fitted=defined(float(fitted)), is_averaged=is_averaged)


def level_trends(model: Model, level: float = 0.95) -> dict[tuple[str, str], Trend]:
    """Where time is crossed with one category of a few levels: the change in each, by the category and the level."""
    if (clock := _clock(model)) is None or None in model.coefficients:
        return {}
    crossed = [model.design.variables[at] for at in {at for term in clock.terms.values() for at, _ in term.levels}]
    if len(crossed) != 1 or len(crossed[0].levels) > MOST_LEVELS:
        return {}
    found, matrix, t = {}, covariance_matrix(model), critical_value(model, level)
    for place, label in enumerate(crossed[0].levels):
        own = [at for at, term in clock.terms.items() if all(other == place for _, other in term.levels)]
        rows = np.array(own, int) + model.has_intercept
        with np.errstate(invalid="ignore"):
            slope, error = np.array(model.coefficients)[own].sum(), np.sqrt(matrix[rows][:, rows].sum())
        if own and (change := _per_unit(model, clock, own[-1], [slope, slope - t * error, slope + t * error])):
            found[crossed[0].name, label] = change
    return found


def _per_unit(model: Model, clock: _Clock, term: int, slopes: list[float | None]) -> Trend | None:
    """From a slope and the ends of its interval."""
    response, changes = model.design.response.expression, np.array(slopes, float) * clock.step
    is_relative = response[0] == "log" and response[1][0] == "input"
    with np.errstate(over="ignore"):
        change, low, high = map(defined, (np.expm1(changes) if is_relative else changes).tolist())
    return None if change is None else Trend(clock.name, term, clock.unit, clock.step, change, low, high, is_relative)


def rates(model: Model, level: float = 0.95) -> list[Rate]:
    """For each of a curve's numbers that has a single slope. Time's is its `trend`."""
    if not model.curve or math.isnan(model.words[Head.rank]):
        return []
    found, terms, clock = [], model.design.terms(), _clock(model)
    times = model.dates + ((clock.name,) if clock else ())
    uses = Counter(name for term in terms for name in inputs_in(term.value))
    for term, row in zip(terms, model.term_table(level)[model.has_intercept :], strict=True):
        name, *others = [*inputs_in(term.value)] or [""]
        if uses[name] == 1 and not others and not term.levels and name not in times:
            changes = np.array([row["estimate"], row["ci_low"], row["ci_high"]], float)
            changes *= math.log(1.01) if model.curve in LOGS_X else 1
            with np.errstate(over="ignore"):
                change, low, high = map(defined, (np.expm1(changes) if model.curve in LOGS_Y else changes).tolist())
            found += [] if change is None else [Rate(name, row["estimate"], change, low, high)]
    return found


def _clock(model: Model) -> _Clock | None:
    """A date, or failing that a number that is plainly a calendar year, if there is one and it is untransformed."""
    names = set(model.dates) & set(model.predictors) or set(filter(is_named_for_years, model.predictors))
    if not names or math.isnan(model.words[Head.rank]):
        return None
    terms = {at: term for at, term in enumerate(model.design.terms()) if names & set(inputs_in(term.value))}
    values = {term.value for term in terms.values()}
    if len(values) != 1 or (value := values.pop())[0] != "input":
        return None
    if (extent := extent_of(model, name := value[1])) is None:
        return None
    first, last = extent
    told_at = last if model.ranges else (first + last) / 2
    if name not in model.dates:
        is_whole = not model.ranges or first % 1 == last % 1 == 0
        is_year = is_whole and first >= FIRST_YEAR and last <= LAST_YEAR
        return _Clock(name, terms, "year", 1.0, round(told_at)) if is_year else None
    unit = next((unit for unit, days in DAYS_IN.items() if last - first >= FEWEST_UNITS * days), "hour")
    if not model.ranges:
        told_at = round(told_at * 24) / 24 if unit == "hour" else round(told_at)
    return _Clock(name, terms, unit, DAYS_IN[unit], told_at)


def extent_of(model: Model, name: str) -> tuple[float, float] | None:
    """A predictor's range if the fit noted it, and otherwise that of evenly spread values with its mean and spread."""
    if model.ranges:
        return model.ranges[model.predictors.index(name)]
    if not model.has_intercept or name not in model.terms:
        return None
    at, offsets = model.terms.index(name), model.offsets
    mean = model.words[offsets.centres + at] + _mean_shifts(model)[at + 1]
    half = math.sqrt(3) * (model.words[offsets.reaches + at] - abs(mean))
    return mean - half, mean + half


def _mean_shifts(model: Model) -> np.ndarray:
    """1 for the intercept, and then each term's mean less its centre."""
    return np.linalg.inv(Coordinates(model).basis[:-1, :-1])[:, 0]
