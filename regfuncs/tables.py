"""A fit's tables and sentences as plain values. Text, HTML, Excel's formulas and the report all render these.

A cell is text, a number, None for an undefined statistic, or "" where the layout has nothing.
"""

import datetime as dt
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from regfuncs.core.absorbed import level_counts
from regfuncs.core.covariance import covariance_of
from regfuncs.core.design import inputs_in
from regfuncs.core.diagnostics import Verdict
from regfuncs.core.layout import Section
from regfuncs.core.model import defined
from regfuncs.core.solution import Solution
from regfuncs.core.worked import Worked

Cell = str | float | int | None


class Grid(NamedTuple):
    title: str
    header: tuple[str, ...]  # empty for a list of labelled values
    rows: list[tuple[Cell, ...]]


Answers = Sequence[Mapping[str, Any]]  # from `predict_at` or `invert_at`


class Findings(NamedTuple):
    """What was asked of a fit, and what its residuals say."""

    level: float = 0.95
    predictions: Answers = ()
    forecast: Answers = ()
    inverses: Answers = ()
    verdict: Verdict = Verdict()
    step: str = ""  # the forecast's, in words
    predicts: bool = False  # at points, as a forecast or for a file


CONSTANT_X = " has the same value in every row, so no slope can be found."
CONSTANT_Y = " has the same value in every row, so r² and the p-value are undefined."
NO_SPARE_ROWS = "The fit passes through every row, with none to spare for standard errors or p-values."
NO_PREDICTION = "the fit has no rows like this"
PERFECT_FIT = "The fit is perfect, so the standard errors are 0, and t and F are undefined."

WORKED_TITLES = {
    "x": "x",
    "y": "y",
    "dx": "x − x̄",
    "dy": "y − ȳ",
    "dx2": "(x − x̄)²",
    "dy2": "(y − ȳ)²",
    "dxdy": "(x − x̄)(y − ȳ)",
    "fitted": "Fitted",
    "residual": "Residual",
    "residual2": "Residual²",
    "x2": "x²",
    "y2": "y²",
    "xy": "xy",
}
INTERVAL_TITLES = {
    "fitted": "Fitted",
    "se_fit": "SE of fit",
    "ci_low": "Mean, lower",
    "ci_high": "Mean, upper",
    "pi_low": "New value, lower",
    "pi_high": "New value, upper",
}
INVERSE_TITLES = {"x": "x", "se": "SE of x", "low": "x, lower", "high": "x, upper"}
INFLUENCE_TITLES = {
    "fitted": "Fitted",
    "residual": "Residual",
    "leverage": "Leverage",
    "std_residual": "Standardised residual",
    "cooks_d": "Cook's distance",
}


def statistics_table(fit: Solution) -> Grid:
    """The first of the three tables that Excel's Analysis ToolPak gives."""
    rows: list[tuple[Cell, ...]] = [
        ("Multiple R", None if fit.r2 is None else math.sqrt(fit.r2)),
        ("R Square", fit.r2),
        ("Adjusted R Square", fit.adj_r2),
        *([("Within R Square", fit.within_r2)] if fit.model.has_absorbed else []),
        ("Standard Error", fit.sigma),
        ("Observations", fit.n),
    ]
    return Grid("Regression Statistics", (), rows)


def anova_table(fit: Solution) -> Grid:
    *absorbed, model, residual, total = fit.anova()
    rows: list[tuple[Cell, ...]] = [
        *[(*row.values(), "", "") for row in absorbed],
        (*model.values(), fit.f_stat, fit.p_value),
        (*residual.values(), "", ""),
        (total["source"], total["df"], total["ss"], "", "", ""),
    ]
    return Grid("ANOVA", ("", "df", "SS", "MS", "Wald F" if fit.model.errors else "F", "Significance F"), rows)


def terms_table(fit: Solution, level: float = 0.95) -> Grid:
    rows: list[tuple[Cell, ...]] = [tuple(term.values()) for term in fit.terms(level)]
    if fit.model.has_intercept:
        rows[0] = ("Intercept", *rows[0][1:])
    percent = f"{100 * level:g}%"
    header = ("", "Coefficients", "Standard Error", "t Stat", "P-value", f"Lower {percent}", f"Upper {percent}")
    return Grid("Coefficients", header, rows)


def summary_tables(fit: Solution, level: float = 0.95) -> list[Grid]:
    has_categories = fit.model.recipe and fit.model.design.categories
    return [
        statistics_table(fit),
        anova_table(fit),
        terms_table(fit, level),
        *([effects_table(fit)] if has_categories else []),
    ]


def worked_table(worked: Worked) -> Grid:
    """A row for each input row, blank where it was skipped, and then the totals."""
    columns = [worked.columns[name].tolist() for name in WORKED_TITLES]
    rows: list[tuple[Cell, ...]] = [
        ("",) * len(row) if math.isnan(row[0]) else tuple(map(defined, row)) for row in zip(*columns, strict=True)
    ]
    rows.append(tuple(worked.totals[name] for name in WORKED_TITLES))
    return Grid("Worked table", tuple(WORKED_TITLES.values()), rows)


def rows_sentence(fit: Solution) -> str | None:
    if fit.n is None:
        return None
    reason = "a missing value or a weight of 0" if fit.model.is_weighted else "a missing value"
    skipped = f"{fit.n_skipped:,} skipped for {reason}" if fit.n_skipped else "none skipped"
    return f"{fit.n:,} {'row' if fit.n == 1 else 'rows'} used, {skipped}."


def units_sentence(fit: Solution) -> str | None:
    if not (dates := [name for name in fit.dates if name in _counted(fit)]):
        return None
    values = {term.value for term in fit.model.design.terms() if set(dates) & set(inputs_in(term.value))}
    per_day = ", so the slope is per day" * ({value[0] for value in values} == {"input"})
    return f"Dates in {' and '.join(dates)} count as days since 1899-12-30{per_day}."


def _counted(fit: Solution) -> set[str]:
    """The inputs that are fitted as amounts, unlike a date that only gives its month."""
    design = fit.model.design
    own = [variable.expression for at, variable in enumerate(design.variables) if at not in design.categories]
    return {name for expression in (*own, design.response.expression) for name in inputs_in(expression)}


def caveat(fit: Solution) -> str | None:
    """Why some statistics are undefined, if any are."""
    predictors = fit.model.predictors
    if fit.status == "out_of_range" and (outside := fit.model.section(Section.OUTSIDE)):
        return _outside_sentence(fit, *map(int, outside))
    if fit.status == "out_of_range":
        return "There is no fit: the data hold an infinity, or numbers too large or too small to square."
    if fit.status == "too_few_rows":
        return "There is no fit: too few rows are complete."
    if fit.status == "constant_x":
        subject = predictors[0] if len(predictors) == 1 else "every predictor"
        return f"There is no fit: {subject}{CONSTANT_X}"
    sentences = []
    if dropped := [term for term, value in zip(fit.model.terms, fit.coefficients, strict=True) if value is None]:
        subject = "it adds" if len(dropped) == 1 else "they add"
        earlier = "absorbed effects and the earlier terms" if fit.model.has_absorbed else "earlier terms"
        sentences.append(f"Left out {', '.join(dropped)}: {subject} nothing to the {earlier} (collinear).")
    if fit.r2 is None:
        sentences.append(fit.response + CONSTANT_Y)
    elif fit.df == 0:
        sentences.append(NO_SPARE_ROWS)
    elif fit.sigma == 0:
        sentences.append(PERFECT_FIT)
    sentences += filter(None, [fit.se_note])
    return " ".join(sentences) or None


def errors_name(fit: Solution, with_lags: bool = True) -> str:
    covariance = covariance_of(fit.model)
    if covariance.kind == "cluster":
        return f"clustered by {' and '.join(covariance.names)}"
    if covariance.kind == "newey_west":
        lags = covariance.lags if with_lags else None
        return "Newey-West" + ("" if lags is None else f" with {lags:,} {'lag' if lags == 1 else 'lags'}")
    return f"robust ({covariance.kind.upper()})" if fit.model.errors else covariance.kind


def cluster_counts(fit: Solution) -> str:
    return " and ".join(f"{count:,}" for count in covariance_of(fit.model).clusters)


def errors_sentence(fit: Solution) -> str | None:
    """The kind of standard errors, unless they are classical."""
    if not fit.model.errors or fit.df is None:
        return None
    covariance, detail = covariance_of(fit.model), ""
    if counts := cluster_counts(fit):
        detail = f" ({counts} {'cluster' if counts == '1' else f'clusters, so tests have {covariance.df:,.0f} df'})"
    elif covariance.kind == "newey_west":
        detail = f", in the order of {covariance.names[0] if covariance.names else 'the rows'}"
    return f"Standard errors are {errors_name(fit)}{detail}."


def absorbed_sentence(fit: Solution) -> str | None:
    if not fit.model.has_absorbed or fit.df is None:
        return None
    factors = zip(fit.model.design.absorbed, level_counts(fit.model), strict=True)
    named = [f"{factor.name} ({count:,} {'level' if count == 1 else 'levels'})" for factor, count in factors]
    return f"The effects of {' and '.join(named)} are absorbed."


def _outside_sentence(fit: Solution, index: int, rows: int) -> str:
    design = fit.model.design
    response = fit.model.on_fitted_scale.response or fit.response
    name = design.named[index].name if index >= 0 else response if index == -1 else "a product"
    advice = "Correct them, or leave them out."
    if re.search(r"\b(log\d*|ln)\(", name):
        out = "leave those rows out (in a file, --missing 0 skips zeros)"
        advice = f"A log needs values above 0: {out}, or use log1p for zeros."
        advice = f"The {fit.curve} curve needs values above 0; {out}." if fit.curve else advice
    count = f"{rows:,} {'row has' if rows == 1 else 'rows have'}"
    return f"There is no fit: {count} a value for which {name} is undefined or infinite. {advice}"


def baselines_sentence(fit: Solution) -> str | None:
    """Which level each category's terms are measured from."""
    if not fit.model.recipe or fit.df is None:
        return None
    design = fit.model.design
    with_term = {level for term in design.terms() if len(design.effects[term.effect]) == 1 for level in term.levels}
    all_used = {level for term in design.terms() for level in term.levels}
    named = [
        f"{design.variables[at].levels[0]} for {design.variables[at].name}"
        for at in design.categories
        if (at, 0) not in (with_term if (at,) in design.effects else all_used)
    ]
    return f"The baseline is {' and '.join(named)}." if named else None


def effects_table(fit: Solution) -> Grid:
    rows: list[tuple[Cell, ...]] = [tuple(effect.values()) for effect in fit.effects()]
    return Grid("Effects, each after the others", ("", "df", "SS", "F", "P-value", "VIF"), rows)


def findings_tables(fit: Solution, findings: Findings) -> list[Grid]:
    intervals = f", with {100 * findings.level:g}% intervals"
    forecast = [{**step, "extrapolation": False} for step in findings.forecast]
    grids = [
        _predictions_table(fit, "Predictions" + intervals, findings.predictions),
        _predictions_table(fit, f"Forecast{intervals}, {findings.step}", forecast),
        _inverses_table(fit, "Inverse predictions" + intervals, findings.inverses),
    ]
    return [grid for grid in grids if grid.rows]


def _inverses_table(fit: Solution, title: str, inverses: Answers) -> Grid:
    rows: list[tuple[Cell, ...]] = []
    for found in inverses:
        lacks_weight = fit.model.is_weighted and found["se"] is None and fit.sigma is not None
        remarks = ["extrapolation"] * found["extrapolation"] + ["an interval needs weights=W"] * lacks_weight
        values = [str(own) if isinstance(own, dt.date) else own for own in map(found.get, INVERSE_TITLES)]
        rows.append((str(found["y"]), found["replicates"], *values, found["reason"] or ", ".join(remarks)))
    name = fit.model.predictors[0]
    return Grid(
        title,
        (fit.response, "Replicates", name, "SE in days" if name in fit.dates else "SE", "Lower", "Upper", ""),
        rows,
    )


def _predictions_table(fit: Solution, title: str, predictions: Answers) -> Grid:
    rows: list[tuple[Cell, ...]] = [
        (
            *map(str, prediction["x"].values()),
            *[prediction[name] for name in INTERVAL_TITLES],
            prediction["reason"] or "extrapolation" * prediction["extrapolation"],
        )
        for prediction in predictions
    ]
    titles = (
        INTERVAL_TITLES | {"fitted": f"Fitted {fit.response}"} if fit.model.design.is_transformed else INTERVAL_TITLES
    )
    return Grid(title, (*(predictions[0]["x"] if rows else ()), *titles.values(), ""), rows)


def groups_table(
    by: str, groups: Sequence[tuple[str, Solution]], predictions: Sequence[Answers], changes: Sequence[str]
) -> Grid:
    """A row for each labelled fit, with any change in words, and its fitted value at each point."""
    first = groups[0][1]
    names = list(dict.fromkeys(name for _, fit in groups for name in fit.estimates))  # groups may differ in levels
    terms = ["Intercept"] * first.model.has_intercept
    terms += ["Slope", "SE"] if first.is_line else names[len(terms) :]
    points = [f"At {', '.join(map(str, prediction['x'].values()))}" for prediction in predictions[0]]
    rows: list[tuple[Cell, ...]] = []
    terms = ["Change"] * (has_changes := any(changes)) + terms
    for (label, fit), predicted, change in zip(groups, predictions, changes, strict=True):
        estimates = [*[change] * has_changes, *map(fit.estimates.get, names), *[fit.slope_se] * fit.is_line]
        remarks = [fit.status.replace("_", " ")] * (fit.status != "ok")
        remarks += ["extrapolation"] * any(prediction["extrapolation"] for prediction in predicted)
        remarks += filter(None, [baselines_sentence(fit), fit.se_note])
        fitted = [prediction["fitted"] for prediction in predicted]
        rows.append((label, fit.n, fit.n_skipped, *estimates, fit.r2, fit.p_value, *fitted, ", ".join(remarks)))
    title = f"{first.response} against {', '.join(first.model.predictors)}, by {by}"
    title += f", as {first.curve} curves" * bool(first.curve)
    return Grid(title, (by, "Rows", "Skipped", *terms, "R Square", "P-value", *points, ""), rows)
