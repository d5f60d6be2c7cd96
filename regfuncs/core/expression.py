"""The fitted value as plain SQL, for an engine that has no regfuncs. It is NULL wherever `regr_predict` is."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from regfuncs.core.curves import LOGS_Y
from regfuncs.core.design import CALENDARS, CATEGORY, DATE, ONE, Expression, Term
from regfuncs.core.dialects import Dialect, dialect_named
from regfuncs.core.encoding import SECONDS_PER_DAY, UNIX_EPOCH_SERIAL, split
from regfuncs.core.layout import STRAY, Head
from regfuncs.core.levels import key_of_level
from regfuncs.core.model import Model
from regfuncs.core.restoring import restored
from regfuncs.errors import InputError

MOST_CANCELLED = 16  # raw terms may be this much larger than y, and lose four bits; beyond it they are centred
LONGEST = 1 << 22  # characters in one term. log1p repeats its operand, so nesting it multiplies them
MOST_ABSORBED = 10_000  # levels; an engine tries them one by one for each row
_ROUNDING, _FLOAT_ROUNDING = 2.0**-50, 2.0**-21  # eight roundings of a double, and of a float

Cell = tuple[tuple[int, int], ...]  # as a Term's levels


class Summand(NamedTuple):
    factor: float | None  # None if `sql` has its own
    sql: str  # empty for a constant


def expression(model: Model, dialect: str = "standard") -> str | None:
    spelling = dialect_named(dialect)
    if math.isnan(model.words[Head.rank]):
        return None
    writer = (_AbsorbedWriter if model.has_absorbed else _Writer)(model, spelling)
    fitted = _sum(writer.fitted())
    fitted = f"EXP({fitted})" if model.curve in LOGS_Y else fitted
    undefined = [*writer.outside, *writer.breaks()]
    if not undefined:
        return f"({fitted})"
    return f"CASE {' '.join(f'WHEN {test} THEN NULL' for test in undefined)} ELSE {fitted} END"


def _letters(label: str) -> str:
    """Without the case, accents, spaces and signs that a collation may ignore."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", label.casefold())))


def _number(value: float) -> str:
    """With an exponent, which makes it a double and not a decimal."""
    text = repr(float(value) + 0.0).upper()
    return text if "E" in text else text.removesuffix(".0") + "E0"


def _sum(summands: Sequence[Summand]) -> str:
    text = ""
    for factor, sql in summands:
        size = [] if factor is None else [_number(abs(factor))]
        text += (" - " if factor and factor < 0 else " + ") + " * ".join(size + [sql] * bool(sql))
    return "-" * text.startswith(" -") + text[3:]


class _Writer:
    def __init__(self, model: Model, dialect: Dialect) -> None:
        self.model, self.dialect, self.design = model, dialect, model.design
        self.terms, self.kinds, self.variables = self.design.terms(), model.input_kinds, self.design.variables
        self.outside: dict[str, None] = {}  # tests for a function's domain, the innermost first: engines raise errors
        offsets = model.offsets
        self.centres = self._wides(offsets.centres, offsets.pivots - offsets.centres)
        reaches = model.words[offsets.reaches : offsets.centres]
        self.sizes = [reaches[0] ** (at + 1) if model.degree > 1 else reaches[at] for at in range(len(self.terms))]

    def _wides(self, start: int, count: int) -> list[Fraction]:
        words, gap = self.model.words, self.model.offsets.gap
        pairs = zip(words[start : start + count], words[start + gap : start + gap + count], strict=True)
        return [Fraction(high) + Fraction(low) if math.isfinite(high + low) else Fraction(0) for high, low in pairs]

    def _basis_row(self, row: int) -> list[Fraction]:
        return self._wides(self.model.offsets.basis + row * (row - 1) // 2, row)

    def fitted(self) -> list[Summand]:
        words, offsets = self.model.words, self.model.offsets
        raw = [value if math.isfinite(value) else 0.0 for value in words[offsets.estimates : offsets.errors]]
        centred = self._basis_row(len(raw))
        size = sum(abs(value) * size for value, size in zip(raw[1:], self.sizes, strict=True))
        if size <= MOST_CANCELLED * (abs(centred[0]) + words[Head.y_spread]):
            return self._linear(list(map(Fraction, raw)), is_centred=False, is_whole=True)
        return self._linear(centred, is_centred=True, is_whole=True)

    def breaks(self) -> Iterator[str]:
        """For each term that was left out as a mix of earlier ones, the test that a row's is not."""
        pivots = self.model.words[self.model.offsets.pivots : self.model.offsets.basis]
        spreads = [0.0] + [math.sqrt(pivots[0] / own) if own > 0 else 0.0 for own in pivots[1:]]
        for row in range(1, len(self.terms) + 1):
            if pivots[row] == 0.0:
                mix = [*self._basis_row(row), Fraction(1)]
                parts = [float(abs(share)) * size for share, size in zip(mix, [1.0, *self.sizes], strict=False)]
                reach = sum(parts[1:])
                kept = [share * (part >= _ROUNDING * reach) for share, part in zip(mix[:-1], parts, strict=False)]
                spread = sum(float(abs(share)) * own for share, own in zip(kept, spreads, strict=False))
                allowed = self._allowed(STRAY * spread, reach) if self.model.degree == 1 else ""
                yield self._strays([*kept, mix[-1]], allowed)

    def _allowed(self, least: float, reach: float) -> str:
        """Rows keep a collinearity only as well as their coarsest column does, and only the engine knows its type."""
        fine, coarse = (_number(least + rounding * reach) for rounding in (_ROUNDING, _FLOAT_ROUNDING))
        if not self.dialect.is_float:
            return fine
        tests = [self.dialect.is_float.format(self.dialect.name(name)) for name in self.design.predictors]
        return f"CASE {' '.join(f'WHEN {test} THEN {coarse}' for test in tests)} ELSE {fine} END"

    def _strays(self, mix: Sequence[Fraction], allowed: str) -> str:
        summands = self._linear(mix, is_centred=True, is_whole=False)
        size = " + ".join(f"ABS({_sum([summand])})" for summand in summands)
        return f"ABS({_sum(summands)}) > {_number(STRAY)} * ({size})" + f" + {allowed}" * bool(allowed)

    def _linear(self, factors: Sequence[Fraction], is_centred: bool, is_whole: bool) -> list[Summand]:
        """factors[0], and the others times the first terms. `is_whole` keeps zeros, so that any missing input or
        unknown level gives NULL."""
        constant, summands = factors[0], []
        tables: dict[tuple[tuple[int, ...], Expression], dict[Cell, float]] = defaultdict(dict)
        for at, (term, factor) in enumerate(zip(self.terms, factors[1:], strict=False)):
            centre = self.centres[0 if self.model.degree > 1 else at] * is_centred
            if not (factor or is_whole):
                continue
            if term.levels:
                constant -= factor * centre
                cell = tuple((index, max(place, 0)) for index, place in term.levels)
                tables[tuple(index for index, _ in cell), term.value][cell] = float(factor)
            else:
                summands.append(Summand(float(factor), self._centred(term, at, centre)))
        for index in self.design.categories if is_whole else ():
            if not any(index in variables for variables, _ in tables):  # it has one level
                tables[(index,), ONE] = {}
        for (variables, value), table in tables.items():
            choice = self._choice(variables, (), table, is_whole)
            summands.append(Summand(None, choice if value == ONE else f"{choice} * {self._value(value)}"))
        return [Summand(float(constant), "")] * bool(constant) + summands

    def _centred(self, term: Term, at: int, centre: Fraction) -> str:
        base = self.terms[0].value if self.model.degree > 1 else term.value
        high, low = split(centre)
        if base[0] == "input" and 2**53 <= abs(high) < 2**63:  # a large integer is exact only until it is cast
            near = f"{self._column(base[1])} {'-' if high > 0 else '+'} {int(abs(high))}"
            summands = [Summand(None, f"CAST({near} AS {self.dialect.double})"), Summand(-low, "")]
        else:
            summands = [Summand(None, self._value(base)), Summand(-high, ""), Summand(-low, "")]
        sql = _sum([own for own in summands if own.factor != 0])
        return f"POWER({sql}, {at + 1})" if self.model.degree > 1 and at else f"({sql})" if centre else sql

    def _choice(self, variables: Sequence[int], cell: Cell, table: dict[Cell, float], is_whole: bool) -> str:
        """The table's number for a row's levels, given those in `cell`."""
        if len(cell) == len(variables):
            return _number(table.get(cell, 0.0))
        index = variables[len(cell)]
        key, levels = self._levels(index)
        places = range(len(levels)) if is_whole else [own[len(cell)][1] for own in table if own[: len(cell)] == cell]
        cases = [
            f"WHEN {levels[at]} THEN {self._choice(variables, (*cell, (index, at)), table, is_whole)}"
            for at in dict.fromkeys(places)
        ]
        return f"CASE {key} {' '.join(cases)}{'' if is_whole else ' ELSE 0'} END"

    def _levels(self, index: int) -> tuple[str, list[str]]:
        """What to compare, and each level to compare it with."""
        variable = self.variables[index]
        name, operand = variable.expression[:2]
        kind = self.kinds[operand] if name == "input" else ""
        if kind == CATEGORY:
            # Collations have no standard names, so one is given only where the column's own could merge two levels.
            may_merge = len(set(map(_letters, variable.levels))) < len(variable.levels)
            label = (self.dialect.label if may_merge else "{0}").format(self.dialect.name(operand))
            return label, [self.dialect.text(level) for level in variable.levels]
        keys = [key_of_level(variable, kind, level) for level in variable.levels]
        if kind == DATE:
            return self._seconds(operand), [_number(float((key - UNIX_EPOCH_SERIAL) * SECONDS_PER_DAY)) for key in keys]
        if kind and 2**53 <= max(map(abs, keys)) < 10**38:
            return self.dialect.name(operand), list(variable.levels)
        return self._value(variable.expression), [_number(float(key)) for key in keys]

    def _column(self, name: str) -> str:
        return self.dialect.number.format(self.dialect.name(name))

    def _seconds(self, name: str) -> str:
        return self.dialect.seconds.format(self.dialect.name(name))

    def _value(self, expression: Expression) -> str:
        """As a double that needs no brackets."""
        name, first, *_ = expression
        if name == "number":
            return _number(first) if first >= 0 else f"({_number(first)})"
        if name == "input" and self.kinds.get(first) == DATE:
            return f"({self._seconds(first)} / {SECONDS_PER_DAY} + {UNIX_EPOCH_SERIAL})"
        if name == "input":
            return f"CAST({self._column(first)} AS {self.dialect.double})"
        if name in CALENDARS:
            return self._calendar(name, self._seconds(first[1]))
        operands = [self._value(operand) for operand in expression[1:]]
        if sum(map(len, operands)) > LONGEST:
            raise InputError("the formula nests too many functions to write as SQL; compute the inner ones as a column")
        spelling, *outside = _OPERATIONS[name]
        if name == "^" and expression[2][0] == "number" and expression[2][1] > 0 and expression[2][1] % 1 == 0:
            outside = []
        self.outside |= {test.format(*operands): None for test in outside}
        return spelling.format(*operands)

    def _calendar(self, name: str, seconds: str) -> str:
        """Counted from 0, as `CALENDARS` are. 1 January 1970 was a Thursday."""
        if name == "weekday":
            days = f"(FLOOR({seconds} / {SECONDS_PER_DAY}) + 3)"
            return f"({days} - 7 * FLOOR({days} / 7E0))"
        month = f"({self.dialect.month.format(seconds)} - 1)"
        return month if name == "month" else f"FLOOR({month} / 3E0)"


class _AbsorbedWriter(_Writer):
    """Each absorbed level becomes one more term."""

    def __init__(self, model: Model, dialect: Dialect) -> None:
        super().__init__(model, dialect)
        self.effects = restored(model).effects
        if (count := sum(len(factor.nulls) for factor in self.effects.factors)) > MOST_ABSORBED:
            raise InputError(
                f"the fit absorbs {count:,} levels, and its SQL can list {MOST_ABSORBED:,}; use regr_predict"
            )
        for levels in restored(model).levels:
            index = len(self.variables)
            self.variables += (levels.variable._replace(levels=tuple(levels.texts)),)
            self.terms += [Term("", 0, ONE, ((index, at),)) for at in range(len(levels.texts))]
        self.centres += [Fraction(0)] * count

    def fitted(self) -> list[Summand]:
        effects = [Fraction(own) for factor in self.effects.factors for own in factor.effects.reshape(2, -1).sum(0)]
        return self._linear(self._basis_row(len(self.model.terms) + 1) + effects, is_centred=True, is_whole=True)

    def breaks(self) -> Iterator[str]:
        allowed, *mix = self.effects.nulls
        mix += [own * bool(allowed) for factor in self.effects.factors for own in factor.nulls]
        if any(mix):
            yield self._strays([Fraction(0), *map(Fraction, mix)], _number(allowed))


# Each operation, and then where it is undefined.
_OPERATIONS = {
    "+": ("({0} + {1})",),
    "-": ("({0} - {1})",),
    "*": ("({0} * {1})",),
    "/": ("({0} / NULLIF({1}, 0))",),
    "^": ("POWER({0}, {1})", "{0} < 0 AND {1} <> FLOOR({1})", "{0} = 0 AND {1} < 0"),
    "abs": ("ABS({0})",),
    "exp": ("EXP({0})",),
    "sqrt": ("SQRT({0})", "{0} < 0"),
    "log": ("LN({0})", "{0} <= 0"),
    "log2": ("(LN({0}) / LN(2E0))", "{0} <= 0"),
    "log10": ("(LN({0}) / LN(10E0))", "{0} <= 0"),
    # The ratio undoes the rounding of 1 + x, which would cost a small x its digits.
    "log1p": ("COALESCE(LN(1 + {0}) * ({0} / NULLIF((1 + {0}) - 1, 0)), {0})", "{0} <= -1"),
}
