"""The fitted equation as text, with enough digits to reproduce the fitted values."""

import math
from collections.abc import Sequence

from regfuncs.core.curves import EXPONENTIAL, LOGS_Y, POWER
from regfuncs.core.layout import TRACE, Head
from regfuncs.core.model import Model

FEWEST_DIGITS, MOST_DIGITS = 6, 15
TOLERANCE = 1e-4  # of y's standard deviation: how far the printed equation may stray from the fit
LARGEST_EXPONENT = 30


def equation(model: Model) -> str | None:
    """Like `y = -0.144848x + 6.40121`. A lone plain predictor is always x; other terms go by their names."""
    if math.isnan(model.words[Head.rank]):
        return None
    digits = digits_needed(model)
    centres, gap = model.offsets.centres, model.offsets.gap
    raw = [value for value, _ in _terms(model)]
    names: Sequence[str] = model.terms if model.recipe or len(model.predictors) > 1 else ["x"]
    if digits is not None or not model.has_intercept:
        return _write_curve(model, raw, digits or 17) or _write(model, raw, names, digits or 17)
    # With so large an offset the terms cancel beyond a double's digits, so measure x from its centre.
    shifted = model.words[centres + gap - len(raw) : centres + gap]
    coefficients = [math.nan if math.isnan(estimate) else value for estimate, value in zip(raw, shifted, strict=True)]
    names = [f"({name}{_signed(-model.words[centres + index], 0)})" for index, name in enumerate(names)]
    return _write(model, coefficients, names, 10)


def digits_needed(model: Model) -> int | None:
    """How many digits the raw coefficients need, or None if a double has too few."""
    terms = [(value, size) for value, size in _terms(model) if math.isfinite(value)]
    allowed = TOLERANCE * model.words[Head.y_spread]
    if not allowed > 0:  # a constant y
        return FEWEST_DIGITS if all(float(f"{value:.6g}") == value for value, _ in terms) else MOST_DIGITS
    if sum(abs(value) * size for value, size in terms) * 2.0**-53 > allowed:
        return None
    for digits in range(FEWEST_DIGITS, MOST_DIGITS + 1):
        if sum(abs(float(f"{value:.{digits}g}") - value) * size for value, size in terms) <= allowed:
            return digits
    return None


def _terms(model: Model) -> list[tuple[float, float]]:
    """Each raw coefficient, intercept first, with its term's usual size. One that is only the trace of the inputs'
    rounding, as in y = 1.1x - 1.5e-16, is 0."""
    words, offsets = model.words, model.offsets
    sizes = [1.0, *words[offsets.reaches : offsets.centres]]
    while len(sizes) <= model.degree:
        sizes.append(sizes[-1] * sizes[1])
    pairs = zip(words[offsets.estimates : offsets.errors], sizes, strict=True)
    return [(0.0 if abs(value) * size < TRACE * words[Head.y_spread] else value, size) for value, size in pairs]


def _write(model: Model, coefficients: Sequence[float], names: Sequence[str], digits: int) -> str:
    if model.degree > 1:
        order = [(power, names[0] + (f"^{power}" if power > 1 else "")) for power in range(model.degree, 0, -1)]
    else:
        times = "*" if len(names) > 1 or model.recipe else ""
        order = [(index + 1, times + name) for index, name in enumerate(names)]
    order += [(0, "")] * model.has_intercept
    text = "".join(_signed(coefficients[at], digits) + name for at, name in order if math.isfinite(coefficients[at]))
    if model.has_absorbed:
        text += "".join(f" + effect[{factor.name}]" for factor in model.design.absorbed)
    right = ("-" if text.startswith(" -") else "") + text[3:]
    if model.curve:
        return f"y = e^({right})" if model.curve in LOGS_Y else f"y = {right}"
    left = model.response if model.recipe and model.design.response.expression[0] != "input" else "y"
    return f"{left} = {right}"


def _write_curve(model: Model, coefficients: Sequence[float], digits: int) -> str | None:
    """A trendline in one x, as in `y = 3.2·e^(0.1x)`. A factor too far from 1 to read, as over dates, stays in the
    exponent."""
    if not model.curve or not model.is_line or model.has_absorbed:
        return None
    intercept, slope = coefficients[0] if model.has_intercept else 0.0, format_number(coefficients[1], digits)
    if model.curve not in LOGS_Y:
        return f"y = {slope}·ln(x)" + _signed(intercept, digits) * model.has_intercept
    if abs(intercept) > LARGEST_EXPONENT:
        return None if model.curve == POWER else f"y = e^({slope}x{_signed(intercept, digits)})"
    factor = f"{format_number(math.exp(intercept), digits)}·" * model.has_intercept
    return f"y = {factor}e^({slope}x)" if model.curve == EXPONENTIAL else f"y = {factor}x^{slope}"


def _signed(value: float, digits: int) -> str:
    return (" - " if value < 0 else " + ") + format_number(abs(value), digits)


def format_number(value: float, digits: int = FEWEST_DIGITS) -> str:
    """Rounded to significant digits (0 for all), with an exponent only for the very large and the very small."""
    return repr(float(f"{value:.{digits}g}") if digits else value).removesuffix(".0")
