"""Reports with robust, clustered and Newey-West errors, and with absorbed effects."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import close
from spreadsheet import formula_count, rows_of, text_of

import regfuncs

RNG = np.random.default_rng(11)
PANEL = pd.DataFrame({"firm": np.repeat(["a*", "A*", "=b", "c", "d", "e", "f", "g"], 5), "year": [*range(5)] * 8})
PANEL["x"], PANEL["z"], PANEL["w"] = RNG.normal(5, 2, 40), RNG.normal(size=40), RNG.uniform(0.5, 2, 40)
PANEL["y"] = PANEL.x + np.repeat(RNG.normal(size=8), 5) + RNG.normal(size=40) * PANEL.x / 3
PANEL["kind"], PANEL["t"] = ["p", "q", "r", "p"] * 10, RNG.permutation(40)


def table_of(path):
    return {row[0]: row[1:] for row in rows_of(path, "Summary") if row}


def test_clustered_errors_are_named_and_shown(tmp_path):
    path = regfuncs.write_report(tmp_path / "r.xlsx", "y ~ x", data=PANEL, cluster="firm")
    groups = {"groups": PANEL.firm.factorize()[0]}
    theirs = smf.ols("y ~ x", PANEL).fit(cov_type="cluster", cov_kwds=groups, use_t=True)
    assert table_of(path)["x"] == close(theirs.summary2().tables[1].loc["x"].tolist(), 1e-9)
    assert "Standard errors are clustered by firm (8 clusters)." in text_of(path)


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
