"""A table's directory, as it stood after one batch. It knows nothing of Arrow or Delta."""

import contextlib
import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import unquote

from . import Refusal

EPOCH = datetime.fromisoformat("1970-01-01T00:00:00+00:00")
CHANGE_FIELDS = 3  # in changes.csv, before the table's columns
PLAN_FIELDS = 5  # in plan.csv, after the key

csv.field_size_limit(1 << 30)


@dataclass(frozen=True, slots=True)
class Mark:
    """Names a batch. The time tells it from the batch of that number in any other table."""

    number: int
    microseconds: int


@dataclass(frozen=True, slots=True)
class Batch:
    """A line of audit.csv."""

    mark: Mark
    is_applied: bool
    only_inserts: bool
    file: str
    table_rows: int
    offset: int = field(compare=False)


def read_records(path: Path, offset: int = 0) -> Iterator[tuple[int, list[str]]]:
    """Gives each record of a view with the offset at which it starts."""
    with open(path, "rb") as file:
        file.seek(offset)
        for record in csv.reader(line.decode() for line in file):
            yield offset, record
            offset = file.tell()


def read_header(path: Path) -> list[str]:
    return next((record for _, record in read_records(path)), [])


class Table:
    def __init__(self, root: Path) -> None:
        self.root = root

    def view(self, batch: Batch, name: str) -> Path:
        return self.root / "batches" / str(batch.mark.number) / name

    def newest_mark(self, known: Batch | None) -> Mark | None:
        batches = self.batches_from(known.mark if known else None, known)
        return batches[-1].mark if batches else None

    def batches_from(self, first: Mark | None, hint: Batch | None) -> list[Batch]:
        """The batch `first` and all later ones; only the newest, if there is no such batch.

        `hint` is a batch that was read before, which can save reading audit.csv up to it.
        """
        if hint and hint.mark == first:
            # If another table has taken this one's name, the offset may be anywhere in a line.
            with contextlib.suppress(ValueError, csv.Error):
                batches = list(self._read_audit(hint.offset, hint.table_rows))
                if batches[:1] == [hint]:
                    return batches
        batches = []
        for batch in self._read_audit(0, 0):
            if batches and batches[0].mark != first:
                batches.clear()
            batches.append(batch)
        return batches

    def _read_audit(self, start: int, table_rows: int) -> Iterator[Batch]:
        path = self.root / "audit.csv"
        names = read_header(path)
        for offset, record in read_records(path, start):
            if offset == 0:
                continue
            line = dict(zip(names, record, strict=True))
            age = datetime.fromisoformat(line["time"]) - EPOCH
            removed = sum(int(line[name]) for name in ("updated", "deleted", "snapshot_deletes"))
            is_applied = line["status"] == "applied"
            if is_applied:  # a plan's line has the rows that there would be
                table_rows = int(line["table_rows"])
            yield Batch(
                mark=Mark(int(line["batch"]), age // timedelta(microseconds=1)),
                is_applied=is_applied,
                only_inserts=removed == 0,
                file=line["file"],
                table_rows=table_rows,
                offset=offset,
            )

    def columns(self) -> list[tuple[str, str, str]]:
        """The newest name, type and first batch of each column."""
        _, *records = (record for _, record in read_records(self.root / "columns.csv"))
        return [(name, kind, first_batch) for name, kind, _, _, first_batch in records]

    def names_after(self, batch: Batch) -> list[str]:
        return read_header(self.view(batch, "changes.csv"))[CHANGE_FIELDS:]

    def key(self) -> list[str]:
        return read_header(self.root / "plan.csv")[:-PLAN_FIELDS]

    def partitioning(self) -> list[str]:
        """The names on the way to any one partition. A table with no rows shows none."""
        top = self.root / "partitions"
        for directory, _, files in os.walk(top):
            if files:
                parts = Path(directory).relative_to(top).parts
                return [unquote(part.partition("=")[0]) for part in parts]
        return []


@contextlib.contextmanager
def open_table(directory: str) -> Iterator[Table]:
    """Holds the directory, so that every read is of one table even if `mv` swaps in another."""
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    root = Path(f"/proc/self/fd/{descriptor}")
    try:
        if not all((root / name).exists() for name in ("audit.csv", "columns.csv", "batches")):
            raise Refusal(f"{directory} is not a table's directory in an upsertfs mount")
        yield Table(root)
    except OSError as error:
        raise Refusal(str(error).replace(str(root), directory)) from error
    finally:
        os.close(descriptor)
