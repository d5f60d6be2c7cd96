"""Binding `regr_fit`: from a call's arguments to its plan and its result's type."""

from regfuncs.core import native
from regfuncs.core.layout import FIRST_LINE_STAT, PLAN, Stat
from regfuncs.core.plan import NAME_SEPARATOR, make_plan
from regfuncs.duck import bound, capi, kernels
from regfuncs.duck.arguments import Arguments
from regfuncs.duck.capi import Handle

OPTIONS = ("weights", "intercept", "degree", "min_n")
_FIELD_TYPES = {"n": "BIGINT", "n_skipped": "BIGINT", "status": "VARCHAR", "df": "BIGINT"}
_fit_types: dict[bool, Handle] = {}  # parsing one takes longer than a small fit, and it belongs to no database


def fit_type(is_line: bool) -> str:
    fields = [
        f'"{stat.name}" {_FIELD_TYPES.get(stat.name, "DOUBLE")}' for stat in Stat if is_line or stat < FIRST_LINE_STAT
    ]
    fields.insert(Stat.intercept + 1, "coefficients DOUBLE[]")
    return f'STRUCT({", ".join(fields)}, model STRUCT("version" INTEGER, terms VARCHAR, numbers BLOB))'


def bind_fit(info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, OPTIONS, takes_fit=False)
    y, (predictors, names), weights = arguments.number(0, "y"), arguments.predictors(1), arguments.weights()
    inputs = [*predictors, y, *weights]
    plan = make_plan(
        tuple(encoding for encoding, _ in inputs),
        names,
        bool(weights),
        arguments.boolean("intercept", True),
        arguments.whole_number("degree", 1),
        arguments.whole_number("min_n", 0),
    )
    block = bound.pack(
        plan.packed,
        [source for _, source in inputs],
        NAME_SEPARATOR.join(plan.terms).encode(),
        columns_offset=PLAN.itemsize,
        state_words=plan.state_words,
        run=native.entry_address(kernels.aggregate.update_states),
        combine=native.entry_address(kernels.aggregate.combine_states),
        finalize=native.entry_address(kernels.results.write_fits),
    )
    bound.hand_over("function_bind_set_bind_data", info, block)
    is_line = len(plan.terms) == 1
    if is_line not in _fit_types:
        factory = capi.get("context_get_factory", context)
        _fit_types[is_line] = capi.get("factory_create_type_from_text", factory, capi.text(fit_type(is_line)))
    capi.call("aggregate_function_bind_set_return_type", result, _fit_types[is_line])
