"""A first load with SELECT, WHERE and EXPECT, beside a plain one and DuckDB's."""

from pathlib import Path

from . import data
from .data import MARKER, SEQUENCE, Shape
from .engines import DuckDB, Upsertfs
from .scale import Figures
from .turns import time_loads

COLUMNS = (f"order_id, customer_id, lower(trim(email)) AS email, upper(status) AS status, total,"
           f" country, {SEQUENCE}, round(total * 1.19, 2) AS gross")
WHERE = "customer_id >= 1000"
RULES = ("gross >= 0", "email LIKE '%@%'")


class ComputingDuckDB(DuckDB):
    """It drops the rows that break a rule, and keeps no record of them."""

    def load_command(self, file: Path) -> list[str]:
        return [*self.command, f"""
            CREATE OR REPLACE TABLE t AS SELECT * EXCLUDE {MARKER}
            FROM (SELECT {COLUMNS}, {MARKER} FROM {self.reader(file)} WHERE {WHERE})
            WHERE {" AND ".join(RULES)}
            QUALIFY row_number() OVER (PARTITION BY order_id ORDER BY {SEQUENCE} DESC) = 1
                AND {MARKER} = 0"""]


def compare(rows: int, runs: int, work: Path) -> Figures:
    shape = Shape(rows, is_declared=True)
    source = data.write_full(shape, work / "a.csv")
    clauses = f"SELECT {COLUMNS} WHERE {WHERE} EXPECT " + " EXPECT ".join(RULES)
    (plain, _), (took, _), (peer, _) = time_loads([
        (lambda place: Upsertfs(shape, place), source),
        (lambda place: Upsertfs(shape, place, "rw", clauses), source),
        (lambda place: ComputingDuckDB(shape, place), source),
    ], runs, work, unchecked=1)
    yield f"{rows:,} rows as they are", f"{plain:.2f} s"
    yield ("with three computed columns, a `WHERE` and two `EXPECT`s",
           f"{took:.2f} s, {took / plain:.2f} × as long, and {peer / took:.1f} × as fast as "
           f"DuckDB's {peer:.2f} s")
