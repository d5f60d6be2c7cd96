"""The aggregates behind `regr_model`: a formula's first pass, and the second that some standard errors take."""

import functools
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from regfuncs.core import native
from regfuncs.core.arrays import finish_state
from regfuncs.core.design import Design, from_json
from regfuncs.core.encoding import unplaced
from regfuncs.core.error_kinds import Errors, choose_errors
from regfuncs.core.formula import parse
from regfuncs.core.layout import ErrorKind, Kind
from regfuncs.core.model import Model, printable_name
from regfuncs.core.names import fold, matches
from regfuncs.core.plan import Options, make_plan
from regfuncs.core.records import view
from regfuncs.core.sandwich import Sandwich, plain_summation
from regfuncs.core.solution import Solution
from regfuncs.core.solved import of_plain
from regfuncs.duck import bound, capi, kernels, types
from regfuncs.duck.aggregate import (
    bind_design,
    bind_plain,
    design_notes,
    fit_shape,
    set_type,
    summation_of,
    write_results,
)
from regfuncs.duck.arguments import Arguments, Input, column_of
from regfuncs.duck.capi import Handle, Index
from regfuncs.errors import InputError

SPARE_COLUMN = "__regr_spare"  # so that a formula which names no column still reaches its own error
_OPTIONS = ("formula", "design", "plain", "names", "without", "weights", "min_n", "se", "cluster", "order_by", "lags")
_SQL_NAME = re.compile(r'"(?:[^"]|"")*"|\w+')
_QUOTED, _PARAMETER = r"'(?:[^']|'')*'", r"\?|\$\w+"
_ITEM, _ROW = f"({_SQL_NAME.pattern}|{_QUOTED}|{_PARAMETER})", r'(?:main\.)?"?row"?'
_CLUSTERS = re.compile(rf"{_ROW}\((?:{_ROW}\({_ITEM}, {_ITEM}\)|(.*))\)", re.DOTALL).fullmatch


class _Call(NamedTuple):
    design: Design
    degree: int | None  # if it is plain
    inputs: list[Input]  # the design's, and any weights
    guards: list[Input]
    min_n: int
    errors: Errors

    def notes(self, step: str) -> str:
        encodings = [own.column.encoding for own in self.guards]
        return design_notes(self.design, self.inputs, self.min_n, True, encodings, self.degree, self.errors, step)


def _read_call(arguments: Arguments) -> _Call:
    """The fields of one struct are the columns of a `formula`, or in order the inputs of a `design` in JSON, whose
    guards then have their `names` in JSON too."""
    if text := arguments.text("design"):
        design, names = from_json(text), json.loads(arguments.text("names") or "[]")
        inputs = [arguments.field(0, at) for at in range(len(design.inputs))]
    else:
        design, inputs, names = _read_formula(arguments)
    weights, min_n = arguments.weights(), arguments.whole_number("min_n", 0)
    clusters, order = arguments.clusters(), arguments.optional_number("order_by")
    if len(names) != len(clusters + order):
        names = [f"column {at + 1} of cluster" for at in range(len(clusters + order))]
    se = arguments.text("se") if arguments.is_given("se") else None
    lags = arguments.whole_number("lags", 0) if arguments.is_given("lags") else None
    errors = choose_errors(se, names[: len(clusters)], names[-1] if order else None, lags)
    if errors.is_ordered and not order:
        raise InputError("a table's rows have no order; give Newey-West errors one, as in order_by := day")
    typed = design.with_kinds("".join(own.column.kind for own in inputs))
    degree = typed.plain_degree(bool(weights) and not arguments.boolean("plain", False))
    return _Call(design, degree, inputs + weights, clusters + order, min_n, errors)


def _read_formula(arguments: Arguments) -> tuple[Design, list[Input], list[str]]:
    """With the guards' names. `without` has fields named as row(cluster), the order, the group and the weights were
    written."""
    columns, guards = arguments.field_names(0), []
    written = arguments.field_names(arguments.named["without"]) if "without" in arguments.named else []
    if written and (match := _CLUSTERS(written[0])):
        clusters = list(filter(None, match.groups())) * arguments.is_given("cluster")
        guards = clusters + written[1:2] * arguments.is_given("order_by")
        written[:1] = clusters
    for text in filter(re.compile(_QUOTED).fullmatch, written):
        raise InputError(f"{text} is a piece of text; give a column, without single quotes")
    if any(re.fullmatch(_PARAMETER, text) for text in guards):
        raise InputError("a parameter is one value for every row; write the name of cluster or order_by in the query")
    words = [_unquoted(word) for text in written for word in _SQL_NAME.findall(text)]
    taken = set(map(fold, [SPARE_COLUMN, *written, *words]))  # a dot leaves them out
    free = [name for name in columns if fold(name) not in taken]
    design = parse(arguments.text("formula"), lambda name: spelling(name, columns), free)
    spelled = {name.lower(): name for name in design.inputs if name.isascii()}  # as DuckDB matches them
    names = [spelled.get(name.lower(), name) for name in map(_unquoted, guards)]
    return design, [arguments.field(0, columns.index(name)) for name in design.inputs], names


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name[0] == '"' and _SQL_NAME.fullmatch(name) else name


def spelling(name: str, names: Sequence[str]) -> str:
    if not (found := matches(name, names)):
        raise InputError(f"the table has no column {name!r}; check the formula's spelling")
    return names[found[0]]


def bind_model(info: Handle, result: Handle, context: Handle) -> None:
    """It gives the fit, or if a second pass is to follow, that one's stage."""
    call = _read_call(Arguments(info, _OPTIONS, takes_fit=False))
    design, inputs = call.design, call.inputs + call.guards
    notes, finalize = call.notes("first"), kernels.passes.finalize_states if call.errors else None
    if call.degree:
        options, is_weighted = Options(design.intercept, call.degree, call.min_n), len(call.inputs) > len(design.inputs)
        is_line = bind_plain(
            info,
            inputs,
            design.predictors,
            is_weighted,
            options,
            design.response.name,
            len(call.guards),
            notes,
            finalize,
        )
    else:
        is_line = bind_design(info, inputs, notes, finalize)
    set_type(result, context, "BLOB" if call.errors else fit_shape(is_line))


def bind_sandwich(info: Handle, result: Handle, context: Handle) -> None:
    """The row is followed by its fit's stage."""
    if types.read_type(capi.get("function_bind_get_arg_type", info, Index(1)), ()).id != types.BLOB:
        idle = native.entry_address(kernels.passes.ignore)  # in a branch that is not taken, so nothing is compiled
        finalize = native.entry_address(kernels.passes.finalize_states)
        block = bound.pack(b"", [], b"", state_words=1, run=idle, combine=idle, finalize=finalize)
        bound.hand_over("function_bind_set_bind_data", info, block)
        return set_type(result, context, '"NULL"')
    call = _read_call(Arguments(info, _OPTIONS, takes_fit=False))
    if not call.errors:
        raise InputError("this function is internal; use regr_model")
    notes, inputs = (
        call.notes("second"),
        [*call.inputs, *call.guards, Input(column_of(Kind.TEXT), (1, -1))],
    )
    passes = _passes_of(notes)
    block = bound.pack(
        passes.sandwich.packed + unplaced(tuple(own.column.encoding for own in inputs)),
        [own.source for own in inputs],
        b"",
        columns_offset=len(passes.sandwich.packed),
        notes=notes,
        token=passes.sandwich.token,
        state_words=passes.sandwich.state_words,
        run=native.entry_address(kernels.passes.update_states),
        combine=native.entry_address(kernels.passes.combine_states),
        finalize=native.entry_address(kernels.passes.finalize_states),
        destroy=native.entry_address(kernels.passes.destroy_states),
    )
    bound.hand_over("function_bind_set_bind_data", info, block)
    return set_type(result, context, fit_shape(passes.is_line))


class _Passes:
    def __init__(self, notes: str) -> None:
        recipe, inputs, min_n, _, guards, degree, (kind, names, lags), self.step = json.loads(notes)
        design, self.plan = from_json(recipe), None
        if degree:
            encodings = tuple(column_of(*own).encoding for own in inputs + guards)
            is_weighted, self.response = len(inputs) > len(design.inputs), printable_name(design.response.name)
            self.plan = make_plan(
                encodings, design.predictors, is_weighted, design.intercept, degree, min_n, len(guards)
            )
            self.summation = plain_summation(encodings[: len(inputs)], is_weighted, len(guards))
        else:
            self.summation = summation_of(notes)
        self.is_line = len(self.plan.terms) == 1 if self.plan else self.summation.is_line
        self.sandwich = Sandwich(self.summation, Errors(ErrorKind(kind), tuple(names), lags))

    def stage(self, state: int) -> bytes:
        if not self.plan:
            return self.sandwich.stage(self.summation.solved(state))
        stats, numbers = finish_state(self.plan, view(state, self.plan.state_words, "f8"))
        return self.sandwich.stage(of_plain(stats, Model(self.plan.terms, numbers, self.plan.kinds, self.response)))


_passes_of = functools.lru_cache(maxsize=32)(_Passes)


def write_pass(info: Handle, notes: str) -> None:
    if not notes:
        write_results(info, "INTEGER", lambda _: None)
    elif (passes := _passes_of(notes)).step == "first":
        write_results(info, "BLOB", passes.stage)
    else:
        write_results(
            info, fit_shape(passes.is_line), lambda state: Solution(*passes.sandwich.finish(state)).to_struct()
        )
