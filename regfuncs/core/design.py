"""What to fit: the inputs and their kinds, the transforms, the effects and, once rows are seen, the levels."""

import functools
import itertools
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from regfuncs.core.layout import KIND_LETTERS, MAX_TERMS
from regfuncs.errors import InputError

# ("input", name), ("number", value), or an operator or a function's name followed by its operands.
Expression: TypeAlias = tuple[Any, ...]

NUMBER, DATE, CATEGORY, UNKNOWN = KIND_LETTERS  # the kinds of input
ONE: Expression = ("number", 1.0)
_VARIABLES = "variables", "absorbed"
CALENDARS = {
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "quarter": ("Q1", "Q2", "Q3", "Q4"),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
}


class Part(NamedTuple):
    name: str
    expression: Expression


class Variable(NamedTuple):
    """Numbers, or a category. A polynomial has a part for each power, and any other variable has one."""

    name: str
    parts: tuple[Part, ...]
    is_category: bool = False  # as written; a bare name is one if its input is
    baseline: str | None = None
    levels: tuple[str, ...] = ()  # the baseline first

    @property
    def expression(self) -> Expression:
        return self.parts[0].expression


class Term(NamedTuple):
    """A column of the design: `value` in the rows that have these levels, and 0 in the others."""

    name: str
    effect: int
    value: Expression
    levels: tuple[tuple[int, int], ...]  # a variable, and the place of its level


def inputs_in(expression: Expression) -> Iterator[str]:
    if expression[0] == "input":
        yield expression[1]
    elif expression[0] != "number":
        for operand in expression[1:]:
            yield from inputs_in(operand)


def bare(name: str) -> Variable:
    return Variable(name, (Part(name, ("input", name)),))


def powers(base: Part, degree: int, name: str) -> Variable:
    higher = [Part(f"{base.name}^{n}", ("^", base.expression, ("number", float(n)))) for n in range(2, degree + 1)]
    return Variable(name, (base, *higher))


def quoted(name: str) -> str:
    """As a formula would have it."""
    return name if name.replace(".", "_").isidentifier() and name[0] != "." else f"`{name.replace('`', '``')}`"


class Design(NamedTuple):
    formula: str
    response: Part
    variables: tuple[Variable, ...]
    effects: tuple[tuple[int, ...], ...]  # each is the product of some variables
    intercept: bool = True
    kinds: str = ""  # a letter for each of `inputs`, once they are known
    absorbed: tuple[Variable, ...] = ()  # categories that get no terms. Their levels are kept with the numbers
    curve: str | None = None  # the trendline that put the logs in the response and the variables

    @property
    def named(self) -> tuple[Variable, ...]:
        """Every variable on the right side."""
        return self.variables + self.absorbed

    @property
    def predictors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for variable in self.named for name in inputs_in(variable.expression)))

    @property
    def observed(self) -> tuple[str, ...]:
        """The inputs of the left side."""
        return tuple(dict.fromkeys(inputs_in(self.response.expression)))

    @property
    def is_transformed(self) -> bool:
        """Whether predictions are of a left side such as log(y), and not of a column."""
        return not self.curve and self.response.expression[0] != "input"

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.predictors + self.observed))

    @property
    def categories(self) -> list[int]:
        kinds = dict(zip(self.inputs, self.kinds, strict=False))
        return [
            index
            for index, (_, parts, is_category, *_) in enumerate(self.variables)
            if is_category or (parts[0].expression[0] == "input" and kinds.get(parts[0].expression[1]) == CATEGORY)
        ]

    @property
    def computed(self) -> set[str]:
        """The inputs that must be numbers or dates."""
        worked = [part.expression for variable in self.named for part in variable.parts]
        return {*self.observed, *[name for part in worked if part[0] != "input" for name in inputs_in(part)]}

    @property
    def numbers(self) -> set[str]:
        """The inputs that are not used only as categories."""
        own = [variable for at, variable in enumerate(self.variables) if at not in self.categories]
        return self.computed | {name for variable in own for name in inputs_in(variable.expression)}

    def effect_name(self, effect: int) -> str:
        return ":".join(self.variables[index].name for index in self.effects[effect])

    def with_kinds(self, kinds: str) -> "Design":
        known = dict(zip(self.inputs, kinds, strict=True))
        for name in sorted(self.computed):
            if known[name] == CATEGORY:
                role = "the left side" if name in self.observed else "a transform"
                raise InputError(f"{name!r} is text or a category, and {role} needs numbers; convert it first")
        for variable in self.named:
            if variable.expression[0] in CALENDARS and known[variable.expression[1][1]] not in (DATE, UNKNOWN):
                raise InputError(f"{variable.name} needs dates; for numbers that stand for categories use C(…)")
        return self._replace(kinds=kinds)

    def plain_degree(self, is_weighted: bool) -> int | None:
        """If the terms are just the inputs, or one input's powers, their degree. Such a fit needs no program."""
        is_bare = all(part.expression[0] == "input" for part in (self.response, *[v.parts[0] for v in self.variables]))
        if not is_bare or self.categories or self.effects != tuple((index,) for index in range(len(self.variables))):
            return None
        if self.absorbed or len(self.inputs) != len(self.variables) + 1:
            return None
        degree = max(len(variable.parts) for variable in self.variables)
        # Only a program sums the logs of the weights, which the likelihood needs.
        return (None if is_weighted else 1) if degree == 1 else degree if len(self.variables) == 1 else None

    def values_of(self, effect: Sequence[int]) -> list[Expression]:
        """The products of an effect's numbers."""
        numbers = [self.variables[index].parts for index in effect if index not in self.categories]
        return [_product(parts[::-1]) for parts in itertools.product(*numbers[::-1])]

    def terms(self) -> list[Term]:
        """In R's order and coding. Never none: if no category has a second level, the first stands as a constant."""
        categories, choices = set(self.categories), []
        for place, effect in enumerate(self.effects):
            choices.append([self._choices(index, place, categories) for index in effect])
        if (count := sum(math.prod(map(len, choice)) for choice in choices)) > MAX_TERMS:
            widest = max(range(len(choices)), key=lambda place: math.prod(map(len, choices[place])))
            raise InputError(too_many_terms(self.effect_name(widest), f"{count:,}"))
        terms = []
        for place, (effect, choice) in enumerate(zip(self.effects, choices, strict=True)):
            for backwards in itertools.product(*choice[::-1]):  # the first variable varies fastest
                picked = [(index, self.variables[index], at) for index, at in zip(effect, backwards[::-1], strict=True)]
                names = [
                    f"{variable.parts[0].name}[{variable.levels[at]}]"
                    if index in categories
                    else variable.parts[at].name
                    for index, variable, at in picked
                ]
                value = _product([variable.parts[at] for index, variable, at in picked if index not in categories])
                levels = tuple((index, at) for index, _, at in picked if index in categories)
                terms.append(Term(":".join(names), place, value, levels))
        return terms or [Term(self.effect_name(0), 0, ONE, tuple((index, -1) for index in sorted(categories)))]

    def _choices(self, index: int, place: int, categories: set[int]) -> range:
        """A number's parts, or a category's levels. The baseline is left out where the rest of the effect is already
        in the model. Without an intercept, the first category takes its place."""
        if index not in categories:
            return range(len(self.variables[index].parts))
        rest = set(self.effects[place]) - {index}
        first = next((at, min(categories & set(own))) for at, own in enumerate(self.effects) if categories & set(own))
        has_margin = not rest or any(rest <= set(earlier) for earlier in self.effects[:place])
        return range(has_margin and (self.intercept or (place, index) != first), len(self.variables[index].levels))

    def to_json(self) -> str:
        fields = self._asdict() | {name: [own._asdict() for own in getattr(self, name)] for name in _VARIABLES}
        return json.dumps({name: own for name, own in fields.items() if own not in ([], None)}, separators=(",", ":"))


def _product(parts: Sequence[Part]) -> Expression:
    return functools.reduce(lambda a, b: ("*", a, b), [part.expression for part in parts]) if parts else ONE


def too_many_terms(name: str, count: str) -> str:
    return (
        f"{name} has so many levels that the model would have {count} terms, and the limit is {MAX_TERMS:,}; merge some"
        " levels, absorb it with y ~ x | …, or fit each group separately. If it is meant to be numbers, convert it"
        " first"
    )


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value


@functools.lru_cache(maxsize=256)
def from_json(text: str) -> Design:
    fields = {name: _tupled(value) for name, value in json.loads(text).items()}
    for role in _VARIABLES:
        variables = [Variable(**{name: _tupled(value) for name, value in own.items()}) for own in fields.get(role, ())]
        fields[role] = tuple(own._replace(parts=tuple(Part(*part) for part in own.parts)) for own in variables)
    fields["response"] = Part(*fields["response"])
    return Design(**fields)


def of_arguments(response: str, predictors: Sequence[str], intercept: bool = True, degree: int = 1) -> Design:
    """The design that y, x and the options describe."""
    variables, written = [bare(name) for name in predictors], list(map(quoted, predictors))
    if degree > 1:
        written = [f"poly({written[0]}, {degree})"]
        variables = [powers(variables[0].parts[0], degree, f"poly({predictors[0]}, {degree})")]
    name = response or "y"
    formula = f"{quoted(name)} ~ {' + '.join(['0'] * (not intercept) + written)}"
    effects = tuple((index,) for index in range(len(variables)))
    # y is read apart from the predictors, even if one has its name.
    observed = Part(response, ("input", name if name not in predictors else f"{name} (observed)"))
    return Design(formula, observed, tuple(variables), effects, intercept)
