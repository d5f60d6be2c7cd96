"""A Spark DataFrame's chosen columns, and on the executors its Arrow batches. Only what Spark Connect has is used."""

import contextlib
import functools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from regfuncs.core.design import CATEGORY, DATE, NUMBER, UNKNOWN
from regfuncs.errors import InputError
from regfuncs.sources.arrays import library_of
from regfuncs.sources.labels import group_rows
from regfuncs.sources.names import Selection, choose
from regfuncs.sources.table import TextColumnError

SOURCE = "the Spark DataFrame"
PART_ROWS, PART_BYTES = 1 << 18, 1 << 25  # Spark's batches are too small to repay the Python around the kernels
_TYPES = {
    NUMBER: r"(tiny|small|big|)int|float|double|decimal.*|boolean|interval (day|hour|minute|second).*",
    DATE: r"date|timestamp(_ntz)?",
    CATEGORY: r"string.*|(var)?char\(.*",
    UNKNOWN: "void",
}


class Frame(NamedTuple):
    """`rows` has a Table's columns."""

    rows: Any
    selection: Selection

    def columns(self, role: str) -> list[str]:
        return [alias for alias in self.selection.aliases() if alias[0] == role]


def is_spark(data: Any) -> bool:
    return library_of(data) == "pyspark" and hasattr(data, "mapInArrow")


def by_position(data: Any) -> tuple[Any, list[Any]]:
    """The frame, and its columns under names that need no quotes and are not repeated."""
    renamed = data.toDF(*[f"c{at}" for at in range(len(data.columns))])
    return renamed, [renamed[name] for name in renamed.columns]


def letter_of(name: str, kind: str, may_be_category: bool = True) -> str:
    """The kind of input that a column of this type is."""
    for letter, pattern in _TYPES.items():
        if re.fullmatch(pattern, kind) and (may_be_category or letter != CATEGORY):
            return letter
    raise TextColumnError(f"column {name!r} of {SOURCE} is {kind}, not numbers or dates; convert it first")


def _as_label(column: Any, kind: str) -> Any:
    """So that Spark groups it as a local fit does: NaN is missing, and text compares by its bytes."""
    from pyspark.sql import functions as sql

    if kind in ("float", "double"):
        return sql.when(~sql.isnan(column), column)
    return sql.collate(column, "UTF8_BINARY") if re.fullmatch(_TYPES[CATEGORY], kind) else column


def select(data: Any, wanted: Selection) -> Frame:
    from pyspark.sql import functions as sql

    if data.isStreaming:
        raise InputError(f"{SOURCE} is a stream; make a state of each batch in foreachBatch, and add them")
    selection, positions, _ = choose(wanted, data.columns, SOURCE)
    (renamed, columns), kinds, outputs = by_position(data), [kind for _, kind in data.dtypes], {}
    for alias, at in positions.items():
        is_label, kind = alias[0] in "gk", kinds[at]
        if not is_label:
            letter_of(data.columns[at], kind, selection.may_be_category(alias))
        if alias[0] == "k" and "<" in kind:
            raise InputError(f"cluster is {kind}; give one or two columns of text, numbers or dates")
        outputs[alias] = _as_label(columns[at], kind) if is_label else columns[at]
    if clusters := [outputs[alias].isNotNull() for alias in outputs if alias[0] == "k"]:
        outputs["y"] = sql.when(functools.reduce(operator.and_, clusters), outputs["y"])  # both passes skip such rows
    return Frame(renamed.select(*[column.alias(alias) for alias, column in outputs.items()]), selection)


def parts(batches: Iterable[Any], whole: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
    """Batches joined into larger stretches of columns. If they are sorted by the columns `whole`, no group is split."""
    import pyarrow as pa

    held: list[Any] = []
    rows = size = 0
    for batch in batches:
        if rows >= PART_ROWS or size >= PART_BYTES:
            cut = _first_of_new_group(pa.Table.from_batches([held[-1][-1:], batch]), whole) if whole else 0
            if cut is not None:
                yield _columns(pa.Table.from_batches([*held, batch[:cut]]))
                held, rows, size, batch = [], 0, 0, batch[cut:]
        if len(batch):
            held.append(batch)
            rows, size = rows + len(batch), size + batch.nbytes
    if held:
        yield _columns(pa.Table.from_batches(held))


def _first_of_new_group(table: Any, names: Sequence[str]) -> int | None:
    """Counted from the second row."""
    codes = group_rows([table[name] for name in names]).codes
    return next(iter(np.flatnonzero(codes[1:] != codes[0]).tolist()), None)


def _columns(table: Any) -> dict[str, Any]:
    return dict(zip(table.column_names, table.columns, strict=True))


def no_rows(frame: Frame) -> dict[str, Any]:
    return _columns(frame.rows.limit(0).toArrow())


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """An executor's refusal as itself, without the two stack traces around it."""
    try:
        yield
    except Exception as error:
        if found := re.search(r"regfuncs\.errors\.InputError: (.*)", str(error)):
            raise InputError(found[1]) from error
        raise
