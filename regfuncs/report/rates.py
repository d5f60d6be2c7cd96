"""Rates of change in words, as formulas. They restate `regfuncs.sentences`, and a test holds them to it."""

from typing import NamedTuple

from regfuncs.core.curves import LOGS_X, POWER
from regfuncs.core.design import inputs_in
from regfuncs.core.serials import as_date
from regfuncs.core.trends import DAYS_IN, Trend, rates
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import Live, if_defined, number, text, when, written
from regfuncs.report.plots import Plots
from regfuncs.report.summary_tables import Results
from regfuncs.sentences import DIGITS


class _Change(NamedTuple):
    """A coefficient and its interval, times `step`. If `is_relative` they are of a log, and so become percentages."""

    cells: tuple[Live, Live, Live]
    values: tuple[float | None, float | None, float | None]  # the core's, after that
    step: str
    is_relative: bool
    scale: float

    def amount(self, index: int, sign: int = 1) -> Live:
        change, factor = f"{self.cells[index]}*{self.step}", sign * (100 if self.is_relative else 1)
        formula = f"(EXP({change})-1)" if self.is_relative else change
        shown = written(Live(f"{factor}*{formula}", factor * number(Live("", self.values[index]))), DIGITS, self.scale)
        return text(shown, "%") if self.is_relative else shown

    def said(self, per: Live, percent: str) -> Live:
        """Like `falls by 2.5% a year (95% interval 1% to 4%)`."""
        estimate, low, high = self.cells
        ways = []
        for verb, sign, ends in ("falls", -1, (2, 1)), ("grows" if self.is_relative else "rises", 1, (1, 2)):
            first, second = (self.amount(end, sign) for end in ends)
            interval = text(f" ({percent} interval ", first, " to ", second, ")")
            has_interval = when(f"N({low})<N({high})", number(low) < number(high), interval, "")
            ways.append(text(f"{verb} by ", self.amount(0, sign), " ", per, has_interval))
        shown = written(estimate, DIGITS, self.scale)
        moving = when(f"{estimate}<0", number(estimate) < 0, *ways)
        return when(f"{shown}=0", shown.value == "0", text("changes by 0 ", per), moving)


def _held(derivation: Derivation) -> str:
    return ", with the other predictors held fixed" * (len(derivation.data.subject.design.predictors) > 1)


def trend_sentences(derivation: Derivation, results: Results, trend: Trend) -> tuple[Live, Live | str]:
    """The change per day, month or year, and the fitted level at a real date."""
    data, subject = derivation.data, derivation.data.subject
    at = trend.term + subject.fit.model.has_intercept
    slope, values = results.coefficients[at], (trend.change, trend.low, trend.high)
    cells, step = (slope, *results.intervals[at]), repr(DAYS_IN[trend.unit])
    change = _Change(cells, values, step, trend.is_relative, subject.term_scales[at])
    name = data.input_name(subject.design.observed[0]) if trend.is_relative else data.y_name
    per = text("an hour" if trend.unit == "hour" else f"a {trend.unit}")
    rate = text(name, " ", change.said(per, subject.percent), _held(derivation), ".")
    headline = if_defined(slope, rate, "No line can be fitted")
    if trend.date is None or trend.fitted is None:
        return headline, ""
    serial, means = subject.ranges[trend.name][1], derivation.means
    level = f"{means[-1]}+{slope}*({serial!r}-{means[trend.term]})" if means else f"{slope}*{serial!r}"
    shown = written(Live(f"EXP({level})" if trend.is_relative else level, trend.fitted))
    averaged = ", with the other terms at their averages" * trend.is_averaged
    return headline, if_defined(slope, text(f"The fitted level on {trend.date} is ", shown, f"{averaged}."))


def curve_sentences(derivation: Derivation, results: Results) -> list[Live]:
    """The growth rate or elasticity in each of a curve's numbers."""
    data, subject, said = derivation.data, derivation.data.subject, []
    curve, terms = subject.original.curve, subject.design.terms()
    for rate in rates(subject.original.model, subject.level):
        at = subject.fit.model.has_intercept + [rate.name in inputs_in(term.value) for term in terms].index(True)
        slope, (rise, step) = results.coefficients[at], ("1%", "LN(1.01)") if curve in LOGS_X else ("1", "1")
        cells, values = (slope, *results.intervals[at]), (rate.change, rate.low, rate.high)
        change = _Change(cells, values, step, subject.has_way_back, subject.term_scales[at])
        words = change.said(text(f"for each rise of {rise} in ", data.input_name(rate.name)), subject.percent)
        ending = text(": an elasticity of ", written(slope, DIGITS, change.scale), ".") if curve == POWER else "."
        said.append(if_defined(slope, text(data.own_y_name, " ", words, _held(derivation), ending)))
    return said


def span_sentence(plots: Plots) -> Live | None:
    """For a fit over time that has no single rate: its values at the first date and the last."""
    ends = plots.subject.ranges[plots.along]
    if not all(dates := list(map(as_date, ends))):
        return None
    _, fitted = plots.fitted_at([Live(f"({end!r})", end) for end in ends])
    first, last = (written(fitted.cell(index)) for index in (0, 1))
    sentence = text(
        "The fitted ", plots.data.own_y_name, " goes from ", first, f" on {dates[0]} to ", last, f" on {dates[1]}."
    )
    return if_defined(fitted.cell(0), sentence, "No line can be fitted")
