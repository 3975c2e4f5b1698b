"""Publishers that are killed, doubled, or share a Delta table."""

import contextlib
import pathlib

import pytest
from harness import numbered, wait_until
from upsertfs_delta import publish
from upsertfs_delta.target import Address, Target

SCHEMAS = {"keyed": "PRIMARY KEY id", "keyless": "CREATE TABLE t ()"}


@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_publisher_that_is_killed_as_it_writes(mount, delta, kind):
    def files():
        return set(pathlib.Path(delta.uri).rglob("*.parquet"))

    table = mount.table(SCHEMAS[kind] + " PARTITIONED BY p")
    for turn in range(6):
        rows = (f"{key + turn * 500},{key % 100},{turn}\n" for key in range(1000))
        table.deliver("id,p,v\n" + "".join(rows), f"staging/{turn}.csv")
        before = files()
        with delta.following(table) as publisher:
            if turn % 2:
                delta.wait_for(table, publisher)
            else:
                wait_until(lambda: files() != before)
    delta.publish(table)
    delta.assert_every_version_is_a_batch(table)


@pytest.mark.parametrize("kind", SCHEMAS)
@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("shard", [None, "east"])
def test_a_twin_that_commits_first_is_not_repeated(
    mount, delta, monkeypatch, kind, is_first, shard
):
    options = ["--shard", shard] if shard else []
    table = mount.table(SCHEMAS[kind])
    table.deliver("id,v\n1,a\n")
    if not is_first:
        delta.publish(table, *options)
        table.append("1,b\n2,b\n")
    address = Address(delta.uri, shard)
    stale = [Target(address)]
    delta.publish(table, *options)
    version = delta.version()

    monkeypatch.setattr(publish, "Target", lambda _: stale.pop() if stale else Target(address))
    outcome = publish.Publisher(str(table.path), address, [], False).publish()
    assert outcome.endswith("already published")
    assert delta.version() == version


def test_too_many_changes_to_merge_make_a_snapshot(mount, delta, monkeypatch):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id,v\n" + numbered(100))
    delta.publish(table)
    table.append(numbered(100, "y"))
    monkeypatch.setattr(publish, "MERGE_BYTES_MAX", 1000)
    outcome = publish.Publisher(str(table.path), Address(delta.uri, None), [], False).publish()
    assert outcome.endswith("(too much has changed to merge)")
    delta.assert_equals(table)


def test_two_stores_publish_at_once(mounts, delta):
    schema = "PRIMARY KEY id DELETE WHEN gone PARTITIONED BY p"
    tables = {name: mounts(name).table(schema) for name in ("east", "west")}
    with contextlib.ExitStack() as stack:
        publishers = {
            name: stack.enter_context(delta.following(table, "--shard", name))
            for name, table in tables.items()
        }
        for turn in range(8):
            for name, table in tables.items():
                rows = (
                    f"{name}{key},{(key + turn) % 3},{int(key % 7 == turn)},{turn}\n"
                    for key in range(100 + turn)
                )
                table.deliver(f"id,p,gone,{name}{turn // 3}\n" + "".join(rows))
            for name, table in tables.items():
                delta.wait_for(table, publishers[name], f"upsertfs/{name}")
            delta.assert_holds(**tables)
    assert delta.open().metadata().partition_columns == ["_shard", "p"]


def test_a_shard_never_touches_the_rows_of_another(mount, delta):
    east, west = (mount.table("PRIMARY KEY id DELETE WHEN gone", name) for name in "ew")

    def publish_east(*options):
        outcome = delta.publish(east, "--shard", "east", *options)
        delta.assert_holds(east=east, west=west)
        return outcome

    for table in (east, west):
        table.deliver("id,v,gone\n1,a,0\n2,b,0\n3,c,0\n")
    delta.publish(west, "--shard", "west")
    publish_east()
    east.append("1,,1\n2,x,0\n")
    assert publish_east() == "merged 2 keys"
    east.append("3,,1\n")
    east.command("expire 4")
    assert publish_east() == "snapshot of 1 rows (history has expired)"
    east.command("drop column v")
    publish_east()
    east.deliver("id,gone\n2,1\n")
    assert publish_east("--replace") == "snapshot of 0 rows (--replace)"
