"""A table with a column of each type, and names that a database could trip over."""

from harness import format_csv

QUOTED_NAME = '"my ""table"""'
HEADER = ["id", "select", "any", "wide", "ratio", "is it", "day", "at", 'a "b"', "ID"]
ROWS = [
    ["1", "12.50", "0.12345678901234567891", "9" * 45, "0.5", "true", "2026-03-05",
     "2026-03-05 10:00:00", 'é, "x"\ny', "upper"],
    ["2", "", "", "", "", "", "", "", "", ""],
]


def make_table(mount):
    table = mount.table("""
        CREATE TABLE t ("id" int, "select" decimal(6,2), "any" decimal, wide decimal(50,0),
                        ratio double, "is it" boolean, day date, "at" timestamp, "a ""b""\" text,
                        "ID" text)
        PRIMARY KEY "id"
    """, 'my "table"')
    table.deliver(format_csv([HEADER, *ROWS]))
    return table
