"""How plans, columns, states and results lie in memory. Python and the compiled code both read it from here.

Throughout, a fit has k predictors and p terms (p = k, or the degree of a polynomial). Its design has p + 2 columns:
0 is the constant, 1…p are the terms, and p + 1 is y.
"""

import enum
from typing import NamedTuple

import numpy as np

WIDTH = 8  # doubles in one Lanes value
BLOCK = 256  # rows converted and summed at a time, so that they stay in the processor's cache
SPAN = BLOCK + WIDTH  # room for a block's column; the spare Lanes let a loop read past the last row


class Kind(enum.IntEnum):
    """How a column's values are stored."""

    FLOAT64 = enum.auto()
    FLOAT32 = enum.auto()
    INT8 = enum.auto()
    INT16 = enum.auto()
    INT32 = enum.auto()
    INT64 = enum.auto()
    UINT8 = enum.auto()
    UINT16 = enum.auto()
    UINT32 = enum.auto()
    UINT64 = enum.auto()
    INT128 = enum.auto()
    UINT128 = enum.auto()
    DAYS = enum.auto()  # int32; the largest magnitude is an infinity
    TICKS = enum.auto()  # int64; the largest magnitude is an infinity, and the smallest value is missing
    BIGNUM = enum.auto()  # a 16-byte string header, for a sign bit, a 23-bit length and a big-endian magnitude
    PAIR = enum.auto()  # a double-double: two float64
    MISSING = enum.auto()  # no values at all
    TEXT = enum.auto()  # a 16-byte string header. As a number it is 0, if it is present


def record(integers: str, floats: str = "") -> np.dtype:
    return np.dtype([(name, np.int64) for name in integers.split()] + [(name, np.float64) for name in floats.split()])


# Where a column's values are, and what they mean. Row i is at data + stride · (selection[i] or i). Sums are taken of
# stored value · prescale, which is exact; the real value is that · factor + origin.
COLUMN = record("data stride selection validity kind size", "prescale factor factor_low origin rounding")

# What to fit. In memory it is followed by a COLUMN for each of x1…xk, y and, if weighted, the weight.
PLAN = record(
    "predictors degree terms intercept weighted flags min_n scaled"
    " entries count_at low_at shift_at anchor_at pending_at state_words model_words"
)


# A design's arithmetic. In memory it is followed by its STEP records, by lists of integers, and for fitting by the PLAN
# of the terms that have no category. `outputs_at` and `groups_at` are places in the lists, `one` is the slot of the
# constant, `inner_at` is where a state keeps that plan's, and `held` is the address of a count of bytes.
PROGRAM = record(
    "inputs steps outputs outputs_at lists_at plan_at weighted dense width groups groups_at most_keys one inner_at held"
)
STEP = record("operation first second", "number")
Operation = enum.IntEnum(
    "Operation", "number add subtract multiply divide abs log log2 log10 log1p exp sqrt power month quarter weekday"
)
# The categories that occur together in some effect, and the values that they multiply. Both are lists of slots, and a
# key that is text is -1 - its input.
GROUP = record("keys keys_at values values_at")
# Such a fit's state is this, each input's least and greatest value, and the inner plain state.
STATE_HEAD = record("table used outside culprit", "log_weights")
TABLE = record("newest cells terms mask")  # followed by mask + 1 buckets
CELL = record("previous hash group first rows length size")
MAX_SUMMED = 4096  # terms in cells, baselines included
MAX_HELD = 4 * 1024**3  # bytes in all the cells in a process


def state_offsets(predictors: int, degree: int, weighted: bool) -> dict[str, int]:
    """PLAN's fields that say where each part of a state starts."""
    # The sums' hi parts and lo parts each fill whole Lanes. The counts follow the hi parts, so that a straight
    # line's are updated with its sums.
    entries = (predictors * degree + 2) * (predictors * degree + 3) // 2
    low_at = -(-(entries + 2) // WIDTH) * WIDTH
    anchor_at = 2 * low_at + predictors + 1
    return {
        "entries": entries,
        "count_at": entries,
        "low_at": low_at,
        "shift_at": 2 * low_at,
        "anchor_at": anchor_at if weighted else entries,
        "pending_at": anchor_at + weighted,
        "state_words": anchor_at + weighted + 2 * (degree > 1),
    }


class Status(enum.IntEnum):
    ok = 0
    collinear = 1
    constant_x = 2
    too_few_rows = 3
    out_of_range = 4


# The numbers that `finish` reports, in the order of the fit's fields. NaN stands for undefined.
Stat = enum.IntEnum(
    "Stat",
    "n n_skipped status intercept r2 adj_r2 sigma df f_stat p_value"
    " slope slope_se intercept_se r x_mean y_mean ss_x ss_y ss_xy",
    start=0,
)
STAT_COUNT = len(Stat)
FIRST_LINE_STAT = int(Stat.slope)

# The stored model, a run of little-endian doubles. docs/stored-fits.md describes it; a change needs a new version.
MODEL_VERSION = 2
Head = enum.IntEnum("Head", "terms degree flags rank df sigma ss_model ss_residual y_spread", start=0)
HEAD_WORDS = len(Head)
HAS_INTERCEPT, IS_WEIGHTED, IS_NAMED, HAS_KINDS, HAS_DESIGN = 1, 2, 4, 8, 16
KNOWN_FLAGS = 31
Section = enum.IntEnum("Section", "RANGES LOG_WEIGHTS OUTSIDE")
NAME_SEPARATOR, RECORD_SEPARATOR = "\x1f", "\x1e"  # in the stored text
KIND_LETTERS = "n", "d", "c", "?"  # there too: a number, a date, a category, and unknown
INTERCEPT_TERM = "(Intercept)"
MAX_PREDICTORS, MAX_DEGREE, MAX_TERMS = 200, 20, 2000
TRACE = 1e-12  # a term this small beside y's spread is only the trace of the inputs' rounding


class ModelOffsets(NamedTuple):
    """Where each part of a stored model starts."""

    estimates: int
    errors: int
    reaches: int
    centres: int  # this and the next two are double-doubles
    pivots: int
    basis: int
    gap: int  # from a double-double's hi to its lo
    words: int


def model_offsets(terms: int, degree: int) -> ModelOffsets:
    predictors = terms if degree == 1 else 1
    errors = HEAD_WORDS + terms + 1
    reaches = errors + terms + 1
    centres = reaches + predictors
    pivots = centres + predictors
    basis = pivots + terms + 1
    gap = basis + ((terms + 1) * (terms + 2) >> 1) - centres
    return ModelOffsets(HEAD_WORDS, errors, reaches, centres, pivots, basis, gap, centres + 2 * gap)


class Output(enum.IntEnum):
    """What `evaluate` computes for each row."""

    FITTED = 0
    EXTENDED = 1  # the same, even where the data cannot say
    INTERVAL = 2
    INFLUENCE = 3
    WORKED = 4


OUTPUT_FIELDS = {
    Output.FITTED: ("fitted",),
    Output.EXTENDED: ("fitted",),
    Output.INTERVAL: ("fitted", "se_fit", "ci_low", "ci_high", "pi_low", "pi_high"),
    Output.INFLUENCE: ("fitted", "residual", "leverage", "std_residual", "cooks_d"),
    Output.WORKED: ("x", "y", "dx", "dy", "dx2", "dy2", "dxdy", "fitted", "residual", "residual2"),
}
TERM_FIELDS = ("estimate", "std_error", "t_stat", "p_value", "ci_low", "ci_high")


class Fault(enum.IntEnum):
    """What an entry point returns."""

    NONE = 0
    NEGATIVE_WEIGHT = 1
    OUT_OF_MEMORY = 2
    TOO_MANY_LEVELS = 3
    TOO_MUCH_HELD = 4
