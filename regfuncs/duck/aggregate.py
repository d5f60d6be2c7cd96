"""`regr_fit` and its twin for formulas: from a call's arguments to its plan or program, and its result's type."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Any

from regfuncs.core import native
from regfuncs.core.design import CATEGORY, Design, from_json, of_arguments
from regfuncs.core.encoding import unplaced
from regfuncs.core.formula import parse
from regfuncs.core.layout import FIRST_LINE_STAT, PLAN, Stat
from regfuncs.core.model import Model, printable_name
from regfuncs.core.names import fold, matches
from regfuncs.core.plan import Options, check_names, default_names, make_plan
from regfuncs.core.solution import Solution
from regfuncs.core.state import Summation
from regfuncs.duck import bound, capi, kernels
from regfuncs.duck.arguments import Arguments, Input, column_of, described
from regfuncs.duck.capi import Handle, Index
from regfuncs.duck.writing import Shape, sql_type, view, write
from regfuncs.errors import InputError

SPARE_COLUMN = "__regr_spare"  # so that a formula which names no column still reaches its own error
_SQL_NAME = re.compile(r'"(?:[^"]|"")*"|\w+')
_IS_QUOTED = re.compile(r"'(?:[^']|'')*'").fullmatch
_FIELD_TYPES = {"n": "BIGINT", "n_skipped": "BIGINT", "status": "VARCHAR", "df": "BIGINT"}
_fit_types: dict[bool, Handle] = {}  # parsing one takes longer than a small fit, and it belongs to no database


def fit_shape(is_line: bool) -> Shape:
    fields: list[tuple[str, Shape]] = [
        (stat.name, _FIELD_TYPES.get(stat.name, "DOUBLE")) for stat in Stat if is_line or stat < FIRST_LINE_STAT
    ]
    fields.insert(Stat.intercept + 1, ("coefficients", ["DOUBLE"]))
    return dict(fields) | {"model": {"version": "INTEGER", "terms": "VARCHAR", "numbers": "BLOB"}}


def bind_fit(info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, ("weights", "intercept", "degree", "min_n"), takes_fit=False)
    y, (predictors, names), weights = arguments.number(0, "y"), arguments.predictors(1), arguments.weights()
    options = Options(
        arguments.boolean("intercept", True), arguments.whole_number("degree", 1), arguments.whole_number("min_n", 0)
    )
    inputs = [*predictors, y, *weights]
    if any(own.column.kind == CATEGORY for own in predictors):
        options.check(len(predictors))
        check_names(names or ())
        design = of_arguments("", names or default_names(len(predictors)), options.intercept, options.degree)
        is_line = _bind_design(info, design, inputs, options.min_n, names is not None)
    else:
        is_line = _bind_plain(info, inputs, names, bool(weights), options, "")
    _set_type(result, context, is_line)


def bind_model(info: Handle, result: Handle, context: Handle) -> None:
    """The fields of one struct are the columns of a `formula`, or in order the inputs of a `design` in JSON."""
    arguments = Arguments(info, ("formula", "design", "without", "weights", "min_n"), takes_fit=False)
    written = arguments.field_names(arguments.named["without"]) if "without" in arguments.named else []
    for text in filter(_IS_QUOTED, written):
        raise InputError(f"{text} is a piece of text; give group_by and weights a column, without single quotes")
    weights, min_n, names = arguments.weights(), arguments.whole_number("min_n", 0), arguments.field_names(0)
    if text := arguments.text("design"):
        design = from_json(text)
        inputs = [arguments.field(0, at) for at in range(len(design.inputs))]
    else:
        words = [word.strip('"').replace('""', '"') for text in written for word in _SQL_NAME.findall(text)]
        taken = set(map(fold, [SPARE_COLUMN, *written, *words]))  # by the weights and groups, so a dot leaves them out
        design = parse(
            arguments.text("formula"), lambda name: _spelling(name, names), [n for n in names if fold(n) not in taken]
        )
        inputs = [arguments.field(0, names.index(name)) for name in design.inputs]
    typed = design.with_kinds("".join(own.column.kind for own in inputs))
    if degree := typed.plain_degree(bool(weights)):
        options = Options(design.intercept, degree, min_n)
        is_line = _bind_plain(info, inputs + weights, design.predictors, bool(weights), options, design.response.name)
    else:
        is_line = _bind_design(info, design, inputs + weights, min_n, True)
    _set_type(result, context, is_line)


def _spelling(name: str, names: Sequence[str]) -> str:
    if not (found := matches(name, names)):
        raise InputError(f"the table has no column {name!r}; check the formula's spelling")
    return names[found[0]]


def _bind_plain(
    info: Handle,
    inputs: Sequence[Input],
    names: tuple[str, ...] | None,
    weighted: bool,
    options: Options,
    response: str,
) -> bool:
    plan = make_plan(tuple(own.column.encoding for own in inputs), names, weighted, *options)
    block = bound.pack(
        plan.packed,
        [own.source for own in inputs],
        Model(plan.terms, b"", plan.kinds, printable_name(response)).text.encode(),
        columns_offset=PLAN.itemsize,
        state_words=plan.state_words,
        run=native.entry_address(kernels.aggregate.update_states),
        combine=native.entry_address(kernels.aggregate.combine_states),
        finalize=native.entry_address(kernels.results.write_fits),
    )
    bound.hand_over("function_bind_set_bind_data", info, block)
    return len(plan.terms) == 1


def _bind_design(info: Handle, design: Design, inputs: Sequence[Input], min_n: int, is_named: bool) -> bool:
    Options(min_n=min_n).check(1)
    notes = json.dumps([design.to_json(), [described(own.column) for own in inputs], min_n, is_named])
    summation = summation_of(notes)
    block = bound.pack(
        summation.packed + unplaced(tuple(own.column.encoding for own in inputs)),
        [own.source for own in inputs],
        b"",
        columns_offset=len(summation.packed),
        notes=notes,
        state_words=summation.state_words,
        run=native.entry_address(kernels.designs.update_states),
        combine=native.entry_address(kernels.designs.combine_states),
        finalize=native.entry_address(kernels.designs.finalize_states),
        destroy=native.entry_address(kernels.designs.destroy_states),
    )
    bound.hand_over("function_bind_set_bind_data", info, block)
    return summation.is_line


@functools.lru_cache(maxsize=32)
def summation_of(notes: str) -> Summation:
    design, inputs, min_n, is_named = json.loads(notes)
    return Summation(from_json(design), [column_of(*own) for own in inputs], min_n, is_named)


def write_solutions(info: Handle, summation: Summation) -> None:
    def get(name: str, into: Any = Handle) -> Any:
        return capi.get(f"aggregate_function_finalize_get_{name}", info, into=into)

    count = get("state_count", Index).value
    fits = [
        Solution(*summation.solve(state)).to_struct()
        for state in view(get("states").value, count, "i8").tolist()
        if count
    ]
    write(get("result"), fit_shape(summation.is_line), get("result_offset", Index).value, fits)


def _set_type(result: Handle, context: Handle, is_line: bool) -> None:
    if is_line not in _fit_types:
        factory, text = capi.get("context_get_factory", context), capi.text(sql_type(fit_shape(is_line)))
        _fit_types[is_line] = capi.get("factory_create_type_from_text", factory, text)
    capi.call("aggregate_function_bind_set_return_type", result, _fit_types[is_line])
