"""Excel's trendlines: least squares on the logs, and the way back to y's own scale."""

from typing import Any

import numpy as np

from regfuncs.core.design import DATE, Design, Expression, Part
from regfuncs.errors import InputError

EXPONENTIAL, POWER, LOGARITHMIC = CURVES = "exponential", "power", "logarithmic"
LOGS_Y, LOGS_X = (EXPONENTIAL, POWER), (POWER, LOGARITHMIC)
LOGS = "log", "log2", "log10"
_LEVELS = "fitted", "ci_low", "ci_high", "pi_low", "pi_high"


def check_curve(curve: Any) -> None:
    if curve is not None and not (isinstance(curve, str) and curve in CURVES):
        raise InputError(f"curve is {curve!r}; give {', '.join(map(repr, CURVES[:-1]))} or {CURVES[-1]!r}")


def with_curve(design: Design, curve: str | None) -> Design:
    """For a design whose kinds are known. The response keeps y's name, since predictions are on y's scale."""
    check_curve(curve)
    if curve is None:
        return design
    response, variables = design.response, list(design.variables)
    if response.expression[0] != "input":
        raise InputError(f"curve gives predictions of a plain column, not of {response.name}; leave out one of the two")
    if curve in LOGS_Y:
        response = Part(response.name, _log(design, response, curve).expression)
    numbers = [at for at in range(len(variables)) if at not in design.categories]
    if not numbers:
        raise InputError("a curve needs a number or a date among its predictors, and these are all categories")
    for at in numbers:
        (part, *powers), name = variables[at].parts, variables[at].name
        if powers or part.expression[0] != "input":
            raise InputError(f"curve takes plain columns, not {name}; for other shapes write log(…) in a formula")
        if curve in LOGS_X:
            logged = _log(design, part, curve)
            variables[at] = variables[at]._replace(name=logged.name, parts=(logged,))
    return design._replace(response=response, variables=tuple(variables), curve=curve)


def _log(design: Design, part: Part, curve: str) -> Part:
    name = part.expression[1]
    if design.kinds[design.inputs.index(name)] == DATE:
        raise InputError(
            f"the {curve} curve takes the log of {name}, and a date has no natural zero; count the days from a start"
        )
    return Part(f"log({name})", ("log", part.expression))


def spans_decades(values: np.ndarray) -> bool:
    """Whether logged values range so widely that they need a log axis."""
    return bool(0 < values.min() <= values.max() / 100)


def is_only_logged(design: Design, name: str) -> bool:
    """Whether a predictor enters the model only through its log, in a curve or a formula."""

    def is_bare(expression: Expression) -> bool:
        if expression[0] in ("input", "number"):
            return expression == ("input", name)
        is_its_log = expression[0] in LOGS and expression[1][0] == "input"
        return not is_its_log and any(map(is_bare, expression[1:]))

    return not any(is_bare(variable.expression) for variable in design.named)


def without_way_back(design: Design) -> Design:
    """The same terms as a formula would give, which predicts on the scale of its left side."""
    name = f"log({design.response.name or 'y'})" if design.curve in LOGS_Y else design.response.name
    return design._replace(response=design.response._replace(name=name), curve=None)


def to_own_scale(fields: dict[str, np.ndarray]) -> None:
    """From the logs, in place. `se_fit` is the delta method's. Leverage and the measures of influence stay as they
    are, since they describe the least squares."""
    with np.errstate(all="ignore"):
        for name in fields.keys() & _LEVELS:
            np.exp(fields[name], out=fields[name])
        if "se_fit" in fields:
            fields["se_fit"] *= fields["fitted"]
        if "residual" in fields:
            fields["residual"][:] = fields["fitted"] * np.expm1(fields["residual"])
    for values in fields.values():
        values[np.isinf(values)] = np.nan
