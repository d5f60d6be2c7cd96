"""A stored model applied to rows: fitted values, intervals and influence. NaN stands for undefined."""

import math

from regfuncs.core.kernels.block import SLOT, slot
from regfuncs.core.kernels.deriving import read_real
from regfuncs.core.kernels.solve import NEGLIGIBLE, basis_row, denoised
from regfuncs.core.kernels.state import entry
from regfuncs.core.kernels.stored import covariance_in
from regfuncs.core.layout import (
    BLOCK,
    CANCELLED,
    FAINT_VARIANCE,
    FULL_LEVERAGE,
    HAS_INTERCEPT,
    IS_WEIGHTED,
    MAX_DEGREE,
    OUTPUT_FIELDS,
    SPAN,
    STRAY,
    WIDTH,
    Fault,
    Head,
    Output,
    Spread,
    model_offsets,
)
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import Lanes, any_lane, first_lanes, splat, sqrt, where
from regfuncs.core.machine.memory import (
    Pointer,
    address,
    aligned,
    allocate,
    at,
    column_at,
    copy_bytes,
    doubles,
    integers,
    load,
    release,
    store,
)
from regfuncs.core.machine.wide import Wide, load_wide, rough_product, store_wide, wide, wide_at, widen

inlined(model_offsets)

FIELD_COUNTS = tuple(len(OUTPUT_FIELDS[output]) for output in Output)
MOST_FIELDS = max(FIELD_COUNTS)
ROUNDING = 2.0**-40
FINEST_ROUNDING = 2.0**-50


def evaluate(
    output: int, columns: int, inputs: int, begin: int, end: int, models: int, step: int, critical: int, fields: int
) -> int:
    """Compute an Output's fields for rows `begin` to `end`, into the arrays whose addresses are in `fields`.

    The `inputs` columns are x1…xk, then y for influence and worked rows, and then perhaps the weight. Row i uses the
    model at models[i · step], or none if that is 0, and for intervals the t value critical[i · step].
    """
    memory = allocate(8 * ((inputs + MAX_DEGREE + inputs + 2) * (SLOT + WIDTH) + MOST_FIELDS * SPAN + WIDTH))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    results = doubles(aligned(memory))
    values = at(results, MOST_FIELDS * SPAN)
    terms = at(values, inputs * SLOT)
    fault, rounding = Fault.NONE.value, FINEST_ROUNDING
    for index in range(inputs):
        rounding = max(rounding, column_at(columns, index).rounding)
    for start in range(begin, end, BLOCK):
        rows, owners = min(BLOCK, end - start), at(integers(models), start * step)
        for index in range(inputs):
            read_real(columns, index, start, rows, slot(values, index), terms)
        first = 0
        while first < rows:  # each run may write a few lanes too many, which the next run overwrites
            stop = first + 1 if step else rows
            while stop < rows and owners[stop] == owners[first]:
                stop += 1
            if not owners[first] or not _is_usable(output, doubles(owners[first])):
                for field in range(field_count(output)):
                    for i in range(first, stop):
                        results[field * SPAN + i] = math.nan
            else:
                t = doubles(critical)[(start + first) * step] if output == Output.INTERVAL else 0.0
                model = doubles(owners[first])
                fault |= _run(output, model, t, at(values, first), inputs, stop - first, terms, at(results, first))
                is_prediction = output == Output.FITTED or output == Output.INTERVAL
                if is_prediction and model[Head.rank.value] < model[Head.terms.value] + (
                    int(model[Head.flags.value]) & HAS_INTERCEPT
                ):
                    _blank_unknowable(model, rounding, terms, stop - first, at(results, first), field_count(output))
            first = stop
        for field in range(field_count(output)):
            copy_bytes(integers(fields)[field] + 8 * start, at(results, field * SPAN), 8 * rows)
    release(memory)
    return fault


@inlined
def field_count(output: int) -> int:
    count = 0
    for index, length in enumerate(FIELD_COUNTS):
        count += length * (index == output)
    return count


@inlined
def _is_usable(output: int, model: Pointer) -> bool:
    # The worked rows need no line: their deviations show why there is none.
    return output == Output.WORKED or not math.isnan(model[Head.rank.value])


@inlined
def _mix(weights: Wide, terms: Pointer, count: int, i: int) -> tuple[Wide, Lanes]:
    """weights[0] + Σ weights[j] · term j for j < count, at rows i…, and the size of what was summed."""
    result = wide(splat(weights.hi[0]), splat(weights.lo[0]))
    size = abs(result.hi)
    for j in range(1, count):
        part = rough_product(load_wide(slot(terms, j - 1), i), weights[j])
        result += part
        size += abs(part.hi)
    return result, size


@compiled
def _run(
    output: int, model: Pointer, t: float, values: Pointer, inputs: int, rows: int, terms: Pointer, results: Pointer
) -> int:
    term_count, degree = int(model[Head.terms.value]), int(model[Head.degree.value])
    predictors, sigma = term_count if degree == 1 else 1, model[Head.sigma.value]
    offsets = model_offsets(term_count, degree)
    numbers = wide(model, at(model, offsets.gap))
    basis = wide_at(numbers, offsets.basis)
    coefficients = basis_row(basis, term_count + 1)

    for j in range(predictors):
        centre = numbers[offsets.centres + j]
        for i in range(0, rows, WIDTH):
            store_wide(slot(terms, j), i, load_wide(slot(values, j), i) - centre)
    for j in range(1, degree):
        for i in range(0, rows, WIDTH):
            store_wide(slot(terms, j), i, load_wide(slot(terms, j - 1), i) * load_wide(slot(terms, 0), i))
    if output <= Output.EXTENDED:
        for i in range(0, rows, WIDTH):
            fitted, size = _mix(coefficients, terms, term_count + 1, i)
            store(results, i, denoised(fitted, size).hi)
        return Fault.NONE.value

    if output == Output.WORKED:
        _worked(values, terms, rows, basis, coefficients, model, results)
        return Fault.NONE.value

    fault, covariance, coordinates = Fault.NONE.value, covariance_in(model), at(terms, term_count * SLOT)
    store(coordinates, 0, splat(1.0))
    for i in range(0, rows, WIDTH):
        fitted, size = _mix(coefficients, terms, term_count + 1, i)
        value = denoised(fitted, size).hi
        # The fitted value's variance over σ²: the squares of the row's orthogonal coordinates, each over its D.
        variance = wide(splat(numbers.hi[offsets.pivots]), splat(numbers.lo[offsets.pivots]))
        for j in range(1, term_count + 1):
            coordinate = _mix(basis_row(basis, j), terms, j, i)[0] + load_wide(slot(terms, j - 1), i)
            variance += rough_product(rough_product(coordinate, numbers[offsets.pivots + j]), coordinate)
            store(coordinates, j * WIDTH, coordinate.hi)
        weight = widen(math.nan if output == Output.INTERVAL and int(model[Head.flags.value]) & IS_WEIGHTED else 1.0)
        if inputs > predictors + (output == Output.INFLUENCE):
            weight = load_wide(slot(values, inputs - 1), i)
        if any_lane((weight.hi < 0.0) & first_lanes(rows - i)):
            fault = Fault.NEGATIVE_WEIGHT.value
        if output == Output.INTERVAL:
            if address(covariance) and sigma:
                variance = widen(
                    _sandwiched(covariance, at(model, offsets.pivots), coordinates, term_count, variance.hi)
                )
            _intervals(value, variance.hi, weight.hi, sigma, t, at(results, i))
            continue
        residual = _residual(load_wide(slot(values, predictors), i), fitted, size, model[Head.ss_residual.value]).hi
        _influence(value, residual, variance * weight, weight.hi, sigma, model[Head.rank.value], at(results, i))
    return fault


@compiled
def _sandwiched(covariance: Pointer, pivots: Pointer, coordinates: Pointer, count: int, classical: Lanes) -> Lanes:
    """A fitted value's variance over σ², by the rule of `covariance.Covariance.std_errors`."""
    matrix, variance, size = at(covariance, Spread.matrix.value), splat(0.0), splat(0.0)
    for j in range(count + 1):
        own = load(coordinates, j * WIDTH) * math.sqrt(pivots[j])
        store(coordinates, j * WIDTH, own)
        for m in range(j + 1):
            variance += own * load(coordinates, m * WIDTH) * (matrix[entry(j, m)] * (1.0 + (m < j)))
        size += abs(own) * math.sqrt(abs(matrix[entry(j, j)]))
    store(coordinates, 0, splat(1.0))
    return where(variance >= CANCELLED * size * size + FAINT_VARIANCE * classical, variance, math.nan)


@compiled
def _blank_unknowable(
    model: Pointer, rounding: float, terms: Pointer, rows: int, results: Pointer, fields: int
) -> None:
    """A term that was left out was a mix of earlier ones. The data say nothing of a row in which it is not."""
    count, degree = int(model[Head.terms.value]), int(model[Head.degree.value])
    offsets = model_offsets(count, degree)
    basis = wide(at(model, offsets.basis), at(model, offsets.basis + offsets.gap))
    for j in range(1, count + 1):
        if model[offsets.pivots + j] == 0.0:
            mix, reach, spread = basis_row(basis, j), 0.0, 0.0
            for m in range(1, j + 1 if degree == 1 else 0):
                reach += model[offsets.reaches + m - 1] * (abs(mix.hi[m]) if m < j else 1.0)
                if m < j and model[offsets.pivots + m] > 0.0:  # a row near the centres strays as far as any
                    spread += abs(mix.hi[m]) * math.sqrt(model[offsets.pivots] / model[offsets.pivots + m])
            slack = STRAY * spread + 8.0 * rounding * reach
            for i in range(0, rows, WIDTH):
                expected, size = _mix(mix, terms, j, i)
                strays = abs((expected + load_wide(slot(terms, j - 1), i)).hi) > STRAY * size + slack
                for field in range(fields):
                    store(results, field * SPAN + i, where(strays, math.nan, load(results, field * SPAN + i)))


@inlined
def _residual(y: Wide, fitted: Wide, size: Lanes, ss_residual: float) -> Wide:
    """A perfect fit's residuals are 0, though the inputs' rounding may have left a trace."""
    return denoised(y - fitted, size if ss_residual else size * (ROUNDING / NEGLIGIBLE))


@inlined
def _intervals(fitted: Lanes, variance: Lanes, weight: Lanes, sigma: float, t: float, results: Pointer) -> None:
    se_fit = sigma * sqrt(variance)
    se_new = sigma * sqrt(variance + where(weight > 0.0, 1.0 / weight, math.nan))
    store(results, 0, fitted)
    store(results, SPAN, se_fit)
    store(results, 2 * SPAN, fitted - t * se_fit)
    store(results, 3 * SPAN, fitted + t * se_fit)
    store(results, 4 * SPAN, fitted - t * se_new)
    store(results, 5 * SPAN, fitted + t * se_new)


@inlined
def _influence(
    fitted: Lanes, residual: Lanes, leverage: Wide, weight: Lanes, sigma: float, rank: float, results: Pointer
) -> None:
    used = (weight > 0.0) & (residual == residual)
    rest = (-leverage + 1.0).hi
    testable = used & (rest > FULL_LEVERAGE) & (splat(sigma) > 0.0)
    standardised = where(testable, residual * sqrt(weight / rest) / sigma, math.nan)
    store(results, 0, where(used, fitted, math.nan))
    store(results, SPAN, where(used, residual, math.nan))
    store(results, 2 * SPAN, where(used, where(abs(rest) <= FULL_LEVERAGE, 1.0, leverage.hi), math.nan))
    store(results, 3 * SPAN, standardised)
    store(results, 4 * SPAN, standardised * standardised * leverage.hi / (rest * rank))


@compiled
def _worked(
    values: Pointer, terms: Pointer, rows: int, basis: Wide, coefficients: Wide, model: Pointer, results: Pointer
) -> None:
    """The textbook's columns for a straight line with an intercept."""
    y_mean = coefficients[0] - coefficients[1] * basis[0]  # basis[0] is the shift less x̄
    for i in range(0, rows, WIDTH):
        x, y = load_wide(slot(values, 0), i), load_wide(slot(values, 1), i)
        dx = denoised(load_wide(slot(terms, 0), i) + basis[0], abs(x.hi))
        dy = denoised(y - y_mean, abs(y.hi))
        fitted, size = _mix(coefficients, terms, 2, i)
        residual = _residual(y, fitted, size, model[Head.ss_residual.value])
        used = (x.hi == x.hi) & (y.hi == y.hi)
        solved = used & (splat(model[Head.rank.value]) > 0.0)
        for field, value in enumerate((x, y, dx, dy, dx * dx, dy * dy, dx * dy)):
            store(results, field * SPAN + i, where(used, value.hi + 0.0, math.nan))
        for field, value in enumerate((denoised(fitted, size), residual, residual * residual)):
            store(results, (7 + field) * SPAN + i, where(solved, value.hi, math.nan))
