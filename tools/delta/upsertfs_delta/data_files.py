"""Parquet files for the commits that deltalake cannot make from rows."""

import json
import uuid
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.fs
import pyarrow.parquet
from deltalake.fs import DeltaStorageHandler
from deltalake.transaction import AddAction

from .values import TIMESTAMP


def spell_for_the_log(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Delta Lake's log has partition values as strings, and timestamps without their zone."""
    if values.type == TIMESTAMP:
        values = values.cast(pa.timestamp("us"))
    return values.cast(pa.string())


def split(rows: pa.Table, partitioning: list[str]) -> Iterator[tuple[list[str], pa.Table]]:
    """Gives each partition's values, and the other columns of its rows."""
    if not partitioning:
        yield [], rows
        return
    names = [str(position) for position in range(len(partitioning))]
    values = pa.table([spell_for_the_log(rows[name]) for name in partitioning], names=names)
    numbered = values.append_column("row", pa.arange(0, rows.num_rows))
    groups = numbered.group_by(names).aggregate([("row", "list")])
    others = rows.drop_columns(partitioning)
    for group, numbers in zip(groups.select(names).to_pylist(), groups["row_list"], strict=True):
        yield [group[name] for name in names], others.take(numbers.values)


def write_files(uri: str, rows: pa.Table, partitioning: list[str]) -> Iterator[AddAction]:
    """Writes a file for each partition, under a name that has no partition values in it.

    Readers take those from the log. Naming directories after them is only a custom.
    """
    storage = pyarrow.fs.PyFileSystem(DeltaStorageHandler(uri))
    for values, partition in split(rows, partitioning):
        path = f"part-{uuid.uuid4()}.snappy.parquet"
        pyarrow.parquet.write_table(partition, path, filesystem=storage)
        status = storage.get_file_info(path)
        yield AddAction(
            path=path,
            size=status.size,
            partition_values=dict(zip(partitioning, values, strict=True)),
            modification_time=status.mtime_ns // 1_000_000,
            data_change=True,
            stats=json.dumps({"numRecords": partition.num_rows}),
        )
