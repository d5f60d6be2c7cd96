"""Binding the scalar functions, which all take a fit first."""

from collections.abc import Callable, Sequence
from typing import Any

from regfuncs.core import kernels as core_kernels
from regfuncs.core import native
from regfuncs.core.encoding import SIZE, unplaced
from regfuncs.core.layout import Kind, Output
from regfuncs.core.plan import NAME_SEPARATOR, check_level, check_names, check_shape
from regfuncs.core.stored import NOT_A_FIT
from regfuncs.duck import bound, kernels, types
from regfuncs.duck.arguments import Arguments, Input
from regfuncs.duck.capi import Handle
from regfuncs.duck.types import SqlType
from regfuncs.errors import InputError

_ROW_OPTIONS = {Output.INTERVAL: ("level",), Output.INFLUENCE: ("weights",)}
_VERSION_KINDS = (Kind.INT8, Kind.INT16, Kind.INT32, Kind.INT64)  # other tools may widen or narrow an INTEGER


def bind_rows(output: Output, info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, _ROW_OPTIONS.get(output, ()), takes_fit=True)
    fit = _locate_model(arguments.types[0])
    observed = [arguments.number(1, "y"), *arguments.weights()] if output >= Output.INFLUENCE else []
    predictors, names = arguments.predictors(2 if observed else 1)
    check_shape(len(predictors), 1)
    check_names(names or ())
    level = _level(arguments) if output == Output.INTERVAL else {}
    _finish(
        result,
        kernels.scalars.evaluate_rows,
        [*predictors, *observed],
        names or (),
        predictors=len(predictors),
        output=output,
        **fit,
        **level,
    )


def bind_terms(info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, ("level",), takes_fit=True)
    _finish(result, kernels.scalars.list_terms, [], (), **_locate_model(arguments.types[0]), **_level(arguments))


def bind_equation(info: Handle, result: Handle, context: Handle) -> None:
    _finish(
        result, kernels.scalars.write_equations, [], (), **_locate_model(Arguments(info, (), takes_fit=True).types[0])
    )


def _level(arguments: Arguments) -> dict[str, Any]:
    level = arguments.real_number("level", 0.95)
    check_level(level)
    return {"level": level, "critical": native.entry_address(core_kernels.inference.critical_values)}


def _finish(
    result: Handle, routine: Callable[..., int], inputs: Sequence[Input], names: Sequence[str], **fields: Any
) -> None:
    block = bound.pack(
        unplaced(tuple(encoding for encoding, _ in inputs)),
        [source for _, source in inputs],
        NAME_SEPARATOR.join(names).encode(),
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
    if not model or not version or not version[1].encoding or version[1].encoding.kind not in _VERSION_KINDS:
        got = "a struct that is not a fit" if fit.id == types.STRUCT else f"{fit.text}, not a fit"
        raise InputError(f"the first argument is {got}; {NOT_A_FIT}")
    terms, numbers = model[1].field("terms"), model[1].field("numbers")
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
