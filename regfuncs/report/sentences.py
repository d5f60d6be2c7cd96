"""The Summary's equation and plain sentences, as formulas that follow the data."""

from regfuncs import tables
from regfuncs.core.design import CALENDARS, inputs_in
from regfuncs.core.equation import digits_needed
from regfuncs.render import MOST_WRITTEN
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import Live, fixed, if_defined, number, size_of, text, when, written
from regfuncs.report.residuals import Errors
from regfuncs.report.subject import Subject

SIGNIFICANCE = 0.05
EXPLAINED_TERMS = 6  # with more, the table of coefficients reads better than a sentence for each
COMPARED_LEVELS = 4  # with more, only the highest and the lowest are named
DAYS_IN_YEAR = 365.25
INTERACTION = (
    "The model has an interaction, so a predictor's own coefficient holds only where the predictors that it is crossed"
    " with are 0 or at their baseline."
)


def left_side(subject: Subject) -> str:
    """As the equation has it."""
    return "y" if subject.design.response.expression[0] == "input" else subject.fit.response


def equation(derivation: Derivation) -> Live | str:
    data, fit = derivation.data, derivation.data.subject.fit
    digits = digits_needed(fit.model) if fit.df is not None else 6
    if len(fit.model.terms) > MOST_WRITTEN and not data.subject.is_plain:
        return str(fit.formula)
    if not data.subject.is_live or len(fit.model.terms) > MOST_WRITTEN:  # a formula may have 8,192 characters
        return fit.equation() or "No line can be fitted"
    names: list[list[str | Live]] = [[f"x^{power}" if power > 1 else "x"] for power in range(1, fit.model.degree + 1)]
    if len(data.x_names) > 1 or not data.subject.is_plain:
        names = [["*", name] for name in data.x_names]
    cells = list(zip(derivation.coefficients, data.subject.term_scales, strict=True))
    terms = list(zip(cells[fit.model.has_intercept :], names, strict=True))[:: -1 if fit.model.degree > 1 else 1]
    parts: list[str | Live] = ["y" if left_side(data.subject) == "y" else data.y_name, " = "]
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
    y, model = data.y_name, fit.model
    slopes = list(zip(derivation.coefficients, data.subject.term_scales, strict=True))[model.has_intercept :]
    sentences = []
    if fit.is_line:
        (x,) = data.x_names
        shown = written(slopes[0][0], 6, slopes[0][1])
        rising = when(f"{shown}<0", shown.value.startswith("-"), " tends to fall as ", " tends to rise as ")
        level = text("The line is flat: ", y, " has no straight-line trend with ", x, ".")
        sentences.append(
            if_defined(slopes[0][0], when(f"{shown}=0", shown.value == "0", level, text(y, rising, x, " increases.")))
        )
    sentences += _effect_sentences(derivation)
    if fit.is_line and model.has_intercept and data.last_column == data.last_input:
        sentences.append(_intercept_sentence(derivation))
    explainer = data.input_name(model.predictors[0]) if len(model.predictors) == 1 else "the predictors together"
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


def _effect_sentences(derivation: Derivation) -> list[Live]:
    """For each effect whose coefficients can be read alone."""
    data, subject = derivation.data, derivation.data.subject
    design, estimates, start = subject.design, subject.fit.coefficients, subject.fit.model.has_intercept
    owners, sentences = [term.effect for term in design.terms()], []
    amounts = [
        name
        for at, own in enumerate(design.variables)
        if at not in subject.levels
        for name in set(inputs_in(own.expression))
    ]
    for index, (variable, *crossed) in enumerate(design.effects if len(design.effects) <= EXPLAINED_TERMS else ()):
        places = [at for at, owner in enumerate(owners) if owner == index]
        is_undefined = subject.fit.status == "collinear" and any(estimates[at] is None for at in places)
        if crossed or is_undefined or not places or sum(variable in effect for effect in design.effects) > 1:
            continue
        own = design.variables[variable]
        if variable in subject.levels:
            sentences += _level_sentences(derivation, variable, places)
        elif len(places) == 1 and all(amounts.count(name) == 1 for name in inputs_in(own.expression)):
            (at,) = places
            name = data.x_names[at] if data.x_names else Live("", own.name)
            slope, scale = derivation.coefficients[start + at], subject.term_scales[start + at]
            sentences.append(
                _slope_sentence(name, data.y_name, slope, scale, subject.is_date(own.name), len(owners) > 1)
            )
    if any(len(effect) > 1 for effect in design.effects):
        sentences.append(text(INTERACTION))
    return sentences


def _level_sentences(derivation: Derivation, index: int, places: list[int]) -> list[Live]:
    data, subject = derivation.data, derivation.data.subject
    variable, start = subject.design.variables[index], subject.fit.model.has_intercept
    operation, operand, *_ = variable.expression
    is_calendar = operation in CALENDARS
    if len(places) == len(variable.levels) or not (
        is_calendar or (operation == "input" and not subject.is_date(operand))
    ):
        return []  # there is no baseline, or a cell would not show the level as it is written
    baseline, *names = [
        text(level) if is_calendar else data.terms.level(index, at)._replace(value=level)
        for at, level in enumerate(variable.levels)
    ]
    cells = [derivation.coefficients[start + at] for at in places]
    where: list[str | Live] = ["in "] if is_calendar else ["where ", data.input_name(operand), " is "]
    held = ", with the others held fixed." if len(subject.design.effects) > 1 else "."
    if len(variable.levels) > COMPARED_LEVELS or is_calendar:
        row = derivation.blocks(places[0], places[-1])[0] if derivation.blocks else ""
        ends = []
        for function, pick in ("MAX", max), ("MIN", min):
            at = pick(range(len(cells)), key=lambda at: number(cells[at]))
            chosen = Live(f"CHOOSE(MATCH({function}({row}),{row},0),{','.join(map(str, names))})", names[at].value)
            ends.append(when(f"{function}({row},0)=0", pick(number(cells[at]), 0) == 0, baseline, chosen))
        where = ["on "] if operation == "weekday" else where
        return [
            if_defined(
                cells[0], text(data.y_name, " is highest ", *where, ends[0], " and lowest ", *where, ends[1], held)
            )
        ]
    sentences = []
    for name, cell in zip(names, cells, strict=True):
        side = when(f"{cell}<0", number(cell) < 0, " lower ", " higher ")
        amount = written(size_of(cell), 6, subject.y_spread)
        sentences.append(
            if_defined(
                cell,
                text(
                    data.y_name,
                    " is ",
                    amount,
                    side,
                    *where,
                    name,
                    " than where it is ",
                    baseline,
                    ", on average",
                    held,
                ),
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
    low, high = data.ends(data.subject.design.predictors[0])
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
