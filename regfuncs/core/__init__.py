"""The statistics. Nothing here knows of DuckDB, Excel or files."""
