"""What the second pass needs of a fit, in one block of memory that can travel through a query. See `layout.STAGE`."""

import hashlib
import marshal
import math
from typing import NamedTuple

import numpy as np

from regfuncs.core.error_kinds import Errors
from regfuncs.core.layout import LOOKUP, MAX_HELD, STAGE, WIDTH, ErrorKind, Head, Stat, score_offsets
from regfuncs.core.model import Model
from regfuncs.core.records import packed, record_at, view
from regfuncs.core.solved import NO_COLUMN, Solved
from regfuncs.errors import InputError

LARGEST = MAX_HELD // 8  # bytes of mixes
CHANGE, BLUR = 1e-10, 2.0**-94  # how far the scores' totals may stray, and more for each row by the arithmetic's noise


class Notes(NamedTuple):
    """What finishing needs."""

    stats: bytes
    model: Model
    shown: list[int]  # the model's columns that have a coordinate
    scales: list[float]  # what brings each of the scores to units of σ
    squares: float  # the residual sum of squares, in the scores' units
    tolerances: list[float]
    levels: list[int]  # how many each absorbed factor has


def make_stage(solved: Solved, errors: Errors, token: int) -> bytes:
    stats, model, whole, plain, _, sweep = solved
    if math.isnan(model.words[Head.rank]):
        return _packed(Notes(stats, model, [], [], 0.0, [], []), [], token=token, kind=errors.kind)
    words, offsets, hidden = np.frombuffer(whole.numbers), whole.offsets, sweep.hidden if sweep else 0
    pivots = np.stack([words[offsets.pivots + gap : offsets.basis + gap] for gap in (0, offsets.gap)])
    kept, needs_leverage = np.flatnonzero(pivots[0] > 0), errors.kind in (ErrorKind.hc2, ErrorKind.hc3)
    shown = kept[kept > hidden] if sweep else kept
    columns = np.concatenate([shown, kept[(kept > 0) & (kept <= hidden) & needs_leverage]])
    has_weight = bool(sweep and needs_leverage)  # the swept level's own coordinate comes last
    if sweep and 16 * sweep.levels * (len(columns) + 2) > LARGEST:
        raise InputError(f"se = '{errors.kind.name}' needs too much memory for so many levels and terms; use fewer")

    # Powers of two bring the residual and each coordinate near a length of 1, so that no product overflows.
    squares, sigma = model.words[Head.ss_residual], model.words[Head.sigma]
    scales = np.ldexp(1.0, np.frexp(np.concatenate([[squares**-0.5 if squares else 0], pivots[0, columns] ** 0.5]))[1])
    scales[0] *= squares > 0
    mixes = solved.mixes([len(whole.terms) + 1, *columns.tolist(), *[0] * has_weight])
    mixes[:, :, : len(scales)] *= scales
    precisions = np.zeros((2, mixes.shape[2]))
    precisions[:, 1 : len(scales)] = pivots[:, columns] / scales[1:] / scales[1:]
    precisions[0, len(scales) :] = 1

    rows = int(np.frombuffer(stats)[Stat.n])
    sizes = _norms(solved) @ np.abs(mixes[:-1, 0, : len(shown) + 1])
    notes = Notes(
        stats,
        model,
        np.maximum(shown - hidden, 0).tolist(),
        (precisions[0, 1 : len(shown) + 1] ** 0.5 / (scales[0] * sigma if squares else 1)).tolist(),
        float(squares * scales[0] * scales[0]),
        (CHANGE + BLUR * rows * sizes[0] * sizes).tolist(),
        sweep.counts if sweep else [],
    )
    ring = min(errors.lags_for(rows) + 1, rows) if errors.is_ordered else 0
    work_words = score_offsets(len(shown), ring)[-1]
    pieces: list[np.ndarray] = [_centres(solved), mixes[plain], precisions]
    lookups = solved.lookups()
    for lookup in lookups:
        if sweep and lookup.columns is None:
            sweep.project(mixes, own := np.empty((sweep.levels, *mixes.shape[1:])), len(scales) * has_weight)
        else:
            own = mixes[lookup.columns]
        pieces += [lookup.keys, lookup.text, own]
    starts, records, ways = _starts(pieces), [], _ways(solved, errors, len(lookups))
    for at, own in enumerate(pieces[5::3]):
        keys_at, text_at, mixes_at = starts[3 * at + 3 : 3 * at + 6]
        records.append(
            packed(
                LOOKUP,
                count=len(own),
                keys_at=keys_at,
                text_at=text_at,
                mixes_at=mixes_at,
                seen_at=work_words,
                way=ways[at],
            )
        )
        work_words += len(own) * (errors.kind == ErrorKind.cluster)
    return _packed(
        notes,
        [*pieces, np.frombuffer(b"".join(records), "u1")],
        token=token,
        fingerprint=int.from_bytes(hashlib.sha256(mixes.tobytes() + stats).digest()[:7]),
        outputs=mixes.shape[2],
        shown=len(shown),
        degree=whole.degree,
        kind=errors.kind,
        ring=ring,
        centres_at=starts[0],
        mixes_at=starts[1],
        precisions_at=starts[2],
        lookups_at=starts[-1],
        work_words=work_words,
    )


def _ways(solved: Solved, errors: Errors, count: int) -> list[int]:
    """For each lookup, 1 + the clustering that has just its levels, or 0."""
    factors = solved.model.design.absorbed if solved.sweep else ()
    ways = {("input", name): way for way, name in enumerate(errors.guards, 1) if errors.kind == ErrorKind.cluster}
    return [0] * (count - len(factors)) + [ways.get(factor.expression, 0) for factor in factors]


def _centres(solved: Solved) -> np.ndarray:
    """Those of the plain inputs and of y, whose centre is the model's constant."""
    whole, model = solved.whole, solved.model
    inputs = np.array(solved.plain[1 : len(solved.plain) - whole.degree])
    centres = np.empty((2, len(inputs) + 1))
    for half, own in enumerate(centres):
        own[:-1] = np.frombuffer(whole.numbers)[whole.offsets.centres + half * whole.offsets.gap + inputs - 1]
        own[-1] = model.words[model.offsets.centres + (half + 1) * model.offsets.gap - len(model.terms) - 1]
    centres[:, :-1] *= inputs != NO_COLUMN
    return centres


def _norms(solved: Solved) -> np.ndarray:
    """About how long each of the columns was as it was summed."""
    if solved.sweep:
        return solved.sweep.norms
    words, offsets = np.frombuffer(solved.whole.numbers), solved.whole.offsets
    pivots = words[offsets.pivots : offsets.basis]
    lengths = np.append(np.where(pivots > 0, pivots, np.inf) ** -0.5, words[Head.ss_residual] ** 0.5)
    return lengths @ np.abs(np.linalg.inv(solved.mixes(range(len(lengths)))[:-1, 0]))


def _starts(pieces: list[np.ndarray]) -> list[int]:
    starts = [STAGE.itemsize]
    for piece in pieces:
        starts.append(starts[-1] + piece.nbytes + -piece.nbytes % 8)
    return starts


def _packed(notes: Notes, pieces: list[np.ndarray], **fields: int) -> bytes:
    """The notes come last, and also let a kernel read a little past the mixes."""
    written = marshal.dumps(
        (notes.stats, tuple(notes.model._replace(numbers=b"")), len(notes.model.numbers), *notes[2:])
    )
    tail = [np.array([len(written)]), np.frombuffer(written, "u1"), np.frombuffer(notes.model.numbers), np.zeros(WIDTH)]
    header = packed(STAGE, size=_starts(pieces + tail)[-1], notes_at=_starts(pieces)[-1], **fields)
    padded = [(np.ascontiguousarray(piece).data, bytes(-piece.nbytes % 8)) for piece in pieces + tail]
    return b"".join([header, *[own for pair in padded for own in pair]])


def notes_at(stage: int) -> Notes:
    place = stage + record_at(stage, STAGE)["notes_at"]
    length = int(view(place, 1, "i8")[0])
    stats, model, size, *rest = marshal.loads(view(place + 8, length, "u1").data)
    return Notes(stats, Model(*model)._replace(numbers=view(place + 8 + length + -length % 8, size, "u1").data), *rest)  # type: ignore[arg-type]
