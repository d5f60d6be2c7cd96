"""A file of new rows, streamed to CSV with their predictions."""

import csv
import dataclasses
import io
import itertools
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import duckdb

from regfuncs.core.absorbed import effects_of
from regfuncs.core.layout import OUTPUT_FIELDS, Output
from regfuncs.core.model import Model
from regfuncs.core.names import label_text, matches
from regfuncs.errors import InputError
from regfuncs.fitting.groups import Group, keys_of, labels_of
from regfuncs.sources.files.cells import NATIVE
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import Selection
from regfuncs.sources.opening import with_table
from regfuncs.sources.table import Table, literal, stored_literal

FIELDS = OUTPUT_FIELDS[Output.INTERVAL]
MEMORY, MOST_THREADS = "600MB", 4  # each thread has buffers of its own


def score_file(
    name: str, fitted: Selection, groups: Sequence[Group], reading: ReadOptions, level: float, target: BinaryIO
) -> tuple[str, ...]:
    """Write each row as it is, and then `regr_interval`'s fields from its group's fit. Returns the notes on the file.

    `fitted` and `reading` are those of the fit. What they say of cells holds here too, but not what they say of layout.
    """
    model = groups[0].fit.model
    wanted = Selection(None, model.predictors, fitted.weights, fitted.by, design=model.design, carried=())
    wanted = wanted._replace(labels=_known_labels(fitted, groups))
    layout: dict[str, Any] = dict.fromkeys(("sheet", "rows", "separator", "encoding"))
    with tempfile.TemporaryDirectory(prefix="regfuncs-") as folder:
        path = Path(folder, "scored.csv")  # a failure part-way then prints no half of a table

        def write(table: Table) -> Table:
            # To keep their order, DuckDB holds finished batches in as much memory as it is allowed.
            for setting in f"memory_limit = '{MEMORY}'", f"threads = least(current_setting('threads'), {MOST_THREADS})":
                table.rows.query("new_rows", f"SET {setting}")
            _scored(table, _models(table, groups), level).write_csv(str(path), header=False)
            return table

        try:
            table = with_table(name, wanted, dataclasses.replace(reading, totals="keep", **layout), write)
        except InputError as error:
            if named := [f"--{option}" for option in layout if f"--{option}" in str(error)]:
                raise InputError(f"{error} (but {' and '.join(named)} would apply to the fitted file alone)") from None
            raise
        csv.writer(header := io.StringIO(), lineterminator="\n").writerow(_header(table.selection.carried or ()))
        target.write(header.getvalue().encode(errors="replace"))
        empty = _copy(path, target)
    rows = f"{empty:,} {'row has' if empty == 1 else 'rows have'}"
    reasons = "a value is missing or out of the model's reach, or a level or group has no fit"
    return table.notes + (f"{rows} no prediction: {reasons}.",) * bool(empty)


def _known_labels(fitted: Selection, groups: Sequence[Group]) -> dict[str, set[str]]:
    known: dict[str, set[str]] = defaultdict(set)
    for _, fit, identity in groups:
        design = fit.model.design
        pairs = [(own.expression, own.levels) for own in design.variables]
        if fit.model.has_absorbed and fit.df is not None:
            factors = zip(design.absorbed, effects_of(fit.model).factors, strict=True)
            pairs += [(own.expression, tuple(factor.labels)) for own, factor in factors if factor.text]
        pairs += [(("input", name), (cell,)) for name, cell in zip(fitted.by, identity, strict=True) if cell]
        for expression, labels in pairs:
            if expression[0] == "input":
                known[expression[1]].update(labels)
    return known


def _header(own: Sequence[str]) -> list[str]:
    """Ours are numbered if the file has any of their names."""
    endings = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
    ending = next(ending for ending in endings if not any(matches(field + ending, own) for field in FIELDS))
    return [*own, *[field + ending for field in FIELDS]]


def _copy(path: Path, target: BinaryIO) -> int:
    """Returns how many rows have no prediction."""
    empty = 0
    with path.open("rb") as written:
        while lines := written.read(1 << 20) + written.readline():
            target.write(lines)
            empty += lines.count(b"," * len(FIELDS) + b"\n")
    return empty


def _identity(table: Table) -> str:
    return f"[{', '.join(f'{name}::VARCHAR' for name in table.columns('g'))}]::VARCHAR"


def _models(table: Table, groups: Sequence[Group]) -> list[tuple[str, Model]]:
    """Each of the new rows' groups that has a fit, as text. The same pass checks what the reader took on trust."""
    by, audit, types = table.columns("g"), table.audit, table.types()
    if not by and not audit:
        return [("", groups[0].fit.model)]
    texts = [name for name in table.columns("x") if audit and types[name] == "varchar"]
    levels = [f"list(DISTINCT {name})" for name in texts]
    outputs = [_identity(table), audit.sql if audit else "NULL", f"[{', '.join(levels)}]", *labels_of(table)]
    found = table.rows.aggregate(", ".join(outputs), ", ".join(by)).fetchall()
    if audit:
        audit.verify(found[0][1] if found else None)
        for at, name in enumerate(texts):
            audit.verify_levels({level for row in found for level in row[2][at] or ()} - {None}, name)
    # By value, as 2 is 2.0, or else as text, since one file may have typed its labels and the other not.
    models = {name: group.fit.model for group in groups for name in (group.label, group.key)}
    matched = [models.get(key) or models.get(label_text(key)) for key in keys_of(table, [row[3:] for row in found])]
    return [(row[0], model) for row, model in zip(found, matched, strict=True) if model]


def _scored(table: Table, models: list[tuple[str, Model]], level: float) -> duckdb.DuckDBPyRelation:
    arguments = [*table.columns("x"), f"level := {float(level)!r}", *["weights := w" for _ in table.columns("w")]]
    rows, model = table.rows, stored_literal(models[0][1]) if models else "NULL"
    is_joined = bool(table.columns("g") and models)
    if is_joined:
        pairs = ", ".join(f"({literal(identity)}, {stored_literal(own)})" for identity, own in models)
        model = f"(SELECT model FROM (VALUES {pairs}) fits(identity, model) WHERE identity = {_identity(table)})"
        rows = rows.project("*, row_number() OVER () AS number")
    rows = rows.project(f"*, regr_interval({model}, {', '.join(arguments)}) AS found")
    types = table.types()
    cells = [f"ltrim({name}, '{NATIVE}')" if types[name] == "varchar" else name for name in table.columns("o")]
    return (rows.order("number") if is_joined else rows).project(", ".join([*cells, "found.*"]))
