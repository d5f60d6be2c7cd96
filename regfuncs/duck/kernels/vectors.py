"""Reading and writing DuckDB's vectors."""

import math

from regfuncs.core.kernels.columns import COLUMN_BYTES, uint32s
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.memory import Pointer, address, column_at, copy_bytes, integers, stack_words
from regfuncs.duck.kernels.api import bound_at, check, function, get, get_item, getter, source_at

TEXT_BYTES = 16
CONSTANT_VECTOR = 2

_flatten, _get_view = function("vector_flatten", 2), function("vector_get_view", 3)
_get_vector_type, _set_size = function("vector_get_vector_type", 3), function("vector_set_size", 3)
_child, _data, _size = getter("vector_get_child"), getter("vector_get_data_mutable"), getter("vector_get_size")
_validity, _arena, _allocate = (
    getter("vector_flat_get_validity_mutable"),
    getter("vector_get_arena"),
    getter("arena_allocate"),
)


@inlined
def child(vector: int, index: int, error: int) -> int:
    return get_item(_child(), vector, index, error)


@inlined
def data_of(vector: int, error: int) -> int:
    return get(_data(), vector, error)


@inlined
def arena_bytes(vector: int, length: int, error: int) -> int:
    """Memory that lives as long as the vector's strings."""
    return get_item(_allocate(), get(_arena(), vector, error), length, error)


@compiled
def view(vector: int, error: int) -> tuple[int, int, int, bool]:
    """A vector's data, validity and selection, and whether it is constant."""
    words = stack_words()
    words[0] = 0
    if check(_get_vector_type(vector, address(words), 0), error) and words[0] == 0:
        check(_flatten(vector, 0), error)  # a sequence or compressed strings, which have no view
    constant = words[0] == CONSTANT_VECTOR
    check(_get_view(vector, address(words), 0), error)
    return words[0], words[1], words[2], constant


@compiled
def place_columns(argument_getter: int, info: int, block: int, columns: int, error: int) -> None:
    """Copy the bound COLUMN records to `columns`, pointing each at its argument's vector."""
    bound = bound_at(block, 0)
    copy_bytes(columns, block + bound.columns_at, bound.inputs * COLUMN_BYTES)
    for index in range(bound.inputs):
        source, column = source_at(block + bound.sources_at, index), column_at(columns, index)
        vector = get_item(argument_getter, info, source.argument, error)
        if source.field >= 0:
            vector = child(vector, source.field, error)  # a NULL struct's fields are NULL too
        column.data, column.validity, column.selection, _ = view(vector, error)


@inlined
def grow(vector: int, count: int, error: int) -> int:
    """Add items to a list's child vector. Returns the index of the first."""
    size = get(_size(), vector, error)
    check(_set_size(vector, size + count, 0), error)
    return size


@compiled
def set_null(vector: int, row: int, error: int) -> None:
    # vector_set_null would refuse: in a window, the result's size is not yet set.
    validity = get(_validity(), vector, error)
    if validity:
        integers(validity)[row >> 6] &= ~(1 << (row & 63))


@compiled
def null_undefined(vector: int, values: Pointer, first: int, count: int, error: int) -> None:
    """Make rows first… NULL where values[0…count] are not finite."""
    undefined = 0
    for i in range(count):
        undefined += not abs(values[i]) < math.inf
    validity = get(_validity(), vector, error) if undefined else 0
    if validity:
        for i in range(count):
            row = first + i
            integers(validity)[row >> 6] &= ~((not abs(values[i]) < math.inf) << (row & 63))


@inlined
def set_text(header: int, place: int, length: int) -> None:
    """Fill in a string's header. The bytes of a string longer than 12 must outlive the vector."""
    integers(header)[0] = integers(header)[1] = 0
    uint32s(header)[0] = length
    if length <= 12:
        copy_bytes(header + 4, place, length)
    else:
        copy_bytes(header + 4, place, 4)
        integers(header)[1] = place
