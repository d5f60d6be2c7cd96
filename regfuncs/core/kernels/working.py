"""A block of rows after a program has run on it: which rows count, and their keys."""

import math
from typing import NamedTuple

from regfuncs.core.kernels.block import SLOT, slot
from regfuncs.core.kernels.cells import group_at
from regfuncs.core.kernels.columns import blank_where_missing, can_be_missing, stored_row
from regfuncs.core.kernels.deriving import list_at, program_at, read, scratch_slot
from regfuncs.core.kernels.keyed import linked_find, shape
from regfuncs.core.layout import WIDTH
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import splat, where
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    at,
    column_at,
    differ,
    doubles,
    integers,
    load,
    store,
)
from regfuncs.core.machine.wide import Wide

SKIPPED, USED = 0.0, 1.0  # a row's status; above these, 1 + the number of an output that is not finite


class Rows(NamedTuple):
    program: int
    columns: int
    start: int  # the block's first row in the columns
    slots: Pointer  # the program's, and a spare one after its scratch
    status: Pointer
    keys: Pointer  # room for each row's key


@inlined
def slot_words(program: Record) -> int:
    return (program.inputs + program.steps + 2) * SLOT


@compiled
def mark_used(rows: Rows, count: int) -> None:
    """Those that have all their inputs and guards, and a weight above 0."""
    program, status, scratch = (
        program_at(rows.program, 0),
        rows.status,
        at(rows.slots, scratch_slot(rows.program) * SLOT),
    )
    for i in range(0, count, WIDTH):
        store(status, i, splat(USED))
    for index in range(program.inputs, program.inputs + program.guards):
        if can_be_missing(column_at(rows.columns, index)):
            read(rows.columns, index, rows.start, count, address(at(scratch, SLOT)), address(scratch))
            blank_where_missing(status, at(scratch, SLOT), count)
    for index in range(program.inputs):
        values, is_weight = slot(rows.slots, index).hi, program.weighted and index == program.inputs - 1
        for i in range(0, count, WIDTH):
            value, before = load(values, i), load(status, i)
            store(status, i, where((value > 0.0 if is_weight else value == value) & (before == USED), USED, SKIPPED))


@compiled
def mark_outside(rows: Rows, count: int) -> None:
    program, status = program_at(rows.program, 0), rows.status
    for index in range(program.outputs):
        values = slot(rows.slots, list_at(rows.program, program.outputs_at)[index]).hi
        for i in range(0, count, WIDTH):
            is_as_before = (abs(load(values, i)) < math.inf) | (load(status, i) == SKIPPED)
            store(status, i, where(is_as_before, load(status, i), USED + 1.0 + index))


@inlined
def run_end(owners: Pointer, step: int, first: int, count: int) -> int:
    """Where the rows that have the first's state end."""
    if not step or (first == 0 and not differ(owners, at(owners, 1), count - 1)):
        return count
    stop = first + 1
    while stop < count and owners[stop] == owners[first]:
        stop += 1
    return stop


@inlined
def copy_stored(column: Record, row: int, key: Pointer) -> None:
    stored = integers(column.data + 16 * stored_row(column, row))
    key[0], key[1] = stored[0], stored[1]


@inlined
def copy_number(values: Wide, i: int, key: Pointer) -> None:
    doubles(key)[0], doubles(key)[1] = values.hi[i] + 0.0, values.lo[i] + 0.0  # and so never -0


@inlined
def copy_part(rows: Rows, source: int, i: int, key: Pointer) -> None:
    if source < 0:
        copy_stored(column_at(rows.columns, -1 - source), rows.start + i, key)
    else:
        copy_number(slot(rows.slots, source), i, key)


@compiled
def shape_for(program_address: int, index: int, table: int, words: int) -> None:
    """Ready a KEYED table for the keys of GROUP `index`."""
    group, texts = group_at(program_address, index), 0
    for part in range(group.keys):
        texts |= (list_at(program_address, group.keys_at)[part] < 0) << part
    shape(table, group.keys, texts, words, program_at(program_address, 0).held)


@inlined
def find_used(rows: Rows, table: int, first: int, stop: int, found: Pointer, may_add: bool) -> int:
    """The numbers of the keys that lie ready for these rows, and -1 for a row that does not count."""
    for i in range(first, stop):
        found[i] = 0 if rows.status[i] == USED else -1
    return linked_find(table, address(rows.keys), 0, stop - first, address(at(found, first)), may_add)


@compiled
def find_levels(rows: Rows, index: int, table: int, first: int, stop: int, found: Pointer, may_add: bool) -> int:
    group = group_at(rows.program, index)
    parts, sources = group.keys, list_at(rows.program, group.keys_at)
    for part in range(parts):
        source = sources[part]
        for i in range(first, stop):
            if rows.status[i] == USED:
                copy_part(rows, source, i, at(rows.keys, 2 * ((i - first) * parts + part)))
    return find_used(rows, table, first, stop, found, may_add)
