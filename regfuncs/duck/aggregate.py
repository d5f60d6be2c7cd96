"""`regr_fit`: from a call's arguments to its plan or program, and its result's type."""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any

from regfuncs.core import native
from regfuncs.core.curves import with_curve
from regfuncs.core.design import CATEGORY, Design, from_json, of_arguments
from regfuncs.core.encoding import Encoding, unplaced
from regfuncs.core.layout import FIRST_LINE_STAT, PLAN, Stat
from regfuncs.core.model import Model, printable_name
from regfuncs.core.plan import Options, check_names, default_names, make_plan
from regfuncs.core.records import view
from regfuncs.core.solution import Solution
from regfuncs.core.state import Summation
from regfuncs.duck import bound, capi, kernels
from regfuncs.duck.arguments import Arguments, Input, column_of, described
from regfuncs.duck.capi import Handle, Index
from regfuncs.duck.writing import Shape, sql_type, write

_FIELD_TYPES = {"n": "BIGINT", "n_skipped": "BIGINT", "status": "VARCHAR", "df": "BIGINT"}
_result_types: dict[str, Handle] = {}  # parsing one takes longer than a small fit, and it belongs to no database


def fit_shape(is_line: bool) -> Shape:
    fields: list[tuple[str, Shape]] = [
        (stat.name, _FIELD_TYPES.get(stat.name, "DOUBLE")) for stat in Stat if is_line or stat < FIRST_LINE_STAT
    ]
    fields.insert(Stat.intercept + 1, ("coefficients", ["DOUBLE"]))
    return dict(fields) | {"model": {"version": "INTEGER", "terms": "VARCHAR", "numbers": "BLOB"}}


def bind_fit(info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, ("weights", "intercept", "degree", "min_n", "curve"), takes_fit=False)
    y, (predictors, names), weights = arguments.number(0, "y"), arguments.predictors(1), arguments.weights()
    options = Options(
        arguments.boolean("intercept", True), arguments.whole_number("degree", 1), arguments.whole_number("min_n", 0)
    )
    inputs = [*predictors, y, *weights]
    if (curve := arguments.optional_text("curve")) is not None or any(
        own.column.kind == CATEGORY for own in predictors
    ):
        options.check(len(predictors))
        check_names(names or ())
        design = of_arguments("", names or default_names(len(predictors)), options.intercept, options.degree)
        design = with_curve(design.with_kinds("".join(own.column.kind for own in (*predictors, y))), curve)
        is_line = bind_design(info, inputs, design_notes(design, inputs, options.min_n, names is not None))
    else:
        is_line = bind_plain(info, inputs, names, bool(weights), options, "")
    set_type(result, context, fit_shape(is_line))


def bind_plain(
    info: Handle,
    inputs: Sequence[Input],
    names: tuple[str, ...] | None,
    weighted: bool,
    options: Options,
    response: str,
    guards: int = 0,
    notes: str = "",
    finalize: Callable[..., int] | None = None,
) -> bool:
    plan = make_plan(tuple(own.column.encoding for own in inputs), names, weighted, *options[:3], guards)
    block = bound.pack(
        plan.packed,
        [own.source for own in inputs],
        Model(plan.terms, b"", plan.kinds, printable_name(response)).text.encode(),
        columns_offset=PLAN.itemsize,
        notes=notes,
        state_words=plan.state_words,
        run=native.entry_address(kernels.aggregate.update_states),
        combine=native.entry_address(kernels.aggregate.combine_states),
        finalize=native.entry_address(finalize or kernels.results.write_fits),
    )
    bound.hand_over("function_bind_set_bind_data", info, block)
    return len(plan.terms) == 1


def design_notes(
    design: Design, inputs: Sequence[Input], min_n: int, is_named: bool, guards: Sequence[Encoding] = (), *more: Any
) -> str:
    """What Python's callbacks learn of a call. `inputs` are the design's and any weights."""
    Options(min_n=min_n).check(1)
    return json.dumps([design.to_json(), [described(own.column) for own in inputs], min_n, is_named, guards, *more])


def bind_design(info: Handle, inputs: Sequence[Input], notes: str, finalize: Callable[..., int] | None = None) -> bool:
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
        finalize=native.entry_address(finalize or kernels.designs.finalize_states),
        destroy=native.entry_address(kernels.designs.destroy_states),
    )
    bound.hand_over("function_bind_set_bind_data", info, block)
    return summation.is_line


@functools.lru_cache(maxsize=32)
def summation_of(notes: str) -> Summation:
    design, inputs, min_n, is_named, guards, *_ = json.loads(notes)
    return Summation(from_json(design), [column_of(*own) for own in inputs], min_n, is_named, len(guards))


def write_solutions(info: Handle, summation: Summation) -> None:
    write_results(info, fit_shape(summation.is_line), lambda state: Solution(*summation.solve(state)).to_struct())


def write_results(info: Handle, shape: Shape, result_of: Callable[[int], Any]) -> None:
    def get(name: str, into: Any = Handle) -> Any:
        return capi.get(f"aggregate_function_finalize_get_{name}", info, into=into)

    states = view(get("states").value, get("state_count", Index).value, "i8")
    write(get("result"), shape, get("result_offset", Index).value, list(map(result_of, states.tolist())))


def set_type(result: Handle, context: Handle, shape: Shape) -> None:
    if (text := sql_type(shape)) not in _result_types:
        factory = capi.get("context_get_factory", context)
        _result_types[text] = capi.get("factory_create_type_from_text", factory, capi.text(text))
    capi.call("aggregate_function_bind_set_return_type", result, _result_types[text])
