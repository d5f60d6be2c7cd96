"""Merging and freeing the states of a fit with categories, and gathering one's sums into a plain state."""

from regfuncs.core.kernels.absorbing import free_levels, merge_levels
from regfuncs.core.kernels.cells import CELL_BYTES, cell_at, find, free_cells, group_at, head_at, row_of, table_at
from regfuncs.core.kernels.deriving import list_at, program_at
from regfuncs.core.kernels.merging import merge as merge_plain
from regfuncs.core.kernels.state import entry, sums_of
from regfuncs.core.layout import STATE_HEAD, Fault
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.memory import (
    Pointer,
    address,
    allocate,
    at,
    doubles,
    integers,
    plan_at,
    release,
    stack_words,
)
from regfuncs.core.machine.wide import Wide, rough_product, wide

_merge_plain = linked(merge_plain)
HEAD_BYTES = STATE_HEAD.itemsize


def merge(program_address: int, sources: int, targets: int, count: int, culprit: int) -> int:
    """As `merging.merge`. On a fault, `culprit`, if it is given, receives the address of the state that had it."""
    program, pair = program_at(program_address, 0), stack_words()
    for i in range(count):
        source, target = integers(sources)[i], integers(targets)[i]
        pair[0], pair[1] = source + 8 * program.inner_at, target + 8 * program.inner_at
        fault = _merge_plain(program_address + program.plan_at, address(pair), address(at(pair, 1)), 1)
        _merge_heads(source, target, program.inputs - program.weighted)
        if not fault and head_at(source, 0).table:
            fault = _merge_cells(program_address, source, target)
        elif not fault and program.factors:
            fault = merge_levels(program, source, target, pair, 0)
        if fault:
            if culprit:
                integers(culprit)[0] = target
            return fault
    return Fault.NONE.value


@inlined
def _merge_heads(source: int, target: int, inputs: int) -> None:
    given, own = head_at(source, 0), head_at(target, 0)
    theirs, ours = doubles(source + HEAD_BYTES), doubles(target + HEAD_BYTES)
    for index in range(2 * inputs if given.used else 0):
        if not own.used or (theirs[index] > ours[index]) == bool(index & 1):
            ours[index] = theirs[index]
    own.used, own.outside, own.culprit = (
        own.used + given.used,
        own.outside + given.outside,
        max(own.culprit, given.culprit),
    )
    own.log_weights += given.log_weights


@inlined
def _row(words: Pointer) -> Wide:
    """From its address and length."""
    return wide(doubles(words[0]), at(doubles(words[0]), words[1]))


@compiled
def _merge_cells(program_address: int, source: int, target: int) -> int:
    """The two states met their levels in different orders, so each term has two numbers."""
    program, table = program_at(program_address, 0), head_at(source, 0).table
    width, terms = program.width, table_at(table, 0).terms
    memory = allocate(8 * 5 * (terms + 1))
    if not memory:
        return Fault.OUT_OF_MEMORY.value
    places, place = integers(memory), table_at(table, 0).newest  # for each term: its row, its new row, its new number
    while place:
        cell = cell_at(place, 0)
        group = group_at(program_address, cell.group)
        sources = list_at(program_address, group.keys_at)
        found = find(program_address, target, cell.group, sources, group.keys, integers(place + CELL_BYTES))
        if found < 0:
            release(memory)
            return -found
        for own in range(group.values):
            words, twin = at(places, 5 * (cell.first + own)), cell_at(found, 0)
            words[0], words[1] = address(row_of(cell, own).hi), cell.length
            words[2], words[3], words[4] = address(row_of(twin, own).hi), twin.length, twin.first + own
        place = cell.previous
    for term in range(terms):
        given, sums, number = _row(at(places, 5 * term)), _row(at(places, 5 * term + 2)), places[5 * term + 4]
        for column in range(width):
            sums[column] += given[column]
        for other in range(term + 1):
            if given.hi[width + other]:
                later = other if places[5 * other + 4] > number else term
                _row(at(places, 5 * later + 2))[width + min(number, places[5 * other + 4])] += given[width + other]
    fault = merge_levels(program, source, target, at(places, 4), 5) if program.factors else Fault.NONE.value
    release(memory)
    return fault


def free(program_address: int, states: int, count: int) -> int:
    program = program_at(program_address, 0)
    for i in range(count):
        free_cells(program.held, head_at(integers(states)[i], 0))
        free_levels(program, integers(states)[i])
    return Fault.NONE.value


def assemble(program_address: int, state: int, picks_address: int, plan_address: int, result: int) -> int:
    """Fill in an empty plain state of the plan. Each of its design's columns has four picks: its column in the inner
    plain state, or else -1; and then its row's address (0 if it never occurred), that row's length, and its number."""
    program, plan, picks = program_at(program_address, 0), plan_at(plan_address, 0), integers(picks_address)
    inner_plan, inner, out = (
        plan_at(program_address + program.plan_at, 0),
        at(doubles(state), program.inner_at),
        doubles(result),
    )
    plain, sums, shifts = sums_of(inner_plan, inner), sums_of(plan, out), at(inner, inner_plan.shift_at - 1)
    for i in range(plan.terms + 2):
        for j in range(i + 1):
            a, b = at(picks, 4 * i), at(picks, 4 * j)
            if a[0] >= 0 and b[0] >= 0:
                sums[entry(i, j)] = plain[entry(max(a[0], b[0]), min(a[0], b[0]))]
            elif a[1] and b[1]:
                sums[entry(i, j)] = _row(at(a if a[3] > b[3] else b, 1))[program.width + min(a[3], b[3])] + 0.0
            elif (a[1] or b[1]) and max(a[0], b[0]) >= 0:  # cells sum the plain columns without their shifts
                row, column = _row(at(a if a[1] else b, 1)), max(a[0], b[0])
                sums[entry(i, j)] = row[column] - rough_product(row[0], wide(shifts[column] if column else 0.0, 0.0))
        if i and picks[4 * i] > 0:
            out[plan.shift_at + i - 1] = shifts[picks[4 * i]]
    out[plan.count_at], out[plan.count_at + 1] = inner[inner_plan.count_at], inner[inner_plan.count_at + 1]
    return Fault.NONE.value
