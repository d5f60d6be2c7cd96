"""The DuckDB extension. It is Python throughout: ctypes to register and bind, compiled callbacks to run."""
