"""The Delta table.

Every commit carries the mark of the batch that it reaches, as two application transactions. So
rows and mark move together, and of two commits that start from one mark, Delta fails the second.
"""

import contextlib
import errno
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

import deltalake
import pyarrow as pa
from deltalake.exceptions import TableNotFoundError
from deltalake.transaction import AddAction, create_table_with_add_actions

from . import Refusal, local
from .data_files import write_files
from .rows import NetChanges
from .table import Mark

SHARD = "_shard"
DELETED = "_upsertfs_deleted"  # only in the source of a merge

# deltalake writes a decimal's bounds as doubles. Readers would skip rows by the rounded bounds,
# and one that is rounded up past the column's precision makes the whole table unreadable.
NO_BOUNDS_IN_THE_LOG = {"delta.dataSkippingNumIndexedCols": "0"}


class TargetFailure(Refusal):
    """The library or the storage failed, perhaps only because another writer came first."""


class NameTooLong(TargetFailure):
    """deltalake names a directory after each partition value, at three bytes for an escaped one."""


@dataclass(frozen=True)
class Address:
    uri: str
    shard: str | None

    @property
    def application(self) -> str:
        return f"upsertfs/{self.shard}" if self.shard else "upsertfs"

    @property
    def directory(self) -> Path | None:
        """Where the Delta table is, if that is on this machine."""
        parts = urlsplit(self.uri)
        if parts.scheme == "file":
            return Path(unquote(parts.path))
        return None if "://" in self.uri else Path(self.uri).expanduser()

    def __str__(self) -> str:
        return f"shard {self.shard} of {self.uri}" if self.shard else self.uri


@contextlib.contextmanager
def explained(action: str) -> Iterator[None]:
    """deltalake raises all kinds of exception, plain ones too, with coloured lines of causes."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        without_backtrace = re.split(r"\n +0: ", str(error))[0]
        cause = " ".join(re.sub(r"\x1b\[[0-9;]*m|↳", " ", without_backtrace).split())
        kind = NameTooLong if f"(os error {errno.ENAMETOOLONG})" in cause else TargetFailure
        raise kind(f"cannot {action}: {cause}") from error


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Target:
    """One version of the Delta table, or its absence. It is good for one commit."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.delta: deltalake.DeltaTable | None = None
        self.version = -1
        self.mark: Mark | None = None
        self.schema = pa.schema([])
        with explained(f"read {address.uri}"), contextlib.suppress(TableNotFoundError):
            self.delta = deltalake.DeltaTable(address.uri)
            self.version = self.delta.version()
            self.schema = pa.schema(self.delta.schema().to_arrow())
            number = self.delta.transaction_version(address.application)
            time = self.delta.transaction_version(f"{address.application}@time")
            if number is not None:
                self.mark = Mark(number, time or 0)

    def _paths(self) -> list[str]:
        if not self.delta:
            return []
        with explained(f"read {self.address.uri}"):
            return list(pa.table(self.delta.get_add_actions())["path"].to_pylist())

    def has_rows_of_others(self) -> bool:
        """Whether a snapshot would replace rows that no publisher put there."""
        return not self.mark and not self.address.shard and bool(self._paths())

    def can_merge(self) -> bool:
        """A merge in deltalake 1.5.0 duplicates the rows of any file with an escape in its path."""
        return deltalake.__version__ != "1.5.0" or not any("%" in path for path in self._paths())

    def append(self, rows: Iterable[pa.Table], schema: pa.Schema, mark: Mark) -> None:
        self._write(rows, schema, mark, "append", None)

    def replace(
        self, rows: Iterable[pa.Table], schema: pa.Schema, mark: Mark, partitioning: list[str]
    ) -> None:
        """Makes these the publisher's only rows. `partitioning` is for a table that needs one."""
        self._write(rows, schema, mark, "overwrite", self._partitioning(partitioning, schema))

    def replace_with_own_files(
        self, rows: Iterable[pa.Table], schema: pa.Schema, mark: Mark, partitioning: list[str]
    ) -> None:
        """The same where the partitioning changes, or `replace` raises NameTooLong."""
        partitioning = self._partitioning(partitioning, schema)
        files: list[AddAction] = []
        for part in rows:
            with explained(f"write to {self.address.uri}"):
                files += write_files(self.address.uri, self._with_shard(part), partitioning)
        schema = self._with_shard(schema.empty_table()).schema
        with explained(f"commit to {self.address.uri}"):
            if self.keeps_partitioning(schema):
                self._overwrite_with(files, schema, mark)
            else:
                self._create_with(files, schema, mark, partitioning)

    def merge(self, changes: NetChanges, key: list[str], mark: Mark) -> None:
        assert self.delta
        rows = self._with_shard(changes.rows)
        # Equality joins faster, and is enough unless a part of some key is empty.
        matches = [
            f"(target.{quoted(name)} {'IS NOT DISTINCT FROM' if rows[name].null_count else '='} "
            f"source.{quoted(name)})"
            for name in key
        ]
        if self.address.shard:
            matches.append(f"target.{SHARD} = '{self.address.shard}'")
        values = {quoted(name): f"source.{quoted(name)}" for name in rows.column_names}

        with explained(f"commit to {self.address.uri}"):
            merger = self.delta.merge(
                rows.append_column(DELETED, changes.is_deleted),
                " AND ".join(matches),
                source_alias="source",
                target_alias="target",
                merge_schema=not set(rows.column_names) <= set(self.schema.names),
                commit_properties=self._properties(mark),
            )
            merger.when_matched_delete(f"source.{DELETED}")
            merger.when_matched_update(values)
            merger.when_not_matched_insert(values, f"NOT source.{DELETED}")
            merger.execute()
        # Changes that cancel out make no commit, and so leave the mark and new columns to this one.
        if self.delta.version() == self.version:
            self.append([], changes.rows.schema, mark)

    def sync(self) -> None:
        """Makes all commits so far durable. An object store has done so by the time it answers."""
        if self.address.directory:
            local.sync(self.address.directory)

    def keeps_partitioning(self, schema: pa.Schema) -> bool:
        """Not if the Delta table is new, or is partitioned by a column that has gone."""
        if not self.delta:
            return False
        lacking = set(self.delta.metadata().partition_columns) - set(schema.names)
        return not lacking or bool(self.address.shard)

    def _partitioning(self, if_new: list[str], schema: pa.Schema) -> list[str]:
        if self.delta and self.keeps_partitioning(schema):
            return list(self.delta.metadata().partition_columns)
        return [SHARD, *if_new] if self.address.shard else if_new

    def _with_shard(self, rows: pa.Table) -> pa.Table:
        if not self.address.shard:
            return rows
        return rows.append_column(SHARD, pa.repeat(self.address.shard, rows.num_rows))

    def _transactions(self, mark: Mark) -> list[deltalake.Transaction]:
        application = self.address.application
        return [
            deltalake.Transaction(application, mark.number),
            deltalake.Transaction(f"{application}@time", mark.microseconds),
        ]

    def _properties(self, mark: Mark) -> deltalake.CommitProperties:
        return deltalake.CommitProperties(
            app_transactions=self._transactions(mark),
            # Whoever loses the race to create the table has to look at the winner's first.
            max_commit_retries=None if self.delta else 0,
        )

    def _reopen(self) -> "Target":
        """Other shards may have committed while files were written, which does not matter."""
        latest = Target(self.address)
        if latest.mark != self.mark:
            raise TargetFailure(f"another publisher of {self.address} came first")
        return latest

    def _create_with(
        self, files: list[AddAction], schema: pa.Schema, mark: Mark, partitioning: list[str]
    ) -> None:
        """Only CREATE OR REPLACE can change the partitioning. It keeps the earlier versions."""
        old = self._reopen().delta if self.delta else None
        create_table_with_add_actions(
            self.address.uri,
            deltalake.Schema.from_arrow(schema),
            files,
            mode="overwrite" if old else "error",
            partition_by=partitioning,
            configuration=old.metadata().configuration if old else NO_BOUNDS_IN_THE_LOG,
            commit_properties=self._properties(mark),
        )

    def _overwrite_with(self, files: list[AddAction], schema: pa.Schema, mark: Mark) -> None:
        directory, shard = self.address.directory, self.address.shard
        assert directory
        latest = self._reopen()
        if shard:  # the other shards keep the columns that this one lacks
            schema = pa.unify_schemas([latest.schema, schema])
        with local.commit_with(directory, latest.version, self._transactions(mark)) as delta:
            delta.create_write_transaction(
                files,
                "overwrite",
                deltalake.Schema.from_arrow(schema),
                partition_by=delta.metadata().partition_columns,
                partition_filters=[(SHARD, "=", shard)] if shard else None,
            )

    def _write(
        self,
        rows: Iterable[pa.Table],
        schema: pa.Schema,
        mark: Mark,
        mode: Literal["append", "overwrite"],
        partitioning: list[str] | None,
    ) -> None:
        failures: list[Exception] = []

        def stream() -> Iterator[pa.RecordBatch]:
            try:
                for part in rows:
                    yield from self._with_shard(part).to_batches()
            except Exception as error:
                failures.append(error)  # deltalake would pass on only the text of its traceback
                raise

        shard = self.address.shard
        reader = pa.RecordBatchReader.from_batches(
            self._with_shard(schema.empty_table()).schema, stream()
        )
        try:
            with explained(f"commit to {self.address.uri}"):
                if self.delta and mode == "overwrite":
                    deltalake.write_deltalake(
                        self.delta,
                        reader,
                        mode="overwrite",
                        schema_mode="merge" if shard else "overwrite",
                        predicate=f"{SHARD} = '{shard}'" if shard else None,
                        partition_by=partitioning,
                        commit_properties=self._properties(mark),
                    )
                else:
                    deltalake.write_deltalake(
                        self.delta or self.address.uri,
                        reader,
                        mode="append" if self.delta else "error",
                        schema_mode="merge" if self.delta else None,
                        partition_by=partitioning,
                        configuration=None if self.delta else NO_BOUNDS_IN_THE_LOG,
                        commit_properties=self._properties(mark),
                    )
        except TargetFailure:
            if failures:
                raise failures[0] from None
            raise
