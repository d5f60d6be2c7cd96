"""What binding a call hands to the compiled callbacks: one block of memory, so that equal calls compare equal."""

import ctypes
import enum
from collections.abc import Sequence

import numpy as np

from regfuncs.core import native
from regfuncs.core.layout import Fault, record
from regfuncs.core.records import packed, record_at
from regfuncs.duck import capi, kernels

# `run` to `destroy` are addresses. Each `_at` is an offset from the block's start: to the core's plan
# or COLUMN records, to a SOURCE for each column, and to names (the fit's terms, or the predictors that were passed).
BOUND = record(
    "size run combine finalize destroy state_words plan_at columns_at sources_at names_at names_length inputs"
    " predictors output critical model_field version_field version_size terms_field numbers_field token",
    "level",
)
SOURCE = record("argument field")  # field is -1 unless the argument is a struct
NO_FIT, MODEL_ALONE = -1, -2  # model_field, for a plain NULL and for `fit.model`


class Problem(enum.IntEnum):
    """Why a callback fails. It continues `layout.Fault`."""

    API = len(Fault)
    DAMAGED = enum.auto()
    VERSION = enum.auto()


Step = enum.IntEnum("Step", "save collect combine merge finish")  # what Python does with stored states


def pack(
    layout: bytes,
    sources: Sequence[tuple[int, int]],
    names: bytes,
    columns_offset: int = 0,
    notes: str = "",
    **fields: float,
) -> bytes:
    table = np.array(list(sources), SOURCE).tobytes()
    sources_at = BOUND.itemsize + len(layout)
    fields |= {
        "size": sources_at + len(table) + len(names) + len(notes),
        "plan_at": BOUND.itemsize,
        "columns_at": BOUND.itemsize + columns_offset,
        "sources_at": sources_at,
        "names_at": sources_at + len(table),
        "names_length": len(names),
        "inputs": len(sources),
    }
    return packed(BOUND, **fields) + layout + table + names + notes.encode("ascii")


def notes_at(block: int) -> str:
    """The JSON that binding left for Python's own callbacks."""
    header = record_at(block, BOUND)
    start = header["names_at"] + header["names_length"]
    return ctypes.string_at(block + start, header["size"] - start).decode()


def hand_over(setter: str, info: capi.Handle, block: bytes) -> None:
    """Give DuckDB a copy of the block, which it frees with the query."""
    equals, release = native.entry_address(kernels.dispatch.same_block), native.python_api("PyMem_RawFree")
    copy = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(native.python_api("PyMem_RawMalloc"))(len(block))
    if not copy:
        raise MemoryError
    ctypes.memmove(copy, block, len(block))
    capi.call(setter, info, ctypes.byref(capi.Opaque(copy, release, equals)))
