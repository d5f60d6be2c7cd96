"""Eight doubles as one value, with the usual operators. LLVM splits them to fit the processor's vectors.

A plain number mixes with lanes as if repeated eight times, and `fma` and `where` take plain numbers too, so one
routine can serve both one fit and eight.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from regfuncs.core.layout import WIDTH

Lanes: TypeAlias = Any
Mask: TypeAlias = Any

VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
INDEX = ir.IntType(32)


class LanesType(types.Type):
    pass


class MaskType(types.Type):
    pass


LANES, MASK = LanesType("Lanes"), MaskType("Mask")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))
register_model(MaskType)(
    lambda manager, kind: models.PrimitiveModel(manager, kind, ir.VectorType(ir.IntType(1), WIDTH))
)


def _shuffle(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INDEX, WIDTH), order))


def _widen(context: Any, builder: Any, value: Any, kind: Any, target: Any = LANES) -> Any:
    if isinstance(kind, LanesType | MaskType):
        return value
    number = context.cast(builder, value, kind, types.float64)
    if target != LANES:
        return number
    first = builder.insert_element(ir.Constant(VECTOR, ir.Undefined), number, INDEX(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


def _operands(context: Any, builder: Any, signature: Any, values: Any, target: Any = LANES) -> list[Any]:
    return [_widen(context, builder, value, kind, target) for value, kind in zip(values, signature.args, strict=True)]


def _call_llvm(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    suffix = f"v{WIDTH}f64" if kind == VECTOR else "f64"
    signature = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _define(function: Any, result: Any, emit: Callable[..., Any], *accepted: tuple[type, ...]) -> None:
    def result_for(*kinds: Any) -> Any:
        fits = any(len(classes) == len(kinds) and all(map(isinstance, kinds, classes)) for classes in accepted)
        return result if fits else None

    typers = {1: lambda a: result_for(a), 2: lambda a, b: result_for(a, b)}
    type_callable(function)(lambda _: typers[len(accepted[0])])
    for classes in accepted:
        lower_builtin(function, *classes)(
            lambda c, builder, s, values: emit(builder, *_operands(c, builder, s, values))
        )


def _comparison(symbol: str) -> Callable[..., Any]:
    # As for floats, NaN is unequal to everything.
    compare = ir.IRBuilder.fcmp_unordered if symbol == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, a, b: compare(builder, symbol, a, b)


_MIXED = (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), LANES, getattr(ir.IRBuilder, _instruction), *_MIXED)
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), MASK, _comparison(_symbol), *_MIXED)
for _function in (operator.and_, operator.iand):
    _define(_function, MASK, ir.IRBuilder.and_, (MaskType, MaskType))
for _function in (operator.or_, operator.ior):
    _define(_function, MASK, ir.IRBuilder.or_, (MaskType, MaskType))
_define(operator.invert, MASK, lambda builder, a: builder.xor(a, ir.Constant(a.type, [1] * WIDTH)), (MaskType,))
_define(operator.neg, LANES, ir.IRBuilder.fneg, (LanesType,))
_define(abs, LANES, lambda builder, a: _call_llvm(builder, "fabs", a), (LanesType,))


def common_type(*kinds: Any) -> Any:
    return LANES if LANES in kinds else types.float64


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The same number in every lane."""
    return LANES(value), lambda context, builder, signature, values: _operands(context, builder, signature, values)[0]


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once."""
    result = common_type(a, b, c)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call_llvm(builder, "fma", *_operands(context, builder, signature, values, result))

    return result(a, b, c), emit


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return a(a), lambda context, builder, signature, values: _call_llvm(builder, "sqrt", values[0])


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """a in the lanes where the mask holds, b in the others."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(*_operands(context, builder, signature, values))

    return LANES(MASK, a, b), emit


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """A mask of the first `count` lanes: the rows that are left at the end of a loop."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        positions = ir.Constant(VECTOR, [float(lane) for lane in range(WIDTH)])
        return builder.fcmp_ordered("<", positions, *_operands(context, builder, signature, values))

    return MASK(count), emit


@intrinsic
def mask_of(_: Any, bits: Any) -> Any:
    """A mask from the bits of a byte, lowest first."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(MASK))

    return MASK(types.uint8), emit


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.IntType(WIDTH)
        return builder.icmp_unsigned("!=", builder.bitcast(values[0], bits), bits(0))

    return types.boolean(MASK), emit


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,) = values
        for step in (1, 2, 4):
            sums = builder.fadd(sums, _shuffle(builder, sums, sums, [lane ^ step for lane in range(WIDTH)]))
        return builder.extract_element(sums, INDEX(0))

    return types.float64(LANES), emit


@intrinsic
def with_lane(_: Any, lanes: Any, index: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return LANES(LANES, types.int64, types.float64), emit


@intrinsic
def lanes_of(_: Any, numbers: Any) -> Any:
    """Lanes from a tuple of eight floats. LLVM finds the shuffles or wider loads that do the same."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = ir.Constant(VECTOR, ir.Undefined)
        for lane, number in enumerate(cgutils.unpack_tuple(builder, values[0])):
            lanes = builder.insert_element(lanes, number, INDEX(lane))
        return lanes

    return LANES(types.UniTuple(types.float64, WIDTH)), emit


def picker(*order: int) -> Any:
    """A function that builds Lanes from the listed lanes of two others, the second's being numbered from 8."""

    @intrinsic
    def pick(_: Any, first: Any, second: Any) -> Any:
        return LANES(LANES, LANES), lambda context, builder, signature, values: _shuffle(
            builder, values[0], values[1], list(order)
        )

    return pick


def _exchange(builder: Any, first: Any, second: Any, step: int) -> tuple[Any, Any]:
    """Swap the odd blocks of `step` lanes in one value for the even blocks in the other."""
    evens = [WIDTH + lane - step if lane & step else lane for lane in range(WIDTH)]
    odds = [WIDTH + lane if lane & step else lane + step for lane in range(WIDTH)]
    return _shuffle(builder, first, second, evens), _shuffle(builder, first, second, odds)


@intrinsic
def totals(_: Any, square: Any) -> Any:
    """The `total` of each of the eight consecutive Lanes that `square` points to."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = [builder.load(builder.gep(values[0], [INDEX(row)])) for row in range(WIDTH)]
        for step in (1, 2, 4):
            rows = [builder.fadd(*_exchange(builder, rows[i], rows[i + 1], step)) for i in range(0, len(rows), 2)]
        return rows[0]

    return LANES(square), emit


@intrinsic
def transpose(_: Any, square: Any) -> Any:
    """Swap rows and columns of the eight consecutive Lanes that `square` points to."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = [builder.gep(values[0], [INDEX(row)]) for row in range(WIDTH)]
        rows = [builder.load(place) for place in places]
        for step in (1, 2, 4):
            for row in range(WIDTH):
                if not row & step:
                    rows[row], rows[row | step] = _exchange(builder, rows[row], rows[row | step], step)
        for row, place in zip(rows, places, strict=True):
            builder.store(row, place)
        return context.get_dummy_value()

    return types.none(square), emit
