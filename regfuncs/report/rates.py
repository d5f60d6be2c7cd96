"""Rates of change in words, as formulas. They restate `regfuncs.sentences`, and a test holds them to it."""

from collections.abc import Sequence

from regfuncs.core.curves import LOGS_X, LOGS_Y, POWER
from regfuncs.core.design import inputs_in
from regfuncs.core.model import Model
from regfuncs.core.serials import as_date
from regfuncs.core.trends import Rate, Trend, level_trends, rates
from regfuncs.report.charts import store, store_text
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import Live, if_defined, number, readable, text, when, written
from regfuncs.report.plots import Plots
from regfuncs.report.sheet import Sheet
from regfuncs.report.summary_tables import Results
from regfuncs.report.uncertainty import Uncertainty
from regfuncs.sentences import DIGITS, per_text, when_text


def changes_of(slopes: Sequence[Live | str], found: Trend | Rate, step: str, is_relative: bool) -> list[Live]:
    """From a slope and its interval, the change in a `step` and its interval. A log's are fractions."""
    form, values = "(EXP({}*{})-1)" if is_relative else "{}*{}", (found.change, found.low, found.high)
    return [Live(form.format(slope, step), value) for slope, value in zip(slopes, values, strict=True)]


def trend_changes(results: Results, at: int, trend: Trend) -> list[Live]:
    """`at` is the slope's place among the coefficients."""
    return changes_of(results.with_interval(at), trend, repr(trend.step), trend.is_relative)


def rate_changes(results: Results, rate: Rate, model: Model) -> list[Live]:
    step = "LN(1.01)" if model.curve in LOGS_X else "1"
    return changes_of(results.with_interval(_place_of(rate, model)), rate, step, model.curve in LOGS_Y)


def _said(changes: Sequence[Live], is_relative: bool, scale: float, per: str | Live, percent: str) -> Live:
    """Like `falls by 2.5% a year (95% interval 1% to 4%)`."""
    change, low, high = changes

    def way(verb: str | Live, sign: int) -> Live:
        factor, unit = (100 * sign, ["%"]) if is_relative else (sign, [])
        amount, *ends = (
            text(readable(Live(f"{factor}*{own}", factor * number(own)), DIGITS, scale), *unit) for own in changes
        )
        interval = text(f" ({percent} interval ", ends[::sign][0], " to ", ends[::sign][1], ")")
        has_interval = when(f"IFERROR({low}+0<{high}+0,FALSE)", number(low) < number(high), interval, "")
        return text(verb, amount, " ", per, has_interval)

    shown, is_unclear = written(change, DIGITS, scale), spans_zero(low, high)
    rising = when(*is_unclear, "shows no clear trend: a change of ", "grows by " if is_relative else "rises by ")
    falling = f"AND({change}<0,NOT({is_unclear[0]}))", number(change) < 0 and not is_unclear[1]
    is_flat = f"AND({shown}=0,NOT({is_unclear[0]}))", shown.value == "0" and not is_unclear[1]
    return when(*is_flat, text("changes by 0 ", per), when(*falling, way("falls by ", -1), way(rising, 1)))


def spans_zero(low: Live, high: Live) -> tuple[str, bool]:
    """A condition for `when`."""
    return f"IFERROR(AND({low}+0<0,{high}+0>0),FALSE)", number(low) < 0 < number(high)


def _held(derivation: Derivation, named: int = 1) -> str:
    return ", with the other predictors held fixed" * (len(derivation.data.subject.design.predictors) > named)


def _trend_clause(derivation: Derivation, trend: Trend, changes: Sequence[Live]) -> Live:
    data, subject = derivation.data, derivation.data.subject
    name = data.input_name(subject.design.observed[0]) if trend.is_relative else data.y_name
    scale = subject.term_scales[trend.term + subject.fit.model.has_intercept]
    return text(name, " ", _said(changes, trend.is_relative, scale, per_text(trend), subject.percent))


def trend_sentences(derivation: Derivation, results: Results, trend: Trend) -> tuple[Live, Live | str]:
    """The change per day, month or year, and the fitted level at a real date."""
    subject = derivation.data.subject
    at = trend.term + subject.fit.model.has_intercept
    slope, clause = results.coefficients[at], _trend_clause(derivation, trend, trend_changes(results, at, trend))
    headline = if_defined(slope, text(clause, _held(derivation), "."), "No line can be fitted")
    if trend.date is None or trend.fitted is None:
        return headline, ""
    serial, means = subject.ranges[trend.name][1], derivation.means
    level = f"{means[-1]}+{slope}*({serial!r}-{means[trend.term]})" if means else f"{slope}*{serial!r}"
    shown = readable(Live(f"EXP({level})" if trend.is_relative else level, trend.fitted))
    averaged = ", with the other terms at their averages" * trend.is_averaged
    return headline, if_defined(slope, text(f"The fitted level {when_text(trend)} is ", shown, f"{averaged}."))


def level_trend_sentences(derivation: Derivation, errors: Uncertainty, sheet: Sheet) -> list[Live]:
    """For `sales ~ date * region`, the change in each region. `sheet` is the hidden one."""
    subject, said = derivation.data.subject, []
    model, terms = subject.fit.model, subject.design.terms()
    for (category, label), trend in level_trends(model, subject.level).items():
        shared = [at for at, term in enumerate(terms) if term.value == ("input", trend.name) and not term.levels]
        places = sorted({*shared, trend.term})
        slope = "+".join(str(derivation.coefficients[model.has_intercept + at]) for at in places)
        ends = [f"({slope}{sign}{errors.t_value}*SQRT({errors.of_sum(places)}))" for sign in "-+"]
        stored = store(sheet, "Change", changes_of([f"({slope})", *ends], trend, repr(trend.step), trend.is_relative))
        changes = list(map(stored.cell, range(3)))
        where, clause = store_text(sheet, f"Where {category} is {label},"), _trend_clause(derivation, trend, changes)
        said.append(if_defined(changes[0], text(where, " ", clause, _held(derivation, 2), ".")))
    return said


def _place_of(rate: Rate, model: Model) -> int:
    return model.has_intercept + [rate.name in inputs_in(term.value) for term in model.design.terms()].index(True)


def curve_sentences(derivation: Derivation, results: Results) -> list[Live]:
    """The growth rate or elasticity in each of a curve's numbers."""
    data, subject, said = derivation.data, derivation.data.subject, []
    curve = subject.original.curve
    for rate in rates(subject.original.model, subject.level):
        at = _place_of(rate, subject.fit.model)
        slope, scale = results.coefficients[at], subject.term_scales[at]
        per = text(f"for each rise of {'1%' if curve in LOGS_X else 1} in ", data.input_name(rate.name))
        words = _said(
            rate_changes(results, rate, subject.original.model), subject.has_way_back, scale, per, subject.percent
        )
        ending = text(": an elasticity of ", readable(slope, DIGITS, scale), ".") if curve == POWER else "."
        said.append(if_defined(slope, text(data.own_y_name, " ", words, _held(derivation), ending)))
    return said


def span_sentence(plots: Plots) -> Live | None:
    """For a fit over time that has no single rate: its values at the first date and the last."""
    ends = plots.subject.ranges[plots.along]
    if not all(dates := list(map(as_date, ends))):
        return None
    _, fitted = plots.fitted_at([Live(f"({end!r})", end) for end in ends])
    first, last = (readable(fitted.cell(index)) for index in (0, 1))
    sentence = text(
        "The fitted ", plots.data.own_y_name, " goes from ", first, f" on {dates[0]} to ", last, f" on {dates[1]}."
    )
    return if_defined(fitted.cell(0), sentence, "No line can be fitted")
