"""A stored model applied to rows: check the inputs' kinds, form the terms, and evaluate."""

import functools
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from regfuncs.core import kernels
from regfuncs.core.arrays import Column, address, describe
from regfuncs.core.curves import LOGS_Y, to_own_scale
from regfuncs.core.design import CATEGORY, DATE, NUMBER, UNKNOWN, Design, Term, from_json
from regfuncs.core.encoding import Encoding
from regfuncs.core.layout import COLUMN, OUTPUT_FIELDS, Kind, Output
from regfuncs.core.model import Model, critical_values
from regfuncs.core.native import Routine
from regfuncs.core.placing import Levels
from regfuncs.core.plan import check_weights, raise_fault
from regfuncs.core.program import Program, derive_from
from regfuncs.core.restoring import restored
from regfuncs.errors import InputError

MOST_VALUES = 1 << 17  # terms are formed so many at a time, to stay in the cache
_WORDS = {NUMBER: "numbers", DATE: "dates", CATEGORY: "text"}
_evaluate = Routine(kernels.evaluate.evaluate, 9)


class Rows(NamedTuple):
    predictors: Sequence[Column]  # in the model's order
    observed: Sequence[Column] = ()  # the left side's inputs, for influence and worked rows
    weights: Column | None = None


def evaluate(
    model: Model, output: Output, rows: Rows, level: float = 0.95, others: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """An array for each of the output's fields, with NaN for undefined. `others` has the address of each row's own
    model, if those are like this one but for their numbers and have no absorbed effects."""
    _check(model, output, rows)
    numbers = restored(model).numbers if model.has_absorbed else np.frombuffer(model.numbers)
    count, step = len(rows.predictors[0].values), int(others is not None)
    models = np.array([address(numbers)]) if others is None else others
    critical = critical_values(models, level) if output == Output.INTERVAL else models  # then never read
    table = np.empty((len(OUTPUT_FIELDS[output]), count))
    for start, columns in _parts(model, rows, output in (Output.FITTED, Output.INTERVAL)):
        places = struct.pack(f"{len(table)}q", *[address(values) + 8 * start for values in table])
        own = address(models) + 8 * start * step, step, address(critical) + 8 * start * step, places
        records = _with_rounding(columns, rows.predictors) if model.recipe else describe(columns)
        raise_fault(_evaluate.run(int(output), records, len(columns), 0, len(columns[0].values), *own))
    fields = dict(zip(OUTPUT_FIELDS[output], table, strict=True))
    if model.curve in LOGS_Y:
        to_own_scale(fields)
    return fields


def _with_rounding(terms: Sequence[Column], inputs: Sequence[Column]) -> bytes:
    """Their records. Terms are formed in 32 digits, but keep a collinearity only as well as their inputs do."""
    records = np.frombuffer(describe(terms), COLUMN).copy()
    records["rounding"] = np.frombuffer(describe(inputs), COLUMN)["rounding"].max()
    return records.tobytes()


def _parts(model: Model, rows: Rows, is_strict: bool) -> Iterator[tuple[int, list[Column]]]:
    """Each stretch's first row, and its terms, any left side and any weights."""
    weights = [rows.weights] if rows.weights else []
    if not model.recipe:
        yield 0, [*rows.predictors, *rows.observed, *weights]
        return
    stride = max(MOST_VALUES // len(model.terms), 256)
    places = restored(model).places(rows.predictors) if model.has_absorbed else []
    for start in range(0, len(rows.predictors[0].values), stride):
        x, y, w = ([column.part(start, start + stride) for column in side] for side in (*rows[:2], weights))
        columns, shown = form_terms(model, x, y), len(model.terms)
        if places:
            own = [levels[start : start + stride] for levels in places]
            columns[shown:shown] = restored(model).terms(columns[:shown], own, is_strict)
        yield start, columns + w


def _check(model: Model, output: Output, rows: Rows) -> None:
    if output == Output.INFLUENCE and model.is_weighted and not rows.weights:
        raise InputError("the fit is weighted; pass the same weights")
    if output == Output.INFLUENCE and rows.weights and not model.is_weighted:
        raise InputError("the fit has no weights; leave them out here, or fit with them")
    if output == Output.WORKED and (model.recipe or len(model.terms) > 1):
        raise InputError("the worked steps are for a straight line in one x")
    if rows.weights:
        check_weights(rows.weights.kind)
    columns = [*rows.predictors, *rows.observed]
    if not model.kinds.startswith("".join([own.kind for own in columns])) or model.recipe:
        fitted = [*map(model.input_kinds.get, (*model.predictors, *model.observed))]
        pairs = zip(columns, fitted, strict=False)
        check_kinds(model, [UNKNOWN if own.kind != kind and own.is_all_missing else own.kind for own, kind in pairs])


def check_kinds(model: Model, letters: Sequence[str]) -> None:
    """Those of new rows' predictors, and then of any left side."""
    names, kinds = [*model.predictors, *model.observed], model.input_kinds
    numbers = model.design.numbers if model.recipe else names  # a level is known by its text, whatever its type
    for name, given in zip(names, letters, strict=False):
        wanted = kinds.get(name, "")
        if name in numbers and (given == CATEGORY or {wanted, given} == {NUMBER, DATE}):
            raise InputError(
                f"{name} was {_WORDS.get(wanted, 'numbers')} in the fit, but is {_WORDS[given]} here; give"
                f" {'a date, such as 2030-01-31' if wanted == DATE else 'a number'}"
            )


class _Recipe(NamedTuple):
    design: Design
    terms: list[Term]
    levels: dict[int, Levels]
    program: bytes  # its outputs are each term's value, each category's key, and perhaps the response


@functools.lru_cache(maxsize=256)
def _recipe(text: str, with_response: bool) -> _Recipe:
    design = from_json(text)
    terms, inputs = design.terms(), design.inputs if with_response else design.predictors
    outputs = [
        *dict.fromkeys(term.value for term in terms),
        *[design.variables[at].expression for at in design.categories],
    ]
    levels = {at: Levels(design.variables[at]) for at in design.categories}
    return _Recipe(design, terms, levels, Program(inputs).pack(outputs + [design.response.expression] * with_response))


def form_terms(model: Model, predictors: list[Column], observed: list[Column]) -> list[Column]:
    """The design's columns, and then the left side if its inputs are given. An unknown level makes its row missing."""
    design, terms, levels, program = _recipe(model.recipe, bool(observed))
    given = dict(zip(design.predictors, predictors, strict=True))
    given |= {name: column for name, column in zip(design.observed, observed, strict=False) if name not in given}
    outputs = iter(derive_from(program, list(given.values())))
    values = dict(zip(dict.fromkeys(term.value for term in terms), outputs, strict=False))
    columns = {("input", name): column for name, column in given.items()}
    places = {
        at: own.places(keys, columns.get(own.variable.expression))
        for (at, own), keys in zip(levels.items(), outputs, strict=False)
    }
    table = np.zeros((len(terms), len(predictors[0].values)), np.complex128)
    is_missing = np.zeros(table.shape[1], bool)
    for unknown in *[own < 0 for own in places.values()], *[~np.isfinite(value.real) for value in values.values()]:
        is_missing |= unknown
    for column, term in zip(table, terms, strict=True):
        inside = functools.reduce(np.logical_and, [places[at] == level for at, level in term.levels], True)
        np.copyto(column, values[term.value], where=inside)
    table[0, is_missing] = np.nan
    return [Column(column, Encoding(Kind.PAIR)) for column in (*table, *outputs)]
