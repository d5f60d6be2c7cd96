"""Running a program on a block of rows: transforms, products and calendar parts, in double-double."""

import math

from regfuncs.core.kernels.block import SLOT, slot
from regfuncs.core.kernels.columns import read_block, upcoming
from regfuncs.core.layout import BLOCK, PROGRAM, STEP, WIDTH, Fault, Operation
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.lanes import splat, where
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
    prefetch,
    records_of,
    release,
    store,
)
from regfuncs.core.machine.wide import Wide, choose, load_wide, reciprocal, store_wide, wide, widen

read = linked(read_block)
program_at, step_at = records_of(PROGRAM), records_of(STEP)
PROGRAM_BYTES = PROGRAM.itemsize
DAYS_FROM_MARCH_0 = 693899  # to 1899-12-30, which was a Saturday
DAYS_IN_400_YEARS = 146097


@inlined
def list_at(program_address: int, place: int) -> Pointer:
    return at(integers(program_address + program_at(program_address, 0).lists_at), place)


@inlined
def scratch_slot(program_address: int) -> int:
    return program_at(program_address, 0).inputs + program_at(program_address, 0).steps


@inlined
def read_real(columns: int, index: int, start: int, rows: int, target: Wide, scratch: Pointer) -> None:
    """A column's rows in real units, such as days."""
    column = column_at(columns, index)
    has_low = read(columns, index, start, rows, address(target.hi), address(scratch))
    scaled, ahead = column.factor != 1.0 or column.origin != 0.0, upcoming(columns, index, start + BLOCK)
    for i in range(0, rows, WIDTH):
        prefetch(ahead + 8 * i)
        if not has_low:
            store(target.lo, i, splat(0.0))
        if scaled:
            stored = load_wide(target, i)
            real = stored * wide(column.factor, column.factor_low) + column.origin
            store_wide(target, i, choose(abs(stored.hi) < math.inf, real, stored))


def compute(program_address: int, columns: int, start: int, rows: int, slots_address: int) -> int:
    """Fill a slot for each input and each step. One more is scratch."""
    program, slots = program_at(program_address, 0), doubles(slots_address)
    for index in range(program.inputs):
        read_real(columns, index, start, rows, slot(slots, index), at(slots, scratch_slot(program_address) * SLOT))
    for index in range(program.steps):
        step, out = step_at(program_address + PROGRAM_BYTES, index), slot(slots, program.inputs + index)
        if step.operation <= Operation.abs.value:
            _arithmetic(step, slot(slots, step.first), slot(slots, step.second), rows, out)
        else:
            first, second = slot(slots, step.first), slot(slots, step.second)
            for i in range(rows):
                out[i] = wide(_function(step.operation, first[i], second.hi[i]), 0.0)
    return Fault.NONE.value


@compiled
def _arithmetic(step: Record, first: Wide, second: Wide, rows: int, out: Wide) -> None:
    operation = step.operation
    for i in range(0, rows, WIDTH):
        a, b = load_wide(first, i), load_wide(second, i)
        if operation == Operation.number.value:
            result = widen(step.number)
        elif operation == Operation.add.value:
            result = a + b
        elif operation == Operation.subtract.value:
            result = a - b
        elif operation == Operation.abs.value:
            result = wide(abs(a.hi), where(a.hi < 0.0, -a.lo, a.lo))
        else:
            result = a * (b if operation == Operation.multiply.value else reciprocal(b))
        store_wide(out, i, result)


@inlined
def _function(operation: int, value: Wide, exponent: float) -> float:
    x = value.hi
    if operation == Operation.log.value:
        return math.log(x) + value.lo / x
    if operation == Operation.log2.value:
        return math.log2(x)
    if operation == Operation.log10.value:
        return math.log10(x)
    if operation == Operation.log1p.value:
        return math.log1p(x)
    if operation == Operation.exp.value:
        return math.exp(x)
    if operation == Operation.sqrt.value:
        return math.sqrt(x)
    if operation == Operation.power.value:
        return math.pow(x, exponent) if x == x and exponent == exponent else math.nan
    if not abs(x) < 1e12:
        return math.nan
    days = int(x) - (int(x) > x)
    if operation == Operation.weekday.value:
        return float((days + 5) % 7)
    # Years that start in March end with the leap day, and their months follow a pattern of 153 days in five.
    day = (days + DAYS_FROM_MARCH_0) % DAYS_IN_400_YEARS
    year = (day - day // 1460 + day // 36524 - day // 146096) // 365
    month = ((5 * (day - 365 * year - year // 4 + year // 100) + 2) // 153 + 2) % 12
    return float(month if operation == Operation.month.value else month // 3)


linked_compute = linked(compute)


def derive(program_address: int, columns: int, count: int, result: int) -> int:
    """Write each output as a PAIR column of `count` rows."""
    program = program_at(program_address, 0)
    memory = allocate(8 * ((program.inputs + program.steps + 1) * SLOT + WIDTH))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    for start in range(0, count, BLOCK):
        rows = min(BLOCK, count - start)
        linked_compute(program_address, columns, start, rows, aligned(memory))
        for output in range(program.outputs):
            values = slot(doubles(aligned(memory)), list_at(program_address, program.outputs_at)[output])
            pairs = at(doubles(result), 2 * (output * count + start))
            for i in range(rows):
                pairs[2 * i], pairs[2 * i + 1] = values.hi[i], values.lo[i]
    release(memory)
    return Fault.NONE.value
