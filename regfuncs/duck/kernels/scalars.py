"""The scalar functions' callbacks: read the fits, call the core, and write the result."""

import numpy as np

from regfuncs.core.kernels.columns import COLUMN_BYTES, text_at
from regfuncs.core.kernels.evaluate import MOST_FIELDS, evaluate, field_count
from regfuncs.core.kernels.inference import term_table
from regfuncs.core.kernels.stored import names_length
from regfuncs.core.layout import (
    HAS_DESIGN,
    HAS_INTERCEPT,
    HAS_KINDS,
    INTERCEPT_TERM,
    IS_NAMED,
    IS_WEIGHTED,
    KIND_LETTERS,
    TERM_FIELDS,
    Fault,
    Head,
    Output,
)
from regfuncs.core.machine.compiler import compiled, inlined, linked
from regfuncs.core.machine.memory import (
    Pointer,
    address,
    allocate,
    at,
    call,
    column_at,
    copy_bytes,
    doubles,
    integers,
    octets,
    release,
    stack_words,
)
from regfuncs.duck.bound import BOUND
from regfuncs.duck.kernels.api import bound_at, expect_interrupt, failed, get, getter, python, report
from regfuncs.duck.kernels.fits import argument, name_length, order_by_name, read_fits, same_header, same_name
from regfuncs.duck.kernels.vectors import (
    TEXT_BYTES,
    arena_bytes,
    child,
    data_of,
    grow,
    null_undefined,
    place_columns,
    set_null,
    set_text,
)

_evaluate, _term_table = linked(evaluate), linked(term_table)
_apply, _describe = python("apply", 8), python("describe", 6)
_row_count, _result = getter("scalar_function_exec_get_row_count"), getter("scalar_function_exec_get_result")

NUMBER_LETTER, DATE_LETTER = map(ord, KIND_LETTERS[:2])
LEVEL_OFFSET = BOUND.itemsize - 8
TERM_FIELD_COUNT = len(TERM_FIELDS)
INTERCEPT_NAME = np.frombuffer(INTERCEPT_TERM.encode(), np.uint8).copy()


@compiled
def _begin(info: int, block: int, extra_bytes: int, error: int) -> tuple[int, int, Pointer, Pointer, Pointer, int]:
    """The row count (0 on failure), the fits' step, and new memory for the models, their headers, their critical
    values and `extra_bytes`. The caller releases the models."""
    bound, count = bound_at(block, 0), get(_row_count(), info, error)
    models = integers(allocate(8 * 4 * (count + 1) + extra_bytes))
    headers, critical = at(models, count + 1), at(models, 3 * (count + 1))
    step = 0
    if not address(models):
        report(Fault.OUT_OF_MEMORY.value, block, 0, error)
    elif count:
        step = read_fits(info, block, count, models, headers, error)
    if failed(error):
        count = 0
    if count and bound.critical:
        call(bound.critical, (address(models), count if step else 1, block + LEVEL_OFFSET, address(critical)))
    return count, step, models, headers, critical, address(at(critical, count + 1))


def evaluate_rows(info: int, block: int, error: int) -> int:
    bound = bound_at(block, 0)
    size, output = bound.inputs * COLUMN_BYTES, bound.output
    count, step, models, headers, critical, given = _begin(info, block, 2 * size + 16 * MOST_FIELDS, error)
    if count:
        ordered, result = given + size, get(_result(), info, error)
        vectors, fields = integers(ordered + size), at(integers(ordered + size), MOST_FIELDS)
        place_columns(argument(), info, block, given, error)
        for field in range(field_count(output)):
            vectors[field] = result if output == Output.FITTED.value else child(result, field, error)
            fields[field] = data_of(vectors[field], error)
        begin = 0
        while begin < count and not failed(error):  # a stretch of rows at a time whose fits have the same terms
            end = _same_terms_until(models, headers, begin, count) if step else count
            if _is_plain_call(block, models, headers, begin * step, (end - 1) * step + 1, given, ordered):
                fault = _evaluate(
                    output, ordered, bound.inputs, begin, end, address(models), step, address(critical), address(fields)
                )
                report(fault, block, 0, error)
            else:
                expect_interrupt(error)
                _apply(block, given, count, address(models), address(headers), step, address(fields), error)
                end = count
            begin = end
        for field in range(0 if failed(error) else field_count(output)):
            null_undefined(vectors[field], doubles(fields[field]), 0, count, error)
    release(address(models))
    return 0


@inlined
def _same_terms_until(models: Pointer, headers: Pointer, begin: int, count: int) -> int:
    first = -1
    for row in range(begin, count):
        if models[row] and first < 0:
            first = row
        elif models[row] and models[row] != models[first]:
            terms, others = headers[2 * first], headers[2 * row]
            a, b = doubles(models[first]), doubles(models[row])
            if a[Head.degree.value] != b[Head.degree.value] or a[Head.flags.value] != b[Head.flags.value]:
                return row
            if not same_header(terms, others) and not same_name(*text_at(terms), *text_at(others)):
                return row
    return count


@compiled
def _is_plain_call(
    block: int, models: Pointer, headers: Pointer, begin: int, end: int, given: int, ordered: int
) -> bool:
    """Whether the arguments are just what the first fit of a stretch takes. If so, put their columns in its order."""
    bound, row = bound_at(block, 0), begin
    copy_bytes(ordered, given, bound.inputs * COLUMN_BYTES)
    while row < end and not models[row]:
        row += 1
    if row == end:
        return bound.predictors > 0
    model, (text, length) = doubles(models[row]), text_at(headers[2 * row])
    flags, terms = int(model[Head.flags.value]), model[Head.terms.value]
    names_end, is_observed = text + names_length(flags, text, length), bound.output >= Output.INFLUENCE.value
    if flags & HAS_DESIGN or bound.predictors != (terms if model[Head.degree.value] == 1 else 1.0):
        return False
    if bound.output == Output.WORKED.value and terms != 1:
        return False
    if bound.output == Output.INFLUENCE.value and (flags & IS_WEIGHTED != 0) != (bound.inputs > bound.predictors + 1):
        return False
    if flags & IS_NAMED and bound.names_length and not order_by_name(block, text, names_end, given, ordered):
        return False
    for index in range(bound.predictors + is_observed if flags & HAS_KINDS else 0):
        if octets(names_end)[1 + index] == (NUMBER_LETTER if column_at(ordered, index).origin else DATE_LETTER):
            return False
    return True


def list_terms(info: int, block: int, error: int) -> int:
    count, step, models, headers, critical, fields = _begin(info, block, 8 * TERM_FIELD_COUNT, error)
    result, total = get(_result(), info, error), 0
    for row in range(count):
        total += _term_count(models[row * step])
    items = child(result, 0, error)
    first = position = grow(items, total, error)
    lists, names = integers(data_of(result, error)), child(items, 0, error)
    name_headers = data_of(names, error)
    for field in range(TERM_FIELD_COUNT if count else 0):
        integers(fields)[field] = data_of(child(items, field + 1, error), error)
    if not failed(error):
        for row in range(count):
            model, length = models[row * step], _term_count(models[row * step])
            lists[2 * row], lists[2 * row + 1] = position, length
            if model:
                _term_table(model, address(at(critical, row * step)), fields, position)
                _name_terms(doubles(model), headers[2 * row * step], names, name_headers + TEXT_BYTES * position, error)
            else:
                set_null(result, row, error)
            position += length
        for field in range(TERM_FIELD_COUNT if count else 0):
            null_undefined(
                child(items, field + 1, error), at(doubles(integers(fields)[field]), first), first, total, error
            )
    release(address(models))
    return 0


@inlined
def _term_count(model: int) -> int:
    return (
        int(doubles(model)[Head.terms.value]) + (int(doubles(model)[Head.flags.value]) & HAS_INTERCEPT) if model else 0
    )


@compiled
def _name_terms(model: Pointer, terms: int, vector: int, header: int, error: int) -> None:
    if int(model[Head.flags.value]) & HAS_INTERCEPT:
        name = octets(stack_words())
        for i in range(len(INTERCEPT_NAME)):
            name[i] = INTERCEPT_NAME[i]
        set_text(header, address(name), len(INTERCEPT_NAME))  # short enough to be copied into the header
        header += TEXT_BYTES
    source, length = text_at(terms)
    length = names_length(int(model[Head.flags.value]), source, length)
    place = arena_bytes(vector, length + 1, error)
    if place:
        copy_bytes(place, source, length)
        end = place + length
        for term in range(int(model[Head.terms.value])):
            length = name_length(place, end)
            set_text(header + TEXT_BYTES * term, place, length)
            place += length + 1


def describe_fits(info: int, block: int, error: int) -> int:
    count, step, models, headers, _, _ = _begin(info, block, 0, error)
    result = get(_result(), info, error)
    if count and not failed(error):
        expect_interrupt(error)
        _describe(block, address(headers), count, step, result, error)
    release(address(models))
    return 0
