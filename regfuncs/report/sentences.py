"""The Summary's equation and plain sentences, as formulas that follow the data."""

from regfuncs import tables
from regfuncs.core.equation import digits_needed
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import Live, fixed, if_defined, number, size_of, text, when, written
from regfuncs.report.residuals import Errors

SIGNIFICANCE = 0.05
EXPLAINED_TERMS = 6  # with more, the table of coefficients reads better than a sentence for each
DAYS_IN_YEAR = 365.25


def term_scales(derivation: Derivation) -> list[float]:
    """For each coefficient, the size at which it would matter."""
    subject = derivation.data.subject
    model, reaches = subject.fit.model, [max(abs(low), abs(high)) or 1.0 for low, high in subject.ranges]
    scales = [subject.y_spread] * model.has_intercept
    for reach in reaches:
        scale = subject.y_spread
        scales += [scale := scale / reach for _ in range(model.degree)]
    return scales


def equation(derivation: Derivation) -> Live | str:
    data, fit = derivation.data, derivation.data.subject.fit
    digits = digits_needed(fit.model) if fit.df is not None else 6
    if not data.subject.is_live or len(fit.model.terms) > 12:  # a formula may have 8,192 characters
        return fit.equation() or "No line can be fitted"
    names: list[list[str | Live]] = [[f"x^{power}" if power > 1 else "x"] for power in range(1, fit.model.degree + 1)]
    if len(data.x_names) > 1:
        names = [["*", name] for name in data.x_names]
    cells = list(zip(derivation.coefficients, term_scales(derivation), strict=True))
    terms = list(zip(cells[fit.model.has_intercept :], names, strict=True))[:: -1 if fit.model.degree > 1 else 1]
    parts: list[str | Live] = ["y = "]
    for index, ((cell, scale), name) in enumerate(terms + [(cells[0], [])] * fit.model.has_intercept):
        shown = written(cell, digits or 15, scale)
        sign = when(f"{shown}<0", shown.value.startswith("-"), " - ", " + ")
        parts += [sign, written(size_of(cell), digits or 15, scale), *name] if index else [shown, *name]
    return if_defined(derivation.coefficients[-1], text(*parts), "No line can be fitted")


def caveat(derivation: Derivation, errors: Errors, r2: Live) -> Live | str:
    data = derivation.data
    if not data.subject.is_live:
        return tables.caveat(data.subject.fit) or ""
    perfect = when(f"{errors.ss}=0", errors.ss.value == 0, tables.PERFECT_FIT, "")
    exact = when(f"{errors.df}=0", errors.df.value == 0, tables.NO_SPARE_ROWS, perfect)
    varied = if_defined(r2, exact, text(data.y_name, tables.CONSTANT_Y))
    unfitted = (
        text("There is no fit: ", data.x_names[0], tables.CONSTANT_X)
        if data.subject.is_textbook
        else "There is no fit: the terms are constant or collinear."
    )
    return if_defined(derivation.coefficients[-1], varied, unfitted)


def readings(derivation: Derivation, r2: Live, p_value: Live) -> list[Live]:
    """What the fit says, in the columns' own names."""
    data, fit = derivation.data, derivation.data.subject.fit
    x, y, model = data.x_names[0], data.y_name, fit.model
    slopes = list(zip(derivation.coefficients, term_scales(derivation), strict=True))[model.has_intercept :]
    sentences = []
    if fit.is_line:
        shown = written(slopes[0][0], 6, slopes[0][1])
        rising = when(f"{shown}<0", shown.value.startswith("-"), " tends to fall as ", " tends to rise as ")
        level = text("The line is flat: ", y, " has no straight-line trend with ", x, ".")
        sentences.append(
            if_defined(slopes[0][0], when(f"{shown}=0", shown.value == "0", level, text(y, rising, x, " increases.")))
        )
    if model.degree == 1 and len(slopes) <= EXPLAINED_TERMS:
        for name, (slope, scale), estimate in zip(data.x_names, slopes, fit.coefficients, strict=True):
            if fit.status != "collinear" or estimate is not None:
                sentences.append(_slope_sentence(name, y, slope, scale, name.value in fit.dates, len(slopes) > 1))
    if fit.is_line and model.has_intercept:
        sentences.append(_intercept_sentence(derivation))
    explainer = x if len(data.x_names) == 1 else "the predictors together"
    about = "" if model.has_intercept else " about 0"
    share = fixed(Live(f"100*{r2}", 100 * number(r2)), 2)
    sentences.append(
        if_defined(r2, text(share, "% of the variation in ", y, about, " is explained by ", explainer, "."))
    )
    subject = "The slope is" if fit.is_line else "The terms, taken together, are"
    small = number(p_value) < 1e-4
    p = when(f"{p_value}<0.0001", small, "p < 0.0001", text("p = ", fixed(p_value, 4)))
    verdict = when(f"{p_value}<{SIGNIFICANCE}", number(p_value) < SIGNIFICANCE, "", " not")
    sentences.append(
        if_defined(
            p_value, text(subject, verdict, f" distinguishable from 0 at the {SIGNIFICANCE:.0%} level (", p, ").")
        )
    )
    return sentences


def _slope_sentence(x: Live, y: Live, slope: Live, scale: float, is_date: bool, has_others: bool) -> Live:
    unit: list[str | Live] = ["Each further day of ", x] if is_date else ["Each increase of 1 in ", x]
    shown = written(slope, 6, scale)
    change = when(f"{shown}<0", shown.value.startswith("-"), "a fall of ", "a rise of ")
    per_year = Live(f"ABS({slope})*{DAYS_IN_YEAR}", abs(number(slope)) * DAYS_IN_YEAR)
    yearly: list[str | Live] = [" (", written(per_year, 4, scale), " a year)"] if is_date else []
    amount = when(
        f"{shown}=0", shown.value == "0", "no change", text(change, written(size_of(slope), 6, scale), *yearly)
    )
    return if_defined(
        slope,
        text(
            *unit,
            " goes with ",
            amount,
            " in ",
            y,
            ", on average",
            ", with the others held fixed." if has_others else ".",
        ),
    )


def _intercept_sentence(derivation: Derivation) -> Live:
    data, intercept = derivation.data, derivation.coefficients[0]
    if data.x_names[0].value in data.subject.fit.dates:
        return if_defined(intercept, "x counts days since 1899-12-30, so the intercept only positions the line.")
    low, high = data.ends(0)
    outside = when(
        f"OR({low}>0,{high}<0)",
        low.value > 0 or high.value < 0,
        " That is outside the data, so it may have no real meaning.",
        "",
    )
    value = written(intercept, 6, data.subject.y_spread)
    return if_defined(
        intercept, text("Where ", data.x_names[0], " is 0, the line puts ", data.y_name, " at ", value, ".", outside)
    )
