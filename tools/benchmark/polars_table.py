"""The table as Polars would keep it: each load appends its winners as a synced Arrow file.

usage: polars_table.py DIRECTORY KEY,... SEQUENCE MARKER [FILE NAME:TYPE...]

Without a file, it prints the table as CSV.
"""

import os
import sys
from pathlib import Path

import polars as pl

TYPES = {"text": pl.String, "bigint": pl.Int64, "int": pl.Int32, "timestamp": pl.Datetime("us"),
         "decimal(10,2)": pl.Decimal(10, 2)}


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def load(directory: Path, key: list[str], sequence: str, file: str, columns: list[str]) -> None:
    parts = sorted(directory.iterdir())
    schema = {name: TYPES[kind] for name, kind in (column.split(":") for column in columns)}
    rows = pl.scan_csv(file, schema=schema)
    if parts:
        stored = pl.scan_ipc(parts).select(*key, stored=sequence)
        if len(parts) > 1:
            stored = stored.join(rows.select(key), on=key, how="semi").group_by(key).max()
        rows = rows.join(stored, on=key, how="left")
        rows = rows.filter(pl.col("stored").is_null() | (pl.col(sequence) > pl.col("stored")))
        rows = rows.drop("stored")
    part = directory / f"{len(parts):06}.arrow"
    rows.sort(sequence).unique(key, keep="last").collect().write_ipc(part)
    sync(part)
    sync(directory)


def export(directory: Path, key: list[str], marker: str) -> None:
    rows = pl.scan_ipc(sorted(directory.iterdir())).unique(key, keep="last")
    rows = rows.filter(pl.col(marker) == 0).drop(marker).sort(key)
    rows.collect().write_csv(sys.stdout.buffer, datetime_format="%Y-%m-%d %H:%M:%S")


def main() -> None:
    directory, key, sequence, marker, *rest = sys.argv[1:]
    if rest:
        load(Path(directory), key.split(","), sequence, rest[0], rest[1:])
    else:
        export(Path(directory), key.split(","), marker)


main()
