"""A table that numbers its keys as they come, for millions of levels or clusters.

A bucket holds the upper half of its key's hash and 1 + the key's number. Keys are found a block at a time, in three
sweeps, so that each sweep's trips to main memory overlap. Keys are often whole numbers that lie close together, so
after the buckets comes a list of such keys' numbers, which is read first.
"""

import math

import numpy as np

from regfuncs.core.kernels.columns import int32s
from regfuncs.core.kernels.holding import give_back, hold, resized
from regfuncs.core.kernels.keys import hashed, is_same, long_length
from regfuncs.core.layout import BLOCK, KEYED, WIDTH, Fault
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.memory import (
    Pointer,
    Record,
    address,
    at,
    copy_bytes,
    doubles,
    integers,
    prefetch,
    records_of,
)

keyed_at = records_of(KEYED)
KEYED_BYTES = KEYED.itemsize
HALF, MINUS_ZERO = 0xFFFFFFFF, -(2**63)  # an opaque key may have the bits of -0, which equals 0
FEWEST_KEYS, CACHED_KEYS = 8, 4096
LISTED = 4  # entries of the list for each key that there is room for
INDEX_BYTES = 16 + 4 * LISTED  # with its two buckets
AHEAD = 24  # rows


@inlined
def shape(place: int, parts: int, texts: int, words: int, held: int) -> None:
    table = keyed_at(place, 0)
    table.parts, table.texts, table.words, table.held = parts, texts, words, held


@inlined
def payload_of(table: Record, number: int) -> Pointer:
    return at(doubles(table.payload), number * table.words)


@inlined
def fetch_ahead(table: Record, numbers: Pointer, i: int, stop: int) -> None:
    """In a loop that adds to each row's payload. Asking for a whole block's at once would only queue."""
    _fetch(table, numbers[min(i + AHEAD, stop - 1)])


@inlined
def _fetch(table: Record, number: int) -> None:
    payload = payload_of(table, number)
    for word in range(0, table.words, WIDTH):
        prefetch(at(payload, word))
    prefetch(at(payload, table.words - 1))


def find_keys(place: int, keys: int, text: int, count: int, found: int, may_add: int) -> int:
    """Replace each of found[0…count] that is 0 by its key's number, or by -1 if it is unknown and may not be added.
    The others stay negative. The keys' pointers count from `text`."""
    table = keyed_at(place, 0)
    fault = Fault.NONE.value if table.buckets else _grow(place)
    for start in range(0, count, BLOCK):
        own, rows = integers(keys + 16 * table.parts * start), min(BLOCK, count - start)
        numbers, is_listed = at(integers(found), start), not fault and _has_list(table)
        if is_listed and _find_listed(table, doubles(own), rows, numbers):
            continue
        if not fault and table.parts == 1:  # with a constant count the loops unroll
            fault = _find(place, 1, own, text, rows, numbers, may_add)
        elif not fault:
            fault = _find(place, table.parts, own, text, rows, numbers, may_add)
        for i in range(rows if is_listed else 0):
            numbers[i] = numbers[i] if numbers[i] >= -1 else -2 - numbers[i]
    for i in range(min(count, AHEAD) if table.count > CACHED_KEYS else 0):
        _fetch(table, integers(found)[i])
    return fault


@inlined
def _has_list(table: Record) -> bool:
    return table.parts == 1 and not table.texts


@inlined
def _list_of(table: Record) -> Pointer:
    """1 + the number of each key from `least` on, or 0. Its last entry is for the keys that have no place in it."""
    return int32s(table.buckets + 16 * table.room)


@inlined
def _place_in_list(key: Pointer, least: float, last: int) -> int:
    place = key[0] - least
    place = place if (place >= 0.0) & (place < last) else float(last)
    is_whole = (np.floor(place) + least == key[0]) & (integers(key)[1] == 0) & (integers(key)[0] != MINUS_ZERO)
    return int(place) if is_whole else last


@inlined
def _find_listed(table: Record, keys: Pointer, rows: int, found: Pointer) -> bool:
    """Whether all were there. If not, the number n of each that was is left as -2 - n."""
    listed, least, last, missed = _list_of(table), table.least, LISTED * table.room - 1, 0
    for i in range(rows):
        place = _place_in_list(at(keys, 2 * i), least, last)
        found[i] = place if found[i] == 0 else -1
    for i in range(rows if table.count > CACHED_KEYS else 0):
        prefetch(at(listed, found[i]))
    for i in range(rows):
        entry = listed[max(found[i], 0)]
        found[i] = -1 if found[i] < 0 else -1 - entry if entry else 0
        missed += found[i] == 0
    for i in range(0 if missed else rows):
        found[i] = max(-2 - found[i], -1)
    return not missed


@inlined
def _enlist(table: Record, number: int) -> None:
    last = LISTED * table.room - 1
    _list_of(table)[_place_in_list(at(doubles(table.keys), 2 * number), table.least, last)] = number + 1
    _list_of(table)[last] = 0


@inlined
def _find(place: int, parts: int, keys: Pointer, text: int, rows: int, found: Pointer, may_add: int) -> int:
    table = keyed_at(place, 0)
    texts, buckets, mask, known = table.texts, integers(table.buckets), table.mask, integers(table.keys)
    for i in range(rows):
        if not found[i]:
            code = 0
            for part in range(parts):
                code = hashed(code, texts >> part & 1 != 0, at(keys, 2 * (i * parts + part)), text)
            found[i] = code >> 32 & HALF
            prefetch(at(buckets, found[i] & mask))
    for i in range(rows if table.count > CACHED_KEYS else 0):
        if found[i] >= 0:
            entry = buckets[found[i] & mask]
            entry = entry if entry >> 32 & HALF == found[i] else buckets[(found[i] + 1) & mask]
            prefetch(at(known, 2 * parts * ((entry & HALF) - 1)))
    for i in range(rows):
        tag, key = found[i], at(keys, 2 * i * parts)
        if tag < 0:
            continue
        bucket, number = tag & mask, -1
        while buckets[bucket] and number < 0:
            if buckets[bucket] >> 32 & HALF == tag:
                number = (buckets[bucket] & HALF) - 1
                for part in range(parts):
                    own = at(known, 2 * (((buckets[bucket] & HALF) - 1) * parts + part))
                    number = number if is_same(texts >> part & 1 != 0, at(key, 2 * part), text, own, table.text) else -1
            bucket = (bucket + 1) & mask
        if number < 0 and may_add:
            fault = _insert(place, key, text, tag)
            if fault:
                return fault
            buckets, mask, known, number = integers(table.buckets), table.mask, integers(table.keys), table.count - 1
        found[i] = number
    return Fault.NONE.value


@inlined
def _link(buckets: Pointer, mask: int, entry: int) -> None:
    bucket = entry >> 32 & mask
    while buckets[bucket]:
        bucket = (bucket + 1) & mask
    buckets[bucket] = entry


@compiled
def _grow(place: int) -> int:
    """The keys follow the payload in one block. The buckets are never over half full."""
    table = keyed_at(place, 0)
    room, each = max(2 * table.room, FEWEST_KEYS), 8 * table.words + 16 * table.parts
    buckets = hold(table.held, INDEX_BYTES * room)
    block = resized(table.held, table.payload, each * table.room, each * room) if buckets > 0 else buckets
    if block < 0:
        give_back(table.held, max(buckets, 0), INDEX_BYTES * room)
        return -block
    if table.words:
        copy_bytes(block + 8 * table.words * room, block + 8 * table.words * table.room, 16 * table.parts * table.count)
    for bucket in range(2 * table.room):
        if integers(table.buckets)[bucket]:
            _link(integers(buckets), 2 * room - 1, integers(table.buckets)[bucket])
    give_back(table.held, table.buckets, INDEX_BYTES * table.room)
    table.buckets, table.mask, table.room = buckets, 2 * room - 1, room
    table.payload, table.keys = block, block + 8 * table.words * room
    if _has_list(table):
        least = math.inf
        for number in range(table.count):
            least = min(least, doubles(table.keys)[2 * number])
        table.least = float(int(least) - (room >> 1)) if abs(least) < 2.0**52 else 0.0
        for number in range(table.count):
            _enlist(table, number)
    return Fault.NONE.value


@compiled
def _insert(place: int, key: Pointer, text: int, tag: int) -> int:
    table = keyed_at(place, 0)
    fault = _grow(place) if table.count == table.room else Fault.NONE.value
    if fault:
        return fault
    for part in range(table.parts):
        own = at(integers(table.keys), 2 * (table.count * table.parts + part))
        own[0], own[1] = key[2 * part], key[2 * part + 1]
        length = long_length(table.texts >> part & 1 != 0, own)
        if table.text_used + length > table.text_room:
            moved = resized(table.held, table.text, table.text_room, 2 * (table.text_used + length))
            if moved < 0:
                return -moved
            table.text, table.text_room = moved, 2 * (table.text_used + length)
        if length:
            copy_bytes(table.text + table.text_used, text + own[1], length)
            own[1], table.text_used = table.text_used, table.text_used + length
    payload = payload_of(table, table.count)
    for word in range(table.words):
        payload[word] = 0.0
    table.count += 1
    _link(integers(table.buckets), table.mask, tag << 32 | table.count)
    if _has_list(table):
        _enlist(table, table.count - 1)
    return Fault.NONE.value


linked_find = linked(find_keys)


@compiled
def add_keys_of(source: int, target: int) -> int:
    """Held memory with each of the source's keys' numbers in the target, or minus a Fault. See `forget`."""
    given = keyed_at(source, 0)
    shape(target, given.parts, given.texts, given.words, given.held)
    numbers = hold(given.held, 8 * given.count + 8)
    fault = linked_find(target, given.keys, given.text, given.count, numbers, 1) if numbers > 0 else 0
    if fault:
        forget(source, integers(numbers))
    return -fault if fault else numbers


@inlined
def forget(source: int, numbers: Pointer) -> None:
    give_back(keyed_at(source, 0).held, max(address(numbers), 0), 8 * keyed_at(source, 0).count + 8)


@compiled
def free_keyed(place: int) -> None:
    table = keyed_at(place, 0)
    give_back(table.held, table.buckets, INDEX_BYTES * table.room)
    give_back(table.held, table.payload, (8 * table.words + 16 * table.parts) * table.room)
    give_back(table.held, table.text, table.text_room)
    table.buckets = table.payload = table.text = table.room = table.count = table.text_room = table.text_used = 0


@inlined
def swap_words(first: int, second: int, count: int) -> None:
    for word in range(count):
        integers(first)[word], integers(second)[word] = integers(second)[word], integers(first)[word]
