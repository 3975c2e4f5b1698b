"""The made-up orders that every engine loads. The same shape always gives the same bytes."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    value: str  # DuckDB's SQL over `id`, the row's number, and `edition`, how often it changed


SEQUENCE = "updated_at"
MARKER = "is_deleted"
STRIDE = 7_368_787  # a prime, so that stepping by it visits every row once

TEXT_KEY = (Column("order_id", "text", "printf('%016x', hash(id))"),)
INTEGER_KEY = (Column("order_id", "bigint", "hash(id) >> 14"),)
COMPOSITE_KEY = (
    Column("shop", "text", "'shop-' || hash(id, 7) % 500"),
    Column("order_id", "bigint", "id"),
)
ORDER = (
    Column("customer_id", "bigint", "hash(id, 1) % 1000000"),
    Column("email", "text", "'customer' || hash(id, 1) % 1000000 || '@mail.example.com'"),
    Column("status", "text",
           "['placed', 'processing', 'dispatched', 'delivered'][(hash(id, 2) % 4)::int + 1]"),
    Column("total", "decimal(10,2)",
           "((hash(id, 3) % 100000 + edition * 101) * 0.01)::decimal(10,2)"),
    Column("country", "text", "['DEU', 'FRA', 'GBR', 'JPN', 'USA'][(hash(id, 4) % 5)::int + 1]"),
)
QUOTED = (Column("note", "text", "'\"Fragile\", said ' || id || ',' || chr(10) || 'twice'"),)
WIDE = tuple(Column(f"c{n}", "bigint", f"hash(id, {n} + 10) % 10000") for n in range(192))
STAMP = Column(SEQUENCE, "timestamp",
               "timestamp '2026-01-01' + to_seconds((hash(id, 5) % 86400)::bigint)"
               " + to_days(edition::int)")


@dataclass(frozen=True)
class Shape:
    rows: int
    key: tuple[Column, ...] = TEXT_KEY
    values: tuple[Column, ...] = ORDER
    is_declared: bool = False  # whether upsertfs is told the types; the peers always are
    is_sorted: bool = False
    quotes_all: bool = False

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.key, *self.values, STAMP)

    @property
    def key_list(self) -> str:
        return ", ".join(column.name for column in self.key)


def sql_string(text: object) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def duckdb(sql: str) -> str:
    command = ["duckdb", "-noheader", "-list", "-c", sql]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_rows(shape: Shape, path: Path, rows: str) -> Path:
    """Writes the orders that `rows`, a query for (id, edition, is_deleted), stands for."""
    values = ", ".join(f"{column.value} AS {column.name}" for column in shape.columns)
    order = f"ORDER BY {shape.key_list}" if shape.is_sorted else ""
    quoting = ", FORCE_QUOTE *" if shape.quotes_all else ""
    duckdb(f"COPY (SELECT {values}, {MARKER} FROM ({rows}) {order})"
           f" TO {sql_string(path)} (HEADER{quoting})")
    return path


def write_full(shape: Shape, path: Path, day: int = 0, is_shuffled: bool = False) -> Path:
    """The whole table on some day. Each day changes another 1% of it."""
    order = f"ORDER BY hash(range, {day} + 100)" if is_shuffled else ""
    return write_rows(shape, path, f"SELECT range AS id, (range % 100 < {day})::int AS edition,"
                                   f" 0 AS {MARKER} FROM range({shape.rows}) {order}")


def write_mixed(shape: Shape, path: Path, rows: int, number: int) -> Path:
    """70% updates, 20% inserts, 5% deletes and 5% repeats, newer than any lower `number`."""
    part = "range % 20"
    step = f"CASE WHEN {part} = 19 THEN range - 19 ELSE range END"
    return write_rows(shape, path, f"""
        SELECT CASE WHEN {part} BETWEEN 14 AND 17 THEN {shape.rows * (number + 1)} + range
                    ELSE (({step}) + {number * 1009}) * {STRIDE} % {shape.rows} END AS id,
               {2 * number + 2} + ({part} = 19)::int AS edition,
               ({part} = 18)::int AS {MARKER}
        FROM range({rows})""")


def fingerprint(path: Path) -> str:
    """The count and an order-free hash of a CSV file's rows, however it is quoted."""
    return duckdb(f"SELECT count(*), sum(hash(t)) FROM read_csv({sql_string(path)}, header = true,"
                  " all_varchar = true, delim = ',', quote = '\"', escape = '\"') t").strip()
