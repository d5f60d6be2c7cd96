"""Double-double numbers: the unevaluated sum hi + lo of two doubles, or of two Lanes, good to about 32 digits.

Sums use Knuth's error-free addition, and products the error-free FMA. An operation's error is near 2^-105 of its
operands' size. A `wide` of two pointers is an array of such numbers, indexed like any other.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, make_attribute_wrapper, models, overload, register_model

from regfuncs.core.machine.compiler import OPTIONS, inlined
from regfuncs.core.machine.lanes import Lanes, Mask, fma, splat, where
from regfuncs.core.machine.memory import at, load, store

Wide: TypeAlias = Any


class WideType(types.Type):
    def __init__(self, part: Any) -> None:
        self.part = part
        super().__init__(f"Wide({part})")


register_model(WideType)(
    lambda manager, kind: models.StructModel(manager, kind, [("hi", kind.part), ("lo", kind.part)])
)
make_attribute_wrapper(WideType, "hi", "hi")
make_attribute_wrapper(WideType, "lo", "lo")


@intrinsic
def wide(_: Any, hi: Any, lo: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.make_anonymous_struct(builder, values, context.get_value_type(signature.return_type))

    return WideType(hi)(hi, hi), emit


@inlined
def exact_sum(a: Lanes, b: Lanes) -> Wide:
    rounded = a + b
    b_part = rounded - a
    return wide(rounded, (a - (rounded - b_part)) + (b - b_part))


@inlined
def _tidy(large: Lanes, small: Lanes) -> Wide:
    rounded = large + small
    return wide(rounded, small - (rounded - large))


@inlined
def rough_product(a: Wide, b: Wide) -> Wide:
    """a·b with a `lo` that may be a few ulps of `hi`: as exact as `*`, and cheaper when a sum follows."""
    rounded = a.hi * b.hi
    return wide(rounded, fma(a.lo, b.hi, fma(a.hi, b.lo, fma(a.hi, b.hi, -rounded))))


@inlined
def plus_product(total: Wide, a: Wide, b: Wide) -> Wide:
    """total + a·b in ten operations, not fifteen. The old `lo` joins the product before that is rounded, and so the new
    one stays within a few ulps of the operands without being tidied."""
    rounded = total.hi + fma(a.hi, b.hi, total.lo)
    taken = rounded - total.hi
    lost = (total.hi - (rounded - taken)) + fma(a.lo, b.hi, fma(a.hi, b.lo, total.lo))
    return wide(rounded, lost + fma(a.hi, b.hi, -taken))


def _operator(function: Any, *operands_are_wide: bool) -> Callable[[Any], None]:
    """Register an implementation for the operands that match, as an operator and in its in-place form."""

    def register(implementation: Any) -> None:
        def match(*kinds: Any) -> Any:
            return implementation if tuple(isinstance(kind, WideType) for kind in kinds) == operands_are_wide else None

        def one(a: Wide) -> Any:
            return match(a)

        def two(a: Wide, b: Wide) -> Any:
            return match(a, b)

        def three(a: Wide, b: Wide, c: Wide) -> Any:
            return match(a, b, c)

        for form in (function, getattr(operator, f"i{function.__name__}", None)):
            if form:
                overload(form, jit_options=OPTIONS)((one, two, three)[len(operands_are_wide) - 1])

    return register


@_operator(operator.add, True, True)
def _add(a: Wide, b: Wide) -> Wide:
    high = exact_sum(a.hi, b.hi)
    return _tidy(high.hi, high.lo + (a.lo + b.lo))


@_operator(operator.add, True, False)
def _add_plain(a: Wide, b: Wide) -> Wide:
    high = exact_sum(a.hi, b)
    return _tidy(high.hi, high.lo + a.lo)


@_operator(operator.neg, True)
def _negate(a: Wide) -> Wide:
    return wide(-a.hi, -a.lo)


@_operator(operator.sub, True, True)
def _subtract(a: Wide, b: Wide) -> Wide:
    return a + -b


@_operator(operator.mul, True, True)
def _multiply(a: Wide, b: Wide) -> Wide:
    product = rough_product(a, b)
    return _tidy(product.hi, product.lo)


@_operator(operator.getitem, True, False)
def _get(a: Wide, b: Wide) -> Wide:
    return wide(a.hi[b], a.lo[b])


@_operator(operator.setitem, True, False, True)
def _set(a: Wide, b: Wide, c: Wide) -> None:
    a.hi[b] = c.hi
    a.lo[b] = c.lo


@inlined
def reciprocal(a: Wide) -> Wide:
    guess = 1.0 / a.hi
    return _tidy(guess, guess * fma(-guess, a.lo, fma(-guess, a.hi, 1.0)))


@inlined
def widen(a: Lanes) -> Wide:
    return wide(splat(a), splat(0.0))


@inlined
def choose(mask: Mask, a: Wide, b: Wide) -> Wide:
    return wide(where(mask, a.hi, b.hi), where(mask, a.lo, b.lo))


@inlined
def zero_unless(mask: Mask, a: Wide) -> Wide:
    return wide(where(mask, a.hi, 0.0), where(mask, a.lo, 0.0))


@inlined
def wide_at(array: Wide, index: int) -> Wide:
    return wide(at(array.hi, index), at(array.lo, index))


@inlined
def load_wide(array: Wide, index: int) -> Wide:
    return wide(load(array.hi, index), load(array.lo, index))


@inlined
def store_wide(array: Wide, index: int, value: Wide) -> None:
    store(array.hi, index, value.hi)
    store(array.lo, index, value.lo)
