"""A progress line on a terminal's standard error, for queries that take a while."""

import contextlib
import sys
import threading
from collections.abc import Iterator

import duckdb

QUIET_SECONDS, REFRESH_SECONDS = 1.0, 0.2
LINE_WIDTH = 40


@contextlib.contextmanager
def progress(connection: duckdb.DuckDBPyConnection, doing: str) -> Iterator[None]:
    """Show how far the connection's queries have got. DuckDB's own bar would land among the results."""
    on_terminal = bool(sys.stderr and sys.stderr.isatty())
    connection.execute(f"SET enable_progress_bar_print = false; SET enable_progress_bar = {on_terminal}")
    if not on_terminal:
        yield
        return
    connection.execute("SET progress_bar_time = 0")
    done = threading.Event()

    def watch() -> None:
        shown = False
        while not done.wait(REFRESH_SECONDS if shown else QUIET_SECONDS):
            if (percent := connection.query_progress()) >= 0:
                print(f"\r{doing}: {percent:.0f}%".ljust(LINE_WIDTH), end="", file=sys.stderr, flush=True)
                shown = True
        if shown:
            print("\r".ljust(LINE_WIDTH), end="\r", file=sys.stderr, flush=True)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
