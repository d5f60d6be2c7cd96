"""Tests and intervals for a stored model's coefficients."""

import math

from regfuncs.core.kernels.distributions import f_tail, t_critical
from regfuncs.core.kernels.stored import df_of_tests
from regfuncs.core.layout import HAS_INTERCEPT, TRACE, WIDTH, Fault, Head, model_offsets
from regfuncs.core.machine.compiler import inlined
from regfuncs.core.machine.lanes import splat
from regfuncs.core.machine.memory import Pointer, doubles, integers, load, stack_square, store

inlined(model_offsets)


def critical_values(models: int, count: int, level: int, result: int) -> int:
    """For each model's address (0 for none), the t value of an interval at the double that `level` points to."""
    known_df, known_t = doubles(stack_square()), doubles(stack_square())  # a quantile is slow, and df often repeats
    for place in range(WIDTH * WIDTH):
        known_df[place] = math.nan
    for i in range(count):
        model = integers(models)[i]
        df = df_of_tests(doubles(model)) if model else math.nan
        place = int(df) & (WIDTH * WIDTH - 1) if 0.0 <= df < 1e18 else 0
        if known_df[place] != df:
            known_df[place], known_t[place] = df, t_critical(df, doubles(level)[0])
        doubles(result)[i] = known_t[place]
    return Fault.NONE.value


def term_table(model_address: int, critical: int, fields: int, offset: int) -> int:
    """Write TERM_FIELDS, from row `offset` of the arrays whose addresses are in `fields`: the intercept if the model
    has one, then each term. `critical` points to the t value for the intervals."""
    model, out, t = doubles(model_address), integers(fields), doubles(critical)[0]
    terms = int(model[Head.terms.value])
    offsets = model_offsets(terms, int(model[Head.degree.value]))
    estimates, errors = offsets.estimates, offsets.errors
    first = 0 if int(model[Head.flags.value]) & HAS_INTERCEPT else 1
    square = stack_square()
    ratios = doubles(square)
    for start in range(first, terms + 1, WIDTH):
        square[0] = splat(math.nan)
        used = min(WIDTH, terms + 1 - start)
        for lane in range(used):
            ratios[lane] = model[estimates + start + lane] / model[errors + start + lane]
        square[1] = f_tail(square[0] * square[0], splat(1.0), splat(df_of_tests(model)))
        for lane in range(used):
            estimate, error = model[estimates + start + lane], model[errors + start + lane]
            row = offset + start + lane - first
            doubles(out[0])[row] = estimate
            doubles(out[1])[row] = error
            doubles(out[2])[row] = ratios[lane] if error else math.nan
            doubles(out[3])[row] = ratios[WIDTH + lane] if error or not _is_trace(model, start + lane) else math.nan
            doubles(out[4])[row] = estimate - t * error
            doubles(out[5])[row] = estimate + t * error
    return Fault.NONE.value


@inlined
def _is_trace(model: Pointer, term: int) -> bool:
    """In a perfect fit every coefficient is certain, but for one that would be 0 without the inputs' rounding."""
    degree = int(model[Head.degree.value])
    offsets = model_offsets(int(model[Head.terms.value]), degree)
    size = abs(model[offsets.estimates + term])
    for _ in range(term if degree > 1 else min(term, 1)):
        size *= model[offsets.reaches + (term - 1 if degree == 1 else 0)]
    return size < TRACE * model[Head.y_spread.value]


def upper_tail(arguments: int) -> int:
    """From eight values each of F and its two degrees of freedom. The p-values replace the first eight."""
    values = doubles(arguments)
    store(values, 0, f_tail(load(values, 0), load(values, WIDTH), load(values, 2 * WIDTH)))
    return Fault.NONE.value
