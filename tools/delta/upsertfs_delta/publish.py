"""Takes the Delta table from the batch that it holds to the newest, in one commit."""

import itertools
import random
import time
from dataclasses import dataclass

import pyarrow as pa

from . import fit, rows
from .table import Batch, Table, open_table
from .target import Address, NameTooLong, Target, TargetFailure
from .values import make_schema

MERGE_BYTES_MAX = 256 << 20  # a merge holds its changes in memory, where a snapshot streams
RACES_MAX = 50


@dataclass(frozen=True)
class Backlog:
    """What there is to publish."""

    table: Table
    start: Batch | None  # the batch that the Delta table holds, unless it is to be replaced
    applied: list[Batch]  # since then
    newest: Batch
    schema: pa.Schema
    key: list[str]

    def columns_only_grew(self) -> bool:
        """Dropping a column changes every row, without a line in the change feed."""
        assert self.start
        headers = map(self.table.names_after, [self.start, *self.applied])
        return all(new[: len(old)] == old for old, new in itertools.pairwise(headers))


def take_snapshot(backlog: Backlog, target: Target, reason: str) -> str:
    table, schema = backlog.table, backlog.schema
    if target.address.shard:
        fit.check_names(schema, target.schema.names)
        fit.check_types(target, schema)
    keeps_partitioning = target.keeps_partitioning(schema)
    partitioning = (
        [] if keeps_partitioning else fit.choose_partitioning(table.partitioning(), schema)
    )
    current, mark = table.view(backlog.newest, "current.csv"), backlog.newest.mark
    is_repartitioned = target.delta and not keeps_partitioning
    replace = target.replace_with_own_files if is_repartitioned else target.replace
    try:
        replace(rows.read_current(current, schema), schema, mark, partitioning)
    except NameTooLong:
        target.replace_with_own_files(
            rows.read_current(current, schema), schema, mark, partitioning
        )
    return f"snapshot of {backlog.newest.table_rows} rows ({reason})"


def send_changes(backlog: Backlog, target: Target) -> str:
    """Raises FileNotFoundError if a batch has expired."""
    assert backlog.start
    schema, mark = backlog.schema, backlog.newest.mark
    files = {batch.file for batch in backlog.applied}
    if files & {"erase", "repair"}:
        return take_snapshot(backlog, target, "rows were erased, or the store was repaired")
    if not backlog.columns_only_grew():
        return take_snapshot(backlog, target, "a column was dropped, moved or renamed")
    if "schema.sql" in files and fit.find_retyped(target, schema):
        return take_snapshot(backlog, target, "a column's type was changed")
    fit.check_names(schema, target.schema.names)
    fit.check_types(target, schema)

    paths = [backlog.table.view(batch, "changes.csv") for batch in backlog.applied]
    if all(batch.only_inserts for batch in backlog.applied):
        target.append(rows.read_inserts(paths, schema), schema, mark)
        return f"appended {backlog.newest.table_rows - backlog.start.table_rows} rows"
    if not backlog.key:
        return take_snapshot(backlog, target, "rows without a key were taken back")
    if sum(path.stat().st_size for path in paths) > MERGE_BYTES_MAX:
        return take_snapshot(backlog, target, "too much has changed to merge")
    if not target.can_merge():
        return take_snapshot(backlog, target, "deltalake 1.5.0 cannot merge these partitions")
    changes = rows.read_net_changes(paths, schema, backlog.key)
    target.merge(changes, backlog.key, mark)
    return f"merged {changes.rows.num_rows} keys"


def send(backlog: Backlog, target: Target) -> str:
    if not backlog.start:
        return take_snapshot(backlog, target, "--replace" if target.mark else "the first commit")
    try:
        return send_changes(backlog, target)
    except FileNotFoundError:
        return take_snapshot(backlog, target, "history has expired")
    except NameTooLong:
        return take_snapshot(backlog, target, "a partition value is too long to name a directory")


class Publisher:
    """Keeps nothing that matters between commits: the Delta table says where to go on."""

    def __init__(self, directory: str, address: Address, as_text: list[str], replace: bool) -> None:
        self.directory = directory
        self.address = address
        self.as_text = as_text
        self.replace = replace
        self.seen: Batch | None = None

    def is_behind(self) -> bool:
        """Asks only the mount, so that an idle table costs no requests to S3."""
        with open_table(self.directory) as table:
            return table.newest_mark(self.seen) != (self.seen.mark if self.seen else None)

    def publish(self) -> str:
        """Says what it did. Starts again whenever another writer's commit gets in the way."""
        with open_table(self.directory) as table:
            for race in range(RACES_MAX):
                target = Target(self.address)
                try:
                    return self._publish_to(table, target)
                except TargetFailure:
                    if Target(self.address).version == target.version:
                        raise
                time.sleep(random.uniform(0, 0.1 * race))
        raise TargetFailure(f"other writers to {self.address.uri} came first {RACES_MAX} times")

    def _publish_to(self, table: Table, target: Target) -> str:
        batches, kinds, key = self._survey(table, target)
        fit.check_sharing(target)
        if not self.replace:
            fit.check_history(target, batches[0].mark if batches else None)
        if not batches:
            return "nothing to publish: the table has no definition"

        newest = self.seen = batches[-1]
        start = batches[0] if target.mark and not self.replace else None
        if start == newest:
            target.sync()
            return f"batch {newest.mark.number}: already published"
        # Until there are rows, the key, types and partitioning can all still change.
        if not newest.table_rows and not target.mark and not target.has_rows_of_others():
            return "nothing to publish: the table has no rows"

        schema = make_schema(kinds, key, self.as_text)
        fit.check_names(schema, [])
        applied = [batch for batch in batches[1:] if batch.is_applied]
        outcome = send(Backlog(table, start, applied, newest, schema, key), target)
        target.sync()
        self.replace = False
        return f"batch {newest.mark.number}: {outcome}"

    def _survey(
        self, table: Table, target: Target
    ) -> tuple[list[Batch], dict[str, str], list[str]]:
        """The batches from the target's on, and the types and key as the last one left them."""
        while True:
            columns, key = table.columns(), table.key()
            batches = table.batches_from(target.mark, self.seen)
            if (columns, key) == (table.columns(), table.key()):
                return batches, {name: kind for name, kind, _ in columns}, key
