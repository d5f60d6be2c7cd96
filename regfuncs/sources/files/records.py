"""JSON records, and a Parquet file whose numbers are stored as text, as a grid of cells."""

from pathlib import Path

import duckdb

from regfuncs.core.names import fold
from regfuncs.errors import InputError
from regfuncs.sources.files.cells import tidy
from regfuncs.sources.files.grid import Grid
from regfuncs.sources.files.header import HEAD_ROWS, Layout, find_layout, take_head
from regfuncs.sources.files.kinds import is_category
from regfuncs.sources.files.options import ReadOptions
from regfuncs.sources.names import Selection
from regfuncs.sources.table import Table, literal, path_literal


def parquet_columns(connection: duckdb.DuckDBPyConnection, path: Path) -> tuple[duckdb.DuckDBPyRelation, list[str]]:
    """With the file's own names, since DuckDB renames the second of X and x to x_1."""
    relation = connection.sql(f"FROM read_parquet({path_literal(path)}, hive_partitioning = false)")
    stored = {name for (name,) in connection.sql(f"SELECT name FROM parquet_schema({path_literal(path)})").fetchall()}
    return relation, [name if name in stored else name.rpartition("_")[0] for name in relation.columns]


def has_numbers_as_text(table: Table) -> bool:
    types = table.types()
    texts = [
        name for name in table.columns("x") if types[name] == "varchar" and not table.selection.must_be_category(name)
    ]
    samples = (table.rows.filter(f"{name} IS NOT NULL").project(name).limit(HEAD_ROWS).fetchall() for name in texts)
    return not all(is_category((tidy(cell) for (cell,) in cells), False) for cells in samples)


def parquet_cells(relation: duckdb.DuckDBPyRelation) -> str:
    cells = ", ".join(f"#{at + 1}::VARCHAR AS c{at}" for at in range(len(relation.columns)))
    return f"(SELECT {cells} FROM ({relation.sql_query()}))"


def json_cells(connection: duckdb.DuckDBPyConnection, path: Path) -> tuple[str, list[str]]:
    """Each value as it is written, since DuckDB would guess the types, and the order of days and months."""
    settings = "format = 'auto', compression = 'uncompressed', hive_partitioning = false"
    records = f"read_json_objects({path_literal(path)}, {settings})"
    lists = connection.sql(f"SELECT json_keys(json), count(*) FROM {records} GROUP BY 1 ORDER BY 2 DESC, 1").fetchall()
    names = list(dict.fromkeys(name for keys, _ in lists for name in keys or ()))
    pointers = [literal("/" + name.replace("~", "~0").replace("/", "~1")) for name in names]
    cells = ", ".join(f"json ->> {pointer} AS c{at}" for at, pointer in enumerate(pointers))
    return f"(SELECT {cells} FROM {records})", names


def open_records(
    connection: duckdb.DuckDBPyConnection, cells: str, names: list[str], wanted: Selection, source: str
) -> tuple[Layout, Grid]:
    """The names are row 0, so that records count from 1."""
    first = connection.sql(f"FROM {cells} LIMIT {HEAD_ROWS}").fetchall()
    rows = [names, *[[cell or "" for cell in row] for row in first]]
    layout = find_layout(take_head(enumerate(rows, 1), ReadOptions(), source), wanted, 1, source)
    for name in layout.choice.selection.aliases().values():
        twins = [at for at, other in enumerate(names) if fold(other) == fold(name)]
        if len(twins) > 1 and not any(all(row[at] for at in twins) for row in rows[1:]):
            raise InputError(f"{source} has {name!r} in more than one letter case; write it one way throughout")
    return layout._replace(header_row=0, body=[(number - 1, row) for number, row in layout.body]), Grid(cells)
