"""A key is 16 bytes for each part: a double-double, or a string header, which only points to a long label."""

from regfuncs.core.layout import INLINE
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.memory import Pointer, differ, integers, octets

MIX = 0x2545F4914F6CDD1D


@inlined
def long_length(is_text: bool, part: Pointer) -> int:
    """A label's length if the key only points to it, and otherwise 0."""
    length = part[0] & 0xFFFFFFFF
    return length if is_text and length > INLINE else 0


@inlined
def _mixed(code: int, word: int) -> int:
    code = (code ^ word) * MIX
    return code ^ (code >> 32 & 0xFFFFFFFF)


@compiled
def _hash_bytes(place: int, length: int) -> int:
    code = integers(place + length - 8)[0]
    for i in range(length >> 3):
        code = _mixed(code * MIX, integers(place)[i])
    return code


@inlined
def hashed(code: int, is_text: bool, part: Pointer, text: int) -> int:
    """`text` is the address from which the part's pointer counts."""
    length = long_length(is_text, part)
    return _mixed(_mixed(code, part[0]), _hash_bytes(text + part[1], length) if length else part[1])


@inlined
def is_same(is_text: bool, part: Pointer, text: int, other: Pointer, other_text: int) -> bool:
    length = long_length(is_text, part)
    if part[0] != other[0]:
        return False
    return not differ(octets(text + part[1]), octets(other_text + other[1]), length) if length else part[1] == other[1]
