"""A fit in parts. Expected values are exact fractions', or where noted those of the fit in one pass."""

import datetime as dt
import functools
import itertools
import json
import pickle
import random
import struct
import zlib
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import BASE, BASE_X, BASE_Y, ROOT, close, digits, one
from hypothesis import given
from hypothesis import strategies as st
from nist import NIST, read_nist
from oracle import exact_fit
from scoring import FORMULAS, agree, new_rows, rows

import regfuncs
from regfuncs import InputError, State
from regfuncs.core.state import held_bytes

STATISTICS = "n", "n_skipped", "status", "df", "r2", "sigma", "f_stat", "slope", "x_mean", "aic"


def same_fit(found, expected, rel=1e-13):
    assert list(found.estimates) == list(expected.estimates)
    for mine, theirs in (found.estimates, expected.estimates), (found.std_errors, expected.std_errors):
        assert mine == {name: close(value, rel) for name, value in theirs.items()}
    assert [getattr(found, name) for name in STATISTICS] == [close(getattr(expected, name), rel) for name in STATISTICS]


def in_any_order(states, draw):
    """Merged as a random tree."""
    states = list(states)
    while len(states) > 1:
        draw.shuffle(states)
        states.append(states.pop() + states.pop())
    return states[0]


@given(
    st.data(), st.sampled_from([0, 10**9, 1_700_000_000_000_000_000]), st.integers(1, 3), st.booleans(), st.booleans()
)
def test_any_split_in_any_order_gives_the_exact_fit(data, offset, degree, is_weighted, intercept):
    draw, offset = random.Random(data.draw(st.integers(0, 2**32))), offset * intercept
    x = [offset + value for value in draw.sample(range(1000), 24)]
    y, weights = [draw.gauss(50, 9) for _ in x], [10 ** draw.uniform(-6, 6) for _ in x] if is_weighted else None
    ends = [0, *sorted(data.draw(st.lists(st.integers(0, 24), max_size=12))), 24]
    parts = [slice(start, stop) for start, stop in itertools.pairwise(ends)]
    states = [regfuncs.state(y[own], x[own], weights and weights[own], intercept, degree) for own in parts]
    fit, exact = in_any_order(states, draw).finish(), exact_fit(y, [x], weights, intercept, degree)
    assert list(fit.estimates.values()) == close(exact.estimates, 1e-13)
    assert list(fit.std_errors.values()) == close(exact.errors, 1e-13)


@pytest.mark.parametrize("name", NIST)
def test_nists_certified_digits_outlast_a_state_for_each_row(reference, name):
    y, xs, terms, *_ = read_nist(reference / "nist", name)
    states = [regfuncs.state([own], [row], **NIST[name][1]) for own, *row in zip(y, *xs, strict=True)]
    estimates = in_any_order(states, random.Random(1)).finish().estimates.values()
    assert min(digits(found, certified) for found, (certified, _) in zip(estimates, terms, strict=True)) >= 13


@pytest.mark.parametrize("weights", [None, "b"])
@pytest.mark.parametrize("formula", FORMULAS)
def test_parts_with_other_levels_give_the_one_pass_fit(con, formula, weights):
    table = pa.table(rows()).sort_by("g")
    table = table.set_column(0, "a", pa.array([None, *table["a"].to_pylist()[1:]]))
    expected = regfuncs.fit(formula, data=table, weights=weights)
    ends = [0, 0, 1, 2, 30, 31, 80, 120]
    parts = [table[start:stop] for start, stop in itertools.pairwise(ends)]
    sources = [part if at % 2 else con.from_arrow(part) for at, part in enumerate(parts)]
    fit = in_any_order(
        [regfuncs.state(formula, data=own, weights=weights) for own in sources], random.Random(1)
    ).finish()
    same_fit(fit, expected)
    agree(fit.predict(new_rows()), expected.predict(new_rows()))

    con.register("t", table)
    call = f"regr_state(t, formula := ?, weights := {weights or 'NULL'})"
    query = f"SELECT regr_finish(regr_merge(state)) FROM (SELECT {call} AS state FROM t GROUP BY year, h)"
    same_fit(regfuncs.Fit.from_struct(one(con, query, formula)), expected)


@pytest.mark.parametrize("category", ["", ", g"])
def test_decimals_doubles_and_integers_merge_in_real_units(con, category):
    con.execute("CREATE TABLE t AS SELECT i, (i * i % 31) / 4 AS x, i % 7 + x / 2 AS y, 1 + i % 3 AS w,"
                " 'ab'[1 + i % 2] AS g FROM range(40) r(i)")  # fmt: skip
    kinds = ["DECIMAL(9, 3)", "DOUBLE", "DECIMAL(38, 20)", "FLOAT"]
    parts = " UNION ALL ".join(
        f"SELECT regr_state(y::{kind}, x::{kind}{category}, weights := w::{kind}) AS state FROM t WHERE i // 10 = {at}"
        for at, kind in enumerate(kinds)
    )
    fit = regfuncs.Fit.from_struct(one(con, f"SELECT regr_finish(regr_merge(state)) FROM ({parts})"))
    y, x, w, g = map(list, zip(*con.sql("SELECT y, x, w, (g = 'b')::INT FROM t").fetchall(), strict=True))
    exact = exact_fit(y, [x, g] if category else [x], w)
    assert (list(fit.estimates.values()), fit.sigma) == (close(exact.estimates), close(exact.sigma))


def test_a_decimal_keeps_the_digits_that_a_double_would_lose(con):
    x, y = [Decimal("1000000000000.1") + Decimal(at) / 1000 for at in range(6)], [1, 3, 2, 5, 4, 7]
    con.register("t", pa.table({"x": x, "y": y}))
    query = "SELECT regr_finish(regr_merge(s)).slope FROM (SELECT regr_state(y, x) AS s FROM t GROUP BY y % 2)"
    assert one(con, query) == close(exact_fit(y, [x]).estimates[1])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("DATE '2024-03-07'", "TIMESTAMP '2024-03-07'"),
        ("0.1", "0.1::DOUBLE"),
        ("3", "3.000"),
        ("0.7", "0.7::DECIMAL(30, 11)"),
    ],
)
def test_one_value_in_two_types_is_still_constant(con, first, second):
    parts = " UNION ALL ".join(f"SELECT regr_state(y + {len(x)}, {x}) AS s FROM {BASE}" for x in (first, second))
    assert one(con, f"SELECT regr_finish(regr_merge(s)).status FROM ({parts})") == "constant_x"


def test_a_level_is_one_level_in_any_type():
    parts = [{"y": [1, 2, 5], "k": [kind("1.1"), kind("1.1"), kind("4")]} for kind in (Decimal, float)]
    fit = sum(regfuncs.state("y ~ C(k)", data=part) for part in parts).finish()
    assert fit.estimates == {"(Intercept)": 1.5, "k[4]": 3.5}


ORDER = ["low", "mid", "high"]


@pytest.mark.parametrize(
    "typed",
    [
        lambda labels: pd.Series(pd.Categorical(labels, ORDER)),
        lambda labels: pl.Series(labels, dtype=pl.Enum(ORDER)),
        lambda labels: pa.DictionaryArray.from_arrays(list(map(ORDER.index, labels)), ORDER, ordered=True),
    ],
)
def test_a_types_order_holds_though_no_part_has_all_its_levels(typed):
    parts = ([3, 1], ["high", "low"]), ([2], ["mid"])
    fit = sum(regfuncs.state(y, {"g": typed(labels)}) for y, labels in parts).finish()
    assert list(fit.estimates.items()) == [("(Intercept)", 1), ("g[mid]", 1), ("g[high]", 2)]


def test_an_enum_that_has_grown_keeps_its_order_and_other_labels_are_sorted(con):
    def part(label, kind):
        return f"SELECT regr_state({ORDER.index(label)}, struct_pack(g := '{label}'::{kind})) AS s"

    def terms(*parts):
        fit = one(con, f"SELECT regr_finish(regr_merge(s)) FROM ({' UNION ALL '.join(parts)})")
        return regfuncs.Fit.from_struct(fit).model.terms

    short = part("low", "ENUM('low', 'mid')"), part("mid", "VARCHAR")
    assert terms(*short, part("high", "ENUM('low', 'mid', 'high')")) == ("g[mid]", "g[high]")
    assert terms(*short, part("high", "VARCHAR")) == ("g[low]", "g[mid]")


def test_text_is_judged_as_a_whole_and_an_empty_column_has_any_type():
    parts = [{"y": [1], "g": ["7"]}, {"y": [2, 4], "g": ["a", "b"]}, {"y": [5], "g": [None]}, {"y": [], "g": []}]
    states = [regfuncs.state("y ~ g", data=part) for part in parts]
    for order in states, states[::-1]:
        fit = sum(order).finish()
        assert (fit.n, fit.n_skipped, fit.coefficients) == (3, 1, [1, 3])
    with pytest.raises(InputError, match="mostly reads as numbers"):
        states[0].finish()
    assert (states[2] + states[3]).finish().status == "too_few_rows"


def test_a_value_outside_a_domain_and_the_ranges_outlast_merging():
    parts = [{"y": [1, 2, 4], "x": x} for x in ([1, 2, 3], [9, 4, 5], [0, -1, 2])]
    states = [regfuncs.state("y ~ log(x)", data=part) for part in parts]
    assert sum(states[:2]).finish().model.ranges == [(1, 9)]
    whole = regfuncs.fit("y ~ log(x)", data={name: [value for part in parts for value in part[name]] for name in "xy"})
    assert (sum(states).finish().status, repr(sum(states).finish())) == ("out_of_range", repr(whole))


def test_sql_python_files_and_formulas_make_states_that_add_up(con, tmp_path):
    (tmp_path / "part.csv").write_text("x,y,w\n4,4,1\n")
    states = [
        State.from_struct(one(con, "SELECT regr_state(2, struct_pack(x := 1), weights := 2)")),
        regfuncs.state([3], [2], [1]),
        regfuncs.state("y~x", data={"x": [3], "y": [5], "w": [3]}, weights="w"),
        regfuncs.state("y", "x", "w", data=tmp_path / "part.csv"),
    ]
    total = pickle.loads(pickle.dumps(sum(states)))
    assert list(total.finish().estimates.values()) == close(exact_fit(BASE_Y, [BASE_X], [2, 1, 3, 1]).estimates)
    assert one(con, "SELECT regr_finish(?).slope", total.to_struct()) == total.finish().slope
    assert (total.n, total.finish(min_n=5).status) == (4, "too_few_rows")
    assert repr(total) == "<State of y ~ x with weights, 4 rows>"


def test_a_curve_comes_back_to_its_own_scale(con, tmp_path):
    (tmp_path / "part.csv").write_text("x,sales\n3,24\n")
    states = [
        State.from_struct(one(con, "SELECT regr_state(6, 1, curve := 'exponential')")),
        regfuncs.state([12], [2], curve="exponential"),
        regfuncs.state("sales ~ x", data=tmp_path / "part.csv", curve="exponential"),
    ]
    assert sum(states).finish().predict(5) == close(96)


def test_a_files_categories_and_a_large_array(tmp_path):
    (tmp_path / "part.csv").write_text("g,y\na,1\nb,4\nNA,9\na,3\n")
    fit = regfuncs.state("y ~ g", data=tmp_path / "part.csv").finish()
    assert (fit.estimates, fit.n_skipped) == ({"(Intercept)": 2, "g[b]": 2}, 1)
    x = np.arange(1_200_000)
    assert regfuncs.state(3 * x + 2, x).finish().equation() == "y = 3x + 2"


@pytest.mark.parametrize("predictors", ["x", "struct_pack(x, g)"])
def test_windows_groups_and_threads_merge_as_regr_fit_does(con, predictors):
    con.execute("CREATE TABLE t AS SELECT i // 6 AS day, i * i % 17 AS x, 'ab'[1 + i % 2] AS g, x + sin(i) AS y"
                " FROM range(1800) r(i)")  # fmt: skip
    con.execute(f"CREATE TABLE daily AS SELECT day, regr_state(y, {predictors}) AS s FROM t GROUP BY day")
    held = held_bytes.value
    for frame in "RANGE 40 PRECEDING", "RANGE UNBOUNDED PRECEDING":
        window = f"OVER (ORDER BY day {frame})"
        expected = con.sql(
            f"SELECT DISTINCT day, (regr_fit(y, {predictors}) {window}).r2 FROM t ORDER BY day"
        ).fetchall()
        for merged in "s", "DISTINCT s":
            found = con.sql(f"SELECT regr_finish(regr_merge({merged}) {window}).r2 FROM daily ORDER BY day")
            agree([r2 for (r2,) in found.fetchall()], [r2 for _, r2 in expected])
    query = "SELECT regr_finish(regr_merge(s)).n FROM daily, range(40) GROUP BY ROLLUP (day % 2) ORDER BY 1"
    assert con.sql(query).fetchall() == [(36000,), (36000,), (72000,)]
    assert held_bytes.value == held


def test_null_states_are_passed_over(con):
    query = f"""SELECT regr_finish(regr_merge(s)).n, regr_merge(s) FILTER (false), regr_merge(NULL), regr_finish(NULL)
                FROM (SELECT regr_state(y, x) AS s FROM {BASE} UNION ALL SELECT NULL)"""
    assert con.sql(query).fetchall() == [(4, None, None, None)]
    assert one(con, f"SELECT regr_finish(regr_state(y, x), min_n := 5).status FROM {BASE}") == "too_few_rows"


DATA = {"y": [1, 2, 4], "z": [1, 2, 3], "x": [1, 5, 2], "g": ["a", "b", "a"]}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"y": "z ~ x"}, "different models, y ~ x and z ~ x"),
        ({"y": "y ~ z"}, "different models"),
        ({"y": "y ~ 0 + x"}, "different models"),
        ({"y": "log(y) ~ x"}, "different models"),
        ({"y": "y ~ poly(x, 2)"}, "different models"),
        ({"curve": "power"}, r"y ~ x \(power\)"),
        ({"weights": "z"}, "y ~ x with weights"),
        ({"data": DATA | {"x": DATA["g"]}}, "x is text in one state and numbers in another"),
        ({"data": DATA | {"x": [dt.date(2020, 1, 1)] * 3}}, "x is dates in one state and numbers in another"),
        ({"y": "y ~ x | g"}, r"cannot hold absorbed effects, such as \| g"),
        ({"se": "hc1"}, "se needs a second reading"),
    ],
)
def test_what_cannot_add_up_is_refused(other, message):
    with pytest.raises(InputError, match=message):
        regfuncs.state("y ~ x", data=DATA) + regfuncs.state(**{"y": "y ~ x", "data": DATA} | other)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("regr_merge(x)", "INTEGER, not a state"),
        ("regr_finish(regr_fit(y, x))", "a struct that is not a state"),
        ("regr_state(y, x, formula := 'y ~ x')", "a formula takes one struct"),
        ("regr_state(base, formula := 'y ~ z')", "no column 'z'"),
        ("regr_equation(regr_state(y, x))", "a state, not a fit.*regr_finish"),
        ("regr_state(y)", "x has 0 predictors"),
        ("regr_state(y, x, weights := -1)", "negative"),
        ("regr_finish(regr_state(y, x), min_n := -1)", "min_n is -1"),
        ("regr_state(i, 'L' || i) FROM range(5000) r(i) --", "so many levels"),
        ("regr_merge(s) FROM (SELECT unnest([regr_state(1, 1), regr_state(1, 1, 2)]) AS s) --", "different models"),
    ],
)
def test_a_wrong_call_says_why(con, query, message):
    with pytest.raises(duckdb.Error, match=message):
        one(con, f"SELECT {query} FROM {BASE}")


@functools.cache
def stored():
    return regfuncs.state("log(y) ~ x * g + C(z)", data=DATA, weights="z").to_struct()


@given(st.data())
def test_any_damage_is_refused(data):
    state = dict(stored())
    name = data.draw(st.sampled_from(["design", "cells", "numbers"]))
    at, value = data.draw(st.integers(0, len(state[name]) - 1)), state[name]
    changed = bytes([value[at] ^ 1 << at % 8]) if name == "numbers" else chr(ord(value[at]) ^ 1)
    state[name] = data.draw(st.sampled_from([value[:at] + changed + value[at + 1 :], value[:at], None]))
    with pytest.raises(InputError, match="the state is damaged"):
        State.from_struct(state)


def resealed(state, **changes):
    """With the checksum that docs/stored-states.md describes."""
    state = state | changes
    checksum = zlib.crc32((state["design"] + state["cells"]).encode() + state["numbers"][:-8])
    return state | {"numbers": state["numbers"][:-8] + struct.pack("<d", checksum)}


def test_nonsense_with_a_good_checksum_is_refused_or_harmless():
    state, refused = stored(), 0
    assert resealed(state) == state
    variants = [
        {"cells": json.dumps(own)} for own in ([[9, "a"]], [[-1, "a"]], [[0, "a"]] * 4, [[0]], {}, 3, [[1, "x"]])
    ]
    variants += [
        {"design": state["design"].replace(*pair)} for pair in (("log", "sin"), ("[0]", "[7]"), ("named", "new"))
    ]
    for at in range(0, len(state["numbers"]) - 8, 8):
        variants.append({"numbers": state["numbers"][:at] + bytes(8)})
        for value in -1, 1e300, float("nan"):
            variants.append({"numbers": state["numbers"][:at] + struct.pack("<d", value) + state["numbers"][at + 8 :]})
    for changes in variants:
        try:
            (State.from_struct(resealed(state, **changes)) + State.from_struct(state)).finish()
        except InputError:
            refused += 1
    assert refused > len(variants) / 4


def test_sql_refuses_damage_and_later_versions(con):
    for edit, message in (
        ("numbers := s.numbers[2:]", "damaged"),
        ("cells := NULL::VARCHAR", "damaged"),
        ("version := 2", "upgrade"),
    ):
        for call in "regr_merge", "regr_finish":
            with pytest.raises(duckdb.Error, match=f"{call}: the state .*{message}"):
                one(con, f"SELECT {call}(struct_update(s, {edit})) FROM (SELECT regr_state(y, x) AS s FROM {BASE})")


def test_the_numbers_are_as_documented():
    *words, _ = np.frombuffer(regfuncs.state([2, 3, None], [Decimal("1.5"), Decimal("3.5"), 1]).to_struct()["numbers"])
    assert words == [2, 1, 1.5, 2, *[2, 2, 4, 1, 2, 1], *[0] * 6]


def test_stored_states_of_version_1_still_open_and_merge_with_new_ones(con):
    """Each row of the file has a table's `rows`, and the state of the first 60, made when the format was new."""
    path = str(ROOT / "tests" / "data" / "states_version_1.parquet")
    found = con.execute("SELECT formula, weights, rows, state FROM read_parquet(?)", [path]).fetchall()
    assert len(found) == 30
    for formula, weights, listed, state in found:
        table = pa.Table.from_pylist(listed)
        total = State.from_struct(state) + regfuncs.state(formula, data=table[60:], weights=weights)
        same_fit(total.finish(), regfuncs.fit(formula, data=table, weights=weights))


@pytest.mark.parametrize("curve", [None, "power"])
def test_a_name_that_only_some_parts_have_is_not_claimed(curve):
    named, bare = regfuncs.state("z ~ x", data=DATA, curve=curve), regfuncs.state(DATA["y"], DATA["x"], curve=curve)
    expected = regfuncs.fit(DATA["z"] + DATA["y"], DATA["x"] * 2, curve=curve)
    assert (named + bare).finish().equation() == (bare + named).finish().equation() == expected.equation()


@pytest.mark.parametrize("formula", ["y ~ x", "log(y) ~ sqrt(x) + g", "y ~ poly(x, 2)"])
def test_names_match_in_any_case(formula):
    lower = regfuncs.state(formula, data=DATA)
    upper = regfuncs.state(formula, data={name.upper(): own for name, own in DATA.items()})
    assert (lower + upper).finish().equation() == (upper + lower).finish().equation()
    assert (lower + upper).finish().coefficients == [*map(close, (lower + lower).finish().coefficients)]


def test_names_in_one_model_that_differ_only_in_case_stay_apart():
    data = DATA | {"X": DATA["z"]}
    with pytest.raises(InputError, match="different models"):
        regfuncs.state("y ~ x + X", data=data) + regfuncs.state("y ~ X + x", data=data)
