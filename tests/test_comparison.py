"""`regfuncs.table`."""

import re
from html.parser import HTMLParser

import pandas as pd
import pytest
from helpers import BASE_X as X
from helpers import BASE_Y as Y
from helpers import ROOT

import regfuncs

PANEL = pd.read_csv(ROOT / "tests" / "data" / "panel.csv")
HOSTILE = r"[a]|<b>&_*`$x$` 5% #{~^\ "


def cells(text):
    return [re.split(r" {2,}", line.strip()) for line in text.splitlines() if not line.startswith("--")]


def test_the_textbook_line():
    # By hand: the slope is 0.8 with an error of √0.18, and the intercept 1.5 with √1.35.
    assert cells(str(regfuncs.table([regfuncs.fit(Y, X)], stars=(0.25, 0.3, 0.1)))) == [
        ["(1)"],
        ["y"],
        ["x", "0.8000**"],
        ["(0.4243)"],
        ["(Intercept)", "1.500"],
        ["(1.162)"],
        ["Observations", "4"],
        ["R²", "0.640"],
        ["Standard errors", "classical"],
        ["Standard errors are in brackets. * p < 0.3, ** p < 0.25, *** p < 0.1"],
    ]


def test_models_with_different_terms_effects_and_errors():
    fits = [
        regfuncs.fit("y ~ x + z", PANEL, se="robust"),
        regfuncs.fit("y ~ x + firm | firm + year", PANEL, cluster=["firm", "year"], weights="w"),
        regfuncs.fit("w", "x", data=PANEL, curve="exponential", se="newey_west", lags=2),
    ]
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in regfuncs.table(fits).to_markdown().splitlines()
    ]
    found = {row[0]: row[1:] for row in rows if row}
    assert rows[2][1:] == ["y", "y", "log(w)"]
    assert (found["x"][0], found["z"][1:]) == (f"{fits[0].estimates['x']:#.4g}\\*\\*\\*", ["", ""])
    assert (found["firm"], found["year effects"]) == (["", "collinear", ""], ["no", "yes", "no"])
    assert found["Standard errors"] == ["robust (HC1)", "clustered by firm and year", "Newey-West with 2 lags"]
    assert (found["Clusters"], found["Weighted"]) == (["", f"{PANEL['firm'].nunique()} and 9", ""], ["", "yes", ""])
    assert found["Within R²"] == ["", f"{fits[1].within_r2:.3f}", ""]
    assert "(2): Left out firm" in str(regfuncs.table(fits))


def test_groups_head_the_columns_and_terms_can_be_chosen():
    fits = regfuncs.fit_by("size", "y ~ x + z", data=PANEL, min_n=69)
    rows = cells(str(regfuncs.table(fits, terms={"z": "Zinc"}, digits=2, stars=())))
    assert rows[0] == ["large", "medium", "small"]
    assert rows[2] == ["Zinc", *["n/a" if fit.df is None else f"{fit.estimates['z']:#.2g}" for fit in fits.values()]]
    assert "n/a" in rows[2] and rows[4][0] == "Observations" and "too few rows" in rows[-1][0]


def test_a_category_stands_for_its_levels():
    rows = cells(str(regfuncs.table(regfuncs.fit("y ~ x * size", PANEL), terms={"size": "Size"})))
    assert [row[0] for row in rows[2:7:2]] == ["Size[medium]", "Size[small]", "Observations"]


@pytest.mark.parametrize(
    ("scale", "text", "latex"),
    [(1e-9, "8.000e-10", r"$8.000 \times 10^{-10}$"), (-1e7, "-8000000", "$-8000000$"), (1.24999, "1.000", "$1.000$")],
)
def test_no_number_is_rounded_to_nothing(scale, text, latex):
    comparison = regfuncs.table(regfuncs.fit([value * scale for value in Y], X))
    assert cells(str(comparison))[2] == ["x", text] and f"x & {latex} \\\\" in comparison.to_latex()


def test_names_stay_text():
    comparison = regfuncs.table({"a\nb": regfuncs.fit(Y, {HOSTILE: X})})
    texts, parser = [], HTMLParser()
    parser.handle_data = texts.append
    parser.feed(comparison._repr_html_())
    assert HOSTILE in texts and r"a\nb" in texts
    assert r"| \[a\]\|\<b\>\&\_\*\`\$x\$\` 5% #{\~\^\\  | 0.8000 |" in comparison.to_markdown()
    assert (
        r"{[}a{]}$|$$<$b$>$\&\_{*}`\$x\$` 5\% \#\{\textasciitilde{}\textasciicircum{}\textbackslash{}  & $0.8000$ \\"
    ) in comparison.to_latex()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fits": []}, "one or more fits"),
        ({"fits": [{"n": 4}]}, "Fit.from_struct"),
        ({"terms": ["z"]}, "no fit has the term 'z'; they have x"),
        ({"digits": 0}, "digits is 0"),
        ({"stars": True}, "stars is True"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(regfuncs.InputError, match=message):
        regfuncs.table(**{"fits": [regfuncs.fit(Y, X)]} | arguments)
