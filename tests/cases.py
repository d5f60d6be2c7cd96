"""The cases that other tools get wrong, with answers worked in exact fractions. Every front end runs them."""

import datetime as dt
import math
from typing import NamedTuple

from helpers import BASE_X as X
from helpers import BASE_Y as Y


class Case(NamedTuple):
    y: list
    xs: list
    expected: dict
    options: dict | None = None


def scaled(values, factor, offset=0):
    return [offset + factor * value for value in values]


NO_FIT = {"slope": None, "intercept": None, "r2": None, "p_value": None, "sigma": None}
BASE_FIT = {"slope": 0.8, "intercept": 1.5, "r2": 0.64, "slope_se": math.sqrt(0.18), "p_value": 0.2, "status": "ok"}
DROPPED_PAIR = {"slope": 11 / 14, "intercept": 11 / 7, "r2": 121 / 196, "n": 3, "n_skipped": 1}
COLLINEAR = {"status": "collinear", "intercept": 1.5, "coefficients": [0.8, None], "df": 2, "r2": 0.64}
LN_2 = math.log(2)
NEW_YEAR = 46023  # 2026-01-01 as Excel's serial number

CASES = {
    "base": Case(Y, [X], BASE_FIT | {"n": 4, "df": 2, "r": 0.8, "adj_r2": 0.46, "f_stat": 32 / 9, "ss_xy": 4}),
    "constant x": Case([1, 2, 3], [[5, 5, 5]], NO_FIT | {"status": "constant_x", "n": 3, "ss_x": 0, "y_mean": 2}),
    "constant inexact x": Case([1, 2, 3], [[0.09] * 3], NO_FIT | {"status": "constant_x"}),
    "x constant to within rounding": Case([1, 2, 1], [[0.3, 0.1 + 0.2, 0.3]], NO_FIT | {"status": "constant_x"}),
    "one row": Case([2], [[1]], NO_FIT | {"status": "too_few_rows", "n": 1, "x_mean": None}),
    "one row, no intercept": Case([2], [[4]], {"slope": 0.5, "df": 0, "status": "ok"}, {"intercept": False}),
    "no complete row": Case([None, 1], [[1, None]], NO_FIT | {"status": "too_few_rows", "n": 0, "n_skipped": 2}),
    "missing values": Case([None, 50, *Y], [[100, None, *X]], BASE_FIT | {"n": 4, "n_skipped": 2}),
    "NaN in y": Case([2, math.nan, 5, 4], [X], DROPPED_PAIR),
    "an infinity": Case([2, math.inf, 5, 4], [X], NO_FIT | {"status": "out_of_range", "n": None}),
    "an infinity in a skipped row": Case([2, None, 5, 4], [[1, math.inf, 3, 4]], DROPPED_PAIR),
    "64-bit x": Case(Y, [scaled(X, 100, 1_700_000_000_000_000_000)], {"slope": 0.008, "r2": 0.64}),
    "offset x": Case(Y, [scaled(X, 1, 1_700_000_000)], {"slope": 0.8, "intercept": -1359999998.5}),
    "tiny x": Case(Y, [scaled(X, 1e-9)], {"slope": 8e8, "r2": 0.64}),
    "tiny x and y": Case(scaled(Y, 1e-100), [scaled(X, 1e-100)], {"slope": 0.8, "r2": 0.64}),
    "the ends of the range": Case(scaled(Y, 1e139), [scaled(X, 1e-140)], {"slope": 8e278, "p_value": 0.2}),
    "huge x": Case(Y, [scaled(X, 1e160)], NO_FIT | {"status": "out_of_range"}),
    "x whose squares vanish": Case(Y, [scaled(X, 1e-170)], NO_FIT | {"status": "out_of_range"}),
    "y whose squares vanish": Case(scaled(Y, 1e-170), [X], NO_FIT | {"status": "out_of_range"}),
    "one vanishing value": Case(Y, [[1e-200, 1, 2, 3]], {"slope": 0.8, "intercept": 2.3}),
    "r2 is at most 1": Case([0.3, 0.6, 0.9], [[0.1, 0.2, 0.3]], {"r2": 1, "r": 1, "slope": 3}),
    "constant y": Case([7, 7, 7], [[1, 2, 3]], {"slope": 0, "intercept": 7, "r2": None, "r": None, "p_value": None}),
    "no correlation": Case([1, 2, 1, 2, 1, 2], [[1, 1, 2, 2, 3, 3]], {"slope": 0, "r2": 0, "ss_xy": 0, "p_value": 1}),
    "perfect fit": Case(
        [3, 6, 21], [[1, 2, 7]], {"slope": 3, "intercept": 0, "sigma": 0, "slope_se": 0, "p_value": 0, "f_stat": None}
    ),
    "perfect but for rounding": Case([101.1, 102.2, 103.3], [[1, 2, 3]], {"sigma": 0, "p_value": 0, "f_stat": None}),
    "residuals of a few ulps": Case(scaled(Y, 1.0, 8e15), [X], {"r2": 0.64, "p_value": 0.2}),
    "dates": Case(Y, [[dt.date(2026, 1, day) for day in X]], {"slope": 0.8, "x_mean": NEW_YEAR + 1.5}),
    "no intercept": Case(Y, [X], {"slope": 1.3, "r2": 169 / 180, "intercept_se": None, "df": 3}, {"intercept": False}),
    "constant y, no intercept": Case([7] * 4, [X], {"slope": 7 / 3, "r2": 5 / 6}, {"intercept": False}),
    "weights": Case(Y, [X], {"slope": 0.6, "intercept": 2.1, "r2": 36 / 89}, {"weights": [1, 2, 3, 4]}),
    "weight 0": Case(Y, [X], DROPPED_PAIR, {"weights": [1, 0, 1, 1]}),
    "missing weight": Case(Y, [X], DROPPED_PAIR, {"weights": [1, None, 1, 1]}),
    "a multiple of x": Case(Y, [X, scaled(X, 2)], COLLINEAR),
    "a rounded function of x": Case(Y, [X, scaled(X, 0.1, 0.3)], COLLINEAR),
    "x, after itself with a rounded offset": Case(
        Y, [scaled(X, 0.1, 1e6), scaled(X, 0.1)], {"status": "collinear", "df": 2}
    ),
    "a constant before x": Case(Y, [[9] * 4, X], COLLINEAR | {"coefficients": [None, 0.8]}),
    "two points": Case([2, 3], [[1, 3]], {"slope": 0.5, "df": 0, "slope_se": None, "sigma": None, "p_value": None}),
    "quadratic": Case(Y, [X], {"coefficients": [3.3, -0.5], "intercept": -1, "r2": 0.84}, {"degree": 2}),
    "a category": Case(Y, [list("aabb")], {"intercept": 2.5, "coefficients": [2], "r2": 0.8, "df": 2}),
    "a number and a category with a missing label": Case(
        [*Y, 9], [[*X, 5], [*"abab", None]], {"coefficients": [1, -1], "intercept": 1.5, "n": 4, "n_skipped": 1}
    ),
    "booleans": Case(Y, [[False, False, True, True]], {"slope": 2, "intercept": 2.5}),
    # Each curve is the base case in logs to base 2.
    "exponential": Case([2**y for y in Y], [X], {"slope": 0.8 * LN_2, "r2": 0.64}, {"curve": "exponential"}),
    "power": Case(
        [2**y for y in Y],
        [[2**x for x in X]],
        {"slope": 0.8, "intercept": 1.5 * LN_2, "p_value": 0.2},
        {"curve": "power"},
    ),
    "logarithmic": Case(Y, [[2**x for x in X]], {"slope": 0.8 / LN_2, "intercept": 1.5}, {"curve": "logarithmic"}),
    "the log of 0": Case([2, 0, 5, 4], [X], NO_FIT | {"status": "out_of_range"}, {"curve": "exponential"}),
    "more powers than points": Case(
        [1, 4, 9], [[1, 2, 3]], {"coefficients": [0, 1, None, None], "status": "collinear", "df": 0}, {"degree": 4}
    ),
}
