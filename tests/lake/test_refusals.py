"""A target that does not fit gets one clear line, and no commit."""

import subprocess
import sys

import pyarrow
import pytest
from deltalake import write_deltalake
from harness import Table, upsertfs
from lake import PROGRAM, Delta


@pytest.fixture
def table(mount):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id,v\n1,a\n")
    return table


def test_rows_that_someone_else_wrote(table, delta):
    write_deltalake(delta.uri, pyarrow.table({"id": [7], "other": ["x"]}))
    assert "has rows that upsertfs-delta did not write" in delta.refusal(table)
    delta.publish(table, "--replace")


def test_a_delta_table_that_another_table_feeds(mount, table, delta):
    other = mount.table("PRIMARY KEY id", "other")
    other.deliver("id,v\n2,b\n")
    table.append("3,c\n")
    delta.publish(table)
    assert "holds a batch 3 that this table never had" in delta.refusal(other)
    other.append("4,d\n")
    assert "holds a batch 3 that this table never had" in delta.refusal(other)
    delta.publish(other, "--replace")
    other.append("4,e\n")
    assert delta.publish(other) == "merged 1 keys"


def test_a_store_that_went_back_to_a_backup(tmp_path, mounts, mount, table, delta):
    (tmp_path / "copy").mkdir()
    assert upsertfs("backup", mount.store, tmp_path / "copy/store").returncode == 0
    table.append("2,lost\n")
    delta.publish(table)
    copy = Table(mounts("copy").root / "t")
    assert "a later copy of the store" in delta.refusal(copy)
    delta.publish(copy, "--replace")
    assert delta.batch() == 2


def test_a_table_is_shared_or_not_from_the_start(tmp_path, table, delta):
    delta.publish(table)
    assert "cannot be shared" in delta.refusal(table, "--shard", "east", "--replace")
    shared = Delta(tmp_path / "shared")
    shared.publish(table, "--shard", "east")
    assert "is shared by several stores" in shared.refusal(table, "--replace")


@pytest.mark.parametrize(
    "columns, words",
    [("id int, v text", "'id' is int64 here but string in"), ("id text, V text", "'V' from 'v'")],
)
def test_shards_that_disagree(mount, table, delta, columns, words):
    delta.publish(table, "--shard", "east")
    other = mount.table(f"CREATE TABLE t ({columns}) PRIMARY KEY id", "other")
    other.deliver("id\n2\n")
    assert words in delta.refusal(other, "--shard", "west")


def test_a_column_with_a_reserved_name(table, delta):
    table.deliver("id,_shard\n1,x\n")
    assert "column '_shard' has a name that" in delta.refusal(table)


def test_wrong_arguments(tmp_path, mount, table, delta):
    assert "is not a table's directory" in delta.refusal(Table(mount.root))
    assert "No such file or directory" in delta.refusal(Table(mount.root / "missing"))
    assert "has no such column" in delta.refusal(table, "--text", "missing")
    assert delta.run(table, "--shard", "it's").returncode == 2
    (tmp_path / "file").touch()
    done = Delta(tmp_path / "file/delta").run(table)
    assert done.returncode == 1
    assert done.stderr.startswith("upsertfs-delta: cannot ")


def test_missing_libraries_are_named():
    done = subprocess.run([sys.executable, "-S", PROGRAM, "a", "b"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("install the Python packages deltalake and pyarrow\n")
