"""What a fit means, in words that a manager can read. The command's summary and the report both use these."""

import shlex
from collections import Counter
from collections.abc import Iterable

from regfuncs.core.curves import EXPONENTIAL, LOGS, LOGS_X, LOGS_Y, POWER, is_only_logged
from regfuncs.core.diagnostics import Verdict
from regfuncs.core.equation import FEWEST_DIGITS, format_number
from regfuncs.core.solution import Solution
from regfuncs.core.trends import Trend, level_trends, rates, trend

DIGITS = 4


def readable(value: float, digits: int = FEWEST_DIGITS) -> str:
    """With thousands separators."""
    text = format_number(value, digits)
    return f"{float(text):,}".removesuffix(".0") if 1000 <= abs(float(text)) < 1e15 else text


def _amount(value: float, is_relative: bool) -> str:
    return readable(100 * value, DIGITS) + "%" if is_relative else readable(value, DIGITS)


def _change(change: float, low: float | None, high: float | None, is_relative: bool, per: str, level: float) -> str:
    """Like `falls by 2.5% a year (95% interval 1% to 4%)`. The interval is of the change in the direction named, and
    none is named if it includes 0."""
    if low is not None and high is not None and low < 0 < high:
        verb, sign = "shows no clear trend: a change of", 1
    elif not change:
        return f"changes by 0 {per}"
    else:
        verb, sign = ("falls by", -1) if change < 0 else ("grows by" if is_relative else "rises by", 1)
    text = f"{verb} {_amount(sign * change, is_relative)} {per}"
    if low is None or high is None or low == high:
        return text
    first, second = (_amount(end, is_relative) for end in sorted((sign * low, sign * high)))
    return f"{text} ({100 * level:g}% interval {first} to {second})"


def _others_held(fit: Solution, named: int = 1) -> str:
    return ", with the other predictors held fixed" * (len(fit.model.predictors) > named)


def per_text(found: Trend) -> str:
    return "an hour" if found.unit == "hour" else f"a {found.unit}"


def when_text(found: Trend) -> str:
    return f"{'in' if isinstance(found.date, int) else 'on'} {found.date}"


def _trend_clause(fit: Solution, found: Trend, level: float) -> str:
    name = fit.model.observed[0] if found.is_relative else fit.response
    return f"{name} {_change(found.change, found.low, found.high, found.is_relative, per_text(found), level)}"


def trend_sentence(fit: Solution, level: float = 0.95) -> str | None:
    """For a fit over dates or years: the change per day, month or year, and the fitted level at a real date."""
    if (found := trend(fit.model, level)) is None:
        return None
    text = f"{_trend_clause(fit, found, level)}{_others_held(fit)}."
    if found.date is None or found.fitted is None:
        return text
    averaged = ", with the other terms at their averages" * found.is_averaged
    return f"{text} The fitted level {when_text(found)} is {readable(found.fitted)}{averaged}."


def level_trend_sentences(fit: Solution, level: float = 0.95) -> list[str]:
    """For `sales ~ date * region`, the change in each region."""
    return [
        f"Where {category} is {label}, {_trend_clause(fit, found, level)}{_others_held(fit, 2)}."
        for (category, label), found in level_trends(fit.model, level).items()
    ]


def _per_rise(fit: Solution, name: str) -> str:
    return f"for each rise of {'1%' if fit.curve in LOGS_X else 1} in {name}"


def curve_sentence(fit: Solution, level: float = 0.95) -> str | None:
    """A curve's growth rate or elasticity. Over dates, `trend_sentence` gives the growth."""
    said = []
    for rate in rates(fit.model, level):
        elasticity = f": an elasticity of {readable(rate.coefficient, DIGITS)}" * (fit.curve == POWER)
        change = _change(rate.change, rate.low, rate.high, fit.curve in LOGS_Y, _per_rise(fit, rate.name), level)
        said.append(f"{fit.response} {change}{_others_held(fit)}{elasticity}.")
    return " ".join(said) or None


def brief_changes(fits: Iterable[Solution]) -> list[str]:
    """For a table of groups: each one's trend or curve's rates, like `14.33% a year`, all in the first's unit."""
    changes, unit = [], None
    for fit in fits:
        said = [f"{_amount(own.change, fit.curve in LOGS_Y)} {_per_rise(fit, own.name)}" for own in rates(fit.model)]
        if found := trend(fit.model, unit=unit):
            unit = found.unit
            said.insert(0, f"{_amount(found.change, found.is_relative)} {per_text(found)}")
        changes.append("; ".join(said))
    return changes


def prediction_sentences(fit: Solution) -> list[str]:
    """What a reader of its predictions might not expect."""
    said, design = [], fit.model.design
    if design.is_transformed:
        said.append(f"Predictions are of {fit.response}.")
        name, numbers = design.observed[0], design.numbers & set(design.predictors)
        if numbers and design.response.expression in [(log, ("input", name)) for log in LOGS]:
            is_power = all(is_only_logged(design, number) for number in numbers)
            curve = POWER if is_power else EXPONENTIAL
            said[0] += f" For {name} itself, leave out the {'logs' if is_power else 'log'} and give --curve {curve}."
    if fit.model.has_absorbed:
        said.append("Absorbed effects give predictions no intervals; for those, write | name as + C(name).")
    return said


def scale_sentence(fit: Solution) -> str | None:
    if fit.curve not in LOGS_Y or fit.df is None:
        return None
    return f"The curve is fitted to log({fit.response}), which r², the ANOVA and the coefficients describe."


def verdict_sentence(verdict: Verdict) -> str | None:
    """Why the significance should not be taken at face value, and the option that allows for it."""
    if name := verdict.autocorrelated_along:
        return (
            f"The residuals are strongly autocorrelated along {name}, so the p-values and intervals overstate the"
            f" certainty; allow for that with --se newey_west --order-by {shlex.quote(name)}."
        )
    if verdict.needs_weights:
        return (
            "The residuals fan out, so the intervals for new values and inverse predictions are too wide at one end and"
            " too narrow at the other; give --weights a column of 1/variance. Robust errors do not mend those."
        )
    if verdict.fans_out:
        return "The residuals fan out, so the p-values and intervals may mislead; allow for that with --se robust."
    return None


def group_verdict_sentences(verdicts: Iterable[Verdict]) -> list[str]:
    counts = Counter(filter(None, map(verdict_sentence, verdicts)))
    return [f"In {count:,} of the groups: {text}" for text, count in counts.items()]
