"""batches/N/ and keys/KEY/: the table by batch and by key."""

import errno
import gzip
import os

import pytest
from harness import raises_errno


@pytest.fixture
def table(mount):
    return mount.table("PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone")


def test_a_batch_keeps_its_plan_rejects_changes_and_source(mount, table):
    data = "id,n\r\n1,1\r\n,2\r\n"
    table.deliver(data)
    views = {view: table.text(view) for view in ["plan.csv", "rejects.csv", "changes.csv"]}
    table.deliver("id,n\n2,1\n,3\n")
    (table / "staging/a.csv").unlink()
    mount.remount()
    assert table.names("batches/2") == sorted([*views, "current.csv", "source", "summary.csv",
                                               "diff.csv", "to_fix.csv", "report.html"])
    assert {view: table.text(f"batches/2/{view}") for view in views} == views
    assert table.text("batches/2/source") == data


def test_the_source_is_the_bytes_delivered(table):
    packed = gzip.compress(b"id,n\n1,1\n")
    table.deliver(packed, "staging/a.csv.gz")
    table.deliver("id,n\n2,1\n")
    table.append("3,1\n")
    table.deliver("junk\n", "staging/b.csv", "failed")
    assert table.text("batches/1/source") == table.text("schema.sql")
    assert (table / "batches/2/source").read_bytes() == packed
    assert [table.text(f"batches/{n}/source") for n in (3, 4, 5)] == [
        "id,n\n2,1\n",
        "3,1\n",
        "junk\n",
    ]


def test_each_batch_shows_the_table_as_it_then_was(mount, table):
    versions = [table.text()]
    for step in [
        lambda: table.deliver("id,n,gone\n1,1,0\n2,1,0\n"),
        lambda: table.deliver("id,n,gone,v\n1,2,0,a\n"),
        lambda: table.propose("id,n,gone,w\n1,3,0,b\n"),
        lambda: table.append("2,2,1,\n"),
        lambda: table.command("drop column v"),
        lambda: table.command("restore 3"),
    ]:
        step()
        versions.append(table.text())
    mount.remount()
    assert [table.text(f"batches/{n}/current.csv") for n in range(1, 8)] == versions


def test_batches_lists_the_newest_100_and_finds_the_rest(table):
    table.deliver("id,n\n")
    for key in range(3, 106):
        table.append(f"{key},1\n")
    assert table.names("batches") == sorted(["latest", *map(str, range(6, 106))])
    assert os.readlink(table / "batches/latest") == "105"
    assert table.text("batches/3/current.csv") == "id,n\n3,1\n"


@pytest.mark.parametrize("name", ["0", "2", "-1", "1x", "9" * 30, "1/audit.csv"])
def test_a_batch_that_does_not_exist(table, name):
    with raises_errno(errno.ENOENT):
        (table / "batches" / name).stat()


def test_a_key_shows_its_row_its_versions_and_every_applied_decision(table):
    table.deliver("id,n,gone,v\nk,2,0,a\nother,1,0,x\n")
    table.append("k,1,0,stale\n")
    table.propose("id,n,gone,v\nk,9,0,proposed\n")
    table.deliver("id,n,gone,v\nk,3,0,a\n", "staging/b.csv")
    table.append("k,4,0,b\n")
    assert table.names("keys") == []
    assert table.names("keys/k") == ["current.csv", "history.csv", "plan.csv"]
    assert table.text("keys/k/current.csv") == "id,n,v\nk,4,b\n"
    assert table.rows("keys/k/history.csv") == table.rows("history.csv")[:3]
    assert table.rows("keys/k/plan.csv")[0] == ["batch", "file", *table.rows("plan.csv")[0]]
    assert table.select("keys/k/plan.csv", "batch,file,load_action") == [
        "2,staging/a.csv,insert",
        "3,staging/a.csv,late",
        "5,staging/b.csv,unchanged",
        "6,staging/a.csv,update",
    ]


def test_a_key_has_a_current_row_only_while_it_is_live(table):
    assert not (table / "keys/k").exists()
    table.deliver("id,n,gone\nk,1,0\n")
    assert (table / "keys/k/current.csv").exists()
    table.append("k,2,1\n")
    assert not (table / "keys/k/current.csv").exists()
    assert table.names("keys/k") == ["history.csv", "plan.csv"]
    assert table.select("keys/k/history.csv", "_from_batch,_to_batch") == ["2,3"]


def test_the_parts_of_a_key_are_joined_and_percent_encoded(mount):
    table = mount.table("CREATE TABLE t (a text, b int) PRIMARY KEY a, b")
    table.deliver('a,b\n"x,y/5% é",7\nx,-1\n')
    assert table.rows("keys/x%2Cy%2F5%25 é,7/current.csv")[1] == ["x,y/5% é", "7"]
    assert table.text("keys/x,-1/current.csv") == "a,b\nx,-1\n"
    for name in ["x", "x,", "x,-1,0", "x,many", "x%,1", "x%2,1", "y,-1"]:
        with raises_errno(errno.ENOENT):
            (table / "keys" / name).stat()
