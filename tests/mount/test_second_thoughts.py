"""Files that are held, removed, restored or followed again between one step and the next."""

import errno
import gzip
import subprocess

import pytest

from harness import raises_errno

KILLED_WRITER = "{ sh -c 'exec >staging/.part; printf \"id,v\\n1,ali\"; kill -9 $$'; } 2>&- || :"


def test_an_approved_append_leaves_its_file_known(mount):
    table = mount.table("CREATE TABLE t (id int, v text)")
    table.deliver("id,v\n1,a\n2,b\n")
    held = table.append("x,bad\n", status="held")
    table.command(f"approve {held['batch']}")
    table.deliver("id,v\n1,a\n2,b\n")
    assert table.text() == "id,v\n1,a\n2,b\n"


def test_an_append_does_not_vouch_for_rows_that_were_restored_away(mount):
    table = mount.table("CREATE TABLE t ()")
    table.deliver("id\n1\n2\n")
    table.command("restore 1")
    table.append("3\n")
    table.deliver("id\n1\n2\n3\n")
    assert {"1", "2"} <= set(table.select("current.csv", "id"))


def test_a_killed_writers_file_is_held_though_others_add_to_it(table):
    table.shell(KILLED_WRITER)
    table.write("staging/.part", "x\n2,b\n", "ab")
    with raises_errno(errno.EBADMSG):
        (table / "staging/.part").rename(table / "staging/a.csv")
    assert table.last_batch()["status"] == "held"


def test_a_killed_writers_file_is_held_when_its_marker_comes(mount):
    table = mount.table("PRIMARY KEY id WITH (done_marker = '.done')")
    table.shell(KILLED_WRITER + "; mv staging/.part staging/a.csv")
    table.deliver("", "staging/a.done", status="held")
    assert table.text() == ""


def test_an_append_to_a_removed_snapshot_is_not_the_whole_table(mount):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot')")
    table.deliver("id,v\n1,a\n2,b\n")
    table.shell("exec 3>>staging/a.csv; echo 3,c >&3; rm staging/a.csv; exec 3>&-")
    assert table.text() == "id,v\n1,a\n2,b\n3,c\n"


def test_following_again_after_an_undo_delivers_nothing_twice(mount, table):
    follower = mount.table("CREATE TABLE f () FROM t", "f")
    table.deliver("id,v\n0,bad\n")
    table.deliver("id,v\n1,a\n", "staging/b.csv")
    table.append("2,b\n", "staging/b.csv")
    before = follower.text()
    follower.define("CREATE TABLE f ()")
    table.command("undo 2")
    follower.define("CREATE TABLE f () FROM t")
    assert follower.text() == before == "id,v\n0,bad\n1,a\n2,b\n"


@pytest.mark.parametrize("is_taken", [False, True])
def test_mv_names_the_cause_when_its_file_is_refused(table, is_taken):
    if is_taken:
        table.deliver("id\n1\n")
    table.write("staging/.part", "other\n1\n")
    moved = subprocess.run(["mv", ".part", "a.csv"], cwd=table / "staging", capture_output=True,
                           text=True, env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"})
    assert moved.returncode == 1 and "Bad message" in moved.stderr
    assert table.names("staging") == ["a.csv"] * is_taken
    assert table.text("review/a.csv") == "other\n1\n"


def test_a_key_may_be_spelled_like_its_column(mount):
    table = mount.table("PRIMARY KEY name")
    table.deliver("name,value\ncolour,red\nname,Bob\n")
    assert table.text() == "name,value\ncolour,red\nname,Bob\n"


def test_an_append_that_cannot_be_read_is_refused_for_its_own_fault(table):
    table.deliver(gzip.compress(b"id,v\n1,a\n"), "staging/a.csv.gz")
    batch = table.append("2,b\n", "staging/a.csv.gz", status="failed")
    assert "damaged" not in batch["message"] and "compress" in batch["message"]


def test_a_column_that_a_mapping_displaces_is_named(mount):
    table = mount.table("PRIMARY KEY id MAP_COLUMNS_BY_NAME order_id AS id")
    assert 'own column "id" is left out' in table.deliver("id,order_id\n1,A\n")["message"]
    assert table.text() == "id\nA\n"
