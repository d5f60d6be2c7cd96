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
    OPAQUE = enum.auto()  # 16 bytes that only name a cluster, such as a UUID. As a number it is like text


def record(integers: str, floats: str = "") -> np.dtype:
    return np.dtype([(name, np.int64) for name in integers.split()] + [(name, np.float64) for name in floats.split()])


# Where a column's values are, and what they mean. Row i is at data + stride · (selection[i] or i). Sums are taken of
# stored value · prescale, which is exact; the real value is that · factor + origin.
COLUMN = record("data stride selection validity kind size", "prescale factor factor_low origin rounding")

# What to fit. In memory it is followed by a COLUMN for each of x1…xk, y, any weight, and the `guards`: clusters or an
# order, without which a row is skipped. If a factor of so many `levels` has been swept out of the sums, the state has
# each column's sum of squares between them at `between_at`, and its first `hidden` terms are other factors' levels.
PLAN = record(
    "predictors degree terms intercept weighted guards flags min_n scaled levels hidden between_at"
    " entries count_at low_at shift_at anchor_at pending_at state_words model_words"
)


# A design's arithmetic. In memory it is followed by its STEP records, by lists of integers, and for fitting by the PLAN
# of the terms that have no category. `outputs_at` and `groups_at` are places in the lists, `one` is the slot of the
# constant, `inner_at` and `absorbed_at` are places in a state, and `held` is the address of a count of bytes. A GROUP
# for each of the absorbed `factors` follows the others. Columns for the `guards` follow the inputs.
PROGRAM = record(
    "inputs steps outputs outputs_at lists_at plan_at weighted guards dense width groups factors groups_at most_keys"
    " one inner_at absorbed_at held"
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
MAX_HELD = 4 * 1024**3  # bytes that all the states in a process own
INLINE = 12  # bytes of text that a key holds itself

# A table that numbers its keys as they come. A key has `parts` of 16 bytes, each a double-double or, if its bit in
# `texts` is set, a string header whose pointer counts from `text`. Each key has `words` doubles of `payload`.
KEYED = record("parts texts words held buckets mask count room keys payload text text_used text_room", "least")
# From `absorbed_at`, a state has an origin for the plain columns, a KEYED for each factor, and a square of LOGs: at
# (a, b) one of the weights in which factors a < b meet, and at (a, a) one of a's sums with the cells' terms.
LOG = record("entries count room")  # an entry is two 32-bit numbers, the second first, and a double
MAX_FACTORS = 20
MAX_ABSORBED = 2000  # levels, besides those of the factor that has most
# One factor's sums with the columns of a design. Each LINK is a LOG in order of its `side`, and maps the other's
# numbers to columns, or to -1. `places` does that for the payload's lanes, which lack `offsets` times the weight.
WALK = record("first stop payload width places offsets links links_at columns")
LINK = record("entries count side places")

# What the second pass needs of a fit, in one block of memory. Each `_at` is an offset from its start. A mix is
# `outputs` hi parts and as many lo parts: a column's share in the residual, the `shown` coordinates, and any others.
STAGE = record(
    "size token fingerprint outputs shown degree kind ring centres_at mixes_at precisions_at lookups_at work_words"
    " notes_at"
)
# One for each GROUP. `seen_at` is in the work area. If a factor's column is also a cluster's, `way` is 1 + which,
# and the two share a table.
LOOKUP = record("count keys_at text_at mixes_at seen_at way")
# The second pass's state. A KEYED follows for each GROUP, each of two clusterings, and their intersections.
SCORED = record("stage work used summed crossed has_full_leverage", "last_high last_low")
ErrorKind = enum.IntEnum("ErrorKind", "classical hc0 hc1 hc2 hc3 cluster newey_west", start=0)


def score_offsets(shown: int, ring: int) -> tuple[int, int, int, int, int]:
    """A score's width, and where the work area has the scores' total, their moving sum, the latest, and its end. It
    starts with their products. All but the latest have hi parts and then lo parts."""
    width = (shown + WIDTH) & -WIDTH
    total_at = 2 * width * width
    return width, total_at, total_at + 2 * width, total_at + 4 * width, total_at + (4 + ring) * width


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
HAS_COVARIANCE, HAS_ABSORBED, KNOWN_FLAGS = 32, 64, 127
Section = enum.IntEnum("Section", "RANGES LOG_WEIGHTS OUTSIDE COVARIANCE ABSORBED")
# The covariance is the first section. These are its first words, and its lower triangle follows.
Spread = enum.IntEnum("Spread", "tag count df first_clusters second_clusters lags full_leverage matrix", start=0)
CANCELLED, FAINT_VARIANCE = 2.0**-44, 2.0**-80  # a variance this small beside its parts, or the classical one, is noise
NAME_SEPARATOR, RECORD_SEPARATOR = "\x1f", "\x1e"  # in the stored text
KIND_LETTERS = "n", "d", "c", "?"  # there too: a number, a date, a category, and unknown
INTERCEPT_TERM = "(Intercept)"
MAX_PREDICTORS, MAX_DEGREE, MAX_TERMS = 200, 20, 2000
STRAY = 2.0**-30  # a row this far from the fitted rows' collinearity does not share it
FULL_LEVERAGE = 2.0**-50  # with 1 − h below this, the fit passes through the row whatever its y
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
    INVERSE = 5  # which `inverse.py` computes instead


OUTPUT_FIELDS = {
    Output.FITTED: ("fitted",),
    Output.EXTENDED: ("fitted",),
    Output.INTERVAL: ("fitted", "se_fit", "ci_low", "ci_high", "pi_low", "pi_high"),
    Output.INFLUENCE: ("fitted", "residual", "leverage", "std_residual", "cooks_d"),
    Output.WORKED: ("x", "y", "dx", "dy", "dx2", "dy2", "dxdy", "fitted", "residual", "residual2"),
    Output.INVERSE: ("x", "se", "low", "high"),
}
TERM_FIELDS = ("estimate", "std_error", "t_stat", "p_value", "ci_low", "ci_high")


class Fault(enum.IntEnum):
    """What an entry point returns."""

    NONE = 0
    NEGATIVE_WEIGHT = 1
    OUT_OF_MEMORY = 2
    TOO_MANY_LEVELS = 3
    TOO_MUCH_HELD = 4
    TOO_MANY_ABSORBED = 5
    TIED_ORDER = 6
    OTHER_ROWS = 7
    MISUSED = 8
