"""marimo's SQL cells. They use DuckDB's default connection, which marimo opens before any cell can import regfuncs."""

import contextlib
import sys
import warnings
from typing import Any

import duckdb

from regfuncs.duck.extension import connect, missing_functions, register
from regfuncs.errors import SetupError

# All that a user can put in a database. Python's functions count as internal, so everything is compared with a new one.
_CONTENTS = """
    SELECT 'database', database_name, path FROM duckdb_databases()
    UNION ALL SELECT 'schema', database_name, schema_name FROM duckdb_schemas()
    UNION ALL SELECT 'table', database_name, table_name FROM duckdb_tables()
    UNION ALL SELECT 'view', database_name, view_name FROM duckdb_views()
    UNION ALL SELECT 'sequence', database_name, sequence_name FROM duckdb_sequences()
    UNION ALL SELECT 'type', database_name, type_name FROM duckdb_types()
    UNION ALL SELECT 'function', database_name, function_name FROM duckdb_functions()
    UNION ALL SELECT 'setting', name, value FROM duckdb_settings()
    UNION ALL SELECT 'variable', name, NULL FROM duckdb_variables()
    UNION ALL SELECT 'statement', name, NULL FROM duckdb_prepared_statements()
    UNION ALL SELECT 'secret', name, storage FROM duckdb_secrets()
    UNION ALL SELECT 'extension', extension_name, NULL FROM duckdb_extensions() WHERE loaded
    UNION ALL SELECT 'connections', count::VARCHAR, NULL FROM duckdb_connection_count()
"""


def serve_marimo() -> None:
    """Give the default connection the functions, by replacing it if nothing would be lost."""
    if "marimo" not in sys.modules:
        return
    default = duckdb.default_connection()
    with contextlib.suppress(SetupError):
        register(default)
        return
    with contextlib.suppress(SetupError, duckdb.Error):
        new = connect()
        # A variable or a relation that still used the old one would no longer see the cells' tables.
        if sys.getrefcount(default) <= sys.getrefcount(new) and _contents(default) <= _contents(new):
            duckdb.set_default_connection(new)
            return
    warnings.warn(str(missing_functions()), stacklevel=3)


def _contents(connection: duckdb.DuckDBPyConnection) -> set[Any]:
    first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
    return {*connection.execute(_CONTENTS).fetchall(), *connection.list_filesystems(), ("transaction", first == second)}
