"""Reports with robust, clustered and Newey-West errors, and with absorbed effects."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import close
from spreadsheet import differences, formula_count, recalculate, results, rows_of, text_of, values_of, write_each

import regfuncs
from regfuncs import tables

RNG = np.random.default_rng(11)
PANEL = pd.DataFrame({"firm": np.repeat(["a*", "A*", "=b", "c", "d", "e", "f", "g"], 5), "year": [*range(5)] * 8})
PANEL["x"], PANEL["z"], PANEL["w"] = RNG.normal(5, 2, 40), RNG.normal(size=40), RNG.uniform(0.5, 2, 40)
PANEL["y"] = PANEL.x + np.repeat(RNG.normal(size=8), 5) + RNG.normal(size=40) * PANEL.x / 3
PANEL["kind"], PANEL["t"] = ["p", "q", "r", "p"] * 10, RNG.permutation(40)


def table_of(path):
    """The rows of the ANOVA and the coefficients, by their labels."""
    rows = [row for row in rows_of(path, "Summary") if row]
    return {row[0]: row[1:] for row in reversed(rows[rows.index(["Regression Statistics"]) :])}


def case(formula, data=PANEL, **options):
    return {"y": formula, "data": data, **options}


def changed(name, value):
    """With another value in the first row."""
    return PANEL.assign(**{name: [value, *PANEL[name][1:]]})


DATED = PANEL.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(PANEL.t, "D"))
LIVE = {
    "hc0": case("y ~ 0 + x + z", se="hc0", predict=(4, 1)),
    "robust": case("y ~ x", se="robust", predict=9, inverse=5),
    "hc2": case("y ~ x + kind", se="hc2", weights="w", predict="x=4,kind=q,weights=2"),
    "hc3": case("y ~ poly(x, 2)", se="hc3", predict=4, inverse=5),
    "crossed": case("y ~ x * kind", se="hc3"),
    "cluster": case("y ~ x", cluster="firm", predict=9),
    "emptied": case("y ~ x", cluster="firm"),
    "scattered": case("y ~ x + z", cluster="year", weights="w", level=0.9),
    "newey_west": case("y ~ x", se="newey_west", order_by="t", lags=2),
    "in_order": {"y": PANEL.y, "x": PANEL.x, "se": "newey_west"},
    "dated": case("w ~ day", DATED, se="newey_west", order_by="day", curve="exponential", forecast=3),
    "groups": case("y ~ x", cluster="firm", by="kind"),
    "sample": case("y ~ x + z", pd.concat([PANEL] * 130), cluster="firm", predict=(9, 1)),
}
# An edit, and the data of the report that it should turn into.
EDITS = {
    "hc3": ([("Data", "C5", 9)], changed("y", 9)),
    "cluster": ([("Data", "C5", 9)], changed("y", 9)),
    "emptied": ([("Data", f"C{row}", None) for row in range(5, 10)], PANEL[5:]),
    "scattered": ([("Data", "B5", None)], changed("x", np.nan)),
    "newey_west": ([("Data", "B5", 1)], changed("x", 1)),
}


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return write_each(LIVE, tmp_path_factory.mktemp("reports"))


@pytest.fixture(scope="module")
def recalculated(reports, tmp_path_factory):
    edits = EDITS | {"in_order": ([("Data", "B9", None)],)}
    return recalculate(reports, edits, tmp_path_factory.mktemp("recalculated"))


@pytest.mark.parametrize("name", LIVE)
def test_every_formula_gives_the_cores_value(reports, recalculated, name):
    assert formula_count(reports[name], {"groups": "p Errors", "sample": "Predict"}.get(name, "Errors")) > 10
    assert differences(values_of(reports[name]), values_of(recalculated[name])) == {}


@pytest.mark.parametrize("name", EDITS)
def test_results_and_sentences_follow_an_edit(reports, recalculated, tmp_path, name):
    expected = results(regfuncs.write_report(tmp_path / "expected.xlsx", **LIVE[name] | {"data": EDITS[name][1]}))
    assert differences(expected, results(reports[name])) != {}
    assert differences(expected, results(recalculated[f"{name}_edited"])) == {}


def test_clustered_errors_are_named_and_shown(recalculated):
    groups = {"groups": PANEL.firm.factorize()[0]}
    theirs = smf.ols("y ~ x", PANEL).fit(cov_type="cluster", cov_kwds=groups, use_t=True)
    assert table_of(recalculated["cluster"])["x"] == close(theirs.summary2().tables[1].loc["x"].tolist(), 1e-9)
    sentence = tables.errors_sentence(regfuncs.fit("y ~ x", data=PANEL, cluster="firm"))
    assert sentence in text_of(recalculated["cluster"])


def test_an_emptied_cluster_is_counted_nowhere(recalculated):
    assert "by firm (7 clusters, so tests have 6 df)." in text_of(recalculated["emptied_edited"])
    assert "8 clusters" not in str(values_of(recalculated["emptied_edited"]))


def test_newey_west_errors_go_when_a_row_drops_out_of_the_series(recalculated):
    estimate, *rest = table_of(recalculated["in_order_edited"])["x"]
    assert (estimate, set(rest)) == (close(smf.ols("y ~ x", PANEL.drop(4)).fit().params["x"], 1e-9), {"n/a"})


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (case("y ~ x", cluster=["firm", "year"]), "clustered two ways"),
        (case("y ~ x", se="newey_west", lags=40), "a variance that is undefined"),
        (case("y ~ x", pd.concat([PANEL] * 6), se="newey_west", lags=201), "so many lags"),
        (case("y ~ x + firm", cluster="firm"), "a variance that is undefined"),
        (case("y ~ x", PANEL[:5], cluster="firm"), "a variance that is undefined"),
        (case("y ~ x + kind", changed("kind", "alone"), se="hc3"), "a variance that is undefined"),
        (case("y ~ x", PANEL[:2], se="robust"), "a variance that is undefined"),
    ],
)
def test_errors_that_formulas_cannot_reach_are_values_with_the_reason(tmp_path, arguments, reason):
    path = regfuncs.write_report(tmp_path / "r.xlsx", **arguments)
    assert (reason in text_of(path), formula_count(path, "Summary")) == (True, 0)
    fit = regfuncs.fit(**arguments)
    expected = fit.std_errors["x"]
    assert (fit.se_note or "") in text_of(path)
    assert table_of(path)["x"][1] == ("n/a" if expected is None else close(expected))


def test_the_largest_live_report_keeps_to_excels_limits_on_formulas(tmp_path):
    """8,192 characters, and 255 in a piece of text. LibreOffice has neither limit."""
    data = pd.DataFrame(RNG.uniform(1, 9, (90, 9))).add_prefix("a long name " * 30).add_suffix("!")
    data = data.assign(day=pd.date_range("2020-01-01", periods=90, freq="MS"), shop="the northern district's shops")
    y, *xs = (f"`{name}`" for name in data.columns[:9])
    for number, right in enumerate([" + ".join([*xs, "day", "month(day)"]), "day + month(day)", f"{xs[0]} + {xs[1]}"]):
        path = tmp_path / f"{number}.xlsx"
        regfuncs.write_report(path, f"{y} ~ {right}", data=data, by="shop", se="newey_west", curve="exponential")
        book = openpyxl.load_workbook(path)
        formulas = [cell.value for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
        assert 500 < max(map(len, formulas)) <= 8192
        assert max(len(piece) for formula in formulas for piece in formula.split('"')[1::2]) <= 255


@pytest.mark.parametrize("copies", [1, 130])
def test_absorbed_effects_are_reported_as_values(tmp_path, copies):
    data, point = pd.concat([PANEL] * copies), {"x": 5, "firm": "c", "year": 2}
    path = regfuncs.write_report(tmp_path / "r.xlsx", "y ~ x | firm + year", data=data, predict=point)
    theirs, table = smf.ols("y ~ x + firm + C(year)", data).fit(), table_of(path)
    assert table["x"][:2] == close([theirs.params["x"], theirs.bse["x"]], 1e-9)
    assert (table["Absorbed"][0], table["Residual"][:2]) == (11, close([theirs.df_resid, theirs.ssr], 1e-9))
    assert rows_of(path, "Predict")[4][3] == close(theirs.predict(pd.DataFrame([point]))[0], 1e-9)
    number, _, _, residual, _ = rows_of(path, "Residuals")[4]
    assert residual == close(theirs.resid.iloc[number - 1], 1e-9)
    assert "The effects of firm (8 levels) and year (5 levels) are absorbed." in text_of(path)
    assert formula_count(path, "Summary") == formula_count(path, "Predict") == 0
