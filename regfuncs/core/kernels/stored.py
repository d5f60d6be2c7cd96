"""Checking a stored model before any code trusts its sizes."""

from regfuncs.core.layout import (
    HAS_INTERCEPT,
    HEAD_WORDS,
    IS_NAMED,
    IS_WEIGHTED,
    MAX_DEGREE,
    MAX_PREDICTORS,
    Head,
    model_offsets,
)
from regfuncs.core.machine.compiler import inlined
from regfuncs.core.machine.memory import doubles, octets
from regfuncs.core.plan import NAME_SEPARATOR

inlined(model_offsets)
SEPARATOR = ord(NAME_SEPARATOR)


def is_whole(numbers: int, length: int, names: int, names_length: int) -> int:
    """Whether a model's header is possible, and agrees with its length in bytes and with its list of term names."""
    if length < 8 * HEAD_WORDS:
        return False
    model = doubles(numbers)
    terms, degree, flags = model[Head.terms.value], model[Head.degree.value], model[Head.flags.value]
    if not (1 <= terms <= MAX_PREDICTORS and 1 <= degree <= MAX_DEGREE and (degree == 1 or degree == terms)):
        return False
    named = 1
    for i in range(names_length):
        named += octets(names)[i] == SEPARATOR
    known_flags = 0 <= flags <= HAS_INTERCEPT + IS_WEIGHTED + IS_NAMED
    rank, df = model[Head.rank.value], model[Head.df.value]
    has_counts = (rank != rank and df != df) or (1 <= rank <= terms + 1 and 0 <= df < 2.0**63)
    return has_counts and known_flags and named == terms and length == 8 * model_offsets(named, int(degree)).words
