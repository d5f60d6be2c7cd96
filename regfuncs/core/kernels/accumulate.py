"""Adding rows to states, a block at a time: read, screen, choose shifts, form the design, add its products."""

from regfuncs.core.kernels.block import SLOT, Block, slot, values_of
from regfuncs.core.kernels.columns import blank_where_missing, can_be_missing, read_block, reordered, uint32s, upcoming
from regfuncs.core.kernels.line import add_line_rows
from regfuncs.core.kernels.ordering import (
    MOST_ORDERED,
    ORDERING_WORDS,
    find_runs,
    looks_scattered,
    one_run,
    order_by_state,
)
from regfuncs.core.kernels.runs import add_runs
from regfuncs.core.kernels.scattered import add_rows
from regfuncs.core.kernels.screen import all_ordinary, mark_faint, screen
from regfuncs.core.kernels.shifting import count_and_anchor, follow_mean, form_design
from regfuncs.core.layout import BLOCK, SPAN, WIDTH, Fault
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.lanes import splat
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    aligned,
    allocate,
    at,
    column_at,
    doubles,
    integers,
    plan_at,
    release,
    store,
)
from regfuncs.core.machine.wide import store_wide, widen

read = linked(read_block)


def update(plan_address: int, columns: int, count: int, states: int, step: int) -> int:
    """Add `count` rows. Row i goes to the state whose address is at states[i · step]; step is 1, or 0 for one state."""
    plan, owners = plan_at(plan_address, 0), integers(states)
    size = plan.terms + 2
    slots = size * (1 + plan.weighted)
    scattered = step != 0 and looks_scattered(owners, count)
    try_ordering = scattered and plan.terms > 1 and count <= MOST_ORDERED
    words = (slots + 2) * SLOT + 2 * size + plan.guards * SLOT
    memory = allocate(8 * (words + WIDTH + try_ordering * (2 * count + ORDERING_WORDS)))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    design = doubles(aligned(memory))
    weighted, scratch = at(design, (slots - size) * SLOT), at(design, slots * SLOT)
    ends, has_low = integers(at(scratch, SLOT)), integers(at(scratch, 2 * SLOT))

    order = uint32s(0)
    if try_ordering:
        ordered = integers(at(design, words))
        if order_by_state(owners, count, plan.entries, uint32s(at(ordered, count)), ordered, at(ordered, 2 * count)):
            owners, order, scattered = ordered, uint32s(at(ordered, count)), False

    fault, has_ones = Fault.NONE.value, False
    for start in range(0, count, BLOCK):
        rows = min(BLOCK, count - start)
        block = Block(rows, at(owners, start * step), design, weighted, scratch, ends, has_low, at(has_low, size))
        _read(plan, columns, order, start, block)
        for index in range(plan.guards):
            _guard(plan, columns, index, order, start, block, at(design, words - SLOT))
        heaviest, all_kept, faint = 1.0, True, False
        if plan.weighted or not all_ordinary(plan, block):
            heaviest, all_kept, faint = screen(plan, block)
            has_ones = False
        elif not has_ones:
            for i in range(0, min(BLOCK, count), WIDTH):
                store_wide(slot(design, 0), i, widen(1.0))
            has_ones = True
        if heaviest < 0.0:
            fault = Fault.NEGATIVE_WEIGHT.value
            break
        if faint:
            mark_faint(plan, block, step)
        runs = 0
        if not scattered:
            runs = find_runs(block) if step else one_run(block)
        _add(plan, block, runs, heaviest, all_kept)
    release(memory)
    return fault


@inlined
def _read(plan: Record, columns: int, order: Pointer, start: int, block: Block) -> None:
    inputs = plan.predictors + 1 + plan.weighted
    for index in range(inputs):
        is_weight = index > plan.predictors
        target = address(block.weighted if is_weight else values_of(plan, block, index))
        if address(order):
            column = reordered(columns, index, at(order, start), block.rows, block.ends)
            block.has_low[index] = read(column, 0, 0, block.rows, target, address(block.scratch))
        else:
            block.has_low[index] = read(columns, index, start, block.rows, target, address(block.scratch))
        if is_weight and not block.has_low[index]:
            for i in range(0, block.rows, WIDTH):
                store(block.weighted, SPAN + i, splat(0.0))
    for index in range(plan.terms + 2):
        block.ahead[index] = upcoming(columns, index, start + BLOCK) if index < inputs else columns


@compiled
def _guard(plan: Record, columns: int, guard: int, order: Pointer, start: int, block: Block, room: Pointer) -> None:
    """Make y missing wherever a guard is."""
    index = plan.predictors + 1 + plan.weighted + guard
    if can_be_missing(column_at(columns, index)):
        if address(order):
            columns, index, start = reordered(columns, index, at(order, start), block.rows, block.ends), 0, 0
        read(columns, index, start, block.rows, address(room), address(block.scratch))
        blank_where_missing(values_of(plan, block, plan.predictors), room, block.rows)


@inlined
def _add(plan: Record, block: Block, runs: int, heaviest: float, all_kept: bool) -> None:
    """With no `runs`, the rows are added one by one."""
    by_row = not runs
    if by_row and plan.terms == 1:
        add_line_rows(plan, block, all_kept)
        return
    if by_row:
        runs = block.rows
        for i in range(runs + 1):
            block.ends[i] = i
    count_and_anchor(plan, block, runs, heaviest, all_kept)
    if plan.degree > 1:
        follow_mean(plan, block, runs)
    form_design(plan, block, runs)
    if by_row:
        add_rows(plan, block)
    else:
        add_runs(plan, block, runs)
