"""Views as Arrow tables. Columns go by position, since a table's may have any names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from .table import CHANGE_FIELDS, read_header
from .values import convert

BLOCK_BYTES = 32 << 20  # Arrow needs each record to fit in a block


@dataclass(frozen=True)
class NetChanges:
    """One row for each key that changed. Those that are deleted have only their key."""

    rows: pa.Table
    is_deleted: pa.ChunkedArray


def read_texts(path: Path, width: int) -> Iterator[pa.Table]:
    """Streams a view as `width` columns of strings. Those that it lacks are null."""
    names = [str(position) for position in range(width)]
    with pa.OSFile(str(path)) as file:
        blocks = pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(
                column_names=names[: len(read_header(path))],
                skip_rows_after_names=1,
                block_size=min(BLOCK_BYTES, file.size() + 1),
            ),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                include_columns=names,
                include_missing_columns=True,
            ),
        )
        for block in blocks:
            yield pa.Table.from_batches([block])


def read_current(path: Path, schema: pa.Schema) -> Iterator[pa.Table]:
    for texts in read_texts(path, len(schema)):
        yield convert(texts, schema)


def read_changes(paths: Iterable[Path], schema: pa.Schema) -> Iterator[pa.Table]:
    for path in paths:
        yield from read_texts(path, CHANGE_FIELDS + len(schema))


def without_change_fields(changes: pa.Table) -> pa.Table:
    return changes.select(range(CHANGE_FIELDS, changes.num_columns))


def read_inserts(paths: Iterable[Path], schema: pa.Schema) -> Iterator[pa.Table]:
    """The rows of batches that changed nothing else."""
    for changes in read_changes(paths, schema):
        yield convert(without_change_fields(changes), schema)


def read_net_changes(paths: Iterable[Path], schema: pa.Schema, key: list[str]) -> NetChanges:
    """Keeps each key's last line, which is never a preimage. There must be at least one line."""
    changes = pa.concat_tables(read_changes(paths, schema))
    key_names = [changes.column_names[CHANGE_FIELDS + schema.names.index(name)] for name in key]
    lines = changes.select(key_names).append_column("line", pa.arange(0, changes.num_rows))
    changes = changes.take(lines.group_by(key_names).aggregate([("line", "max")])["line_max"])

    is_deleted = pc.equal(changes.column(0), "delete")
    texts = {
        name: changes[name] if name in key_names else pc.if_else(is_deleted, None, changes[name])
        for name in without_change_fields(changes).column_names
    }
    return NetChanges(convert(pa.table(texts), schema), is_deleted)
