"""Announcing the extension to DuckDB, and connections that have it."""

import contextlib
import ctypes
import re
import sys
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import duckdb

from regfuncs.core import native
from regfuncs.errors import InputError, SetupError

SUPPORTED = "duckdb>=2.0.1,<2.1"  # the C API that we use is not yet stable

# Kept on the duckdb module so that it outlives a reload or a second import of ours. Announcing twice would make every
# later connection fail.
_process = vars(duckdb).setdefault("_regfuncs", SimpleNamespace(announced=False, failure=None))


def announce() -> None:
    """Give the functions to every database opened from now on. A failure is kept for `register` to report."""
    if _process.announced:
        return
    _process.announced = True
    version = tuple(map(int, re.findall(r"\d+", duckdb.__version__)[:3]))
    if not (2, 0, 1) <= version < (2, 1):
        _process.failure = f"DuckDB {duckdb.__version__} is installed; run: pip install '{SUPPORTED}'"
        return
    from regfuncs.duck import capi

    @ctypes.CFUNCTYPE(None, ctypes.POINTER(capi.ExtensionInput))
    def load(loading: Any) -> None:
        # DuckDB is never told of a failure, for then other code's connections would not open either.
        try:
            from regfuncs.duck.registration import add_functions

            add_functions(capi.Handle(loading[0].extension), capi.Handle(loading[0].context))
        except SetupError as error:
            _process.failure = str(error)
        except BaseException as error:
            _process.failure = f"they failed to load ({error!r}); connect again"

    @ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.POINTER(capi.Descriptor))
    def describe(descriptor: Any) -> int:
        descriptor[0].version, descriptor[0].name, descriptor[0].entry_v2 = 1, b"regfuncs", native.pointer_value(load)
        return 0

    try:
        capi.library().duckdb_register_static_extension(native.keep_forever(describe))
    except (OSError, AttributeError) as error:
        _process.failure = f"this build of DuckDB does not export its C API ({error}); run: pip install '{SUPPORTED}'"


def missing_functions() -> SetupError:
    remedy = (
        "restart the notebook with that import in its first cell, or make `con = regfuncs.connect()` and choose con"
        " as the SQL cells' engine"
        if "marimo" in sys.modules
        else "import regfuncs first, or close its connections and connect again"
    )
    reason = _process.failure or f"it was opened before `import regfuncs`; {remedy}"
    return SetupError(f"this database lacks regfuncs' functions: {reason}")


def register(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Make sure that a connection has regfuncs' SQL functions, and return it. Nothing is written to the database."""
    with connection.cursor() as probe:  # a cursor leaves the connection's transaction and pending result alone
        try:
            probe.execute("SELECT regr_fit()")
        except duckdb.CatalogException:
            raise missing_functions() from None
        except duckdb.BinderException:
            pass  # it is there, and wants arguments
    return connection


def connect(*args: Any, **kwargs: Any) -> duckdb.DuckDBPyConnection:
    """`duckdb.connect`, for a connection that is sure to have regfuncs' SQL functions."""
    return register(duckdb.connect(*args, **kwargs))


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """DuckDB's errors as ours, on one line and without its picture of the query."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
            raise KeyboardInterrupt from None
        raise
    except duckdb.Error as error:
        raise InputError(" ".join(str(error).split("\n\n")[0].split("Error: ", 1)[-1].split())) from error
