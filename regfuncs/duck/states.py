"""`regr_state`, which sums rows as `regr_fit` does and then stores the sums instead of solving them."""

import functools
import json
from collections.abc import Sequence

import numpy as np

from regfuncs.core.curves import with_curve
from regfuncs.core.design import Design, from_json, of_arguments
from regfuncs.core.formula import parse
from regfuncs.core.plan import Options, Plan, check_names, default_names
from regfuncs.core.pooling import Gatherer
from regfuncs.duck import kernels, types
from regfuncs.duck.aggregate import bind_design, bind_plain, design_notes, set_type
from regfuncs.duck.arguments import Arguments, Input, column_of
from regfuncs.duck.capi import Handle
from regfuncs.duck.merging import STATE_SHAPE, finalized, write_states
from regfuncs.duck.models import spelling
from regfuncs.errors import InputError


def bind_state(info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, ("weights", "intercept", "degree", "curve", "formula"), takes_fit=False)
    options = Options(arguments.boolean("intercept", True), arguments.whole_number("degree", 1))
    if is_formula := "formula" in arguments.named:
        options.check_beside_formula()
        if arguments.positional != 1 or arguments.types[0].id != types.STRUCT:
            raise InputError("a formula takes one struct of its columns, as in regr_state(t, formula := …)")
        fields = arguments.field_names(0)
        design, is_named = parse(arguments.text("formula"), lambda name: spelling(name, fields), fields), True
        inputs = [arguments.field(0, fields.index(name)) for name in design.inputs]
    else:
        y, (predictors, names) = arguments.number(0, "y"), arguments.predictors(1)
        options.check(len(predictors))
        check_names(names or ())
        design = of_arguments("", names or default_names(len(predictors)), options.intercept, options.degree)
        inputs, is_named = [*predictors, y], names is not None
    design = with_curve(design.with_kinds("".join(own.column.kind for own in inputs)), arguments.optional_text("curve"))
    _bind(info, design, inputs + arguments.weights(), is_named, is_formula)
    set_type(result, context, STATE_SHAPE)


def bind_designed_state(info: Handle, result: Handle, context: Handle) -> None:
    """The fields of one struct are in order the inputs of a `design` in JSON."""
    arguments = Arguments(info, ("design", "weights", "is_formula"), takes_fit=False)
    design = from_json(arguments.text("design"))
    inputs = [arguments.field(0, at) for at in range(len(design.inputs))]
    _bind(info, design, inputs + arguments.weights(), True, arguments.boolean("is_formula", True))
    set_type(result, context, STATE_SHAPE)


def _bind(info: Handle, design: Design, inputs: Sequence[Input], is_named: bool, is_formula: bool) -> None:
    notes, finalize = design_notes(design, inputs, 0, is_named, (), is_formula), kernels.states.save_states
    gatherer = _gatherer_of(notes)
    if isinstance(gatherer.how, Plan):
        options = Options(design.intercept, len(design.variables[0].parts))
        bind_plain(info, inputs, design.predictors, gatherer.heading.weighted, options, "", 0, notes, finalize)
    else:
        bind_design(info, inputs, notes, finalize)


@functools.lru_cache(maxsize=32)
def _gatherer_of(notes: str) -> Gatherer:
    design, inputs, _, is_named, _, is_formula = json.loads(notes)
    return Gatherer(from_json(design), [column_of(*own) for own in inputs], is_named, is_formula)


def save(info: Handle, notes: str, columns: int) -> None:
    write_states(info, _gatherer_of(notes).save(np.array(finalized(info), np.int64)))
