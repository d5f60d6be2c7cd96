"""The callbacks that DuckDB runs on its own threads, without the GIL."""
