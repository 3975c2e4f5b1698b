"""Whether a table may be published to a Delta table, and how it is partitioned there."""

import logging

import pyarrow as pa

from . import Refusal
from .table import Mark
from .target import DELETED, SHARD, Target

log = logging.getLogger(__package__)


def check_sharing(target: Target) -> None:
    """Not even --replace lets one publisher take all shards' rows."""
    uri = target.address.uri
    is_shared = SHARD in target.schema.names
    if is_shared and not target.address.shard:
        raise Refusal(f"{uri} is shared by several stores; name this one's rows with --shard")
    if target.delta and not is_shared and target.address.shard:
        raise Refusal(f"{uri} was made without --shard, so it cannot be shared; use another URI")


def check_history(target: Target, found: Mark | None) -> None:
    """`found` is the table's batch that equals the target's mark, if it has one."""
    if target.mark and target.mark != found:
        raise Refusal(
            f"{target.address} holds a batch {target.mark.number} that this table never had, so it "
            "was published from another table or from a later copy of the store; give each store "
            "a --shard of its own, or overwrite it with --replace"
        )
    if target.has_rows_of_others():
        raise Refusal(
            f"{target.address} has rows that upsertfs-delta did not write; "
            "use another URI, or overwrite them with --replace"
        )


def check_names(schema: pa.Schema, others: list[str]) -> None:
    """`others` are the Delta table's columns that will stay."""
    taken = {name.lower(): name for name in others}
    for name in schema.names:
        if name.lower() in (SHARD, DELETED):
            raise Refusal(f"column {name!r} has a name that upsertfs-delta needs for itself")
        twin = taken.setdefault(name.lower(), name)
        if twin != name:
            raise Refusal(f"Delta Lake cannot tell column {name!r} from {twin!r}; rename one")


def find_retyped(target: Target, schema: pa.Schema) -> list[str]:
    """The columns that have another type in the Delta table."""
    theirs = {field.name: field.type for field in target.schema}
    return [field.name for field in schema if theirs.get(field.name, field.type) != field.type]


def check_types(target: Target, schema: pa.Schema) -> None:
    """Left to itself, deltalake would cast values to the types that it has."""
    remedy = "all shards must agree" if target.address.shard else "overwrite it with --replace"
    for name in find_retyped(target, schema):
        raise Refusal(
            f"column {name!r} is {schema.field(name).type} here but "
            f"{target.schema.field(name).type} in {target.address.uri}; {remedy}"
        )


def choose_partitioning(names: list[str], schema: pa.Schema) -> list[str]:
    chosen: list[str] = []
    for name in names:
        if name not in schema.names:
            log.warning("not partitioned by %r, which MAP_COLUMNS_BY_NAME must make a column", name)
        elif pa.types.is_decimal(schema.field(name).type):
            log.warning("not partitioned by %r, as deltalake garbles negative decimals there", name)
        elif len(chosen) + 1 == len(schema):
            log.warning("not partitioned by %r, as Delta Lake's files need a column", name)
        else:
            chosen.append(name)
    return chosen
