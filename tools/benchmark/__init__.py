"""Measures upsertfs beside DuckDB and SQLite. tools/bench runs it."""
