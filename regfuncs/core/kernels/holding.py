"""Memory that a state owns. DuckDB neither counts nor spills it, so the process's total, at `held`, has a limit."""

from regfuncs.core.layout import MAX_HELD, Fault
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.memory import (
    add_atomically,
    allocate_zeros,
    integers,
    prefer_huge_pages,
    reallocate,
    release,
)


@compiled
def resized(held: int, place: int, size: int, new_size: int) -> int:
    """The block's new address, or minus a Fault, and then it is as it was. A block that is new holds zeros."""
    if integers(held)[0] + new_size - size > MAX_HELD:
        return -Fault.TOO_MUCH_HELD.value
    moved = reallocate(place, new_size) if place else allocate_zeros(1, new_size)
    add_atomically(held, new_size - size if moved else 0)
    prefer_huge_pages(moved, new_size if moved else 0)
    return moved if moved else -Fault.OUT_OF_MEMORY.value


@inlined
def hold(held: int, size: int) -> int:
    return resized(held, 0, 0, size)


@inlined
def give_back(held: int, place: int, size: int) -> None:
    if place:
        add_atomically(held, -size)
        release(place)
