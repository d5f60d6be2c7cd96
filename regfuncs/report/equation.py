"""The fitted equation as a formula that follows the data, and what its letters stand for."""

from collections.abc import Sequence

from regfuncs import tables
from regfuncs.core.curves import LOGARITHMIC, POWER
from regfuncs.core.equation import LARGEST_EXPONENT, digits_needed
from regfuncs.render import MOST_WRITTEN
from regfuncs.report.derivation import Data, Derivation
from regfuncs.report.live import Live, exp_of, if_defined, number, size_of, text, when, written
from regfuncs.report.subject import Subject

Coefficient = tuple[Live, float]  # with the size at which it would matter


def _calls_it_y(subject: Subject) -> bool:
    return subject.design.response.expression[0] == "input" or subject.has_way_back


def _is_too_long(subject: Subject) -> bool:
    """If so, the model's formula stands in for it."""
    return len(subject.fit.model.terms) > MOST_WRITTEN and not subject.is_plain


def equation(derivation: Derivation) -> Live | str:
    data, fit = derivation.data, derivation.data.subject.original
    digits = digits_needed(fit.model) if fit.df is not None else 6
    if _is_too_long(data.subject):
        return str(fit.formula)
    if not data.subject.is_live or len(fit.model.terms) > MOST_WRITTEN:  # a formula may have 8,192 characters
        return fit.equation() or "No line can be fitted"
    names: list[list[str | Live]] = [[f"x^{power}" if power > 1 else "x"] for power in range(1, fit.model.degree + 1)]
    if len(data.x_names) > 1 or not data.subject.is_plain:
        names = [["*", name] for name in data.x_names]
    cells = list(zip(derivation.coefficients, data.subject.term_scales, strict=True))
    terms = list(zip(cells[fit.model.has_intercept :], names, strict=True))[:: -1 if fit.model.degree > 1 else 1]
    right = _sum(terms + [(cells[0], [])] * fit.model.has_intercept, digits or 15)
    if data.subject.has_way_back:
        right = text("e^(", right, ")")
    if fit.curve and fit.is_line:
        right = _curve(fit.curve, cells, digits or 15) or right
    left = "y" if _calls_it_y(data.subject) else data.y_name
    return if_defined(derivation.coefficients[-1], text(left, " = ", right), "No line can be fitted")


def _sum(terms: Sequence[tuple[Coefficient, Sequence[str | Live]]], digits: int) -> Live:
    parts: list[str | Live] = []
    for (cell, scale), name in terms:
        shown = written(cell, digits, scale)
        sign = when(f"{shown}<0", shown.value.startswith("-"), " - ", " + ")
        parts += [sign, written(size_of(cell), digits, scale), *name] if parts else [shown, *name]
    return text(*parts)


def _curve(curve: str, cells: Sequence[Coefficient], digits: int) -> Live | None:
    """A trendline in one x. A factor too far from 1 to read stays in the exponent."""
    *intercepts, slope = cells
    constant: list[tuple[Coefficient, Sequence[str | Live]]] = [(own, []) for own in intercepts]
    if curve == LOGARITHMIC:
        return _sum([(slope, ["·ln(x)"]), *constant], digits)
    if any(abs(number(cell)) > LARGEST_EXPONENT for cell, _ in intercepts):
        return None if curve == POWER else text("e^(", _sum([(slope, ["x"]), *constant], digits), ")")
    factor = [text(written(exp_of(cell), digits), "·") for cell, _ in intercepts]
    shown = written(slope[0], digits, slope[1])
    return text(*factor, "x^", shown) if curve == POWER else text(*factor, "e^(", shown, "x)")


def letters_sentence(data: Data) -> str | Live:
    subject, fit = data.subject, data.subject.fit
    remarks = " Dates count as days since 1899-12-30." * bool(tables.units_sentence(fit))
    remarks += " The fit is by weighted least squares." * (subject.weights is not None)
    letters = {"y": data.own_y_name} if _calls_it_y(subject) else {}
    if len(fit.model.predictors) == 1 and (subject.is_plain or (subject.original.curve and fit.is_line)):
        letters["x"] = data.input_name(subject.design.predictors[0])
    if _is_too_long(subject) or all(letter == name.value for letter, name in letters.items()):
        return remarks.strip()
    parts = [part for letter, name in letters.items() for part in (" and ", f"{letter} is ", name)]
    return text(*parts[1:], f".{remarks}")
