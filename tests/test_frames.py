"""Sequences, frames, relations and typed files agree on groups, names and missing values."""

import datetime as dt
import math
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import BASE_X as X
from helpers import BASE_Y as Y
from helpers import close
from hypothesis import given
from hypothesis import strategies as st
from oracle import exact_fit

import regfuncs

BASE = pd.DataFrame({"x": X, "y": Y, "g": list("aabb")})
SHUFFLED = BASE.sort_values("y", ascending=False)


@pytest.mark.parametrize(
    "call",
    [
        lambda: regfuncs.fit(SHUFFLED.y, BASE.x),
        lambda: regfuncs.fit(SHUFFLED.y, BASE[["x"]]),
        lambda: regfuncs.fit(Y, {"a": BASE.x, "b": SHUFFLED.x}),
        lambda: regfuncs.fit(BASE.y, BASE.x, SHUFFLED.x),
        lambda: regfuncs.fit("y", "x", data={"y": SHUFFLED.y, "x": BASE.x}),
        lambda: regfuncs.fit_by(SHUFFLED.g, BASE.y, BASE.x),
        lambda: regfuncs.fit_by([BASE.g, SHUFFLED.g], Y, X),
        lambda: regfuncs.fit(Y, X).residuals(SHUFFLED.y, BASE.x),
        lambda: regfuncs.write_report("never.xlsx", SHUFFLED.y, BASE.x),
    ],
)
def test_series_whose_indexes_differ_are_refused(call):
    with pytest.raises(regfuncs.InputError, match=r"indexes of .* differ.*align.*to_numpy"):
        call()


def test_the_remedies_for_different_indexes_work():
    assert regfuncs.fit(*SHUFFLED.y.align(BASE.x, join="inner", axis=0)).slope == 0.8
    assert regfuncs.fit(SHUFFLED.y.to_numpy(), BASE.x).slope == -1


@pytest.mark.parametrize("y", [[0, 0.4] * 1000, [Decimal(1)] * 1001 + [Decimal("0.4")] + [Decimal(1)] * 998])
def test_every_value_of_an_object_column_counts(y):
    frame = pd.DataFrame({"x": range(2000), "y": pd.Series(y, dtype=object)})
    assert regfuncs.fit("y", "x", data=frame).slope == close(exact_fit(y, [range(2000)]).estimates[1])


GAPPY = [*X, None]
CENTS = [None if x is None else Decimal(x) + Decimal("1234567890123456.07") for x in GAPPY]
COLUMNS = {
    "arrow dictionary": (pa.array(GAPPY).dictionary_encode(), 0.8),
    "arrow dictionary in chunks": (pa.chunked_array([X[:2], GAPPY[2:]]).dictionary_encode(), 0.8),
    "arrow decimals": (pa.array(CENTS), 0.8),
    "arrow decimals beyond 64 bits": (pa.array([x and x + 10**9 * 10**9 for x in CENTS]), 0.8),
    "arrow booleans": (pa.array([False, False, True, True, None]), 2),
    "pandas decimals on Arrow": (pd.Series(CENTS, dtype=pd.ArrowDtype(pa.decimal128(20, 2))), 0.8),
    "pandas nanoseconds": (pd.Series(pd.to_timedelta(GAPPY, "ns")), 0.8 * 86400e9),
    "pandas periods": (pd.Series([*pd.period_range("2026-01-01", periods=4), None], dtype="period[D]"), 0.8),
    "polars decimals": (pl.Series(CENTS), 0.8),
    "polars 128-bit integers": (pl.Series([x and x + 2**70 for x in GAPPY], dtype=pl.Int128), 0.8),
    "polars booleans": (pl.Series([False, False, True, True, None]), 2),
    "polars times": (pl.Series([x and dt.time(x) for x in GAPPY]), 0.8 * 24),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_typed_column_is_exact_and_its_null_is_skipped(name):
    x, slope = COLUMNS[name]
    frame = {"arrow": pa.table, "pandas": pd.DataFrame, "polars": pl.DataFrame}[name.split()[0]](
        {"x": x, "y": [*Y, 50]}
    )
    for fit in regfuncs.fit([*Y, 50], x), regfuncs.fit("y", "x", data=frame):
        assert (fit.slope, fit.n, fit.n_skipped) == close((slope, 4, 1))


@pytest.mark.parametrize("lazy", [False, True])
def test_unused_columns_may_be_of_any_type(lazy):
    odd = {"big": pl.Series(X, dtype=pl.Int128), "thing": pl.Series([object()] * 4, dtype=pl.Object)}
    frame = pl.DataFrame({"^x$": X, "y": Y, **odd})
    assert regfuncs.fit("y", "^x$", data=frame.lazy() if lazy else frame).slope == 0.8


def test_a_lazy_frame_of_predictors():
    fit = regfuncs.fit(Y, pl.LazyFrame({"a": X}))
    assert list(fit.predict(pl.LazyFrame({"other": ["text"], "A": [5]}))) == [5.5]


@pytest.fixture(params=["pandas", "polars", "arrow", "stream", "relation", "parquet"])
def as_data(request, con, tmp_path):
    def parquet(table):
        pq.write_table(table, tmp_path / "t.parquet")
        return tmp_path / "t.parquet"

    ways = {
        "pandas": pa.Table.to_pandas,
        "polars": pl.from_arrow,
        "arrow": lambda table: table,
        "stream": pa.Table.to_reader,
        "relation": con.from_arrow,
        "parquet": parquet,
    }
    return lambda **columns: ways[request.param](pa.table(columns))


def test_a_name_that_only_looks_like_a_renamed_twin(as_data):
    assert regfuncs.fit("Sales", "sales_1", data=as_data(Sales=Y, sales_1=X)).slope == 0.8


def test_names_match_in_any_letter_case_and_spacing(as_data):
    assert regfuncs.fit("y", "ä  b", data=as_data(**{"Ä B": X, "y": Y})).model.predictors == ("Ä B",)


def test_nan_and_null_labels_are_one_missing_group(as_data):
    labels = [math.nan, None, None, math.nan, 10.0, 10.0, 2.0, 2.0]
    fits = regfuncs.fit_by("g", "y", "x", data=as_data(g=labels, x=X * 2, y=Y * 2))
    assert [(key, fit.slope) for key, fit in fits.items()] == [(2, -1), (10, 1), (None, 0.8)]


def test_zoned_labels_are_instants(as_data):
    days = [dt.datetime(2026, 1, day, tzinfo=dt.UTC) for day in (1, 1, 2, 2)]
    assert list(regfuncs.fit_by("g", "y", "x", data=as_data(g=days, x=X, y=Y))) == days[::2]


A, B = ["n"] * 4 + [None] * 2 + ["s"] * 2, [10, 10, 2, 2, 2, 2, None, None]
SLOPES = [(("n", 2), -1), (("n", 10), 1), (("s", None), -1), ((None, 2), 1)]


def test_several_grouping_columns_by_name(as_data):
    fits = regfuncs.fit_by(["a", "b"], "y", "x", data=as_data(a=A, b=B, x=X * 2, y=Y * 2))
    assert [(key, fit.slope) for key, fit in fits.items()] == SLOPES


@pytest.mark.parametrize(
    "by",
    [
        [A, B],
        [pd.Series(A), pl.Series(B)],
        list(zip(A, B, strict=True)),
        np.array([A, B], object).T,
        *[frame({"a": A, "b": B}) for frame in (dict, pd.DataFrame, pl.DataFrame, pa.table)],
    ],
    ids=lambda by: type(by).__name__,
)
def test_several_grouping_columns_by_value(by):
    assert [(key, fit.slope) for key, fit in regfuncs.fit_by(by, Y * 2, X * 2).items()] == SLOPES


def test_a_frame_of_one_key_gives_plain_keys():
    assert {key: fit.n for key, fit in regfuncs.fit_by(BASE[["g"]], BASE.y, BASE.x).items()} == {"a": 2, "b": 2}


SIZES = ["large", None, "small", "large"]


@pytest.mark.parametrize(
    "by",
    [
        pd.Series(pd.Categorical(SIZES, ["small", "unused", "large"])),
        pl.Series(SIZES, dtype=pl.Enum(["small", "unused", "large"])),
        pa.array(pd.Categorical(SIZES, ["small", "unused", "large"], ordered=True)),
    ],
    ids=["pandas", "polars", "arrow"],
)
def test_groups_follow_a_categoricals_own_order(by):
    assert [(key, fit.n) for key, fit in regfuncs.fit_by(by, Y, X).items()] == [("small", 1), ("large", 2), (None, 1)]


def test_a_report_sorts_numbered_groups_as_numbers(tmp_path):
    path = regfuncs.write_report(tmp_path / "r.xlsx", Y * 3, X * 3, by=np.repeat([10, 2, 1], 4))
    labels = [cell.value for cell in openpyxl.load_workbook(path)["Groups"]["A"]]
    assert [label for label in labels if label in ("1", "2", "10")] == ["1", "2", "10"]


def test_a_report_by_two_columns(tmp_path, as_data, request):
    if "stream" in request.node.name:
        pytest.skip("a report reads its data more than once")
    data = as_data(a=A, b=B, x=X * 2, y=Y * 2)
    path = regfuncs.write_report(tmp_path / "r.xlsx", "y", "x", data=data, by=["a", "b"])
    rows = list(openpyxl.load_workbook(path, data_only=True)["Groups"].values)
    found = [(row[0].replace(".0", ""), row[3]) for row in rows if row[1] == 2]
    assert found == [("n, 2", -1), ("n, 10", 1), ("s, (missing)", -1), ("(missing), 2", 1)]


def test_min_n_is_as_in_sql(as_data):
    fits = regfuncs.fit_by("g", "y", "x", data=as_data(g=[1] * 4 + [2] * 3, x=X + X[:3], y=Y + Y[:3]), min_n=4)
    assert [(fit.status, fit.n, fit.slope) for fit in fits.values()] == [("ok", 4, 0.8), ("too_few_rows", 3, None)]
    assert regfuncs.fit(Y, X, min_n=5).status == "too_few_rows"


@given(
    st.lists(st.tuples(st.integers(0, 11), *[st.none() | st.integers(-9, 9)] * 3, st.integers(0, 3)), max_size=300),
    st.sampled_from([(["a"], 1), (["a"], 2), (["a", "b"], 1)]),
    st.sampled_from([None, "w"]),
)
def test_groups_in_memory_are_those_of_sql(rows, shape, weights):
    table = pa.table({name: pa.array([row[at] for row in rows], "int64") for at, name in enumerate("gyabw")})
    ours, theirs = (
        regfuncs.fit_by("g", "y", shape[0], weights, degree=shape[1], data=data) for data in (table, table.to_reader())
    )
    assert list(ours) == list(theirs)
    for one, other in zip(ours.values(), theirs.values(), strict=True):
        assert (one.n, one.n_skipped, one.status) == (other.n, other.n_skipped, other.status)
        assert [*one.coefficients, one.sigma] == list(map(close, [*other.coefficients, other.sigma]))


@pytest.mark.parametrize(
    "labels",
    [
        pa.array([1, 1, 2, 2], pa.timestamp("ns")),
        pa.array([1793511000, 1793511000, 1793514600, 1793514600], pa.timestamp("s", "America/New_York")),  # both 1:30
        pa.array([0.0, -0.0, 1.0, 1.0]),
    ],
    ids=["nanoseconds", "the hour that repeats", "zeros"],
)
def test_labels_that_are_easily_confused(as_data, labels):
    assert [fit.slope for fit in regfuncs.fit_by("g", "y", "x", data=as_data(g=labels, x=X, y=Y)).values()] == [1, -1]


def test_a_report_on_a_group_of_both_zeros(tmp_path, con):
    data = con.from_arrow(pa.table({"g": [0.0, -0.0, -0.0, 0.0], "x": X, "y": Y}))
    book = openpyxl.load_workbook(
        regfuncs.write_report(tmp_path / "r.xlsx", "y", "x", data=data, by="g"), data_only=True
    )
    assert ("0.0", 4, 1.5, 0.8) in [row[:4] for row in book["Groups"].values]
