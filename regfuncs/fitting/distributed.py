"""Fitting a Spark DataFrame. Executors sum Arrow batches and merge the sums, and no row reaches the driver.

A task's output depends only on its rows, so Spark may run it again.
"""

import contextlib
import functools
import operator
import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar

import numpy as np

from regfuncs.core import pooling
from regfuncs.core.error_kinds import Errors, choose_errors
from regfuncs.core.plan import Options
from regfuncs.core.portable import Sums
from regfuncs.core.rereading import Rereading
from regfuncs.core.sandwich import Tally, tally_clusters
from regfuncs.errors import InputError
from regfuncs.fitting.memory import fit_variables, fit_variables_by
from regfuncs.fitting.states import sums_of_variables
from regfuncs.result import Fit
from regfuncs.sources.labels import missing_last
from regfuncs.sources.names import Selection
from regfuncs.sources.spark import Frame, no_rows, parts, plain_errors
from regfuncs.sources.variables import Variables, from_columns

T = TypeVar("T")
Pairs = Iterable[tuple[Hashable, T]]
MOST_WAITING, PAIRS_IN_BATCH = 16, 256
_PAIRS = "key BINARY, value BINARY"


def _packed(pairs: Pairs[Any]) -> Iterator[Any]:
    import pyarrow as pa

    pickled = [(pickle.dumps(key), pickle.dumps(value)) for key, value in pairs]
    for start in range(0, len(pickled), PAIRS_IN_BATCH):
        columns = zip(*pickled[start : start + PAIRS_IN_BATCH], strict=True)
        yield pa.record_batch([pa.array(own, pa.binary()) for own in columns], ["key", "value"])


def _unpacked(batches: Iterable[Any]) -> Pairs[Any]:
    for batch in batches:
        yield from zip(*[map(pickle.loads, column.to_pylist()) for column in batch.columns], strict=True)


def _merged(pairs: Pairs[T], merge: Callable[[list[T]], T]) -> Pairs[T]:
    waiting: dict[Hashable, list[T]] = {}
    for key, value in pairs:
        waiting.setdefault(key, []).append(value)
        if len(waiting[key]) == MOST_WAITING:
            waiting[key] = [merge(waiting[key])]
    return [(key, merge(values)) for key, values in waiting.items()]


def _reduced(
    rows: Any, pairs_of: Callable[[dict[str, Any]], Pairs[T]], merge: Callable[[list[T]], T]
) -> dict[Hashable, T]:
    """The merged value for each key that `pairs_of` gives for any part of the rows. Equal keys need not pickle alike,
    so the driver merges too."""

    def gather(batches: Iterable[Any]) -> Iterator[Any]:
        return _packed(_merged((pair for part in parts(batches) for pair in pairs_of(part)), merge))

    def reduce(batches: Iterable[Any]) -> Iterator[Any]:
        return _packed(_merged(_unpacked(batches), merge))

    found = rows.mapInArrow(gather, _PAIRS).repartition("key").mapInArrow(reduce, _PAIRS)
    with plain_errors():
        return dict(_merged(_unpacked(found.toArrow().to_batches()), merge))


def _without_clusters(part: dict[str, Any], selection: Selection) -> Variables:
    return from_columns(part, selection._replace(cluster=()))


def _sums_by(frame: Frame, options: Options) -> dict[Hashable, Sums]:
    selection = frame.selection

    def pairs_of(part: dict[str, Any]) -> Pairs[Sums]:
        variables = _without_clusters(part, selection)
        keys = variables.groups.keys if variables.groups else [None]
        return zip(keys, sums_of_variables(variables, options), strict=True)

    empty = dict(pairs_of(no_rows(frame)))  # which also refuses what it can before any job starts
    return _reduced(frame.rows.drop(*frame.columns("k")), pairs_of, pooling.merge) or empty


def sums_of_frame(frame: Frame, options: Options) -> Sums:
    return _sums_by(frame, options)[None]


def _errors_of(frame: Frame, options: Options) -> Errors:
    errors = choose_errors(options.se, frame.selection.cluster, frame.selection.order_by, options.lags)
    if errors.is_ordered and not errors.guards:
        raise InputError("a Spark DataFrame's rows have no order; give Newey-West errors one with order_by")
    return errors


def fit_frame(frame: Frame, options: Options) -> Fit:
    errors, design = _errors_of(frame, options), frame.selection.design
    if errors.is_ordered or (design and design.absorbed):
        terms = " + ".join(f"C({own.name})" for own in design.absorbed) if design and not errors.is_ordered else ""
        raise InputError(
            f"{'Newey-West errors' if errors.is_ordered else 'absorbed effects'} are not summed across a cluster of"
            f" machines; {f'write + {terms}, ' * bool(terms)}fit each group with fit_by, or bring the columns here"
            " with .select(…).toArrow()"
        )
    sums = sums_of_frame(frame, options)
    if not errors:
        return Fit(*pooling.finish([sums], options.min_n)[0])
    again = Rereading(sums, errors, options.min_n)
    return Fit(*again.finish(_tally(frame, (sums, errors, options.min_n), again.width) if again.width else None))


@functools.lru_cache(maxsize=1)
def _rereading(sums: Sums, errors: Errors, min_n: int) -> Rereading:
    """An executor's process solves the fit once, for all its tasks."""
    return Rereading(sums, errors, min_n)


def _tally(frame: Frame, first: tuple[Sums, Errors, int], width: int) -> Tally | None:
    selection, clusters = frame.selection, frame.columns("k")

    def inputs(part: dict[str, Any]) -> list[Any]:
        return [column for _, column in _without_clusters(part, selection).columns]

    def add(tallies: list[Tally]) -> Tally:
        return functools.reduce(operator.add, tallies)

    if not clusters:
        return _reduced(frame.rows, lambda part: [(None, _rereading(*first).tally(inputs(part)))], add).get(None)

    # Spark adds up each cluster's scores, so that rows are not shuffled and a cluster may be of any size.
    from pyspark.sql import functions as sql
    from pyspark.sql.types import DoubleType, StructField, StructType

    summed = ["rows", *[f"s{at}" for at in range(width)]]

    def scores(batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for part in parts(batches):
            codes, firsts = _cells([part[name] for name in clusters])
            rows, found, own = _rereading(*first).scores(inputs(part), codes)
            labels = [part[name].take(firsts[found]) for name in clusters]
            counts = rows * (np.arange(len(found)) == 0).astype(float)
            yield from pa.table([*labels, counts, *own.T], [*clusters, *summed]).to_batches()

    def products(part: dict[str, Any]) -> Pairs[Tally]:
        way, *table = (part[name].to_numpy() for name in ["way", *summed])
        own = np.column_stack(table)
        return [(None, tally_clusters(at, own[way == at, 1:], int(own[way == at, 0].sum()))) for at in np.unique(way)]

    schema = StructType([frame.rows.schema[name] for name in clusters] + [StructField(s, DoubleType()) for s in summed])
    sets = [[name] for name in clusters] + [clusters] * (len(clusters) - 1)
    way = sql.when(sql.col(clusters[-1]).isNull(), 0).when(sql.col("k1").isNull(), 1).otherwise(len(sets) - 1)
    totals = frame.rows.mapInArrow(scores, schema).groupingSets(sets, *clusters)
    by_cluster = totals.agg(*[sql.sum(name).alias(name) for name in summed]).select(way.alias("way"), *summed)
    return _reduced(by_cluster, products, add).get(None)


def _cells(columns: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the combinations of labels, and a row that has each."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        codes = codes * len(encoded.dictionary) + encoded.indices.to_numpy()
    _, firsts, codes = np.unique(codes, return_index=True, return_inverse=True)
    return codes, firsts


def whole_groups(frame: Frame, options: Options) -> tuple[Any, Callable[[Iterable[Any]], Iterator[Any]]]:
    """The rows with each group's together, and what gives the columns, groups and fits of each stretch of them."""
    selection, by = frame.selection, frame.columns("g")
    _errors_of(frame, options)
    fit_variables(from_columns(no_rows(frame), selection), options)  # to refuse what it can before any job starts

    def fitted(batches: Iterable[Any]) -> Iterator[Any]:
        for part in parts(batches, by):
            variables = from_columns(part, selection)
            yield part, variables.groups, fit_variables_by(variables, options)

    return frame.rows.repartition(*by).sortWithinPartitions(*by), fitted


def fit_frame_by(frame: Frame, options: Options) -> dict[Hashable, Fit]:
    design = frame.selection.design
    if _errors_of(frame, options) or (design and design.absorbed):
        rows, fitted = whole_groups(frame, options)
        found = rows.mapInArrow(lambda own: _packed(p for *_, fits in fitted(own) for p in fits.items()), _PAIRS)
        with plain_errors():
            fits = dict(_unpacked(found.toArrow().to_batches()))
    else:
        sums = _sums_by(frame, options)
        fits = {key: Fit(*own) for key, own in zip(sums, pooling.finish([*sums.values()], options.min_n), strict=True)}
    with contextlib.suppress(TypeError):
        return {key: fits[key] for key in sorted(fits, key=missing_last)}
    return fits
