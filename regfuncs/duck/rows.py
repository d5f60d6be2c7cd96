"""The scalar functions for any call: whole rows, categories, transforms, and names that need more than ASCII's rules.

The compiled callback takes the calls that pass a plain fit just its own numbers, and leaves the rest to this.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np

from regfuncs.core.applying import Rows, evaluate
from regfuncs.core.arrays import Column, bytes_at, categories, text_at
from regfuncs.core.design import DATE
from regfuncs.core.encoding import PLACE, UNIX_EPOCH_SERIAL, Encoding, meaning
from regfuncs.core.inverse import check_response, inverse
from regfuncs.core.layout import COLUMN, HAS_ABSORBED, HEAD_WORDS, OUTPUT_FIELDS, Head, Kind, Output
from regfuncs.core.levels import Labels
from regfuncs.core.model import Model
from regfuncs.core.names import matches
from regfuncs.core.program import Program, derive
from regfuncs.core.records import view
from regfuncs.core.stored import unpack
from regfuncs.duck.arguments import column_of
from regfuncs.errors import InputError

LARGE = 1 << 16  # bytes
_COPY = Program(["value"]).pack([("input", "value")])


_large: dict[tuple[str, int, bytes], Model] = {}


def model_at(terms: int, numbers: int) -> Model:
    """A fit with absorbed effects can have megabytes, and comes with every vector of rows. Its digest names it."""
    length, place = int(view(numbers, 1, "u4")[0]), int(view(numbers, 2, "i8")[1])
    if length < LARGE or not int(view(place, HEAD_WORDS, "f8")[Head.flags]) & HAS_ABSORBED:
        return unpack(text_at(terms), bytes_at(numbers))
    key = text_at(terms), length, ctypes.string_at(place, LARGE // 4) + ctypes.string_at(place + length - 16, 16)
    if (model := _large.get(key)) is None:
        _large.clear()
        model = _large[key] = unpack(text_at(terms), bytes_at(numbers))
    return model


def apply_fits(
    call: dict[str, Any], records: int, count: int, models: int, headers: int, step: int, fields: int
) -> None:
    """`call` is what binding noted. `models` and `headers` are as `fits.read_fits` leaves them."""
    output, fits = Output(call["output"]), count if step else 1
    places, texts = view(models, fits, "i8"), view(headers, 2 * fits, "i8").reshape(-1, 2)
    results = [view(place, count, "f8") for place in view(fields, len(OUTPUT_FIELDS[output]), "i8").tolist()]
    for result in results:
        result[:] = np.nan
    if output == Output.INVERSE:
        _invert(call, records, texts, results)
        return
    read: dict[int, Column] = {}
    for model, chosen in _alike(places, texts):
        sides = _match(call, model)
        read |= {
            at: _read(call["inputs"][at], records + at * COLUMN.itemsize, count)
            for side in sides
            for at in side
            if at not in read
        }
        rows = chosen if step else slice(None)
        x, y, weights = ([read[at]._replace(values=read[at].values[rows]) for at in side] for side in sides)
        found = evaluate(
            model,
            output,
            Rows(x, y, *weights),
            call["level"],
            places[chosen] if step and not model.has_absorbed else None,
        )
        for result, values in zip(results, found.values(), strict=True):
            result[rows] = values


def _invert(call: dict[str, Any], records: int, headers: np.ndarray, results: list[np.ndarray]) -> None:
    count = len(results[0])
    given = {
        name: derive(_COPY, ctypes.string_at(records + at * COLUMN.itemsize, COLUMN.itemsize), count)[0].real
        for at, name in enumerate(call["inputs"])
    }
    alike: dict[tuple[bytes, bytes], list[int]] = {}
    for row, (terms, numbers) in enumerate(headers.tolist()):
        if terms:
            alike.setdefault((bytes_at(terms), bytes_at(numbers)), []).append(row)
    for own in alike.values():
        model = model_at(*headers[own[0]].tolist())
        check_response(model, call["kind"])
        rows = own if len(headers) > 1 else slice(None)
        found = inverse(model, level=call["level"], **{name: values[rows] for name, values in given.items()})
        for result, values in zip(results, found.values(), strict=True):
            result[rows] = values


def _alike(places: np.ndarray, headers: np.ndarray) -> list[tuple[Model, np.ndarray]]:
    """The rows whose fits differ only in their numbers, with one of those fits. Absorbed effects make a fit unique."""
    kinds: dict[tuple[bytes, bytes, int], list[int]] = {}
    distinct, firsts, codes = np.unique(places, return_index=True, return_inverse=True)
    for code, (place, row) in enumerate(zip(distinct.tolist(), firsts.tolist(), strict=True)):
        if place:  # a model starts with its number of terms, its degree and its flags
            own = place * bool(int(view(place, HEAD_WORDS, "f8")[Head.flags]) & HAS_ABSORBED)
            kinds.setdefault((bytes_at(int(headers[row, 0])), ctypes.string_at(place, 24), own), []).append(code)
    return [
        (model_at(*headers[firsts[own[0]]].tolist()), np.flatnonzero(np.isin(codes, own))) for own in kinds.values()
    ]


def _match(call: dict[str, Any], model: Model) -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
    """Which inputs are the predictors, the left side's, and the weights."""
    names, count, wanted = call["names"], call["predictors"], model.predictors
    weights, observed = [len(call["inputs"]) - 1] * call["has_weights"], [count] * call["has_y"]

    def find(name: str) -> int:
        found = matches(name, names)
        if len(found) == 1:
            return found[0]
        for other, problem in call["unusable"].items():
            if matches(name, [other]):
                raise InputError(problem)
        listed = ", ".join([*names, *call["unusable"]])
        needs = f"the fit has {len(wanted)} predictor(s) ({', '.join(wanted)})"
        raise InputError(f"{needs} and needs {name} once, but was given {listed}")

    if call["output"] >= Output.INFLUENCE and not observed:
        if not model.response:
            raise InputError("regr_fit does not learn y's name; pass y before the row, as regr_influence(fit, y, t)")
        return list(map(find, wanted)), list(map(find, model.observed)), weights
    if observed and len(model.observed) > 1:
        raise InputError(f"the fit's left side is {model.response}; pass the whole row, as regr_influence(fit, t)")
    if names is not None and (model.is_named or count != len(wanted)):
        return list(map(find, wanted)), observed, weights
    if count != len(wanted):
        raise InputError(f"the fit has {len(wanted)} predictor(s) ({', '.join(wanted)}) but was given {count}")
    return range(count), observed, weights


def _read(description: list[Any], record: int, count: int) -> Column:
    """A vector as an array."""
    _, encoding, labels = column = column_of(*description)
    place = ctypes.string_at(record, PLACE.size)
    (pairs,) = derive(_COPY, place + meaning(encoding._replace(origin=0)), count)
    if encoding.kind == Kind.TEXT:
        data, _, selection, _ = PLACE.unpack(place)
        rows = view(selection, count, "u4").astype(int) if selection else np.arange(count)
        headers, codes = view(data, rows.max() + 1, "V16")[rows], np.full(count, -1)
        present, distinct = ~np.isnan(pairs.real), dict[bytes, int]()
        codes[present] = [distinct.setdefault(header, len(distinct)) for header in headers[present].tolist()]
        return categories(codes, Labels([_text_of(header) for header in distinct], False))
    if labels:
        return categories(np.nan_to_num(pairs.real, nan=-1).astype(int), labels)
    if encoding.kind in (Kind.FLOAT32, Kind.FLOAT64):
        return Column(pairs.real.astype("f4" if encoding.kind == Kind.FLOAT32 else "f8"), encoding)
    return Column(pairs, Encoding(Kind.PAIR, origin=UNIX_EPOCH_SERIAL * (column.kind == DATE)))


def _text_of(header: bytes) -> str:
    copy = ctypes.create_string_buffer(header)
    return text_at(ctypes.addressof(copy))
