"""The F and t distributions. The tests hold them to SciPy's.

SciPy is not used here for two reasons. A rolling window needs a tail area for every row, and SciPy's take as long as
the rest of the query; these are computed eight at a time. And importing it nearly doubles the time of a command.
"""

import math

from regfuncs.core.layout import WIDTH
from regfuncs.core.machine.compiler import compiled, inlined
from regfuncs.core.machine.lanes import Lanes, any_lane, first_lanes, splat, sqrt, where
from regfuncs.core.machine.memory import doubles, stack_square

MOST_STEPS, MOST_NEWTON_STEPS = 2000, 60
NUDGE = 1e-6  # to measure a slope by
ROOT_PI = math.sqrt(math.pi)
SCALE, LOG_SCALE = 2.0**64, 64 * math.log(2.0)


@compiled
def t_critical(df: float, level: float) -> float:
    """The t that leaves 1 − level in the two tails, by Newton's method on log tail against log t, which is concave."""
    places = stack_square()
    tails, t = doubles(places), 2.0
    for _ in range(MOST_NEWTON_STEPS):
        places[0] = f_tail(where(first_lanes(1), t * t, t * t * (1.0 + 2.0 * NUDGE)), splat(1.0), splat(df))
        step = math.log((1.0 - level) / tails[0]) * NUDGE / math.log(tails[1] / tails[0])
        if not abs(step) > 1e-13:
            return t * (1.0 + step)
        t *= math.exp(max(-1.0, min(step, 1.0)))
    return t


@compiled
def f_tail(f: Lanes, df_model: Lanes, df_residual: Lanes) -> Lanes:
    """P(F > f), for whole degrees of freedom. NaN gives NaN.

    It is the incomplete beta ratio I_x(a, b), with a = df_residual / 2, b = df_model / 2 and x = a / (a + b·f).
    """
    valid = (f > 0.0) & (f < math.inf) & (df_model >= 1.0) & (df_residual >= 1.0)
    a, b = where(valid, 0.5 * df_residual, 1.0), where(valid, 0.5 * df_model, 1.0)
    odds = where(valid, f, 1.0) * (b / a)
    x = 1.0 / (1.0 + odds)
    y = odds * x

    places = stack_square()
    inverse_beta, places[4] = _scaled_inverse_beta(a, b)
    places[0], places[1], places[2], places[3] = a, b, odds, a * y
    numbers = doubles(places)
    for lane in range(WIDTH):
        numbers[lane] = math.exp(
            numbers[WIDTH + lane] * math.log(numbers[3 * WIDTH + lane])
            - numbers[lane] * math.log1p(numbers[2 * WIDTH + lane])
            + numbers[4 * WIDTH + lane] * LOG_SCALE
        )
    front = places[0] * inverse_beta  # x^a · y^b / B(a, b)

    # The fraction is slow near the middle of the distribution, so there it is taken from the other side.
    flip = f < 1.0 + 1.5 / sqrt(b)
    part = front / _fraction(where(flip, b, a), where(flip, a, b), where(flip, y, x), where(flip, x, y))
    edge = where(f == 0.0, 1.0, where(f == math.inf, 0.0, math.nan))
    return where(valid, where(flip, 1.0 - part, part), edge)


@inlined
def _scaled_inverse_beta(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """1 / (B(a, b) · a^b) for b a multiple of 1/2, as a number and a power of SCALE. It is worked as a product, since
    log-gammas cancel when a is large."""
    result, power, rest = splat(1.0), splat(0.0), b
    while any_lane(rest > 1.0):
        lower = rest - 1.0
        result *= where(rest > 1.0, (a + lower) / (a * lower), 1.0)
        power += where(result > SCALE, 1.0, where(result < 1.0 / SCALE, -1.0, 0.0))
        result *= where(result > SCALE, 1.0 / SCALE, where(result < 1.0 / SCALE, SCALE, 1.0))
        rest = where(rest > 1.0, lower, rest)

    # Γ(a + 1/2) / Γ(a): climb to where the asymptotic series is exact to a double.
    top, above, below = a, splat(1.0), splat(1.0)
    while any_lane(top < 32.0):
        climbing = top < 32.0
        above *= where(climbing, top, 1.0)
        below *= where(climbing, top + 0.5, 1.0)
        top += where(climbing, 1.0, 0.0)
    u = 1.0 / top
    series = -399 / 262144 + u * (
        869 / 4194304 + u * (39325 / 33554432 - u * (334477 / 2147483648 + u * (28717403 / 17179869184)))
    )
    series = 1.0 + u * (-1 / 8 + u * (1 / 128 + u * (5 / 1024 + u * (-21 / 32768 + u * series))))
    return result * where(rest < 1.0, sqrt(top / a) * series * above / (below * ROOT_PI), 1.0), power


@inlined
def _fraction(a: Lanes, b: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """x^a · y^b / (B(a, b) · I_x(a, b)), by DiDonato and Morris's continued fraction, which suits a large a."""
    excess = a * y - b * x + 1.0
    inverse = 1.0 / (a + 1.0)
    value = a * excess * inverse
    numerator_before, denominator_before = splat(1.0), splat(0.0)  # the last convergent's denominator is kept at 1
    moving = value == value
    for step in range(1, MOST_STEPS):
        m = float(step)
        shared = m * (b - m) * x * inverse
        upper = (a + (m - 1.0)) * (a + b + (m - 1.0)) * shared * x * inverse
        inverse = 1.0 / (a + (2.0 * m + 1.0))
        lower = m + shared + (a + m) * (excess + m * (1.0 + y)) * inverse
        denominator = lower + upper * denominator_before
        scale = 1.0 / where(denominator == 0.0, 1e-100, denominator)
        following = (lower * value + upper * numerator_before) * scale
        numerator_before, denominator_before = value * scale, scale
        change = abs(following - value)
        value = where(moving, following, value)  # a lane stops by itself, so its result is the same in any company
        moving &= change > 1e-15 * abs(following)
        if not any_lane(moving):
            break
    return value
