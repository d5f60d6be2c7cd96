"""Reading a scalar function's first argument: each row's model, checked, and its predictors matched by name."""

from numba import types

from regfuncs.core.kernels.columns import COLUMN_BYTES, is_set, text_at, uint32s
from regfuncs.core.kernels.stored import SEPARATOR, is_whole
from regfuncs.core.layout import MODEL_VERSION
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.memory import Pointer, copy_bytes, integers, octets
from regfuncs.duck.bound import MODEL_ALONE, NO_FIT, Problem
from regfuncs.duck.kernels.api import bound_at, failed, get_item, getter, report
from regfuncs.duck.kernels.vectors import TEXT_BYTES, child, view

_is_whole = linked(is_whole)
argument = getter("scalar_function_exec_get_arg")


@inlined
def _item(vector: tuple[int, int, int, bool], row: int, size: int) -> int:
    """The address of a row's value, or 0 if it is NULL."""
    data, validity, selection, _ = vector
    index = types.int64(uint32s(selection)[row]) if selection else row
    return data + size * index if is_set(validity, index) else 0


@inlined
def same_header(first: int, second: int) -> bool:
    return integers(first)[0] == integers(second)[0] and integers(first)[1] == integers(second)[1]


@compiled
def read_fits(info: int, block: int, count: int, models: Pointer, headers: Pointer, error: int) -> int:
    """For each row, models[row] is the address of the model's numbers and headers[2·row…] those of the string headers
    of its terms and numbers; all are 0 for a NULL fit. Returns 1, or 0 if every row has the first row's fit."""
    bound = bound_at(block, 0)
    models[0] = headers[0] = headers[1] = 0
    if bound.model_field == NO_FIT:
        return 0
    model = get_item(argument(), info, 0, error)
    if bound.model_field != MODEL_ALONE:
        model = child(model, bound.model_field, error)
    versions = view(child(model, bound.version_field, error), error)
    all_terms = view(child(model, bound.terms_field, error), error)
    all_numbers = view(child(model, bound.numbers_field, error), error)
    if failed(error):
        return 0
    constant = versions[3] and all_terms[3] and all_numbers[3]
    last_terms = last_numbers = 0
    for row in range(1 if constant else count):
        version_at = _item(versions, row, bound.version_size)
        terms, numbers = _item(all_terms, row, TEXT_BYTES), _item(all_numbers, row, TEXT_BYTES)
        models[row] = headers[2 * row] = headers[2 * row + 1] = 0
        if not (version_at or terms or numbers):
            continue
        version = 0
        for byte in range(bound.version_size if version_at else 0):
            version |= types.int64(octets(version_at)[byte]) << 8 * byte
        if version_at and not 1 <= version <= MODEL_VERSION:
            report(Problem.VERSION.value, block, version, error)
            return 0
        whole = version_at != 0 and terms != 0 and numbers != 0
        if whole and not (last_terms and same_header(terms, last_terms) and same_header(numbers, last_numbers)):
            whole = _is_whole(*text_at(numbers), *text_at(terms)) != 0
        if not whole:
            report(Problem.DAMAGED.value, block, 0, error)
            return 0
        models[row], headers[2 * row], headers[2 * row + 1] = text_at(numbers)[0], terms, numbers
        last_terms, last_numbers = terms, numbers
    return 0 if constant else 1


@inlined
def name_length(place: int, end: int) -> int:
    """The length of the name that starts at `place` in a separated list."""
    length = 0
    while place + length < end and octets(place)[length] != SEPARATOR:
        length += 1
    return length


@inlined
def _lower(byte: int) -> int:
    return byte + 32 if 65 <= byte <= 90 else byte


@compiled
def same_name(first: int, first_length: int, second: int, second_length: int) -> bool:
    if first_length != second_length:
        return False
    differences = 0
    for i in range(first_length):
        differences |= _lower(types.int64(octets(first)[i])) ^ _lower(types.int64(octets(second)[i]))
    return differences == 0


@compiled
def order_by_name(block: int, wanted: int, wanted_end: int, given: int, ordered: int) -> bool:
    """Copy the predictors' COLUMN records in the order of a fit's names. Returns whether all were found."""
    bound = bound_at(block, 0)
    given_end = block + bound.names_at + bound.names_length
    for position in range(bound.predictors):
        wanted_length, name, found = name_length(wanted, wanted_end), block + bound.names_at, False
        for index in range(bound.predictors):
            length = name_length(name, given_end)
            if same_name(wanted, wanted_length, name, length):
                copy_bytes(ordered + position * COLUMN_BYTES, given + index * COLUMN_BYTES, COLUMN_BYTES)
                found = True
                break
            name += length + 1
        if not found:
            return False
        wanted += wanted_length + 1
    return True
