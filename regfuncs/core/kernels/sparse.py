"""Adding rows to the states of a fit with categories or transforms. `core/state.py` describes those."""

import math
from typing import NamedTuple

from regfuncs.core.kernels.absorbing import add_to_levels
from regfuncs.core.kernels.accumulate import update
from regfuncs.core.kernels.block import slot
from regfuncs.core.kernels.cells import cell_at, find, group_at, head_at, row_of
from regfuncs.core.kernels.columns import COLUMN_BYTES
from regfuncs.core.kernels.deriving import linked_compute, list_at, program_at, scratch_slot
from regfuncs.core.kernels.working import SKIPPED, USED, Rows, copy_part, mark_outside, mark_used, run_end, slot_words
from regfuncs.core.layout import BLOCK, PLAN, SPAN, STATE_HEAD, WIDTH, Fault, Kind
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.lanes import first_lanes, picker, splat, total, transpose, where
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
    stack_square,
    store,
)
from regfuncs.core.machine.wide import (
    Wide,
    choose,
    load_wide,
    plus_product,
    rough_product,
    store_wide,
    wide,
    widen,
)

_update = linked(update)
_first_pairs, _last_pairs = picker(0, 8, 1, 9, 2, 10, 3, 11), picker(4, 12, 5, 13, 6, 14, 7, 15)
HEAD_BYTES, PLAN_BYTES = STATE_HEAD.itemsize, PLAN.itemsize
COLUMN_WORDS = COLUMN_BYTES // 8


class Work(NamedTuple):
    rows: Rows
    program: int
    slots: Pointer
    status: Pointer
    pairs: Pointer  # the plain terms, y and any weights, as PAIR columns
    across: Wide  # for each row, side by side: 1, the plain terms and y
    cells: Pointer  # for each group, the address of each row's cell; then for each factor, its level's number


def add(program_address: int, columns: int, count: int, states: int, step: int, culprit: int) -> int:
    """As `accumulate.update`. On a fault, `culprit` receives the address of the state that had it."""
    program = program_at(program_address, 0)
    plain, across = program.dense + 1 + program.weighted, BLOCK * program.width
    status_at, key_words = slot_words(program), 2 * BLOCK * program.most_keys
    sides_at = status_at + SPAN + 2 * BLOCK * plain
    words = sides_at + 2 * across + key_words + BLOCK * (program.groups + program.factors)
    memory = allocate(8 * (words + BLOCK + plain * COLUMN_WORDS + WIDTH))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    slots = doubles(aligned(memory))
    status, sides = at(slots, status_at), wide(at(slots, sides_at), at(slots, sides_at + across))
    keys = integers(at(sides.lo, across))
    inner, plan = integers(at(slots, words)), program_address + program.plan_at
    pairs = address(at(inner, BLOCK))
    copy_bytes(pairs, plan + PLAN_BYTES, plain * COLUMN_BYTES)

    fault, start = Fault.NONE.value, 0
    while start < count and not fault:
        rows, owners = min(BLOCK, count - start), at(integers(states), start * step)
        block = Rows(program_address, columns, start, slots, status, keys)
        work = Work(block, program_address, slots, status, at(status, SPAN), sides, at(keys, key_words))
        linked_compute(program_address, columns, start, rows, address(slots))
        mark_used(block, rows)
        mark_outside(block, rows)
        _describe_plain(work, rows, pairs)
        for i in range(rows if step else 1):
            inner[i] = owners[i] + 8 * program.inner_at
        fault = _update(plan, pairs, rows, address(inner), step)
        for index in range(0 if fault else program.groups):
            failed = rows if fault else _find_cells(work, index, rows, owners, step)
            if failed < rows:
                fault, integers(culprit)[0] = -work.cells[index * BLOCK + failed], owners[failed * step]
        if program.groups + program.factors and not fault:
            _lay_across(work, rows)
            _add_to_cells(work, rows)
        first = 0
        while first < rows and not fault:
            state, stop = owners[first * step], run_end(owners, step, first, rows)
            _survey(work, columns, state, first, stop)
            if program.factors:
                fault, integers(culprit)[0] = add_to_levels(block, sides, work.cells, state, first, stop), state
            first = stop
        start += BLOCK
    release(memory)
    return fault


@compiled
def _describe_plain(work: Work, rows: int, records: int) -> None:
    """Fill in COLUMN records for the plain terms, y and any weights. A skipped row is missing there, and one outside a
    function's domain is infinite."""
    program = program_at(work.program, 0)
    for index in range(program.dense + 1 + program.weighted):
        is_weight = index > program.dense
        values = slot(work.slots, program.inputs - 1 if is_weight else list_at(work.program, program.outputs_at)[index])
        pairs, unusual = at(work.pairs, 2 * BLOCK * index), splat(0.0)
        for i in range(0, rows, WIDTH):
            unusual = where((load(values.lo, i) == 0.0) & (load(work.status, i) == USED), unusual, 1.0)
        column, is_usual = column_at(records, index), total(unusual) == 0.0
        column.kind, column.data = (
            (Kind.FLOAT64.value, address(values.hi)) if is_usual else (Kind.PAIR.value, address(pairs))
        )
        column.size = column.stride = 8 if is_usual else 16
        for i in range(0, 0 if is_usual else rows, WIDTH):
            status, value = load(work.status, i), load_wide(values, i)
            if not is_weight:
                value = choose(status == USED, value, widen(where(status == SKIPPED, math.nan, math.inf)))
            store(pairs, 2 * i, _first_pairs(value.hi, value.lo))
            store(pairs, 2 * i + WIDTH, _last_pairs(value.hi, value.lo))


@compiled
def _lay_across(work: Work, rows: int) -> None:
    program, square = program_at(work.program, 0), stack_square()
    width, outputs, sources = program.width, list_at(work.program, program.outputs_at), integers(stack_square())
    for place in range(0, width, WIDTH):
        for lane in range(WIDTH):  # spare lanes repeat the constant
            is_term = 0 < place + lane <= program.dense + 1
            sources[lane] = address(slot(work.slots, outputs[place + lane - 1] if is_term else program.one).hi)
        for half in range(2):
            target = at(work.across.lo if half else work.across.hi, place)
            for i in range(0, rows, WIDTH):
                for lane in range(WIDTH):
                    square[lane] = load(doubles(sources[lane]), half * SPAN + i)
                transpose(square)
                for lane in range(WIDTH):
                    store(target, (i + lane) * width, square[lane])


@compiled
def _survey(work: Work, columns: int, state: int, first: int, stop: int) -> None:
    """Note the inputs' ranges, the logs of the weights, and the rows outside a function's domain."""
    program, head, status, used = program_at(work.program, 0), head_at(state, 0), work.status, 0
    for i in range(first, stop):
        used += status[i] == USED
    for i in range(first, stop if used < stop - first else first):
        head.outside += status[i] > USED
        head.culprit = max(head.culprit, int(status[i] - USED))
    for i in range(first, stop if program.weighted else first):
        head.log_weights += math.log(slot(work.slots, program.inputs - 1).hi[i]) if status[i] == USED else 0.0
    ranges = doubles(state + HEAD_BYTES)
    for index in range(program.inputs - program.weighted if used else 0):
        if column_at(columns, index).kind == Kind.TEXT:
            continue
        values, lows, highs = slot(work.slots, index).hi, splat(math.inf), splat(-math.inf)
        for i in range(first, stop, WIDTH):
            counts, value = (load(status, i) == USED) & first_lanes(stop - i), load(values, i)
            lows, highs = where(counts & (value < lows), value, lows), where(counts & (value > highs), value, highs)
        ends = doubles(stack_square())
        store(ends, 0, lows)
        store(ends, WIDTH, highs)
        low, high = (ranges[2 * index], ranges[2 * index + 1]) if head.used else (math.inf, -math.inf)
        for lane in range(min(WIDTH, stop - first)):
            low, high = min(low, ends[lane]), max(high, ends[WIDTH + lane])
        ranges[2 * index], ranges[2 * index + 1] = low, high
    head.used += used


@compiled
def _find_cells(work: Work, index: int, rows: int, owners: Pointer, step: int) -> int:
    """Each row's cell of one group, or 0. Returns the first row for which that failed, or `rows`."""
    group, cells = group_at(work.program, index), at(work.cells, index * BLOCK)
    if group.keys == 1:  # with a constant count the loops unroll
        return _find_each(work, index, 1, rows, owners, step, cells)
    return _find_each(work, index, group.keys, rows, owners, step, cells)


@inlined
def _find_each(work: Work, index: int, count: int, rows: int, owners: Pointer, step: int, cells: Pointer) -> int:
    sources, key = list_at(work.program, group_at(work.program, index).keys_at), work.rows.keys
    for i in range(rows):
        cells[i] = 0
        if work.status[i] == USED:
            for part in range(count):
                copy_part(work.rows, sources[part], i, at(key, 2 * part))
            cells[i] = find(work.program, owners[i * step], index, sources, count, key)
            if cells[i] < 0:
                return i
    return rows


@compiled
def _add_to_cells(work: Work, rows: int) -> None:
    """Each term's products with the plain columns, and with each term up to itself."""
    program, weighted = program_at(work.program, 0), slot(work.slots, scratch_slot(work.program))
    for index in range(program.groups):
        group, cells = group_at(work.program, index), at(work.cells, index * BLOCK)
        for own in range(group.values):
            source = list_at(work.program, group.values_at)[own]
            values = slot(work.slots, source)
            for i in range(0, rows if program.weighted else 0, WIDTH):
                weights = load_wide(slot(work.slots, program.inputs - 1), i)
                store_wide(weighted, i, rough_product(load_wide(values, i), weights))
            factors = weighted if program.weighted else values
            _add_plain(work, cells, own, factors, rows)
            for earlier in range(index + 1):
                other = group_at(work.program, earlier)
                for theirs in range(other.values if earlier < index else own + 1):
                    partner = list_at(work.program, other.values_at)[theirs]
                    pair = cells, own, at(work.cells, earlier * BLOCK), theirs, program.width, rows
                    if source == partner == program.one and not program.weighted:
                        _add_pair(*pair, factors, factors, True)
                    else:
                        _add_pair(*pair, factors, slot(work.slots, partner), False)


@inlined
def _add_plain(work: Work, cells: Pointer, own: int, factors: Wide, rows: int) -> None:
    width = program_at(work.program, 0).width
    for place in range(0, width, WIDTH):
        for i in range(rows):
            if cells[i]:
                sums, factor = row_of(cell_at(cells[i], 0), own), wide(splat(factors.hi[i]), splat(factors.lo[i]))
                plain = load_wide(work.across, i * width + place)
                store_wide(sums, place, plus_product(load_wide(sums, place), factor, plain))


@inlined
def _add_pair(
    cells: Pointer, own: int, others: Pointer, theirs: int, width: int, rows: int, a: Wide, b: Wide, is_count: bool
) -> None:
    """A product is kept in the later term's row."""
    for i in range(rows):
        if cells[i]:
            first, second = cell_at(cells[i], 0).first + own, cell_at(others[i], 0).first + theirs
            later = cell_at(cells[i] if first >= second else others[i], 0)
            sums, place = row_of(later, max(first, second) - later.first), width + min(first, second)
            if is_count:
                sums.hi[place] += 1.0
            else:
                sums[place] = plus_product(sums[place], a[i], b[i])
