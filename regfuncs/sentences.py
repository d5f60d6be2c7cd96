"""What a fit means, in words that a manager can read. The command's summary and the report both use these."""

import shlex

from regfuncs.core.curves import LOGS_X, LOGS_Y, POWER
from regfuncs.core.diagnostics import Verdict
from regfuncs.core.equation import format_number
from regfuncs.core.solution import Solution
from regfuncs.core.trends import rates, trend

DIGITS = 4


def _amount(value: float, is_relative: bool) -> str:
    return format_number(100 * value, DIGITS) + "%" if is_relative else format_number(value, DIGITS)


def _change(change: float, low: float | None, high: float | None, is_relative: bool, per: str, level: float) -> str:
    """Like `falls by 2.5% a year (95% interval 1% to 4%)`. The interval is of the change in the direction named."""
    if not change:
        return f"changes by 0 {per}"
    text = f"{'falls' if change < 0 else 'grows' if is_relative else 'rises'} by {_amount(abs(change), is_relative)}"
    if low is None or high is None or low == high:
        return f"{text} {per}"
    ends = [_amount(end, is_relative) for end in ((low, high) if change > 0 else (-high, -low))]
    return f"{text} {per} ({100 * level:g}% interval {ends[0]} to {ends[1]})"


def _others_held(fit: Solution) -> str:
    return ", with the other predictors held fixed" * (len(fit.model.predictors) > 1)


def trend_sentence(fit: Solution, level: float = 0.95) -> str | None:
    """For a fit over dates: the change per day, month or year, and the fitted level at a real date."""
    if (found := trend(fit.model, level)) is None:
        return None
    name = fit.model.observed[0] if found.is_relative else fit.response
    per = "an hour" if found.unit == "hour" else f"a {found.unit}"
    text = f"{name} {_change(found.change, found.low, found.high, found.is_relative, per, level)}{_others_held(fit)}."
    if found.date is None or found.fitted is None:
        return text
    averaged = ", with the other terms at their averages" * found.is_averaged
    return f"{text} The fitted level on {found.date} is {format_number(found.fitted)}{averaged}."


def curve_sentence(fit: Solution, level: float = 0.95) -> str | None:
    """A curve's growth rate or elasticity. Over dates, `trend_sentence` gives the growth."""
    said = []
    for rate in rates(fit.model, level):
        per = f"for each rise of {'1%' if fit.curve in LOGS_X else 1} in {rate.name}"
        elasticity = f": an elasticity of {format_number(rate.coefficient, DIGITS)}" * (fit.curve == POWER)
        change = _change(rate.change, rate.low, rate.high, fit.curve in LOGS_Y, per, level)
        said.append(f"{fit.response} {change}{_others_held(fit)}{elasticity}.")
    return " ".join(said) or None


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
    if verdict.fans_out:
        return "The residuals fan out, so the p-values and intervals may mislead; allow for that with --se robust."
    return None
