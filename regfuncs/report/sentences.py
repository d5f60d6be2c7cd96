"""The Summary's plain sentences, as formulas that follow the data."""

from regfuncs import tables
from regfuncs.core.design import CALENDARS, inputs_in
from regfuncs.core.trends import DAYS_IN
from regfuncs.report.charts import store_text
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import (
    Live,
    counted,
    exp_of,
    fixed,
    if_defined,
    number,
    readable,
    size_of,
    text,
    when,
    written,
)
from regfuncs.report.rates import curve_sentences, spans_zero
from regfuncs.report.seal import Seal
from regfuncs.report.subject import Subject
from regfuncs.report.summary_tables import Results
from regfuncs.report.uncertainty import Uncertainty
from regfuncs.sentences import DIGITS, verdict_sentence

EXPLAINED_TERMS = 6  # with more, the table of coefficients reads better than a sentence for each
COMPARED_LEVELS = 4  # with more, only the highest and the lowest are named
INTERACTION = (
    "The model has an interaction, so a predictor's own coefficient holds only where the predictors that it is crossed"
    " with are 0 or at their baseline."
)


def caveat(derivation: Derivation, errors: Uncertainty, r2: Live) -> Live | str:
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


def readings(derivation: Derivation, results: Results) -> list[Live]:
    """What the fit says, in the columns' own names. A trend over dates has been told already."""
    data, subject = derivation.data, derivation.data.subject
    is_line = subject.fit.is_line and not subject.trend and not subject.original.curve
    sentences = [_direction_sentence(derivation, results)] if is_line else curve_sentences(derivation, results)
    sentences += _effect_sentences(derivation)
    if is_line and subject.fit.model.has_intercept and data.last_column == data.last_input:
        sentences.append(_intercept_sentence(derivation))
    return sentences


def _direction_sentence(derivation: Derivation, results: Results) -> Live:
    data, slope = derivation.data, derivation.coefficients[-1]
    (x,), y, shown = data.x_names, data.y_name, written(slope, 6, data.subject.term_scales[-1])
    rising = when(f"{shown}<0", shown.value.startswith("-"), " tends to fall as ", " tends to rise as ")
    flat = text("The line is flat: ", y, " has no straight-line trend with ", x, ".")
    verb = when(*spans_zero(*results.intervals[-1]), " shows no clear trend as ", rising)
    return if_defined(slope, when(f"{shown}=0", shown.value == "0", flat, text(y, verb, x, " increases.")))


def share(derivation: Derivation, r2: Live, seal: Seal) -> Live:
    data, fit, design = derivation.data, derivation.data.subject.fit, derivation.data.subject.design
    explainer: str | Live = "the predictors together"
    about, ending = "" if design.intercept else " about 0", "."
    if fit.within_r2 is not None:
        explainer = "the terms and the absorbed effects together"
        ending = f". The terms explain {fit.within_r2:.2%} of what the absorbed effects leave."
    elif len(design.predictors) == 1:
        *first, last = map(design.effect_name, range(len(design.effects)))
        names = f"{', '.join(first)} and {last} together" if first else last
        explainer = (
            store_text(seal.sheet, names) if first or design.categories else data.input_name(design.predictors[0])
        )
    percent = fixed(Live(f"100*{r2}", 100 * number(r2)), 2)
    return if_defined(
        r2, text(percent, "% of the variation in ", data.y_name, about, " is explained by ", explainer, ending)
    )


def significance(subject: Subject, errors: Uncertainty, p_value: Live, seal: Seal) -> Live:
    """With any doubt that the residuals cast on it."""
    alpha = float(f"{1 - subject.level:.15g}")
    what = (
        "The slope is" if len(subject.fit.model.terms) == 1 and not subject.levels else "The terms, taken together, are"
    )
    p = when(f"{p_value}<0.0001", number(p_value) < 1e-4, "p < 0.0001", text("p = ", fixed(p_value, 4)))
    denial = when(f"{p_value}<{alpha}", number(p_value) < alpha, "", " not")
    sentence = text(what, denial, f" distinguishable from 0 at the {100 * alpha:g}% level (", p, ").")
    if errors.clusters:  # an edit can empty one
        opening = store_text(seal.sheet, f"Standard errors are {tables.errors_name(subject.fit)}")
        counts = text(counted(errors.clusters), " clusters, so tests have ", counted(errors.test_df), " df")
        sentence = text(sentence, " ", opening, " (", counts, ").")
    elif kind := tables.errors_sentence(subject.fit):
        sentence = text(sentence, " ", store_text(seal.sheet, kind))
    if doubt := verdict_sentence(subject.verdict):
        sentence = text(sentence, " ", seal.dated(doubt))
    return if_defined(p_value, sentence)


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
        if subject.trend and subject.trend.term in places:
            continue
        if variable in subject.levels:
            sentences += _level_sentences(derivation, variable, places)
        elif (
            len(places) == 1
            and not subject.original.curve
            and all(amounts.count(name) == 1 for name in inputs_in(own.expression))
        ):
            (at,) = places
            name = data.x_names[at] if data.x_names else Live("", own.name)
            slope, scale = derivation.coefficients[start + at], subject.term_scales[start + at]
            sentences.append(
                _slope_sentence(name, data.y_name, slope, scale, subject.is_date(own.name), len(design.named) > 1)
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
    held = ", with the others held fixed." if len(subject.design.named) > 1 else "."
    if len(variable.levels) > COMPARED_LEVELS or is_calendar:
        row = derivation.run_of(places[0], places[-1]).slopes
        ends = []
        for function, pick in ("MAX", max), ("MIN", min):
            at = pick(range(len(cells)), key=lambda at: number(cells[at]))
            chosen = Live(f"CHOOSE(MATCH({function}({row}),{row},0),{','.join(map(str, names))})", names[at].value)
            ends.append(when(f"{function}({row},0)=0", pick(number(cells[at]), 0) == 0, baseline, chosen))
        where = ["on "] if operation == "weekday" else where
        return [
            if_defined(
                cells[0], text(data.own_y_name, " is highest ", *where, ends[0], " and lowest ", *where, ends[1], held)
            )
        ]
    sentences = []
    for name, cell in zip(names, cells, strict=True):
        side = when(f"{cell}<0", number(cell) < 0, " lower ", " higher ")
        amount = readable(size_of(cell), 6, subject.y_spread)
        if subject.has_way_back:
            share = Live(f"100*ABS(EXP({cell})-1)", 100 * abs(number(exp_of(cell)) - 1))
            amount = text(readable(share, DIGITS, 1), "%")
        comparison = text(data.own_y_name, " is ", amount, side, *where, name, " than where it is ", baseline)
        sentences.append(if_defined(cell, text(comparison, ", on average", held)))
    return sentences


def _slope_sentence(x: Live, y: Live, slope: Live, scale: float, is_date: bool, has_others: bool) -> Live:
    unit: list[str | Live] = ["Each further day of ", x] if is_date else ["Each increase of 1 in ", x]
    shown = written(slope, 6, scale)
    change = when(f"{shown}<0", shown.value.startswith("-"), "a fall of ", "a rise of ")
    per_year = Live(f"ABS({slope})*{DAYS_IN['year']}", abs(number(slope)) * DAYS_IN["year"])
    yearly: list[str | Live] = [" (", readable(per_year, 4, scale), " a year)"] if is_date else []
    amount = when(
        f"{shown}=0", shown.value == "0", "no change", text(change, readable(size_of(slope), 6, scale), *yearly)
    )
    held = ", with the others held fixed" * has_others
    return if_defined(slope, text(*unit, " goes with ", amount, " in ", y, f", on average{held}."))


def _intercept_sentence(derivation: Derivation) -> Live:
    data, intercept = derivation.data, derivation.coefficients[0]
    low, high = data.ends(data.subject.design.predictors[0])
    outside = when(
        f"OR({low}>0,{high}<0)",
        low.value > 0 or high.value < 0,
        " That is outside the data, so it may have no real meaning.",
        "",
    )
    value = readable(intercept, 6, data.subject.y_spread)
    return if_defined(
        intercept, text("Where ", data.x_names[0], " is 0, the line puts ", data.y_name, " at ", value, ".", outside)
    )
