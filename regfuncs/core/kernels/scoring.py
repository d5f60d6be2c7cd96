"""The second pass: each row's score, and the sums of the scores' products that make a sandwich's meat.

A score is w·e·(e, q), where e is the row's residual and q its orthogonal coordinates. Both are mixes of the design's
columns, found in double-double, so that neither an offset nor a nearly collinear term costs a digit. What is left is
well-conditioned, and doubles serve. The scores' total shows whether these were the rows that were fitted.
"""

from typing import NamedTuple

from regfuncs.core.kernels.block import SLOT, slot
from regfuncs.core.kernels.cells import group_at
from regfuncs.core.kernels.deriving import linked_compute, list_at, program_at, read_real, scratch_slot
from regfuncs.core.kernels.keyed import AHEAD, fetch_ahead, keyed_at, payload_of, shape
from regfuncs.core.kernels.scored import (
    INTERSECTIONS,
    clusters_of,
    fill_lookups,
    levels_of,
    lookup_at,
    note_cluster,
    scored_at,
    seen_in,
    stage_at,
)
from regfuncs.core.kernels.working import (
    USED,
    Rows,
    copy_number,
    copy_stored,
    find_levels,
    find_used,
    mark_used,
    run_end,
    slot_words,
)
from regfuncs.core.layout import BLOCK, FULL_LEVERAGE, MAX_DEGREE, SPAN, WIDTH, ErrorKind, Fault, Kind, score_offsets
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import first_lanes, fma, splat, where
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
    prefetch,
    release,
    stack_square,
    store,
)
from regfuncs.core.machine.wide import Wide, load_wide, plus_product, store_wide, wide, wide_at, widen, zero_unless

TOGETHER = 4  # sums in flight, which hide the FMA's latency


class Run(NamedTuple):
    """A block's rows that have one state."""

    state: int
    first: int
    stop: int
    terms: Pointer  # a slot for each plain term, centred, and one for y
    guards: Pointer  # a slot for each
    found: Pointer  # a block of numbers for each GROUP, and for each table of clusters
    mixed: Wide  # for each row, its outputs. The hi parts then become its score


def add(program_address: int, columns: int, count: int, states: int, step: int, culprit: int) -> int:
    """As `sparse.add`, for states that have adopted their stages."""
    program, widest = program_at(program_address, 0), WIDTH
    first = 0
    while first < count:
        stage = scored_at(integers(states)[first * step], 0).stage
        if stage:
            widest = max(widest, (stage_at(stage, 0).outputs + WIDTH - 1) & -WIDTH)
        first = run_end(integers(states), step, first, count)
    terms_at = slot_words(program) + SPAN
    guards_at = terms_at + (program.dense + MAX_DEGREE) * SLOT
    mixed_at = guards_at + program.guards * SLOT
    keys_at = mixed_at + 2 * BLOCK * widest
    found_at = keys_at + 2 * BLOCK * max(program.most_keys, 1)
    memory = allocate(8 * (found_at + BLOCK * (program.groups + program.factors + INTERSECTIONS + 1) + WIDTH))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    slots, fault, start = doubles(aligned(memory)), Fault.NONE.value, 0
    guards, mixed = at(slots, guards_at), wide(at(slots, mixed_at), at(slots, mixed_at + BLOCK * widest))
    while start < count and not fault:
        size, owners, first = min(BLOCK, count - start), at(integers(states), start * step), 0
        rows = Rows(program_address, columns, start, slots, at(slots, terms_at - SPAN), integers(at(slots, keys_at)))
        linked_compute(program_address, columns, start, size, address(slots))
        mark_used(rows, size)
        for way in range(program.guards):
            scratch = at(slots, scratch_slot(program_address) * SLOT)
            read_real(columns, program.inputs + way, start, size, slot(guards, way), scratch)
        while first < size and not fault:
            state, stop = owners[first * step], run_end(owners, step, first, size)
            while first < stop and rows.status[first] != USED:
                first += 1
            if first < stop and scored_at(state, 0).stage and stage_at(scored_at(state, 0).stage, 0).outputs:
                run = Run(state, first, stop, at(slots, terms_at), guards, integers(at(slots, found_at)), mixed)
                fault, integers(culprit)[0] = _add_run(rows, run), state
            first = stop
        start += BLOCK
    release(memory)
    return fault


@inlined
def _add_run(rows: Rows, run: Run) -> int:
    program, scored = program_at(rows.program, 0), scored_at(run.state, 0)
    stage, fault = stage_at(scored.stage, 0), Fault.NONE.value if scored.used else fill_lookups(rows.program, run.state)
    if fault:
        return fault
    for index in range(program.groups + program.factors):
        found = at(run.found, index * BLOCK)
        fault = find_levels(rows, index, levels_of(program, run.state, index), run.first, run.stop, found, False)
        if fault:
            return fault
        for i in range(run.first, run.stop):
            if found[i] < 0 and rows.status[i] == USED:
                return Fault.OTHER_ROWS.value
        stride = 16 * stage.outputs * group_at(rows.program, index).values
        for i in range(run.first, min(run.stop, run.first + AHEAD)):
            place = scored.stage + lookup_at(scored.stage, index).mixes_at + found[i] * stride
            prefetch(place)
            prefetch(place + stride - 1)
            prefetch(place + 8 * (stage.outputs + WIDTH - 1))
    _centre(rows, run)
    _mix(rows, run)
    _score(rows, run)
    if stage.kind == ErrorKind.cluster.value:
        return _add_to_clusters(rows, run)
    fault = _sum_neighbours(rows, run) if stage.kind == ErrorKind.newey_west.value else Fault.NONE.value
    if fault:
        return fault
    _add_products(run)
    return Fault.NONE.value


@inlined
def _mix_at(place: int, outputs: int, index: int) -> Wide:
    mix = at(doubles(place), 2 * outputs * index)
    return wide(mix, at(mix, outputs))


@inlined
def _of_row(values: Wide, i: int) -> Wide:
    return wide(splat(values.hi[i]), splat(values.lo[i]))


@compiled
def _centre(rows: Rows, run: Run) -> None:
    program, place = program_at(rows.program, 0), scored_at(run.state, 0).stage
    stage, outputs = stage_at(place, 0), list_at(rows.program, program.outputs_at)
    centres = _mix_at(place + stage.centres_at, program.dense + 1, 0)
    for j in range(program.dense + 1):
        values, centre = slot(rows.slots, outputs[j]), _of_row(centres, j)
        target = slot(run.terms, j + (stage.degree - 1) * (j == program.dense))
        for i in range(run.first, run.stop, WIDTH):
            store_wide(target, i, load_wide(values, i) - centre)
    for j in range(1, stage.degree):
        for i in range(run.first, run.stop, WIDTH):
            store_wide(slot(run.terms, j), i, load_wide(slot(run.terms, j - 1), i) * load_wide(slot(run.terms, 0), i))


@compiled
def _mix(rows: Rows, run: Run) -> None:
    """The mixes are those of the constant, the plain terms and y, and then those of each GROUP's keys."""
    program, place = program_at(rows.program, 0), scored_at(run.state, 0).stage
    stage, first, stop = stage_at(place, 0), run.first, run.stop
    outputs, plain, mixes = stage.outputs, program.dense + stage.degree, place + stage.mixes_at
    stride = (outputs + WIDTH - 1) & -WIDTH
    for lane in range(0, outputs, WIDTH):
        mixed, present = wide_at(run.mixed, lane), first_lanes(outputs - lane)
        constant = zero_unless(present, load_wide(_mix_at(mixes, outputs, 0), lane))
        for j in range(plain):  # row after row, so that no sum waits for the one before
            mix, values = zero_unless(present, load_wide(_mix_at(mixes, outputs, j + 1), lane)), slot(run.terms, j)
            for i in range(first, stop):
                before = load_wide(mixed, i * stride) if j else constant
                store_wide(mixed, i * stride, plus_product(before, _of_row(values, i), mix))
        for index in range(program.groups + program.factors):
            group, found = group_at(rows.program, index), at(run.found, index * BLOCK)
            own_mixes, count = place + lookup_at(place, index).mixes_at, group.values
            for own in range(count):
                values = slot(rows.slots, list_at(rows.program, group.values_at)[own])
                for i in range(first, stop):
                    ahead = _mix_at(own_mixes, outputs, found[min(i + AHEAD, stop - 1)] * count + own)
                    prefetch(at(ahead.hi, lane))
                    prefetch(at(ahead.lo, lane))
                    prefetch(at(ahead.lo, lane + WIDTH - 1))  # whole Lanes are loaded
                    if found[i] >= 0:
                        mix = zero_unless(present, load_wide(_mix_at(own_mixes, outputs, found[i] * count + own), lane))
                        store_wide(
                            mixed, i * stride, plus_product(load_wide(mixed, i * stride), _of_row(values, i), mix)
                        )


@compiled
def _unexplained(mixed: Wide, precisions: Wide, outputs: int, weight: Wide) -> float:
    """1 less a row's leverage."""
    total, lanes = widen(0.0), wide(doubles(stack_square()), doubles(stack_square()))
    for lane in range(0, outputs, WIDTH):
        coordinates = load_wide(mixed, lane) + 0.0
        total += zero_unless(first_lanes(outputs - lane), coordinates * load_wide(precisions, lane) * coordinates)
    store_wide(lanes, 0, total)
    leverage = lanes[0]
    for lane in range(1, min(outputs, WIDTH)):
        leverage += lanes[lane]
    return (-(leverage * weight) + 1.0).hi


@compiled
def _score(rows: Rows, run: Run) -> None:
    program, scored = program_at(rows.program, 0), scored_at(run.state, 0)
    stage, weights, status = stage_at(scored.stage, 0), slot(rows.slots, program.inputs - 1), rows.status
    width, total_at, _, _, _ = score_offsets(stage.shown, stage.ring)
    stride, mixed, is_weighted = (stage.outputs + WIDTH - 1) & -WIDTH, run.mixed, program.weighted
    inflations, is_inflated = run.terms, ErrorKind.hc2.value <= stage.kind <= ErrorKind.hc3.value
    if is_inflated:
        precisions = _mix_at(scored.stage + stage.precisions_at, stage.outputs, 0)
        for i in range(run.first, run.stop):
            weight = weights[i] if is_weighted else wide(1.0, 0.0)
            rest = _unexplained(wide_at(mixed, i * stride), precisions, stage.outputs, weight)
            scored.has_full_leverage |= status[i] == USED and not rest > FULL_LEVERAGE
            inflations[i] = (1.0 / rest if stage.kind == ErrorKind.hc3.value else rest**-0.5) if rest > 0.0 else 0.0
    totals = _mix_at(scored.work + 8 * total_at, width, 0)
    for lane in range(width - WIDTH, -1, -WIDTH):  # the residuals are overwritten last
        total, shown = splat(0.0), first_lanes(stage.shown + 1 - lane)
        for i in range(run.first, run.stop):
            outputs, factor = load_wide(mixed, i * stride + lane), mixed.hi[i * stride] + mixed.lo[i * stride]
            factor = factor * weights.hi[i] if is_weighted else factor
            score = where(shown & (splat(status[i]) == USED), (outputs.hi + outputs.lo) * factor, 0.0)
            store(mixed.hi, i * stride + lane, score * inflations[i] if is_inflated else score)
            total += score
        store_wide(totals, lane, load_wide(totals, lane) + total)
    used = 0
    for i in range(run.first, run.stop):
        used += status[i] == USED
    scored.used += used


@compiled
def _add_products(run: Run) -> None:
    """To the lower triangle, and a little above it. The residual's own row is not needed."""
    scored = scored_at(run.state, 0)
    stage = stage_at(scored.stage, 0)
    width, stride = score_offsets(stage.shown, stage.ring)[0], (stage.outputs + WIDTH - 1) & -WIDTH
    meat = _mix_at(scored.work, width * width, 0)
    for row in range(1, stage.shown + 1, TOGETHER):
        for lane in range(0, min(row + TOGETHER, stage.shown + 1), WIDTH):
            a = b = c = d = splat(0.0)
            for i in range(run.first, run.stop):
                score, own = load(run.mixed.hi, i * stride + lane), at(run.mixed.hi, i * stride + row)
                a, b, c, d = fma(own[0], score, a), fma(own[1], score, b), fma(own[2], score, c), fma(own[3], score, d)
            for offset, part in enumerate((a, b, c, d)):
                if row + offset <= stage.shown:
                    place = (row + offset) * width + lane
                    store_wide(meat, place, load_wide(meat, place) + part)


@compiled
def _sum_neighbours(rows: Rows, run: Run) -> int:
    """Add to each score the L before it. Such sums' products, over L + 1, have Bartlett's weights."""
    program, scored = program_at(rows.program, 0), scored_at(run.state, 0)
    stage, order = stage_at(scored.stage, 0), slot(run.guards, 0)
    width, _, moving_at, latest_at, _ = score_offsets(stage.shown, stage.ring)
    moving, stride = _mix_at(scored.work + 8 * moving_at, width, 0), (stage.outputs + WIDTH - 1) & -WIDTH
    for i in range(run.first, run.stop):
        if rows.status[i] != USED:
            continue
        if program.guards:
            if scored.summed and order.hi[i] == scored.last_high and order.lo[i] == scored.last_low:
                return Fault.TIED_ORDER.value
            scored.last_high, scored.last_low = order.hi[i], order.lo[i]
        oldest = at(doubles(scored.work), latest_at + scored.summed % stage.ring * width)
        scored.summed += 1
        for lane in range(0, width, WIDTH):
            score = load(run.mixed.hi, i * stride + lane)
            total = load_wide(moving, lane) + score + -load(oldest, lane)
            store(oldest, lane, score)
            store_wide(moving, lane, total)
            store(run.mixed.hi, i * stride + lane, total.hi)
    return Fault.NONE.value


@compiled
def _add_to_clusters(rows: Rows, run: Run) -> int:
    program, scored, first, stop = program_at(rows.program, 0), scored_at(run.state, 0), run.first, run.stop
    stage, numbers = stage_at(scored.stage, 0), at(run.found, (program.groups + program.factors) * BLOCK)
    width, stride = score_offsets(stage.shown, stage.ring)[0], (stage.outputs + WIDTH - 1) & -WIDTH
    for way in range(2 * program.guards - 1):
        place, clusters, twin = clusters_of(program, run.state, way), at(numbers, way * BLOCK), -1
        for index in range(program.groups, program.groups + program.factors):
            twin = index if lookup_at(scored.stage, index).way == way + 1 else twin
        if twin < 0:
            shape(place, 1, _lay_keys(rows, run, way, numbers), width, program.held)
            fault = find_used(rows, place, first, stop, clusters, True)
            if fault:
                return fault
        else:
            copy_bytes(at(clusters, first), at(run.found, twin * BLOCK + first), 8 * (stop - first))
        table = keyed_at(place, 0)
        for lane in range(0, width, WIDTH):
            for i in range(first, stop):
                fetch_ahead(table, clusters, i, stop)
                if clusters[i] >= 0:
                    sums = payload_of(table, clusters[i])
                    store(sums, lane, load(sums, lane) + load(run.mixed.hi, i * stride + lane))
        for factor in range(program.factors if way < INTERSECTIONS else 0):
            is_settled = twin == program.groups + factor or scored.crossed >> 2 * factor + way & 1 != 0
            seen, levels = seen_in(program, run.state, factor, way), at(run.found, (program.groups + factor) * BLOCK)
            for i in range(first, first if is_settled else stop):
                prefetch(at(seen, levels[min(i + AHEAD, stop - 1)]))
                if clusters[i] >= 0:
                    note_cluster(scored, at(seen, levels[i]), clusters[i], factor, way)
    return Fault.NONE.value


@inlined
def _lay_keys(rows: Rows, run: Run, way: int, numbers: Pointer) -> bool:
    """Those of the rows' clusters, or of their intersections. Returns whether they are text."""
    if way == INTERSECTIONS:
        for i in range(run.first, run.stop):
            rows.keys[2 * (i - run.first)], rows.keys[2 * (i - run.first) + 1] = numbers[i], numbers[BLOCK + i]
        return False
    column = column_at(rows.columns, program_at(rows.program, 0).inputs + way)
    if column.kind < Kind.TEXT:
        for i in range(run.first, run.stop):
            copy_number(slot(run.guards, way), i, at(rows.keys, 2 * (i - run.first)))
    else:
        for i in range(run.first, run.stop):
            if rows.status[i] == USED:
                copy_stored(column, rows.start + i, at(rows.keys, 2 * (i - run.first)))
    return column.kind == Kind.TEXT
