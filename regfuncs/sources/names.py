"""Choosing columns by name, by one rule for files, frames, relations and new x."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from regfuncs.core.design import Design
from regfuncs.core.formula import names_in, parse
from regfuncs.core.names import fold, matches
from regfuncs.errors import InputError

T = TypeVar("T")
CHOICE_HINT = "; choose others with -x and -y."
POSITION = re.compile(r"column ?([1-9]\d{0,5})", re.IGNORECASE)


class Selection(NamedTuple):
    """Which columns to use. With neither y nor x, a source with exactly two numeric columns gives x, then y."""

    y: str | None = None
    x: tuple[str, ...] = ()
    weights: str | None = None
    by: tuple[str, ...] = ()
    formula: str | None = None  # y is then the first column of its left side, and x has the others
    design: Design | None = None  # the formula's, once the columns are known
    cluster: tuple[str, ...] = ()
    order_by: str | None = None
    carried: tuple[str, ...] | None = None  # for rows to predict, which have no y: every column's name, once known
    labels: Mapping[str, Collection[str]] = {}  # for rows to predict: the fit's own levels and groups, by column

    def with_design(self, design: Design) -> "Selection":
        y = design.observed[0]
        return self._replace(y=y, x=tuple(name for name in design.inputs if name != y) or (y,), design=design)

    def may_be_category(self, alias: str) -> bool:
        return alias[0] == "k" or (
            alias[0] == "x" and not (self.design and self.variables()[alias] in self.design.computed)
        )

    def must_be_category(self, alias: str) -> bool:
        is_label = self.design is not None and alias[0] == "x" and self.variables()[alias] not in self.design.numbers
        return is_label or alias[0] == "k"

    def variables(self) -> dict[str, str]:
        """The source's name for each of a Table's columns, but for the groups."""
        roles = {
            "y": self.y,
            **numbered("x", self.x),
            "w": self.weights,
            **numbered("k", self.cluster),
            "t": self.order_by,
        }
        return {alias: name for alias, name in roles.items() if name is not None}

    def aliases(self) -> dict[str, str]:
        return self.variables() | numbered("g", self.by)


def of_formula(formula: str, **others: Any) -> Selection:
    y, *x = names_in(formula)
    return Selection(y, tuple(x), formula=formula, **others)


class Choice(NamedTuple):
    selection: Selection  # with the names as the source spells them
    positions: dict[str, int]  # the source's column for each of a Table's
    notes: tuple[str, ...]


def numbered(prefix: str, names: Sequence[T]) -> dict[str, T]:
    return {f"{prefix}{number}": name for number, name in enumerate(names, 1)}


def find_column(name: str, columns: Sequence[str], source: str) -> int:
    found = matches(name, columns)
    if not found and (position := POSITION.fullmatch(name)) and int(position[1]) <= len(columns):
        return int(position[1]) - 1
    if len(found) == 1:
        return found[0]
    if found:
        positions = " or ".join(f"column{index + 1}" for index in found[:5])
        raise InputError(f"{source} has {len(found)} columns named {name!r}; choose by position, as {positions}")
    close = difflib.get_close_matches(fold(name), list(map(fold, columns)), cutoff=0.5)
    guesses = " or ".join(repr(column) for column in columns if fold(column) in close)
    listed = f"columns are {listing(columns)}"
    raise InputError(
        f"{source} has no column {name!r}; " + (f"did you mean {guesses}? Its {listed}" if guesses else f"its {listed}")
    )


def listing(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:60]) for name in names[:20]) + f" and {len(names) - 20} more" * (len(names) > 20)


def choose(
    wanted: Selection, columns: Sequence[str], source: str, numbers: Sequence[int] = (), dates: Sequence[int] = ()
) -> Choice:
    """`numbers` and `dates` are the columns from which to take a y or an x that is not named."""
    if wanted.carried is not None:
        return _with_every_column(wanted, columns, source)
    design = None
    if wanted.formula:
        others = wanted.weights, *wanted.by, *wanted.cluster, wanted.order_by
        taken = [find_column(name, columns, source) for name in others if name is not None]
        free = [_spelling(at, columns) for at in range(len(columns)) if at not in taken]
        design = parse(wanted.formula, lambda name: _spelling(find_column(name, columns, source), columns), free)
        wanted = wanted.with_design(design)
    positions = {alias: find_column(name, columns, source) for alias, name in wanted.aliases().items()}
    unnamed = [alias for alias in ("x1", "y") if alias not in positions]
    if unnamed:
        positions |= zip(unnamed, _implied(len(unnamed), columns, numbers, dates, positions, source), strict=True)
    names = {alias: _spelling(at, columns) for alias, at in positions.items()}
    x, by, cluster = (tuple(name for alias, name in names.items() if alias[0] == role) for role in "xgk")
    selection = Selection(names["y"], x, names.get("w"), by, wanted.formula, design, cluster, names.get("t"))
    notes = (f"Took {' and '.join(x)} as x and {selection.y} as y{CHOICE_HINT}",) if unnamed else ()
    return Choice(selection, {alias: positions[alias] for alias in selection.aliases()}, notes)


def _with_every_column(wanted: Selection, columns: Sequence[str], source: str) -> Choice:
    """The names stay as the fit spells them. Rows to predict need not have weights."""
    response = wanted.design.observed[0] if wanted.design else ""
    if len(wanted.x) == 1 and not matches(wanted.x[0], columns) and matches(response, columns):
        raise InputError(
            f"{source} has {response} but no column {wanted.x[0]!r} to predict from; to find the {wanted.x[0]} that"
            f" gives each {response}, repeat --inverse for each value, or use regr_inverse in SQL"
        )
    weights = wanted.weights if wanted.weights and matches(wanted.weights, columns) else None
    selection = wanted._replace(weights=weights, carried=tuple(columns))
    positions = {alias: find_column(name, columns, source) for alias, name in selection.aliases().items()}
    return Choice(selection, positions | numbered("o", range(len(columns))), ())


def _spelling(at: int, columns: Sequence[str]) -> str:
    return columns[at] if columns.count(columns[at]) == 1 else f"column{at + 1}"


def _implied(
    count: int, columns: Sequence[str], numbers: Sequence[int], dates: Sequence[int], taken: dict[str, int], source: str
) -> list[int]:
    """x before y. A date counts only where the numbers are too few, and a column of row numbers after that."""
    titled = [at for at in numbers if at or not re.fullmatch(r"column1|Unnamed: 0", columns[0]) or _untitled(columns)]
    for pool in titled, [*dates, *titled], numbers:
        if len(free := [at for at in pool if at not in taken.values()]) == count:
            return sorted(free, key=lambda at: {"x": -1, "y": 1}.get(fold(columns[at]), 0))
    found = listing([columns[at] for at in (*dates, *numbers)])
    found = f"numbers or dates in {found}" if found else f"no column of numbers among {listing(columns)}"
    raise InputError(f"{source} has {found}; name the response with -y and the predictors with -x")


def _untitled(columns: Sequence[str]) -> bool:
    return all(map(POSITION.fullmatch, columns))
