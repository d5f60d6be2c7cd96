"""A fit in a reader's terms: a curve's rate, or over dates the change per day, month or year and a real level."""

import datetime as dt
import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from regfuncs.core.covariance import Coordinates
from regfuncs.core.curves import LOGS_X, LOGS_Y
from regfuncs.core.design import inputs_in
from regfuncs.core.layout import Head
from regfuncs.core.model import Model, defined
from regfuncs.core.serials import as_date

DAYS_IN = {"year": 365.25, "month": 365.25 / 12, "day": 1.0, "hour": 1 / 24}
FEWEST_UNITS = 2.9  # in the data's span: three years of monthly rows are a month short of 3


class Rate(NamedTuple):
    """What a curve's coefficient means: the change in y as x rises by 1, or for the log of x by 1%."""

    name: str
    coefficient: float
    change: float  # as a fraction of y, if the curve takes its log
    low: float | None
    high: float | None


class Trend(NamedTuple):
    name: str  # the date's column
    term: int  # its place in `model.terms`
    unit: str  # a key of DAYS_IN
    change: float  # in the left side, per unit; or if `is_relative`, in y as a fraction of y
    low: float | None  # the change's confidence interval
    high: float | None
    is_relative: bool  # the left side is log(y)
    date: dt.date | None  # the data's last if the fit noted it, and otherwise their middle
    fitted: float | None  # there; if `is_relative`, on y's own scale
    is_averaged: bool  # there are other terms, such as months, and `fitted` has them at their means


def trend(model: Model, level: float = 0.95) -> Trend | None:
    """None unless one date has a slope of its own: no power, transform or interaction of it, but for its calendar."""
    if math.isnan(model.words[Head.rank]) or (found := _date_term(model)) is None:
        return None
    name, term = found
    row = model.term_table(level)[term + model.has_intercept]
    if row["estimate"] is None:
        return None
    coordinates, offsets = Coordinates(model), model.offsets
    centre, shifts = model.words[offsets.centres + term], np.linalg.inv(coordinates.basis[:-1, :-1])[:, 0]
    if model.ranges:
        first, serial = model.ranges[model.predictors.index(name)]
        span = serial - first
    elif model.has_intercept:
        serial = centre + shifts[term + 1]
        span = math.sqrt(12) * (model.words[offsets.reaches + term] - abs(serial))  # as for evenly spread dates
    else:
        return None
    unit = next((unit for unit, days in DAYS_IN.items() if span >= FEWEST_UNITS * days), "hour")
    if not model.ranges:
        serial = round(serial * 24) / 24 if unit == "hour" else round(serial)
    shifts[term + 1] = serial - centre
    is_averaged = len(model.terms) > 1
    has_level = (model.has_intercept or not is_averaged) and not model.has_absorbed
    fitted = coordinates.basis[-1, :-1] @ shifts if has_level else math.nan
    changes = np.array([row["estimate"], row["ci_low"], row["ci_high"]], float) * DAYS_IN[unit]
    response = model.design.response.expression
    if is_relative := response[0] == "log" and response[1][0] == "input":
        with np.errstate(over="ignore"):
            changes, fitted = np.expm1(changes), np.exp(fitted)
    change, low, high = map(defined, changes.tolist())
    if change is None:
        return None
    return Trend(name, term, unit, change, low, high, is_relative, as_date(serial), defined(float(fitted)), is_averaged)


def rates(model: Model, level: float = 0.95) -> list[Rate]:
    """For each of a curve's numbers that has a single slope. A date's is its `trend`."""
    if not model.curve or math.isnan(model.words[Head.rank]):
        return []
    found, terms = [], model.design.terms()
    uses = Counter(name for term in terms for name in inputs_in(term.value))
    for term, row in zip(terms, model.term_table(level)[model.has_intercept :], strict=True):
        name, *others = [*inputs_in(term.value)] or [""]
        if uses[name] == 1 and not others and not term.levels and name not in model.dates:
            changes = np.array([row["estimate"], row["ci_low"], row["ci_high"]], float)
            changes *= math.log(1.01) if model.curve in LOGS_X else 1
            with np.errstate(over="ignore"):
                change, low, high = map(defined, (np.expm1(changes) if model.curve in LOGS_Y else changes).tolist())
            found += [] if change is None else [Rate(name, row["estimate"], change, low, high)]
    return found


def _date_term(model: Model) -> tuple[str, int] | None:
    if not (dates := set(model.dates) & set(model.predictors)):
        return None
    users = [(at, term) for at, term in enumerate(model.design.terms()) if dates & set(inputs_in(term.value))]
    if len(users) != 1:
        return None
    ((at, term),) = users
    return (term.value[1], at) if term.value[0] == "input" and not term.levels else None
