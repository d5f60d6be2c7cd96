"""Checking a stored model before any code trusts its sizes."""

from regfuncs.core.layout import (
    HAS_ABSORBED,
    HAS_COVARIANCE,
    HAS_DESIGN,
    HAS_KINDS,
    HEAD_WORDS,
    KNOWN_FLAGS,
    MAX_DEGREE,
    MAX_PREDICTORS,
    MAX_TERMS,
    NAME_SEPARATOR,
    RECORD_SEPARATOR,
    Head,
    Section,
    Spread,
    model_offsets,
)
from regfuncs.core.machine.compiler import inlined
from regfuncs.core.machine.memory import Pointer, address, at, doubles, octets

inlined(model_offsets)
SEPARATOR, RECORD = ord(NAME_SEPARATOR), ord(RECORD_SEPARATOR)


@inlined
def names_length(flags: int, text: int, length: int) -> int:
    """How much of a model's text is its terms' names. The kinds follow, if there are any."""
    for i in range(length if flags & HAS_KINDS else 0):
        if octets(text)[i] == RECORD:
            return i
    return length


@inlined
def covariance_in(model: Pointer) -> Pointer:
    """Its section, if the model has one, and otherwise address 0."""
    words = model_offsets(int(model[Head.terms.value]), int(model[Head.degree.value])).words
    return at(model, words) if int(model[Head.flags.value]) & HAS_COVARIANCE else doubles(0)


@inlined
def df_of_tests(model: Pointer) -> float:
    covariance = covariance_in(model)
    return covariance[Spread.df.value] if address(covariance) else model[Head.df.value]


def is_whole(numbers: int, length: int, text: int, text_length: int) -> int:
    """Whether a model's header is possible, and agrees with its length in bytes and with its text."""
    if length < 8 * HEAD_WORDS or length % 8:
        return False
    model = doubles(numbers)
    terms, degree, rank, df = (
        model[Head.terms.value],
        model[Head.degree.value],
        model[Head.rank.value],
        model[Head.df.value],
    )
    if not (
        0 <= model[Head.flags.value] <= KNOWN_FLAGS and 1 <= degree <= MAX_DEGREE and (degree == 1 or degree == terms)
    ):
        return False
    flags, named = int(model[Head.flags.value]), 1
    end = names_length(flags, text, text_length)
    for i in range(end):
        named += octets(text)[i] == SEPARATOR
    if named != terms or terms > (MAX_TERMS if flags & HAS_DESIGN else MAX_PREDICTORS):
        return False
    has_counts = (rank != rank and df != df) or ((flags < HAS_ABSORBED) <= rank <= terms + 1 and 0 <= df < 2.0**63)
    words = model_offsets(named, int(degree)).words
    spare, least = length - 8 * words, Spread.matrix.value + ((named + 1) * (named + 2) >> 1)  # for sections
    if flags & HAS_COVARIANCE:
        is_there = spare >= 8 * least and model[words] == Section.COVARIANCE.value and model[words + 1] == least - 2
        has_counts = has_counts and is_there and not model[words + Spread.df.value] < 0.0
    kinds = 0 if flags & HAS_DESIGN else 1 + (named if degree == 1 else 1)
    return has_counts and (spare >= 0 and end + kinds < text_length if flags & HAS_KINDS else spare == 0)
