"""Formulas for the x at which a fit in one number reaches a height, for the shapes that have a closed form."""

from collections.abc import Callable
from typing import NamedTuple

from regfuncs.core.branches import derivative
from regfuncs.core.design import Expression
from regfuncs.report.derivation import Derivation
from regfuncs.report.live import number
from regfuncs.report.terms import formula_of

_UNDO = {"log": "EXP({})", "log2": "2^({})", "log10": "10^({})"}


class Root(NamedTuple):
    x: str
    slope: str  # the fit's, at x
    shares: list[str]  # each centred term's in that slope


Solver = Callable[[str, str], Root]  # from formulas for the height, and for x once it is found


def solver_for(derivation: Derivation) -> Solver | None:
    subject = derivation.data.subject
    x: Expression = ("input", subject.design.predictors[0])
    values = [term.value for term in subject.design.terms()]
    if len(values) == 1 and (values[0] == x or (values[0][0] in _UNDO and values[0][1] == x)):
        return lambda height, found: _of_line(derivation, values[0], height, found)
    if values == [x, ("^", x, ("number", 2.0))] and not _turns(derivation):
        return lambda height, found: _of_parabola(derivation, height, found)
    return None


def _of_line(derivation: Derivation, term: Expression, height: str, found: str) -> Root:
    (slope,), means = derivation.slopes, derivation.means
    value = f"{means[0]}+({height}-{means[1]})/{slope}" if means else f"{height}/{slope}"
    share = formula_of(derivative(term), {derivation.data.subject.design.predictors[0]: found})
    return Root(_UNDO.get(term[0], "{}").format(value), f"{slope}*{share}", [share])


def _turns(derivation: Derivation) -> bool:
    (low, high), (b, c) = derivation.data.subject.fit.model.ranges[0], map(number, derivation.slopes)
    centre = number(derivation.centre) if derivation.centre else 0
    return not (b + 2 * c * (low - centre)) * (b + 2 * c * (high - centre)) > 0


def _of_parabola(derivation: Derivation, height: str, found: str) -> Root:
    """Of a + b·t + c·t², on the side where the data are, in the form that does not cancel when c is small."""
    (b, c), means, centre = derivation.slopes, derivation.means, derivation.centre or 0
    rise = f"({height}-{means[2]}+{b}*{means[0]}+{c}*{means[1]})" if means else height
    ends = derivation.data.ends(derivation.data.subject.design.predictors[0])
    low, high = (f"SIGN({b}+2*{c}*({end}-{centre}))" for end in ends)
    x = f"IF({low}={high},{centre}+2*{rise}/({b}+{low}*SQRT({b}^2+4*{c}*{rise})),NA())"
    return Root(x, f"({b}+2*{c}*({found}-{centre}))", ["1", f"2*({found}-{centre})"])
