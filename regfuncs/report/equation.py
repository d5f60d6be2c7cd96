"""The fitted equation as a formula that follows the data, and what its letters stand for."""

from regfuncs import tables
from regfuncs.core.equation import digits_needed
from regfuncs.render import MOST_WRITTEN
from regfuncs.report.derivation import Data, Derivation
from regfuncs.report.live import Live, if_defined, size_of, text, when, written
from regfuncs.report.subject import Subject


def _left_side(subject: Subject) -> str:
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
    parts: list[str | Live] = ["y" if _left_side(data.subject) == "y" else data.y_name, " = "]
    for index, ((cell, scale), name) in enumerate(terms + [(cells[0], [])] * fit.model.has_intercept):
        shown = written(cell, digits or 15, scale)
        sign = when(f"{shown}<0", shown.value.startswith("-"), " - ", " + ")
        parts += [sign, written(size_of(cell), digits or 15, scale), *name] if index else [shown, *name]
    return if_defined(derivation.coefficients[-1], text(*parts), "No line can be fitted")


def letters_sentence(data: Data) -> str | Live:
    subject, fit = data.subject, data.subject.fit
    remarks = " Dates count as days since 1899-12-30." * bool(tables.units_sentence(fit))
    remarks += " The fit is by weighted least squares." * (subject.weights is not None)
    letters = {"y": data.y_name} if _left_side(subject) == "y" else {}
    letters |= {"x": data.x_names[0]} if subject.is_plain and len(data.x_names) == 1 else {}
    if all(letter == name.value for letter, name in letters.items()):
        return remarks.strip()
    parts = [part for letter, name in letters.items() for part in (" and ", f"{letter} is ", name)]
    return text(*parts[1:], f".{remarks}")
