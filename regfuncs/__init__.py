"""Exact least-squares regression for DuckDB, Excel and Python.

Importing this package gives `regr_fit` and its companions to every DuckDB database that is opened afterwards.
"""

from regfuncs import spark
from regfuncs.comparison import table
from regfuncs.duck.extension import announce, connect, register
from regfuncs.duck.notebooks import serve_marimo
from regfuncs.errors import InputError, RegfuncsError, SetupError
from regfuncs.fitting import fit, fit_by, state
from regfuncs.fitting.states import State
from regfuncs.report import write_report
from regfuncs.result import Fit
from regfuncs.result import restore as _restore  # noqa: F401

__all__ = [
    "Fit",
    "InputError",
    "RegfuncsError",
    "SetupError",
    "State",
    "connect",
    "fit",
    "fit_by",
    "register",
    "spark",
    "state",
    "table",
    "write_report",
]

announce()
serve_marimo()
