"""The state of a fit with categories or transforms: how its rows are summed, and how the sums become a Solution.

Terms without a category are summed as any plain fit's are. Each combination of levels that occurs is a cell, which
holds its terms' products with all the earlier terms. So a row's cost does not depend on the number of levels. Baselines
are summed too, and are left out only when the levels are all known.
"""

import ctypes
import functools
import os
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regfuncs.core import kernels, native
from regfuncs.core.arrays import Column, address, finish_state, text_at
from regfuncs.core.design import CATEGORY, NUMBER, ONE, Design, Expression, Term, inputs_in, too_many_terms
from regfuncs.core.encoding import Encoding
from regfuncs.core.layout import CELL, KEYED, LOG, MAX_SUMMED, STATE_HEAD, TABLE, WIDTH, Fault, Kind, Section
from regfuncs.core.levels import check_is_text, level_at, sorted_texts, too_close, with_baseline
from regfuncs.core.model import Model, printable_name, section
from regfuncs.core.native import Routine
from regfuncs.core.parts import Summer, summed
from regfuncs.core.plan import Plan, check_weights, design_plan, make_plan, raise_fault
from regfuncs.core.program import Program
from regfuncs.core.records import record_at
from regfuncs.core.reducing import lookups_of, reduced
from regfuncs.core.solved import NO_COLUMN, Lookup, Solved, lookup_of
from regfuncs.core.sweeping import Sweep
from regfuncs.errors import InputError

T = TypeVar("T")
_add, _merge = Routine(kernels.sparse.add, 6), Routine(kernels.sparse_merging.merge, 5)
_free, _assemble = Routine(kernels.sparse_merging.free, 3), Routine(kernels.sparse_merging.assemble, 5)

held_bytes = native.keep_forever(ctypes.c_int64())  # by all the states in the process
_PAIR = Encoding(Kind.PAIR)
_ABSENT = (-1, 0, 0, 0)  # the pick for a term that no row has


class Cell(NamedTuple):
    group: int  # which set of categories
    keys: tuple[Any, ...]  # for each of them, text or a double-double
    first: int  # its first term's place
    rows: int
    length: int


class Summation:
    """`inputs` are the design's, and then any weights. Their values do not matter. `guards` more columns follow."""

    def __init__(
        self, design: Design, inputs: Sequence[Column], min_n: int, is_named: bool = True, guards: int = 0
    ) -> None:
        names = design.inputs
        self.inputs, self.min_n, self.is_named = dict(zip(names, inputs, strict=False)), min_n, is_named
        self.is_weighted = len(inputs) > len(names)
        if self.is_weighted:
            check_weights(inputs[-1].kind)
        self.design = design = design.with_kinds("".join(own.kind for own in self.inputs.values()))

        values: dict[tuple[int, ...], list[Expression]] = {(): []}
        for effect in design.effects:
            group = tuple(index for index in effect if index in design.categories)
            values[group] = list(dict.fromkeys(values.get(group, []) + design.values_of(effect)))
        self.dense = values.pop(()) or [ONE]
        self.groups = list(values.items())

        program, described = Program(names, self.is_weighted), []
        factors = [((index,), [ONE]) for index in range(len(design.variables), len(design.named))]
        for group, own in self.groups + factors:
            expressions = [design.named[index].expression for index in group]
            keys = [-1 - program.slot(key) if self._is_text(key) else program.slot(key) for key in expressions]
            described += [len(keys), program.listed(keys), len(own), program.listed(list(map(program.slot, own)))]
        # Each output is checked to be finite. A variable's own comes last, so that it is the one to be named.
        self.outputs = [*self.dense, design.response.expression, *[value for _, own in self.groups for value in own]]
        self.outputs += [variable.expression for variable in design.named]
        inner = make_plan((_PAIR,) * (len(self.dense) + 1 + self.is_weighted), None, self.is_weighted, True, 1, 0)
        inner_at = STATE_HEAD.itemsize // 8 + 2 * len(names)
        width, absorbed_at = -(-(len(self.dense) + 2) // WIDTH) * WIDTH, inner_at + inner.state_words
        tables = len(factors) * (KEYED.itemsize + len(factors) * LOG.itemsize) // 8
        self.state_words = absorbed_at + (width + tables if factors else 0)
        self.packed = program.pack(
            self.outputs,
            inner.packed,
            weighted=self.is_weighted,
            dense=len(self.dense),
            guards=guards,
            width=width,
            groups=len(self.groups),
            factors=len(factors),
            groups_at=program.listed(described),
            most_keys=max([len(group) for group, _ in self.groups + factors], default=0),
            one=program.slot(ONE),
            inner_at=inner_at,
            absorbed_at=absorbed_at,
            held=ctypes.addressof(held_bytes),
        )
        self.is_line = not self.groups and not factors and len(design.terms()) == 1
        self._shape = functools.lru_cache(maxsize=64)(self._shape_for)

    def _input_of(self, expression: Expression) -> Column | None:
        return self.inputs[expression[1]] if expression[0] == "input" else None

    def _is_text(self, expression: Expression) -> bool:
        return (own := self._input_of(expression)) is not None and own.encoding.kind == Kind.TEXT

    def cells(self, state: int) -> Iterator[Cell]:
        table = ctypes.c_int64.from_address(state).value
        cell = record_at(table, TABLE)["newest"] if table else 0
        while cell:
            found = record_at(cell, CELL)
            keys = [
                text_at(place) if self._is_text(self.design.variables[index].expression) else _pair_at(place)
                for at, index in enumerate(self.groups[found["group"]][0])
                for place in [cell + CELL.itemsize + 16 * at]
            ]
            yield Cell(found["group"], tuple(keys), found["first"], found["rows"], found["length"])
            cell = found["previous"]

    def _levels(self, cells: Sequence[Cell]) -> dict[int, dict[Any, str]]:
        """For each category, in order, each key's level."""
        seen: dict[int, set[Any]] = {index: set() for index in self.design.categories}
        for cell in cells:
            for index, key in zip(self.groups[cell.group][0], cell.keys, strict=True):
                seen[index].add(key)
        levels = {}
        for index, keys in seen.items():
            variable = self.design.variables[index]
            own = self._input_of(variable.expression)
            if own and own.kind == CATEGORY:
                texts = {key: own.labels.texts[int(key[0])] if own.labels else key for key in sorted(keys)}
                if not (own.labels and own.labels.is_declared):
                    if not variable.is_category:
                        check_is_text(variable.name, list(texts.values()))
                    keys_of = {text: key for key, text in texts.items()}
                    texts = {keys_of[text]: text for text in sorted_texts(list(keys_of))}
            else:
                texts = {key: level_at(variable, _kind_of(own), *key) for key in sorted(keys)}
            if len(set(texts.values())) < len(keys):
                raise too_close(variable)
            levels[index] = texts
        return levels

    def explain(self, fault: int, state: int) -> None:
        """Raise the error for a fault in this state."""
        if fault == Fault.TOO_MANY_LEVELS:
            cells = list(self.cells(state))
            self._levels(cells)
            group = self.groups[int(np.bincount([cell.group for cell in cells] or [0]).argmax())][0]
            name = ":".join(self.design.variables[index].name for index in group)
            raise InputError(too_many_terms(name, f"over {MAX_SUMMED // 2:,}"))
        raise_fault(fault)

    def _shape_for(self, levels: tuple[tuple[int, tuple[str, ...]], ...]) -> tuple[Design, list[Term], Plan, str]:
        variables = list(self.design.variables)
        for index, texts in levels:
            variables[index] = with_baseline(variables[index], texts)
        design = self.design._replace(variables=tuple(variables))
        terms = design.terms()
        encodings = [self._rounding(value) for value in (*[term.value for term in terms], design.response.expression)]
        names = tuple(printable_name(term.name) for term in terms)
        plan = design_plan(encodings, names, self.is_weighted, design.intercept, self.min_n, self.is_named)
        return design, terms, plan, design.to_json()

    def _rounding(self, value: Expression) -> Encoding:
        """An encoding that is as exact as the value."""
        kinds = {self.inputs[name].encoding.kind for name in inputs_in(value)}
        is_exact = _is_exact(value) and Kind.FLOAT64 not in kinds
        return Encoding(Kind.FLOAT32 if Kind.FLOAT32 in kinds else Kind.PAIR if is_exact else Kind.FLOAT64)

    def solve(self, state: int) -> tuple[bytes, Model]:
        """A Solution's statistics and model."""
        return self.solved(state)[:2]

    def solved(self, state: int) -> Solved:
        """It is valid while the state lives."""
        cells = list(self.cells(state))
        levels = self._levels(cells)
        design, terms, plan, recipe = self._shape(tuple((at, tuple(own.values())) for at, own in levels.items()))
        sweep = Sweep(self.packed, state, plan) if design.absorbed else None
        picks = self._picks(cells, levels, design, terms)
        picks[1:1] = [_ABSENT] * (sweep.hidden if sweep else 0)
        whole = sweep.plan if sweep else plan
        sums = np.zeros(whole.state_words)
        _assemble.run(self.packed, state, np.array(picks, np.int64).tobytes(), whole.packed, address(sums))

        plain = np.full(len(self.dense) + 2, NO_COLUMN)
        in_cells = np.full(sum(len(self.groups[cell.group][1]) for cell in cells), NO_COLUMN)
        for column, (at, row, _, number) in reversed(list(enumerate(picks))):  # of two alike, the first is kept
            if at >= 0 or row:
                (plain if at >= 0 else in_cells)[max(at, number)] = column
        if sweep:
            if len(set(present := [pick for pick in picks if pick != _ABSENT])) < len(present):
                raise InputError("the formula has a term twice, as x and in poly(x, …); give it once")
            sweep.run(sums, plain, in_cells)
        stats, numbers = finish_state(whole, sums)
        kinds = design.kinds[: len(design.predictors)] + _kind_of(self._input_of(design.response.expression))
        model = Model(plan.terms, numbers, kinds, printable_name(design.response.name), recipe)

        def lookups() -> list[Lookup]:
            found = []
            for group, (_, values) in enumerate(self.groups):
                own = [cell for cell in cells if cell.group == group]
                columns = [in_cells[cell.first : cell.first + len(values)].tolist() for cell in own]
                found.append(lookup_of([cell.keys for cell in own], columns))
            return found + (lookups_of(sweep) if sweep else [])

        solved = Solved(stats, model, Model(whole.terms, numbers), plain.tolist(), lookups, sweep)
        if sweep:
            labels = [(own := self._input_of(factor.expression)) and own.labels for factor in design.absorbed]
            stats, numbers = reduced(solved, sweep, labels, self._sections(state))
        else:
            numbers += self._sections(state)
        return solved._replace(stats=stats, model=model._replace(numbers=numbers))

    def _picks(
        self, cells: Sequence[Cell], levels: dict[int, dict[Any, str]], design: Design, terms: Sequence[Term]
    ) -> list[tuple[int, int, int, int]]:
        """As `assemble` takes them, for each column of the design."""
        places = {}
        for cell in cells:
            group, values = self.groups[cell.group]
            where = tuple((index, levels[index][key]) for index, key in zip(group, cell.keys, strict=True))
            for at, value in enumerate(values):
                places[where, value] = (-1, cell.rows + 16 * at * cell.length, cell.length, cell.first + at)
        places |= {((), value): (at, 0, 0, 0) for at, value in enumerate(self.dense, 1)}
        picks = [(0, 0, 0, 0)]
        for term in terms:
            where = tuple((index, design.variables[index].levels[at]) for index, at in term.levels if at >= 0)
            picks.append(places.get((where, term.value), _ABSENT))
        return [*picks, (len(self.dense) + 1, 0, 0, 0)]

    def _sections(self, state: int) -> bytes:
        head, count = record_at(state, STATE_HEAD), len(self.design.predictors)
        ranges = struct.unpack(f"{2 * count}d", ctypes.string_at(state + STATE_HEAD.itemsize, 16 * count))
        sections = section(Section.RANGES, ranges) if head["used"] else b""
        if self.is_weighted:
            sections += section(Section.LOG_WEIGHTS, [head["log_weights"]])
        if head["outside"]:
            variable = head["culprit"] - 1 - (len(self.outputs) - len(self.design.named))
            is_response = self.outputs[head["culprit"] - 1] == self.design.response.expression
            sections += section(
                Section.OUTSIDE, [variable if variable >= 0 else -1 if is_response else -2, head["outside"]]
            )
        return sections

    @property
    def summer(self) -> Summer:
        return Summer(self.packed, self.state_words, _add, _merge, _free, self.explain)

    def fit(
        self, columns: Sequence[Column], codes: np.ndarray | None, count: int, then: Callable[[Solved], T]
    ) -> list[T]:
        """Of columns in memory. `codes` has each row's group, of `count`, unless there is just one."""
        with summed(self.summer, columns, codes, count, os.cpu_count() if self.design.absorbed else None) as states:
            return [then(self.solved(state)) for state in states]


def _kind_of(column: Column | None) -> str:
    return column.kind if column else NUMBER


def _is_exact(expression: Expression) -> bool:
    name, *operands = expression
    if name in ("input", "number"):
        return name == "input" or float(operands[0]).is_integer()
    return (name in ("+", "-", "*", "abs") or (name == "^" and operands[1][0] == "number")) and all(
        map(_is_exact, operands)
    )


def _pair_at(place: int) -> tuple[float, ...]:
    return struct.unpack("2d", ctypes.string_at(place, 16))
