"""Files, frames, queries and plain sequences, as numeric columns."""
