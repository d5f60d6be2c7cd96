"""regfuncs.fit and fit_by on each kind of data, and the fit's methods."""

import dataclasses
import datetime as dt
import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import BASE_X as X
from helpers import BASE_Y as Y
from helpers import close

import regfuncs

BIG = 1_700_000_000_000_000_000
GAPPY = [*X, None]
DAYS = [dt.datetime(2026, 1, day) for day in X] + [None]

SEQUENCES = {
    "list": GAPPY,
    "tuple with NaN": (*X, math.nan),
    "decimals": [*map(Decimal, X), Decimal("NaN")],
    "fractions": [*map(Fraction, X), None],
    "big integers": [BIG + x for x in X] + [None],
    "big integers with NaN": [BIG + x for x in X] + [math.nan],
    "float32": np.array(GAPPY, np.float32),
    "float16": np.array(GAPPY, np.float16),
    "big-endian": np.array(GAPPY, ">f8"),
    "reversed view": np.array(GAPPY[::-1], float)[::-1],
    "column vector": np.array(GAPPY, float)[:, None],
    "masked": np.ma.masked_equal([*X, 99], 99),
    "masked floats": np.ma.masked_equal([*X, 99.0], 99),
    "datetime64": np.array(DAYS, "datetime64[D]"),
    "timedelta64": np.array([*X, "NaT"], "timedelta64[D]"),
    "datetimes": DAYS,
    "pandas": pd.Series(GAPPY, index=[9, 8, 7, 6, 5]),
    "pandas nullable": pd.Series([BIG + x for x in X] + [None], dtype="Int64"),
    "pandas zoned": pd.Series(DAYS).dt.tz_localize("Asia/Tokyo"),
    "pandas on Arrow": pd.Series(GAPPY, dtype="int64[pyarrow]"),
    "polars": pl.Series([BIG + x for x in X] + [None]),
    "polars dates": pl.Series(DAYS).dt.date(),
    "arrow": pa.array([BIG + x for x in X] + [None]),
    "arrow chunks": pa.chunked_array([GAPPY[:2], GAPPY[2:]]),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_any_sequence_with_a_missing_value(name):
    fit = regfuncs.fit([*Y, 50], SEQUENCES[name])
    assert (fit.slope, fit.r2, fit.n, fit.n_skipped) == close((0.8, 0.64, 4, 1))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integer_arrays_with_any_stride(dtype):
    table = np.array([Y, X], dtype).T.copy()
    assert regfuncs.fit(table[:, 0], table[:, 1]).slope == 0.8


COLUMNS = {"a": X, "b": [x * x for x in X]}
ROWS = list(zip(*COLUMNS.values(), strict=True))


@pytest.mark.parametrize(
    "x",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
        np.array(ROWS, "i8,f8"),
        ROWS,
        np.array(ROWS),
        np.asfortranarray(ROWS),
    ],
    ids=lambda x: type(x).__name__,
)
def test_several_predictors_in_any_table(x):
    fit = regfuncs.fit(Y, x)
    assert fit.coefficients == [3.3, -0.5]
    assert list(fit.predict(x)) == [1.8, 3.6, 4.4, 4.2]


@pytest.fixture(params=["pandas", "polars", "lazy polars", "arrow", "relation", "csv", "parquet"])
def data(request, con, tmp_path):
    frame = pd.DataFrame({"the y": Y * 2, 'x"; --': X + [2 * x for x in X], "g": ["b"] * 4 + [None] * 4})
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    sources = {
        "pandas": frame,
        "polars": pl.from_pandas(frame),
        "lazy polars": pl.from_pandas(frame).lazy(),
        "arrow": pa.table(frame),
    }
    return (
        sources | {"relation": con.from_df(frame), "csv": str(tmp_path / "t.csv"), "parquet": tmp_path / "t.parquet"}
    )[request.param]


def test_data_by_column_name(data):
    assert regfuncs.fit("THE Y", 'x"; --', data=data).n == 8
    fits = regfuncs.fit_by("g", "the y", ['x"; --'], data=data)
    assert [(key, fit.slope) for key, fit in fits.items()] == [("b", 0.8), (None, 0.4)]
    with pytest.raises(regfuncs.InputError, match="no column 'thy y'; did you mean 'the y'"):
        regfuncs.fit("thy y", 'x"; --', data=data)


def test_a_frame_with_periods_bins_durations_and_names_in_two_cases():
    frame = pd.DataFrame({"X": Y, "x": X, "y": Y, "span": pd.to_timedelta(X, "D"), "bin": pd.cut(X, 2)})
    frame["month"] = pd.period_range("2026-01", periods=4, freq="M")
    assert [regfuncs.fit("y", frame.columns[at : at + 1], data=frame).slope for at in (1, 3)] == [0.8, 0.8]
    assert [fit.slope for fit in regfuncs.fit_by("bin", "y", "x", data=frame).values()] == [1, -1]
    assert next(iter(regfuncs.fit_by("month", "y", "x", data=frame))) == "2026-01"
    assert regfuncs.fit("y", "x", data=pl.from_pandas(frame[["X", "x", "y"]])).slope == 0.8


def test_fit_by_on_sequences():
    fits = regfuncs.fit_by(np.repeat([2.0, np.nan, 1.0], 4), Y * 3, np.repeat([1, 2, 4], 4) * np.tile(X, 3))
    assert [(key, fit.slope) for key, fit in fits.items()] == [(1, 0.2), (2, 0.8), (None, 0.4)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: regfuncs.fit(Y, X[:3]), "y has 4 rows but x has 3"),
        (lambda: regfuncs.fit(Y, X, [1, 2]), "weights has 2 rows"),
        (lambda: regfuncs.fit(Y, [1, "2", 3, 4]), "x holds '2' in row 2"),
        (lambda: regfuncs.fit(pd.Series(list("abcd")), X), "y holds 'a' in row 1"),
        (lambda: regfuncs.fit(Y, [1j] * 4), "x holds 1j"),
        (lambda: regfuncs.fit(Y, [dt.date.min, 2, 3, 4]), "give dates"),
        (lambda: regfuncs.fit(Y, [[1, 2], [3]] * 2), "different lengths"),
        (lambda: regfuncs.fit("y", "x"), "pass data="),
        (lambda: regfuncs.fit(Y, X, [1, -1, 1, 1]), "negative"),
        (lambda: regfuncs.fit(Y, X, degree=2.5), "whole number"),
        (lambda: regfuncs.fit(Y, X, intercept="no"), "True or False"),
        (lambda: regfuncs.fit(Y, np.zeros((4, 201))), "201 predictors"),
        (lambda: regfuncs.fit("y", "x", data="nowhere.csv"), "no file 'nowhere.csv'"),
        (lambda: regfuncs.fit("y", "x", data=5), "type int"),
        (lambda: regfuncs.fit(Y, "x", data=pd.DataFrame({"x": X})), "y is a column's name"),
        (
            lambda: regfuncs.fit("y", "x", data=pd.DataFrame({"y": list("abcd"), "x": X})),
            r"'y' of the data .str. holds 'a'",
        ),
        (lambda: regfuncs.fit("y", "x", "w", data=pd.DataFrame({"x": X, "y": Y, "w": -1})), "negative"),
        (lambda: regfuncs.fit_by([1], Y, X), "by has 1 rows"),
        (lambda: regfuncs.fit(Y, COLUMNS).predict({"a": 1, "c": 2}), "needs the predictor 'b'"),
        (lambda: regfuncs.fit(Y, COLUMNS).predict(1), "2 predictor"),
        (lambda: regfuncs.fit(Y, X).interval(1, 95), "between 0 and 1"),
        (lambda: regfuncs.fit(Y, X, X).influence(Y, X), "is weighted"),
        (lambda: regfuncs.fit(Y, X, degree=2).worked(Y, X), "straight line"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(regfuncs.RegfuncsError, match=message):
        call()


def test_no_rows():
    fit = regfuncs.fit([], [])
    assert (fit.n, fit.status, fit.equation(), fit.predict([])) == (0, "too_few_rows", None, [])


def test_methods_answer_in_kind():
    fit = regfuncs.fit(Y, X)
    assert (fit.predict(5), fit.predict(None), fit.predict([5, None]), fit.residuals(5, 3)) == (
        5.5,
        None,
        [5.5, None],
        1.1,
    )
    np.testing.assert_equal(fit.predict(np.array([5, np.nan])), np.array([5.5, np.nan]))


@pytest.mark.parametrize(
    "x", [{"B": 4, "a": 2, "other": "text"}, [2, 4], np.array([2, 4]), pd.Series({"b": 4, "a": 2})]
)
def test_one_row_of_named_predictors(x):
    assert regfuncs.fit(Y, COLUMNS).predict(x) == 3.6


def test_a_row_with_leverage_one_has_no_standardised_residual():
    y, x = [1, 2, 9], [1, 1, 5]
    influence = regfuncs.fit(y, x).influence(y, x)
    assert (influence["leverage"], influence["std_residual"], influence["cooks_d"]) == (
        [0.5, 0.5, 1],
        [-1, 1, None],
        [0.5, 0.5, None],
    )


def test_a_perfect_fit_has_no_t_and_no_standardised_residuals():
    y, x = [3, 6, 21], [1, 2, 7]
    fit = regfuncs.fit(y, x)
    assert [(term["t_stat"], term["p_value"]) for term in fit.terms()] == [(None, None), (None, 0)]
    assert (fit.residuals(y, x), fit.influence(y, x)["std_residual"], fit.durbin_watson(y, x)) == (
        [0] * 3,
        [None] * 3,
        None,
    )


def test_worked_steps_are_the_textbook_derivation():
    y, x = [2, 2, None, 4, 4, 6], [1, 2, 9, 3, 4, 5]
    worked = regfuncs.fit(y, x).worked(y, x)
    assert [worked.totals[name] for name in ("x", "y", "x2", "y2", "xy", "dx", "dxdy", "residual2")] == [
        15,
        18,
        55,
        76,
        64,
        0,
        10,
        1.2,
    ]
    assert [worked.steps[name] for name in ("y_mean", "s_x", "s_y", "r")] == close(
        [3.6, 2.5**0.5, 2.8**0.5, 10 / 112**0.5]
    )


def test_a_fit_is_immutable_and_pickles():
    fit = regfuncs.fit(Y, X)
    with pytest.raises(dataclasses.FrozenInstanceError):
        fit.slope = 1
    assert pickle.loads(pickle.dumps(fit)) == fit


def test_the_summary_explains_itself():
    text = str(regfuncs.fit([*Y, 1], {"day": DAYS, "again": DAYS}))
    assert "Left out again" in text
    assert "per day" in text
    assert "4 rows used, 1 skipped" in text
    assert "same value in every row" in str(regfuncs.fit(Y, [5] * 4))


def test_names_stay_text_in_html_and_on_a_terminal():
    fit = regfuncs.fit(Y, {"<script>\x1b[2J": X})
    assert "<script>" not in fit._repr_html_()
    assert "&lt;script&gt;" in fit._repr_html_()
    assert "\x1b" not in str(fit)
