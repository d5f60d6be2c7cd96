"""`regr_merge` and `regr_finish`, which take stored states."""

import ctypes
import functools
import json
import marshal
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from regfuncs.core import native, pooling
from regfuncs.core.arrays import bytes_at, text_at
from regfuncs.core.encoding import PLACE, SIZE, Encoding, unplaced
from regfuncs.core.layout import COLUMN, Kind
from regfuncs.core.plan import Options
from regfuncs.core.portable import NOT_A_STATE, Sums, read_sums
from regfuncs.core.records import view
from regfuncs.core.solution import Solution
from regfuncs.duck import bound, capi, kernels, types
from regfuncs.duck.aggregate import fit_shape, set_type
from regfuncs.duck.arguments import Arguments
from regfuncs.duck.capi import Handle, Index
from regfuncs.duck.scalars import VERSION_KINDS
from regfuncs.duck.writing import Shape, write
from regfuncs.errors import InputError

STATE_SHAPE: dict[str, Shape] = {"version": "INTEGER", "design": "VARCHAR", "cells": "VARCHAR", "numbers": "BLOB"}
FINISHED_SHAPE = fit_shape(True)  # a state's type does not say whether it is a straight line's
MOST_WAITING, MOST_BYTES = 16, 1 << 16  # states are merged once so many have been collected, which costs less for each
_resize = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(native.python_api("PyMem_RawRealloc"))


def bind_merge(info: Handle, result: Handle, context: Handle) -> None:
    """Its own state is the address and length of the states that it has collected."""
    steps = {"run": "collect", "combine": "combine", "finalize": "merge", "destroy": "destroy"}
    callbacks = {role: native.entry_address(getattr(kernels.states, name)) for role, name in steps.items()}
    block = _block(Arguments(info, (), takes_fit=False), 0, state_words=2, **callbacks)
    bound.hand_over("function_bind_set_bind_data", info, block)
    set_type(result, context, STATE_SHAPE)


def bind_finish(info: Handle, result: Handle, context: Handle) -> None:
    arguments = Arguments(info, ("min_n",), takes_fit=False)
    Options(min_n=(min_n := arguments.whole_number("min_n", 0))).check(1)
    block = _block(arguments, min_n, run=native.entry_address(kernels.states.finish))
    bound.hand_over("scalar_function_bind_set_bind_data", result, block)


def _block(arguments: Arguments, min_n: int, **fields: Any) -> bytes:
    """A state's fields are found by name and checked, since any struct can be passed."""
    state, encodings, sources = arguments.types[0], [], []
    for name, wanted in zip(STATE_SHAPE, (None, types.VARCHAR, types.VARCHAR, types.BLOB), strict=True):
        at, kind = state.field(name) or (-1, state)
        is_version = not wanted and kind.encoding is not None and kind.encoding.kind in VERSION_KINDS
        if at >= 0 and (is_version or kind.id == wanted):
            encodings.append(kind.encoding or Encoding(Kind.TEXT))
            sources.append((0, at))
        elif state.id != types.NULL:
            got = "a struct that is not a state" if state.id == types.STRUCT else f"{state.text}, not a state"
            raise InputError(f"the argument is {got}; {NOT_A_STATE}")
    notes = json.dumps([[SIZE[own.kind] for own in encodings], min_n])
    return bound.pack(unplaced(tuple(encodings)), sources, b"", notes=notes, **fields)


def _read(notes: str, columns: int, count: int) -> list[Sums | None]:
    fields: list[list[Any]] = []
    for at, size in enumerate(json.loads(notes)[0]):
        data, _, selection, validity = PLACE.unpack(ctypes.string_at(columns + at * COLUMN.itemsize, PLACE.size))
        rows = view(selection, count, "u4").astype(int) if selection else np.arange(count)
        is_valid = view(validity, rows.max() // 8 + 1, "u1")[rows >> 3] >> (rows & 7) & 1 if validity else 1
        places = ((data + size * rows) * is_valid).tolist()
        read = (functools.partial(_integer_at, size), text_at, text_at, bytes_at)[at]
        fields.append([read(place) if place else None for place in places])
    states = [dict(zip(STATE_SHAPE, row, strict=True)) for row in zip(*fields, strict=True)]
    return [None if set(own.values()) == {None} else read_sums(own) for own in states] or [None] * count


def _integer_at(size: int, place: int) -> int:
    return int.from_bytes(ctypes.string_at(place, size), "little", signed=True)


def _collected(state: int) -> list[Sums]:
    place, length = view(state, 2, "i8").tolist()
    return [Sums(*own) for own in marshal.loads(ctypes.string_at(place, length))] if place else []


def _add(states: Sequence[int], additions: Sequence[Sequence[Sums]]) -> None:
    together: dict[int, list[Sums]] = defaultdict(list)
    for state, own in zip(states, additions, strict=True):
        together[state] += own
    for state, parts in together.items():
        parts = _collected(state) + parts
        if len(parts) >= MOST_WAITING or sum(len(part.numbers) for part in parts) > MOST_BYTES:
            parts = [pooling.merge(parts)]
        written, held = marshal.dumps(list(map(tuple, parts))), view(state, 2, "i8")
        if not (place := _resize(int(held[0]), len(written))):
            raise MemoryError
        held[:] = place, len(written)
        ctypes.memmove(place, written, len(written))


def _listed(info: Handle, phase: str, name: str, counted: str = "state") -> list[int]:
    count = capi.get(f"aggregate_function_{phase}_get_{counted}_count", info, into=Index).value
    return view(capi.get(f"aggregate_function_{phase}_get_{name}", info).value, count, "i8").tolist()


def finalized(info: Handle) -> list[int]:
    return _listed(info, "finalize", "states")


def write_states(info: Handle, states: Sequence[Sums | None]) -> None:
    offset = capi.get("aggregate_function_finalize_get_result_offset", info, into=Index).value
    structs = [own and own.to_struct() for own in states]
    write(capi.get("aggregate_function_finalize_get_result", info), STATE_SHAPE, offset, structs)


def collect(info: Handle, notes: str, columns: int) -> None:
    if states := _listed(info, "update", "states", "row"):
        _add(states, [[own] if own else [] for own in _read(notes, columns, len(states))])


def combine(info: Handle, notes: str, columns: int) -> None:
    sources, targets = _listed(info, "combine", "sources"), _listed(info, "combine", "targets")
    if set(sources).isdisjoint(targets):
        _add(targets, list(map(functools.cache(_collected), sources)))
    else:  # in a DISTINCT window, each target is the next pair's source
        for source, target in zip(sources, targets, strict=True):
            _add([target], [_collected(source)])


def merge(info: Handle, notes: str, columns: int) -> None:
    write_states(info, [pooling.merge(parts) if parts else None for parts in map(_collected, finalized(info))])


def finish(info: Handle, notes: str, columns: int) -> None:
    if count := capi.get("scalar_function_exec_get_row_count", info, into=Index).value:
        states = _read(notes, columns, count)
        distinct = [own for own in dict.fromkeys(states) if own]
        solved = pooling.finish(distinct, json.loads(notes)[1])
        fits = {own: Solution(*fit).to_struct() for own, fit in zip(distinct, solved, strict=True)}
        result = capi.get("scalar_function_exec_get_result", info)
        write(result, FINISHED_SHAPE, 0, [own and fits[own] for own in states])
