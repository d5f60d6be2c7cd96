"""From states to fits: the reported statistics and the stored model. NaN stands for undefined."""

import math

from regfuncs.core.kernels.accumulate import update
from regfuncs.core.kernels.distributions import f_tail
from regfuncs.core.kernels.solve import (
    Work,
    basis_row,
    centred_sum,
    denoised,
    factorise,
    measure,
    to_real_units,
    uncentre,
)
from regfuncs.core.kernels.state import states_to_lanes, sums_of
from regfuncs.core.layout import (
    HEAD_WORDS,
    PLAN,
    STAT_COUNT,
    WIDTH,
    Fault,
    Head,
    Stat,
    Status,
    model_offsets,
)
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.lanes import Lanes, Mask, splat, sqrt, transpose, where
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    aligned,
    allocate,
    at,
    doubles,
    integers,
    plan_at,
    release,
    stack_square,
    store,
    vectors,
)
from regfuncs.core.machine.wide import Wide, reciprocal, wide, wide_at, widen

inlined(model_offsets)
PLAN_BYTES = PLAN.itemsize


def finish(plan_address: int, states: int, count: int, stats: int, models: int) -> int:
    """Solve each state. Fit i's statistic s goes to lane i % 8 of stats[i // 8 · STAT_COUNT + s], an array of
    aligned Lanes, and its model to the doubles models[i · model_words]…"""
    plan = plan_at(plan_address, 0)
    size = plan.terms + 2
    memory = allocate(8 * WIDTH * (plan.state_words + plan.model_words + 6 * size + 1))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    state = vectors(aligned(memory))
    model = at(state, plan.state_words)
    rest = at(model, plan.model_words)
    offsets = model_offsets(plan.terms, plan.degree)
    numbers = wide(model, at(model, offsets.gap))
    work = Work(
        state,
        model,
        wide_at(numbers, offsets.centres),
        wide_at(numbers, offsets.pivots),
        wide_at(numbers, offsets.basis),
        wide(rest, at(rest, size)),
        at(rest, 2 * size),
        at(rest, 3 * size),
        at(rest, 4 * size),
        at(rest, 5 * size),
    )
    for start in range(0, count, WIDTH):
        used = min(WIDTH, count - start)
        states_to_lanes(at(integers(states), start), used, plan.state_words, state)
        _solve(plan, plan_address + PLAN_BYTES, work, at(vectors(stats), (start >> 3) * STAT_COUNT))
        lanes_to_rows(model, used, plan.model_words, at(doubles(models), start * plan.model_words))
    release(memory)
    return Fault.NONE.value


@inlined
def lanes_to_rows(source: Pointer, used: int, words: int, models: Pointer) -> None:
    square = stack_square()
    for first in range(0, words, WIDTH):
        word = min(first, words - WIDTH)
        for lane in range(WIDTH):
            square[lane] = source[word + lane]
        transpose(square)
        for lane in range(used):
            store(models, lane * words + word, square[lane])


@inlined
def _only(defined: Mask, value: Lanes) -> Lanes:
    return where(defined & (abs(value) < math.inf), value + 0.0, math.nan)  # adding zero turns -0 into 0


@compiled
def _solve(plan: Record, columns: int, work: Work, stats: Pointer) -> None:
    offsets = model_offsets(plan.terms, plan.degree)
    model, sums, y = work.model, sums_of(plan, work.state), plan.terms + 1
    estimates, errors = at(model, offsets.estimates), at(model, offsets.errors)

    y_centre = to_real_units(plan, columns, work)
    inverse_weight = reciprocal(sums[0])
    ss_x, ss_y = centred_sum(sums, inverse_weight, 1, 1), centred_sum(sums, inverse_weight, y, y)
    ss_xy = centred_sum(sums, inverse_weight, y, 1)
    in_range = ~measure(plan, columns, work, y_centre, inverse_weight, at(model, offsets.reaches))
    rank, spare, ss_model, ss_residual = factorise(plan, work, inverse_weight)

    n = work.state[plan.count_at]
    enough = in_range & (n >= max(plan.min_n, 1 + plan.intercept))
    solved = enough & (rank + plan.levels > 0.0)
    status = where(rank < plan.terms - plan.hidden, Status.collinear.value, Status.ok.value)
    status = where(solved, status, where(enough, Status.constant_x.value, Status.too_few_rows.value))
    df = _only(solved, spare)
    variance = ss_residual * reciprocal(widen(df))
    sigma = sqrt(variance.hi)
    inverse_total = reciprocal(ss_model + ss_residual)
    r2 = _only(solved, (ss_model * inverse_total).hi)
    r2 = where(r2 > 1.0, 1.0, r2)
    unexplained = variance * widen(rank)  # what the terms would explain by chance
    f_stat = where(variance.hi == 0.0, ss_model.hi / 0.0, (ss_model * reciprocal(unexplained)).hi)
    _estimate(plan, work, y_centre, solved, sigma, estimates, errors)

    stats[Stat.n.value] = _only(in_range, n)
    stats[Stat.n_skipped.value] = _only(in_range, work.state[plan.count_at + 1])
    stats[Stat.status.value] = where(in_range, status, Status.out_of_range.value)
    stats[Stat.intercept.value] = estimates[0]
    stats[Stat.r2.value] = r2
    stats[Stat.adj_r2.value] = _only(solved, ((ss_model - unexplained) * inverse_total).hi)
    stats[Stat.sigma.value] = _only(solved, sigma)
    stats[Stat.df.value] = df
    stats[Stat.f_stat.value] = _only(solved, f_stat)
    stats[Stat.p_value.value] = f_tail(f_stat, rank, df)
    stats[Stat.slope.value] = estimates[1]
    stats[Stat.slope_se.value] = errors[1]
    stats[Stat.intercept_se.value] = errors[0]
    stats[Stat.r.value] = where(estimates[1] < 0.0, -sqrt(r2), sqrt(r2))
    stats[Stat.x_mean.value] = _only(enough, work.means[1])
    stats[Stat.y_mean.value] = _only(enough, work.means[y])
    stats[Stat.ss_x.value] = _only(enough, ss_x)
    stats[Stat.ss_y.value] = _only(enough, ss_y)
    stats[Stat.ss_xy.value] = _only(enough, ss_xy)

    for word in range(HEAD_WORDS, plan.model_words):
        model[word] = where(enough, model[word], math.nan)
    model[Head.terms.value] = splat(plan.terms)
    model[Head.degree.value] = splat(plan.degree)
    model[Head.flags.value] = splat(plan.flags)
    model[Head.rank.value] = _only(solved, rank + plan.intercept)
    model[Head.df.value] = df
    model[Head.sigma.value] = _only(solved, sigma)
    model[Head.ss_model.value] = _only(solved, ss_model.hi)
    model[Head.ss_residual.value] = _only(solved, ss_residual.hi)
    model[Head.y_spread.value] = _only(solved, work.spreads[y] * sqrt(inverse_weight.hi))


@compiled
def _estimate(
    plan: Record, work: Work, y_centre: Wide, solved: Mask, sigma: Lanes, estimates: Pointer, errors: Pointer
) -> None:
    """The raw terms' coefficients and standard errors. The shifted terms' coefficients become the basis's last row."""
    y, row = plan.terms + 1, work.row
    coefficients = basis_row(work.basis, y)
    y_size = abs(y_centre.hi) + work.spreads[y] * sqrt(work.inverses.hi[0])
    coefficients[0] = denoised(y_centre - coefficients[0], y_size) if plan.intercept else widen(0.0)
    row[0] = coefficients[0]
    for j in range(1, y):
        row[j] = coefficients[j] = denoised(-coefficients[j], work.spreads[y] / (work.spreads[j] + 1e-300))
    uncentre(plan, work, row, y)
    row[0] = denoised(row[0], y_size)
    for j in range(y):
        estimates[j], errors[j] = row.hi[j], splat(0.0)

    # The orthogonal columns' coefficients are uncorrelated, each with variance σ² / D.
    for j in range(y):
        for i in range(j):
            row[i] = basis_row(work.basis, j)[i]
        row[j] = widen(1.0)
        uncentre(plan, work, row, j + 1)
        for i in range(j + 1):
            errors[i] += row.hi[i] * (row.hi[i] * work.inverses.hi[j])
    for j in range(y):
        kept = solved & (work.inverses.hi[j] > 0.0)
        estimates[j] = _only(kept if j else solved, estimates[j])
        errors[j] = _only(kept, sigma * sqrt(errors[j]))


_update, _finish = linked(update), linked(finish)


def fit_columns(plan_address: int, columns: int, count: int, earlier: int, result: int) -> int:
    """Fit these rows and those in the state `earlier`, if any. `result` receives the statistics, then the model."""
    plan = plan_at(plan_address, 0)
    memory = allocate(8 * (WIDTH * (STAT_COUNT + 1) + plan.state_words + 1))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    stats = doubles(aligned(memory))
    state = at(stats, WIDTH * STAT_COUNT)
    for word in range(plan.state_words):
        state[word] = doubles(earlier)[word] if earlier else 0.0
    owner = integers(at(state, plan.state_words))
    owner[0] = address(state)
    fault = _update(plan_address, columns, count, address(owner), 0)
    if not fault:
        fault = _finish(plan_address, address(owner), 1, address(stats), result + 8 * STAT_COUNT)
        for stat in range(STAT_COUNT):
            doubles(result)[stat] = stats[WIDTH * stat]
    release(memory)
    return fault
