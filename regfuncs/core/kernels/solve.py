"""Solving the normal equations in double-double, for eight states at a time, one in each lane.

The design's columns are made orthogonal in order, as in Gram–Schmidt, but from their sums of products G alone:
G = L·D·Lᵀ, and row j of the basis U = L⁻¹ says which mix of the earlier columns to add to column j. With y last, its
row of U is minus the coefficients, and its pivot D is the residual sum of squares.
"""

import math
from typing import NamedTuple

from regfuncs.core.kernels.state import design_column, entry, move_origin, sums_of
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import Lanes, Mask, splat, sqrt, where
from regfuncs.core.machine.memory import Pointer, Record, column_at
from regfuncs.core.machine.wide import Wide, reciprocal, rough_product, wide, wide_at, widen, zero_unless

NEGLIGIBLE = 2.0**-90  # a result this small beside what it was summed from is the arithmetic's noise, and is zero
DEPENDENT = 2.0**-40  # a column this close to a mix of earlier ones would leave under six sure digits
NEARLY_PERFECT = 2.0**-30  # rounding excuses residuals only where it is this small beside y's spread
SMALLEST_SUM = 1e-305  # a smaller sum of squares has lost digits to underflow
SMALLEST_NORM = 1e-140


class Work(NamedTuple):
    """Eight fits in progress. Each item is Lanes; the arrays but the first two have one for each design column."""

    state: Pointer
    model: Pointer
    centres: Wide  # in the model: the shift of each predictor, in real units
    inverses: Wide  # in the model: 1 / D, or 0 for a column that is left out
    basis: Wide  # in the model: U, below its diagonal
    row: Wide
    means: Pointer
    spreads: Pointer  # root sum of squares about the mean, or about zero without an intercept
    noise: Pointer  # how much of the column's norm the arithmetic may have blurred
    rounding: Pointer  # and how much the inputs' own rounding may have


@inlined
def basis_row(basis: Wide, j: int) -> Wide:
    return wide_at(basis, entry(j - 1, 0))


@inlined
def denoised(value: Wide, size: Lanes) -> Wide:
    return zero_unless(~(abs(value.hi) < NEGLIGIBLE * size), value)


@compiled
def to_real_units(plan: Record, columns: int, work: Work) -> Wide:
    """Turn sums of stored values (cents, microseconds) into sums of real ones. Sets the centres and returns y's."""
    sums, factors = sums_of(plan, work.state), work.row
    factors[0] = centre = widen(1.0)
    for variable in range(plan.predictors + 1):
        column = column_at(columns, variable)
        factor = factors[design_column(plan, variable)] = wide(splat(column.factor), splat(column.factor_low))
        centre = widen(work.state[plan.shift_at + variable])
        if plan.scaled:
            centre = centre * factor + splat(column.origin)
        if variable < plan.predictors:
            work.centres[variable] = centre
    if plan.scaled:
        for power in range(2, plan.degree + 1):
            factors[power] = factors[power - 1] * factors[1]
        weight = widen(1.0)
        if plan.weighted:
            column = column_at(columns, plan.predictors + 1)
            weight = wide(splat(column.factor), splat(column.factor_low))
        for i in range(plan.terms + 2):
            for j in range(i + 1):
                sums[entry(i, j)] *= factors[i] * factors[j] * weight
    return centre


@inlined
def centred_sum(sums: Wide, inverse_weight: Wide, i: int, j: int) -> Lanes:
    """Σ w·(a − ā)·(b − b̄) for design columns i ≥ j."""
    about_mean = sums[entry(i, j)] - sums[entry(i, 0)] * inverse_weight * sums[entry(j, 0)]
    return denoised(about_mean, sqrt(sums.hi[entry(i, i)]) * sqrt(sums.hi[entry(j, j)])).hi


@compiled
def measure(plan: Record, columns: int, work: Work, y_centre: Wide, inverse_weight: Wide, reaches: Pointer) -> Mask:
    """Fill in the means, spreads, noise, rounding and reaches. Returns the lanes whose sums are out of range."""
    sums, y = sums_of(plan, work.state), plan.terms + 1
    rows, root_weight = work.state[plan.count_at], sqrt(sums.hi[0])
    blur = 2.0**-51 * sqrt(1.0 + 0.5 * sqrt(rows))  # each addition errs by 2^-106 of the sum, at random
    out_of_range = ~(root_weight < math.inf)
    for j in range(1, y + 1):
        between = work.state[plan.between_at + j] if plan.levels else splat(0.0)
        square = sums.hi[entry(j, j)] + between
        work.spreads[j] = sqrt(abs(centred_sum(sums, inverse_weight, j, j)) + between)
        work.noise[j] = blur * sqrt(square)
        work.rounding[j] = splat(0.0)
        out_of_range |= ~(square < math.inf)
        if 1 < j <= plan.degree:
            out_of_range |= (square < SMALLEST_SUM) & (sums.hi[entry(1, 1)] >= SMALLEST_SUM)
            continue
        variable = plan.predictors if j == y else j - 1
        centre = y_centre if j == y else work.centres[variable]
        work.means[j] = mean = denoised(centre + sums[entry(j, 0)] * inverse_weight, abs(centre.hi)).hi
        norm = abs(mean) * root_weight + work.spreads[j]
        work.rounding[j] = 2.0 * column_at(columns, variable).rounding * norm
        out_of_range |= ~(norm * norm < math.inf)
        out_of_range |= (square > 0.0) & (square < SMALLEST_SUM) & (norm < SMALLEST_NORM)
        if j < y:
            reaches[variable] = norm / root_weight
    if not plan.intercept:
        for variable in range(plan.predictors + 1):
            move_origin(plan, sums, variable, y_centre if variable == plan.predictors else work.centres[variable])
            if variable < plan.predictors:
                work.centres[variable] = widen(0.0)
        for j in range(1, y + 1):
            work.spreads[j] = sqrt(abs(sums.hi[entry(j, j)]))
            work.noise[j] += blur * work.spreads[j]
            out_of_range |= ~(work.spreads[j] < math.inf)
    return out_of_range & (rows > 0.0)


@compiled
def factorise(plan: Record, work: Work, inverse_weight: Wide) -> tuple[Lanes, Lanes, Wide, Wide]:
    """Fill in the basis and the inverse pivots. Returns how many of the shown terms are estimable, the degrees of
    freedom, and those terms' and the residual sum of squares.

    This is where rank is decided. What remains of a column is a mix of columns, each a little uncertain; if the
    remainder is within the mix's uncertainty, the column depends on the earlier ones. The test ignores scale. For y,
    the same test says that the fit is perfect.
    """
    sums, row, y = sums_of(plan, work.state), work.row, plan.terms + 1
    work.inverses[0] = inverse_weight if plan.intercept else widen(0.0)
    room = work.state[plan.count_at] - max(plan.intercept, plan.levels)
    rank, hidden, pivot, explained = splat(0.0), splat(0.0), widen(0.0), widen(0.0)
    for j in range(1, y + 1):
        pivot, explained, mix = sums[entry(j, j)], widen(0.0), basis_row(work.basis, j)
        for i in range(j):  # the sums' row j becomes L's; `row` keeps it times D
            product = sums[entry(j, i)]
            for m in range(i):
                product -= rough_product(row[m], sums[entry(i, m)])
            row[i] = product = denoised(product, work.spreads[j] * work.spreads[i]) if i else product
            sums[entry(j, i)] = share = product * work.inverses[i]
            part = rough_product(share, product)
            pivot -= part
            if i > plan.hidden:
                explained += part
            mix[i] = -share
            earlier = basis_row(work.basis, i)
            for m in range(i):
                mix[m] -= rough_product(share, earlier[m])

        noise, rounding, spread = work.noise[j], work.rounding[j], work.spreads[j]
        for i in range(1, j):
            noise += abs(mix.hi[i]) * work.noise[i]
            rounding += abs(mix.hi[i]) * work.rounding[i]
            spread += abs(mix.hi[i]) * work.spreads[i]
        if j == y:
            rounding = where(rounding < NEARLY_PERFECT * work.spreads[y], rounding, 0.0)
            uncertainty = sqrt(noise * noise + rounding * rounding)  # the two are independent
        else:
            uncertainty = 2.0 * noise + rounding + DEPENDENT * spread
        remains = (pivot.hi > uncertainty * uncertainty) & (pivot.hi >= SMALLEST_SUM) & (rank < room)
        if j == y:
            pivot = zero_unless(remains, pivot)
        else:
            if plan.degree > 1:
                remains &= rank == j - 1  # no power is kept above one that is left out
            work.inverses[j] = zero_unless(remains, reciprocal(pivot))
            rank += where(remains, 1.0, 0.0)
            hidden = rank if j == plan.hidden else hidden
    return rank - hidden, room - rank, explained, pivot


@compiled
def uncentre(plan: Record, work: Work, coefficients: Wide, count: int) -> None:
    """Restate coefficients 0…count − 1 of the shifted terms as coefficients of the raw ones, in place."""
    if plan.degree == 1:
        constant, size = coefficients[0], abs(coefficients.hi[0])
        for j in range(1, count):
            part = rough_product(coefficients[j], work.centres[j - 1])
            constant -= part
            size += abs(part.hi)
        coefficients[0] = denoised(constant, size)
    else:
        for lowest in range(count - 1):  # Horner's rule, repeated
            for j in range(count - 2, lowest - 1, -1):
                part = rough_product(coefficients[j + 1], work.centres[0])
                coefficients[j] = denoised(coefficients[j] - part, abs(part.hi))
