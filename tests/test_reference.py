"""Published answers: the textbook's, R's on real data, and NIST's certified values."""

import numpy as np
import pytest
from front_ends import through_python, through_sql
from helpers import EXAMPLES, digits
from nist import NIST, read_nist

import regfuncs

TEXTBOOK = {  # ss_x, ss_y, ss_xy, slope, intercept, r2
    "five_points": (10, 11.2, 10, 1, 0.6, 0.892857),
    "no_correlation": (4, 1.5, 0, 0, 1.5, 0),
    "murder_rate": (82.5, 2.081, -11.95, -0.144848, 6.401212, 0.831783),
    "quiz_scores": (922.51769, 1298.28025, 590.62165, 0.640228, 36.227550, 0.291256),
}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_textbook_figures(name):
    path = EXAMPLES / f"{name}.csv"
    x, y = path.read_text().splitlines()[0].split(",")
    fit = regfuncs.fit(y, x, data=path)
    assert (fit.ss_x, fit.ss_y, fit.ss_xy, fit.slope, fit.intercept, fit.r2) == pytest.approx(TEXTBOOK[name], abs=5e-7)


def test_textbook_predictions():
    murders = regfuncs.fit("murders_per_100k", "years_after_2000", data=EXAMPLES / "murder_rate.csv")
    quiz = regfuncs.fit("test_average", "quiz_average", data=EXAMPLES / "quiz_scores.csv")
    assert (murders.predict(18), quiz.predict(80)) == pytest.approx((3.793939, 87.445790), abs=5e-7)


@pytest.mark.parametrize(
    ("file", "y", "x", "expected"),
    [
        ("penguins", "body_mass_g", "flipper_length_mm", (342, -5780.831358, 49.68556641, 0.7589925194)),
        ("gapminder", "lifeExp", "ln(gdpPercap)", (1704, -9.100889238, 8.405084959, 0.652246639)),
        ("co2_mauna_loa_monthly", "co2_ppm", "decimal_date", (820, -2961.536084, 1.667760153, 0.975386915)),
    ],
)
def test_real_data_agree_with_r(con, reference, file, y, x, expected):
    path = reference / "real" / f"{file}.csv"
    query = f"SELECT regr_fit({y}, {x}) FROM read_csv(?, nullstr = 'NA')"
    fits = [regfuncs.Fit.from_struct(con.execute(query, [str(path)]).fetchall()[0][0])]
    if "(" not in x:
        fits.append(regfuncs.fit(y, x, data=path))
    for fit in fits:
        assert (fit.n, fit.intercept, fit.slope, fit.r2) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("front_end", [through_python, through_sql])
@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(reference, name, front_end):
    ceiling, options = NIST[name]
    y, xs, certified, sigma, r2 = read_nist(reference / "nist", name)
    fit = regfuncs.Fit.from_struct(front_end(y, xs, **options))
    pairs = list(zip(fit.terms(), certified, strict=True))
    assert fit.status == "ok"
    assert min(digits(term["estimate"], estimate) for term, (estimate, _) in pairs) >= ceiling - 0.5
    assert min(digits(term["std_error"], error) for term, (_, error) in pairs) >= 13
    assert digits(fit.sigma, sigma) >= 13
    assert digits(fit.r2, r2) >= 14


def test_filip_keeps_every_term_when_the_powers_are_passed_rounded(reference):
    y, (x,), certified, _, _ = read_nist(reference / "nist", "Filip")
    fit = regfuncs.fit(y, np.power.outer(x, np.arange(1, 11)))
    assert fit.status == "ok"
    assert min(digits(value, b) for value, (b, _) in zip(fit.coefficients, certified[1:], strict=True)) >= 7
