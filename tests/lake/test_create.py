"""create.sql and current.csv load into DuckDB, which only this environment has."""

import duckdb
from every_type import QUOTED_NAME, ROWS, make_table


def test_duckdb_takes_the_table_exactly(mount):
    table = make_table(mount)
    with duckdb.connect() as database:
        database.execute(table.text("create.sql"))
        database.execute(f"COPY {QUOTED_NAME} FROM '{table / 'current.csv'}' (HEADER)")
        loaded = database.execute(f"SELECT COLUMNS(*)::text FROM {QUOTED_NAME} ORDER BY 1")
        assert [[value or "" for value in row] for row in loaded.fetchall()] == ROWS
