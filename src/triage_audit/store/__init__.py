"""The audit's DuckDB file."""
