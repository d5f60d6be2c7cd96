"""Binding the scalar functions, which take a fit first, and what those that describe a whole fit give."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from regfuncs.core import hypotheses, native
from regfuncs.core import kernels as core_kernels
from regfuncs.core.covariance import covariance_matrix
from regfuncs.core.design import CATEGORY, DATE
from regfuncs.core.encoding import SIZE, unplaced
from regfuncs.core.equation import equation
from regfuncs.core.expression import expression
from regfuncs.core.layout import NAME_SEPARATOR, Kind, Output
from regfuncs.core.model import Model
from regfuncs.core.plan import check_level
from regfuncs.core.stored import NOT_A_FIT
from regfuncs.duck import bound, kernels, types
from regfuncs.duck.arguments import Arguments, Input, described
from regfuncs.duck.capi import Handle
from regfuncs.duck.types import SqlType
from regfuncs.duck.writing import Shape
from regfuncs.errors import InputError

_ROW_OPTIONS = {Output.INTERVAL: ("level", "weights"), Output.INFLUENCE: ("weights",)}
VERSION_KINDS = (Kind.INT8, Kind.INT16, Kind.INT32, Kind.INT64)  # other tools may widen or narrow an INTEGER


class Description(NamedTuple):
    shape: Shape
    compute: Callable[..., Any]  # from a Model, and any further arguments
    options: tuple[str, ...] = ()  # of text. They follow those arguments, and are empty if left out


def _struct(order: str, texts: str = "", integers: str = "") -> dict[str, Shape]:
    kinds = dict.fromkeys(texts.split(), "VARCHAR") | dict.fromkeys(integers.split(), "BIGINT")
    return {name: kinds.get(name, "DOUBLE") for name in order.split()}


def _test(model: Model, *statements: str) -> dict[str, Any]:
    return hypotheses.test(model, statements)


DESCRIPTIONS = {
    "regr_equation": Description("VARCHAR", equation),
    "regr_expression": Description("VARCHAR", lambda model, name: expression(model, name or "standard"), ("dialect",)),
    "regr_covariance": Description([["DOUBLE"]], lambda model: covariance_matrix(model).tolist()),
    "regr_summary": Description(
        _struct("formula se n_clusters within_r2 log_likelihood aic bic se_note", "formula se se_note", "n_clusters"),
        hypotheses.summary,
    ),
    "regr_effects": Description([_struct("effect df ss f_stat p_value vif", "effect", "df")], hypotheses.effects),
    "regr_test": Description(_struct("estimate std_error f_stat df1 df2 p_value", "", "df1 df2"), _test),
}


def bind_rows(output: Output, info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, _ROW_OPTIONS.get(output, ()), takes_fit=True)
    fit, weights = _locate_model(arguments.types[0]), arguments.weights()
    is_whole_row = arguments.positional == 2 and arguments.types[1].id == types.STRUCT
    observed = [arguments.number(1, "y")] if output >= Output.INFLUENCE and not is_whole_row else []
    unusable: dict[str, str] = {}
    predictors, names = arguments.predictors(1 + len(observed), unusable)
    if not predictors and not unusable:
        raise InputError("x has 0 predictors; give those of the fit")
    inputs, level = [*predictors, *observed, *weights], _level(arguments) if output == Output.INTERVAL else {}
    call = {
        "output": output,
        "level": level.get("level"),
        "inputs": [described(own.column) for own in inputs],
        "names": names,
        "unusable": unusable,
        "predictors": len(predictors),
        "has_y": bool(observed),
        "has_weights": bool(weights),
    }
    is_plain = all(own.column.kind != CATEGORY for own in inputs) and len(observed) == (output >= Output.INFLUENCE)
    fields = {"predictors": len(predictors) * (is_plain and not unusable), "output": output, **fit, **level}
    _finish(result, kernels.scalars.evaluate_rows, inputs, names or (), call, **fields)


def bind_inverse(info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, ("replicates", "level", "weights"), takes_fit=True)
    fit, level = _locate_model(arguments.types[0]), _level(arguments)["level"]
    inputs = {"y": arguments.number(1, "y")} | dict(zip(["weights"], arguments.weights(), strict=False))
    if "replicates" in arguments.named:
        inputs["replicates"] = arguments.number(arguments.named["replicates"], "replicates")
    kinds = {name: own.column.kind for name, own in inputs.items() if own.column.encoding.kind != Kind.MISSING}
    if DATE in (kinds.get("weights"), kinds.get("replicates")):
        raise InputError("weights and replicates are numbers, not dates")
    call = {"output": Output.INVERSE, "level": level, "inputs": list(inputs), "kind": kinds.get("y", "")}
    _finish(result, kernels.scalars.evaluate_rows, list(inputs.values()), (), call, output=Output.INVERSE, **fit)


def bind_terms(info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, ("level",), takes_fit=True)
    _finish(result, kernels.scalars.list_terms, **_locate_model(arguments.types[0]), **_level(arguments))


def bind_description(name: str, info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, DESCRIPTIONS[name].options, takes_fit=True)
    statements = [
        *map(arguments.text, range(1, arguments.positional)),
        *map(arguments.text, DESCRIPTIONS[name].options),
    ]
    _finish(result, kernels.scalars.describe_fits, notes=[name, *statements], **_locate_model(arguments.types[0]))


def _level(arguments: Arguments) -> dict[str, Any]:
    level = arguments.real_number("level", 0.95)
    check_level(level)
    return {"level": level, "critical": native.entry_address(core_kernels.inference.critical_values)}


def _finish(
    result: Handle,
    routine: Callable[..., int],
    inputs: Sequence[Input] = (),
    names: Sequence[str] = (),
    notes: Any = None,
    **fields: Any,
) -> None:
    block = bound.pack(
        unplaced(tuple(own.column.encoding for own in inputs)),
        [own.source for own in inputs],
        NAME_SEPARATOR.join(names).encode(),
        notes=json.dumps(notes),
        run=native.entry_address(routine),
        **fields,
    )
    bound.hand_over("scalar_function_bind_set_bind_data", result, block)


def _locate_model(fit: SqlType) -> dict[str, Any]:
    """Where in the struct the model's parts are. They are found by name and checked, since any struct can be passed."""
    if fit.id == types.NULL:
        return {"model_field": bound.NO_FIT}
    model = (bound.MODEL_ALONE, fit) if fit.field("version") else fit.field("model")
    version = model and model[1].field("version")
    if not model or not version or not version[1].encoding or version[1].encoding.kind not in VERSION_KINDS:
        got = "a struct that is not a fit" if fit.id == types.STRUCT else f"{fit.text}, not a fit"
        raise InputError(f"the first argument is {got}; {NOT_A_FIT}")
    terms, numbers = model[1].field("terms"), model[1].field("numbers")
    if numbers and not terms and fit.field("version"):
        raise InputError("the first argument is a state, not a fit; solve it first, as in regr_finish(state)")
    if not terms or not numbers or (terms[1].id, numbers[1].id) != (types.VARCHAR, types.BLOB):
        raise InputError(
            "the fit's model field has been altered, or is in a later version's format; upgrade regfuncs, or fit again"
        )
    return {
        "model_field": model[0],
        "version_field": version[0],
        "version_size": SIZE[version[1].encoding.kind],
        "terms_field": terms[0],
        "numbers_field": numbers[0],
    }
