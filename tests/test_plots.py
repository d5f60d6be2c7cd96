"""What a figure draws, read back from its artists."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import python
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import dates
from scipy import stats

import regfuncs

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame({"x": np.arange(1.0, 61), "g": list("abc") * 20, "d": pd.date_range("2020", periods=60, freq="MS")})
DATA["y"] = 5 + DATA.x / 3 + 4 * (DATA.g == "b") + RANDOM.normal(size=60)
DATA["z"] = RANDOM.uniform(1, 2, 60)


def panels(formula, **options):
    return regfuncs.fit(formula, data=DATA, **options).plot(DATA, weights=options.get("weights"), level=0.9).axes


def test_the_line_its_bands_and_the_residuals_are_statsmodels():
    theirs = smf.ols("y ~ x", DATA).fit()
    main, spread, order, normal, leverage = panels("y ~ x")
    x, y = main.lines[0].get_data()
    expected = theirs.get_prediction(pd.DataFrame({"x": x})).summary_frame(0.1)
    assert y == pytest.approx(expected["mean"])
    for band, name in zip(main.collections[1:], ("mean", "obs"), strict=True):
        heights = band.get_paths()[0].vertices[:, 1]
        assert (heights.min(), heights.max()) == pytest.approx(
            (expected[f"{name}_ci_lower"].min(), expected[f"{name}_ci_upper"].max())
        )
    for axes, across, up in (
        (main, DATA.x, DATA.y),
        (spread, theirs.fittedvalues, theirs.resid),
        (order, DATA.x, theirs.resid),
        (normal, stats.norm.ppf((DATA.x - 0.5) / 60), sorted(theirs.resid)),
        (leverage, theirs.get_influence().hat_matrix_diag, theirs.resid),
    ):
        assert np.array(axes.collections[0].get_offsets()) == pytest.approx(np.column_stack([across, up]))


def test_one_number_with_one_category_has_a_line_for_each_level():
    theirs, main = smf.ols("y ~ x * g", DATA).fit(), panels("y ~ x * g")[0]
    assert [text.get_text() for text in main.get_legend().texts] == ["a", "b", "c"]
    for level, line in zip("abc", main.lines, strict=True):
        x, y = line.get_data()
        assert y == pytest.approx(theirs.predict(pd.DataFrame({"x": x, "g": level})))


def test_dates_are_on_a_calendar_and_seasons_join_the_rows_own_dates():
    assert panels("y ~ d + month(d)")[0].lines[0].get_xdata() == pytest.approx(dates.date2num(DATA.d))


def test_a_weighted_curve_is_drawn_on_ys_scale_and_checked_on_the_logs():
    theirs = smf.wls("np.log(y) ~ x", DATA, weights=DATA.z).fit()
    main, spread, *_ = panels("y ~ x", curve="exponential", weights="z")
    assert main.lines[0].get_ydata()[-1] == pytest.approx(np.exp(theirs.fittedvalues.iloc[-1]))
    assert np.array(spread.collections[0].get_offsets())[:, 1] == pytest.approx(theirs.wresid)


@pytest.mark.parametrize(
    ("formula", "across"),
    [
        ("y ~ g", "g"),
        ("y ~ x + z", "Fitted"),
        ("y ~ C(x)", "Fitted"),
        ("d ~ x", "x"),
        ("y ~ x | g", "x"),
        ("y ~ z | x", "Fitted"),
        ("y ~ month(d)", "d"),
    ],
)
def test_other_models_get_the_axis_that_suits_them(formula, across):
    main = panels(formula)[0]
    assert (main.get_xlabel(), main.figure._repr_png_()[:4]) == (across, b"\x89PNG")


def test_many_rows_are_a_density_that_leaves_none_out():
    x = RANDOM.normal(size=30_000)
    y = np.append(x[:-2] + RANDOM.normal(size=len(x) - 2), [np.nan, 500])
    main, _, _, normal, _ = regfuncs.fit(y, x).plot(y, x).axes
    assert main.images[0].get_array().sum() == 29_999
    assert main.get_ylim()[1] > 500 and normal.collections[0].get_offsets()[:, 1].max() > 490


def test_names_are_never_read_as_mathematics():
    data = {"$y^$": [1, 2, 4, 3], "$\\x$": [1, 2, 3, 4], "g": ["_$a^$", "_$a^$", "b", "b"]}
    figure = regfuncs.fit("$y^$", ["$\\x$", "g"], data=data).plot(data)
    assert figure._repr_png_() and len(figure.axes[0].get_legend().texts) == 2


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 1, 1e9, None])), max_size=5))
def test_any_fit_is_drawn_or_refused_in_words(rows):
    x, y = [row[0] for row in rows], [row[1] for row in rows]
    if (fit := regfuncs.fit(y, x)).df is None:
        with pytest.raises(regfuncs.InputError, match="no fit"):
            fit.plot(y, x)
    else:
        assert fit.plot(y, x)._repr_png_()


def test_matplotlib_is_needed_only_for_a_plot():
    code = """
        import sys
        sys.modules["matplotlib"] = None
        import regfuncs
        try:
            regfuncs.fit([1, 2, 4], [1, 2, 3]).plot([1, 2, 4], [1, 2, 3])
        except regfuncs.SetupError as error:
            print(error)
    """
    assert "pip install matplotlib" in python(code)


@pytest.mark.parametrize("count", [20, 20_000])
def test_a_logged_x_over_decades_has_a_log_axis(count):
    data = pd.DataFrame({"x": np.geomspace(10, 1e7, count), "y": np.linspace(35, 15, count) + np.arange(count) % 2})
    main = regfuncs.fit("y ~ x", data=data, curve="logarithmic").plot(data).axes[0]
    low, high = main.get_xlim()
    assert (main.get_xscale(), 1 < low < 10, 1e7 < high < 1e8) == ("log", True, True)
    assert np.diff(np.log(main.lines[0].get_xdata()), 2) == pytest.approx(0, abs=1e-9)
    assert [panels(formula)[0].get_xscale() for formula in ("y ~ log(z)", "y ~ x")] == ["linear"] * 2


def test_a_legend_names_no_band_where_there_is_none():
    assert panels("y ~ x | g")[0].get_legend().get_title().get_text() == "g"
