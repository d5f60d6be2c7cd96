"""The second pass's state: taking in a fit's stage, merging and freeing. `layout.SCORED` describes it."""

from regfuncs.core.kernels.columns import int32s
from regfuncs.core.kernels.deriving import program_at
from regfuncs.core.kernels.holding import give_back, hold
from regfuncs.core.kernels.keyed import (
    KEYED_BYTES,
    add_keys_of,
    fetch_ahead,
    forget,
    free_keyed,
    keyed_at,
    linked_find,
    payload_of,
    swap_words,
)
from regfuncs.core.kernels.working import shape_for
from regfuncs.core.layout import LOOKUP, SCORED, STAGE, ErrorKind, Fault, score_offsets
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.memory import Pointer, Record, at, copy_bytes, doubles, integers, records_of
from regfuncs.core.machine.wide import wide

inlined(score_offsets)
scored_at, stage_at, _lookup_at = records_of(SCORED), records_of(STAGE), records_of(LOOKUP)
SCORED_BYTES, STAGE_BYTES = SCORED.itemsize, STAGE.itemsize
INTERSECTIONS = 2  # their table follows the two clusterings'


@inlined
def lookup_at(stage: int, index: int) -> Record:
    return _lookup_at(stage + stage_at(stage, 0).lookups_at, index)


@inlined
def _table(state: int, index: int) -> int:
    return state + SCORED_BYTES + index * KEYED_BYTES


@inlined
def clusters_of(program: Record, state: int, way: int) -> int:
    return _table(state, program.groups + program.factors + way)


@inlined
def levels_of(program: Record, state: int, index: int) -> int:
    way = lookup_at(scored_at(state, 0).stage, index).way
    return clusters_of(program, state, way - 1) if way else _table(state, index)


@inlined
def seen_in(program: Record, state: int, factor: int, way: int) -> Pointer:
    """For each of a factor's levels, 1 + the number of the cluster that it was seen in."""
    scored = scored_at(state, 0)
    lookup = lookup_at(scored.stage, program.groups + factor)
    return at(int32s(scored.work + 8 * lookup.seen_at), way * lookup.count)


@inlined
def note_cluster(scored: Record, seen: Pointer, cluster: int, factor: int, way: int) -> None:
    """A factor is nested in a clustering until one of its levels is seen in two clusters."""
    if seen[0] and seen[0] != cluster + 1:
        scored.crossed |= 1 << 2 * factor + way
    seen[0] = cluster + 1


def adopt(program_address: int, state: int, given: int, size: int, token: int) -> int:
    """Give an empty state a copy of a stage, which must be one that this process made for this program."""
    program, scored, stage = program_at(program_address, 0), scored_at(state, 0), stage_at(given, 0)
    if size < STAGE_BYTES or stage.size != size or stage.token != token:
        return Fault.MISUSED.value
    copy = hold(program.held, size + 8 * stage.work_words)
    if copy < 0:
        return -copy
    copy_bytes(copy, given, size)
    scored.stage, scored.work = copy, copy + size
    return Fault.NONE.value


@compiled
def fill_lookups(program_address: int, state: int) -> int:
    """When a state's first row comes, since some states get none."""
    program, copy, fault = program_at(program_address, 0), scored_at(state, 0).stage, Fault.NONE.value
    stage = stage_at(copy, 0)
    for index in range(program.groups + program.factors):
        lookup, table = lookup_at(copy, index), levels_of(program, state, index)
        shape_for(program_address, index, table, score_offsets(stage.shown, stage.ring)[0] if lookup.way else 0)
        numbers = hold(program.held, 8 * lookup.count + 8)
        fault = fault or max(-numbers, 0)
        fault = fault or linked_find(table, copy + lookup.keys_at, copy + lookup.text_at, lookup.count, numbers, 1)
        give_back(program.held, max(numbers, 0), 8 * lookup.count + 8)
    return fault


def merge(program_address: int, sources: int, targets: int, count: int, culprit: int) -> int:
    """As `sparse_merging.merge`, but a source may be left empty."""
    program = program_at(program_address, 0)
    for i in range(count):
        source, target = integers(sources)[i], integers(targets)[i]
        given, own = scored_at(source, 0), scored_at(target, 0)
        if given.stage and not own.used:
            swap_words(source, target, (clusters_of(program, source, INTERSECTIONS + 1) - source) >> 3)
        elif given.used:
            first, second = stage_at(given.stage, 0), stage_at(own.stage, 0)
            is_alike = first.fingerprint == second.fingerprint and first.kind != ErrorKind.newey_west.value
            fault = _merge(program, source, target) if is_alike else Fault.MISUSED.value
            if fault:
                return fault
    return Fault.NONE.value


@compiled
def _merge(program: Record, source: int, target: int) -> int:
    given, own = scored_at(source, 0), scored_at(target, 0)
    stage = stage_at(own.stage, 0)
    width, total_at, _, _, _ = score_offsets(stage.shown, stage.ring)
    for start, length in (0, width * width), (total_at, width):
        theirs, ours = at(doubles(given.work), start), at(doubles(own.work), start)
        for i in range(length):
            wide(ours, at(ours, length))[i] += wide(theirs, at(theirs, length))[i]
    own.used, own.crossed = own.used + given.used, own.crossed | given.crossed
    own.has_full_leverage |= given.has_full_leverage
    if stage.kind != ErrorKind.cluster.value:
        return Fault.NONE.value
    pairs = keyed_at(clusters_of(program, source, INTERSECTIONS), 0)
    for way in range(2 * program.guards - 1):
        table = clusters_of(program, source, way)
        numbers = add_keys_of(table, clusters_of(program, target, way))
        if numbers < 0:
            return -numbers
        _merge_scores(keyed_at(table, 0), keyed_at(clusters_of(program, target, way), 0), integers(numbers))
        for i in range(pairs.count if way < INTERSECTIONS else 0):
            integers(pairs.keys)[2 * i + way] = integers(numbers)[integers(pairs.keys)[2 * i + way]]
        for factor in range(program.factors if way < INTERSECTIONS else 0):
            seen, known = seen_in(program, source, factor, way), seen_in(program, target, factor, way)
            for level in range(lookup_at(own.stage, program.groups + factor).count):
                if seen[level]:
                    note_cluster(own, at(known, level), integers(numbers)[seen[level] - 1], factor, way)
        forget(table, integers(numbers))
    _free(program, source)
    return Fault.NONE.value


@inlined
def _merge_scores(given: Record, own: Record, numbers: Pointer) -> None:
    for cluster in range(given.count):
        fetch_ahead(own, numbers, cluster, given.count)
        theirs, ours = payload_of(given, cluster), payload_of(own, numbers[cluster])
        for word in range(given.words):
            ours[word] += theirs[word]


@compiled
def _free(program: Record, state: int) -> None:
    scored = scored_at(state, 0)
    if scored.stage:
        stage = stage_at(scored.stage, 0)
        give_back(program.held, scored.stage, stage.size + 8 * stage.work_words)
    scored.stage = scored.used = 0
    for index in range(program.groups + program.factors + INTERSECTIONS + 1):
        free_keyed(_table(state, index))


def free(program_address: int, states: int, count: int) -> int:
    for i in range(count):
        _free(program_at(program_address, 0), integers(states)[i])
    return Fault.NONE.value
