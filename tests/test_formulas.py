"""The formula parser: formulaic's terms for generated formulas, and a clear error for anything else."""

import itertools

import formulaic
import numpy as np
import pandas as pd
import pytest
from helpers import close
from hypothesis import given, settings
from hypothesis import strategies as st

import regfuncs

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(list(itertools.product("pqr", "uv", "kl", range(12))), columns=["f", "g", "h", "row"]).drop(
    columns="row"
)
DATA = DATA.assign(**{name: RANDOM.random(len(DATA)) + 1 for name in "abcy"})

sums = st.recursive(
    st.sampled_from(["a", "b", "c", "f", "g", "h", "log(a)"]),
    lambda inner: st.tuples(inner, st.sampled_from("+*"), inner).map(lambda parts: "({} {} {})".format(*parts)),
    max_leaves=5,
)


@given(sums, st.sampled_from(["", "", " - 1", " + 0"]))
def test_terms_and_estimates_are_formulaics(right, intercept):
    """Crossing keeps every margin. Without one, formulaic departs from R, which the next test follows."""
    fit = regfuncs.fit(f"y ~ {right}{intercept}", data=DATA)
    columns = formulaic.model_matrix(right + intercept, DATA)
    estimates = np.linalg.lstsq(columns.to_numpy(float), DATA.y, rcond=None)[0]
    names = [name.replace("[T.", "[").replace("Intercept", "(Intercept)") for name in columns]
    theirs = {frozenset(name.split(":")): value for name, value in zip(names, estimates, strict=True)}
    assert {frozenset(name.split(":")): value for name, value in fit.estimates.items()} == close(theirs, 1e-5)


# As R 4.5's model.matrix names and orders them.
@pytest.mark.parametrize(
    ("right", "terms"),
    [
        ("b:a + a", "1 a b:a"),
        ("g:h", "1 g[u]:h[k] g[v]:h[k] g[u]:h[l] g[v]:h[l]"),
        ("a:g", "1 a:g[u] a:g[v]"),
        ("a + a:g", "1 a a:g[v]"),
        ("g + g:h", "1 g[v] g[u]:h[l] g[v]:h[l]"),
        ("0 + a + g * h", "a g[u] g[v] h[l] g[v]:h[l]"),
        ("-1 + a + a:g", "a a:g[u] a:g[v]"),
        ("y + a", "1 a"),
        (".^2 - (f + g + h):(f + g + h + a + b + c)", "1 a b c a:b a:c b:c"),
        ("(a + b + c)^2 - a:c", "1 a b c a:b b:c"),
        (". - f - h - c", "1 g[v] a b"),
        ("a:a + A", "1 a"),
        ("poly(a, 2):g", "1 a:g[u] a^2:g[u] a:g[v] a^2:g[v]"),
        ("a**2 + ln( b )+I(a/b-1)", "1 a^2 ln(b) I(a/b-1)"),
        ("C(f, ref='q') + 0 + 1", "1 f[p] f[r]"),
    ],
)
def test_rs_rules_for_coding_and_order(right, terms):
    names = [name.replace(" ", "").replace("(Intercept)", "1") for name in regfuncs.fit(f"y ~ {right}", DATA).estimates]
    assert names == terms.split()


@pytest.mark.parametrize(
    ("written", "values"),
    [
        *[(f"{name}(a)", getattr(np, name)(DATA.a)) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt")],
        ("abs(a - b)", abs(DATA.a - DATA.b)),
        ("I(-a^2 + 2 * b / (c - 3) - 1)", -(DATA.a**2) + 2 * DATA.b / (DATA.c - 3) - 1),
        ("I(a^b^-0.5)", DATA.a ** (DATA.b**-0.5)),
        ("I(a - b - c)", DATA.a - DATA.b - DATA.c),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_transform_on_either_side_is_numpys(written, values):
    assert regfuncs.fit(f"y ~ {written}", DATA).slope == close(np.polyfit(values, DATA.y, 1)[0], 1e-9)
    assert regfuncs.fit(f"{written} ~ y", DATA).slope == close(np.polyfit(DATA.y, values, 1)[0], 1e-9)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y a", r"character 3 \(y ▶a\): expected ~"),
        ("y ~ a +", "character 8.*expected a column's name"),
        ("y ~ (a + b", r"expected \)"),
        ("y ~ unit price", "character 10|no column 'unit'"),
        ("y ~ sin(a)", "the functions are log,"),
        ("y ~ a / b", r"inside I\("),
        ("y ~ 2 * a", "only 0 and 1"),
        ("y ~ a | f:a", "joined by +"),
        ("y ~ a | f^a", "joined by +"),
        ("y ~ a | poly(a, 2)", "only categories can be absorbed"),
        ("y ~ a |", "expected a column's name"),
        ("y ~ 1 | f", "no predictor"),
        ("y ~ 1", "no predictor"),
        ("y ~ poly(a, 21)", "from 1 to 20"),
        ("y ~ log(f)", "'f' .* give numbers"),
        ("f ~ a", "'f' .* give numbers"),
        ("y ~ month(a)", "needs dates"),
        ("y ~ C(f, ref='z')", "no level 'z'.*'p', 'q', 'r'"),
        ("y ~ aa", "no column 'aa'; did you mean 'a'"),
        ("y ~ __import__('os').getcwd()", "the functions are"),
        ("y ~ " + "(" * 60 + "a" + ")" * 60, "nested too deeply"),
        ("y ~ I(" + "a + " * 60 + "a)", "nested too deeply"),
        ("y ~ " + "a + " * 3000 + "a", "limit is 10,000"),
        ("y ~ " + " * ".join(f"I(a + {n})" for n in range(30)), "too many terms"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(formula, message):
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.fit(formula, data=DATA)


PIECES = [
    *"abfgy~+-*:/^().,|`'01 ",
    "2",
    "1e308",
    "log(",
    "I(",
    "C(",
    "poly(",
    "month(",
    "ref=",
    "'p'",
    "é",
    "\0",
    "\x1e",
]


@settings(max_examples=1500)
@given(
    st.sampled_from(["y ~ ", "y ~ a + ", ""]),
    st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=9),
)
def test_any_text_gives_a_fit_or_a_clear_error(start, rest):
    try:
        fit = regfuncs.fit(start + rest, data=DATA)
    except regfuncs.InputError:
        return
    assert regfuncs.Fit.from_struct(fit.to_struct()) == fit
    assert "row" in str(fit) or fit.status == "out_of_range"
    assert len(fit.predict(DATA)) == len(DATA)
