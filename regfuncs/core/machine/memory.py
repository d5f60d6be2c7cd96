"""Raw pointers. Entry points take addresses as integers, and this module alone turns them into pointers."""

import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from regfuncs.core import native
from regfuncs.core.layout import COLUMN, PLAN, WIDTH
from regfuncs.core.machine.compiler import external, inlined, words
from regfuncs.core.machine.lanes import LANES, VECTOR

Pointer: TypeAlias = Any
Record: TypeAlias = Any

ALIGNMENT = 8 * WIDTH
WORD = ir.IntType(64)

allocate = external(native.python_api, "PyMem_RawMalloc", words(1))  # these need no GIL
allocate_zeros = external(native.python_api, "PyMem_RawCalloc", words(2))
reallocate = external(native.python_api, "PyMem_RawRealloc", words(2))
release = external(native.python_api, "PyMem_RawFree", types.void(types.int64))
_madvise = external(native.python_api, "madvise", words(3))
PAGE, HUGE_PAGE, MADV_HUGEPAGE = 4096, 1 << 21, 14


def _advise_huge(place: int, size: int) -> None:
    if size >= 2 * HUGE_PAGE:
        _madvise(place & -PAGE, size + (place & PAGE - 1), MADV_HUGEPAGE)


# A large table is read at random, and with small pages each read would miss the address cache too.
prefer_huge_pages = inlined(_advise_huge if sys.platform == "linux" else lambda place, size: None)


def _to_pointer(builder: Any, value: Any, kind: Any) -> Any:
    return builder.inttoptr(value, kind) if value.type == WORD else builder.bitcast(value, kind)


def pointer_to(element: Any) -> Any:
    """A function that views an address, or another pointer, as a pointer to `element`."""

    @intrinsic
    def view(_: Any, place: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _to_pointer(builder, values[0], context.get_value_type(signature.return_type))

        return types.CPointer(element)(place), emit

    return view


def records_of(dtype: np.dtype) -> Any:
    """A function that gives item `index` of the array of records at an address."""

    @intrinsic
    def record(_: Any, base: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            place = builder.add(values[0], builder.mul(values[1], WORD(dtype.itemsize)))
            return builder.inttoptr(place, context.get_value_type(signature.return_type))

        return from_dtype(dtype)(types.int64, types.int64), emit

    return record


doubles, integers, octets, vectors = map(pointer_to, (types.float64, types.int64, types.uint8, LANES))
plan_at, column_at = records_of(PLAN), records_of(COLUMN)


@intrinsic
def address(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda context, builder, signature, values: builder.ptrtoint(values[0], WORD)


@intrinsic
def at(_: Any, pointer: Any, index: Any) -> Any:
    """A pointer `index` elements further on."""
    return pointer(pointer, types.int64), lambda context, builder, signature, values: builder.gep(values[0], values[1:])


def _lanes_place(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), VECTOR.as_pointer())


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    """Eight doubles from `index` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_lanes_place(builder, *values), align=1)

    return LANES(pointer, types.int64), emit


@intrinsic
def store(_: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _lanes_place(builder, *values[:2]), align=1)
        return context.get_dummy_value()

    return types.none(pointer, types.int64, LANES), emit


@intrinsic
def copy_bytes(_: Any, target: Any, source: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = [_to_pointer(builder, value, cgutils.voidptr_t) for value in values[:2]]
        cgutils.raw_memcpy(builder, *places, values[2], 1)
        return context.get_dummy_value()

    return types.none(target, source, types.int64), emit


@intrinsic
def add_atomically(_: Any, place: Any, amount: Any) -> Any:
    """Add to the integer at an address, which other threads may be adding to."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.atomic_rmw("add", builder.inttoptr(values[0], WORD.as_pointer()), values[1], "monotonic")

    return types.int64(types.int64, types.int64), emit


@intrinsic
def prefetch(_: Any, place: Any) -> Any:
    """Start to bring an address into the cache. Any address is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, flag, flag, flag])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [_to_pointer(builder, values[0], cgutils.voidptr_t), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.none(place), emit


def stack_room(count: int) -> Any:
    """A function that gives room for `count` Lanes, until its caller returns."""

    @intrinsic
    def room(_: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return cgutils.alloca_once(builder, VECTOR, size=count)

        return types.CPointer(LANES)(), emit

    return room


stack_square = stack_room(WIDTH)


@intrinsic
def stack_words(_: Any) -> Any:
    """Room for four integers, such as a C function's results, until the calling function returns."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, WORD, size=4)

    return types.CPointer(types.int64)(), emit


def located(resolver: Callable[[str], int], name: str) -> Any:
    """A function that gives the address `resolver(name)`, as found when the caller is loaded."""
    symbol = native.symbol_for(resolver, name)

    @intrinsic
    def locate(_: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            target = cgutils.get_or_insert_function(builder.module, ir.FunctionType(WORD, []), symbol)
            return builder.ptrtoint(target, WORD)

        return types.int64(), emit

    return locate


@intrinsic
def call(_: Any, target: Any, arguments: Any) -> Any:
    """Call the C function at an address with a tuple of integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        function = builder.inttoptr(values[0], ir.FunctionType(WORD, [WORD] * len(arguments)).as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, values[1]))

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), emit


@inlined
def differ(first: Pointer, second: Pointer, count: int) -> bool:
    """Whether two arrays of integers differ anywhere."""
    differences = 0
    for i in range(count):
        differences |= first[i] ^ second[i]
    return differences != 0


@inlined
def aligned(place: int) -> int:
    """The first address from `place` on where Lanes may be kept."""
    return (place + ALIGNMENT - 1) & -ALIGNMENT
