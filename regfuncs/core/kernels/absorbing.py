"""Each absorbed level's sums: with the plain columns in its table, and with other levels and the cells' terms in logs.

All the factors are summed alike, since which has the most levels is known only at the end.
"""

from regfuncs.core.kernels.block import slot
from regfuncs.core.kernels.cells import cell_at, group_at, head_at, table_at
from regfuncs.core.kernels.deriving import list_at, program_at
from regfuncs.core.kernels.keyed import (
    KEYED_BYTES,
    add_keys_of,
    fetch_ahead,
    forget,
    free_keyed,
    keyed_at,
    payload_of,
    swap_words,
)
from regfuncs.core.kernels.logs import LOG_BYTES, append, free_log, log_at, number_in, reserve, value_in
from regfuncs.core.kernels.working import USED, Rows, find_levels, shape_for
from regfuncs.core.layout import BLOCK, MAX_ABSORBED, WIDTH, Fault
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import splat
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    allocate_zeros,
    at,
    doubles,
    integers,
    load,
    prefetch,
    release,
)
from regfuncs.core.machine.wide import Wide, exact_sum, load_wide, plus_product, store_wide, wide

AHEAD = 16


@inlined
def _origin(program: Record, state: int) -> Pointer:
    """The first row's plain columns. Sums about it keep their digits, however far the data are from 0."""
    return at(doubles(state), program.absorbed_at)


@inlined
def _levels(program: Record, state: int, factor: int) -> int:
    return state + 8 * (program.absorbed_at + program.width) + factor * KEYED_BYTES


@inlined
def _log(program: Record, state: int, first: int, second: int) -> int:
    return _levels(program, state, program.factors) + (first * program.factors + second) * LOG_BYTES


@inlined
def _sums(table: Record, level: int) -> Wide:
    return wide(payload_of(table, level), at(payload_of(table, level), table.words >> 1))


@compiled
def _reserve(program: Record, state: int, first: int, second: int, more: int) -> int:
    others, cells = keyed_at(_levels(program, state, second), 0).count, head_at(state, 0).table
    if first == second:
        others = table_at(cells, 0).terms if cells else 0
    levels = keyed_at(_levels(program, state, first), 0).count
    return reserve(_log(program, state, first, second), more, levels, others, program.held)


@inlined
def _check_levels(program: Record, state: int) -> int:
    levels = most = 0
    for factor in range(program.factors):
        count = keyed_at(_levels(program, state, factor), 0).count
        levels, most = levels + count, max(most, count)
    return Fault.TOO_MANY_ABSORBED.value if levels - most > MAX_ABSORBED else Fault.NONE.value


@compiled
def add_to_levels(rows: Rows, across: Wide, cells: Pointer, state: int, first: int, stop: int) -> int:
    """For a run of rows. `across` and `cells` are as in `sparse.Work`."""
    program = program_at(rows.program, 0)
    while first < stop and rows.status[first] != USED:
        first += 1
    if first == stop:
        return Fault.NONE.value
    for lane in range(1, 0 if keyed_at(_levels(program, state, 0), 0).count else program.width):
        _origin(program, state)[lane] = across.hi[first * program.width + lane]
    for factor in range(program.factors):
        table, levels = _levels(program, state, factor), at(cells, (program.groups + factor) * BLOCK)
        shape_for(rows.program, program.groups + factor, table, 2 * program.width)
        fault = find_levels(rows, program.groups + factor, table, first, stop, levels, True)
        if fault:
            return fault
        _add_plain(rows, across, _origin(program, state), keyed_at(table, 0), levels, first, stop)
    fault = _check_levels(program, state)
    for factor in range(program.factors):
        for other in range(factor + 1, program.factors):
            fault = fault or _log_levels(rows, cells, state, factor, other, first, stop)
        for index in range(program.groups):
            fault = fault or _log_cells(rows, cells, state, factor, index, first, stop)
    return fault


@inlined
def _weight(rows: Rows, i: int) -> Wide:
    program = program_at(rows.program, 0)
    return slot(rows.slots, program.inputs - 1)[i] if program.weighted else wide(1.0, 0.0)


@compiled
def _add_plain(
    rows: Rows, across: Wide, origin: Pointer, table: Record, levels: Pointer, first: int, stop: int
) -> None:
    width = program_at(rows.program, 0).width
    for place in range(0, width, WIDTH):
        shift = -load(origin, place)
        for i in range(first, stop):
            fetch_ahead(table, levels, i, stop)
            if levels[i] >= 0:
                sums, weight, plain = _sums(table, levels[i]), _weight(rows, i), load_wide(across, i * width + place)
                moved = exact_sum(plain.hi, shift) + plain.lo
                weights = wide(splat(weight.hi), splat(weight.lo))
                store_wide(sums, place, plus_product(load_wide(sums, place), weights, moved))


@compiled
def _log_levels(rows: Rows, cells: Pointer, state: int, factor: int, other: int, first: int, stop: int) -> int:
    program = program_at(rows.program, 0)
    fault, log = (
        _reserve(program, state, factor, other, 2 * (stop - first)),
        log_at(_log(program, state, factor, other), 0),
    )
    levels, others = at(cells, (program.groups + factor) * BLOCK), at(cells, (program.groups + other) * BLOCK)
    for i in range(first, first if fault else stop):
        if levels[i] >= 0:
            append(log, levels[i], others[i], _weight(rows, i))
    return fault


@compiled
def _log_cells(rows: Rows, cells: Pointer, state: int, factor: int, index: int, first: int, stop: int) -> int:
    program, group = program_at(rows.program, 0), group_at(rows.program, index)
    fault = _reserve(program, state, factor, factor, 2 * (stop - first) * group.values)
    log, levels = log_at(_log(program, state, factor, factor), 0), at(cells, (program.groups + factor) * BLOCK)
    for own in range(0 if fault else group.values):
        values = slot(rows.slots, list_at(rows.program, group.values_at)[own])
        for i in range(first, stop):
            if levels[i] >= 0:
                append(log, levels[i], cell_at(cells[index * BLOCK + i], 0).first + own, values[i] * _weight(rows, i))
    return fault


@compiled
def merge_levels(program: Record, source: int, target: int, terms: Pointer, terms_step: int) -> int:
    """The source's cells' term t is the target's terms[t · terms_step]. The source may be left empty."""
    if not keyed_at(_levels(program, source, 0), 0).count:
        return Fault.NONE.value
    if not keyed_at(_levels(program, target, 0), 0).count and not program.groups:
        words = (_log(program, source, program.factors, 0) - address(_origin(program, source))) >> 3
        swap_words(address(_origin(program, source)), address(_origin(program, target)), words)
        return Fault.NONE.value
    for lane in range(0 if keyed_at(_levels(program, target, 0), 0).count else program.width):
        _origin(program, target)[lane] = _origin(program, source)[lane]
    numbers = integers(allocate_zeros(program.factors, 8))
    if not address(numbers):
        return Fault.OUT_OF_MEMORY.value
    fault = Fault.NONE.value
    for factor in range(program.factors):
        if not fault:
            numbers[factor] = add_keys_of(_levels(program, source, factor), _levels(program, target, factor))
            fault = max(-numbers[factor], 0) or _check_levels(program, target)
    for factor in range(0 if fault else program.factors):
        _merge_plain(program, source, target, factor, integers(numbers[factor]))
        for other in range(factor, program.factors):
            given = log_at(_log(program, source, factor, other), 0)
            fault = fault or (_reserve(program, target, factor, other, given.count) if given.count else 0)
            log, firsts = log_at(_log(program, target, factor, other), 0), integers(numbers[factor])
            seconds, step = (terms, terms_step) if other == factor else (integers(numbers[other]), 1)
            for index in range(0 if fault else given.count):
                first, second = number_in(given.entries, index, 0), number_in(given.entries, index, 1)
                append(log, firsts[first], seconds[second * step], wide(value_in(given.entries, index), 0.0))
    for factor in range(program.factors):
        forget(_levels(program, source, factor), integers(numbers[factor]))
    release(address(numbers))
    return fault


@compiled
def _merge_plain(program: Record, source: int, target: int, factor: int, numbers: Pointer) -> None:
    given, own = keyed_at(_levels(program, source, factor), 0), keyed_at(_levels(program, target, factor), 0)
    for place in range(0, program.width, WIDTH):
        distance = exact_sum(load(_origin(program, source), place), -load(_origin(program, target), place))
        for level in range(given.count):
            ahead = _sums(own, numbers[min(level + AHEAD, given.count)])
            prefetch(at(ahead.hi, place))
            prefetch(at(ahead.lo, place + WIDTH - 1))
            theirs, ours = _sums(given, level), _sums(own, numbers[level])
            weight = wide(splat(theirs.hi[0]), splat(theirs.lo[0]))
            store_wide(ours, place, load_wide(ours, place) + plus_product(load_wide(theirs, place), weight, distance))


@compiled
def free_levels(program: Record, state: int) -> None:
    for factor in range(program.factors):
        free_keyed(_levels(program, state, factor))
        for other in range(factor, program.factors):
            free_log(_log(program, state, factor, other), program.held)
