"""For dbt-duckdb: name this module among a profile's `plugins`, and models can use the SQL functions."""

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin

from regfuncs.duck.extension import register


class Plugin(BasePlugin):
    """dbt imports its plugins before it opens the database, and the import is what brings the functions."""

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        register(conn)
