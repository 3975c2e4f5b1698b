"""A table is a directory: making, listing, renaming and removing it."""

import errno
import os
import stat
import subprocess

import pytest
from harness import Table, raises_errno

ENTRIES = """at audit.csv batches changes.csv columns.csv control current.csv events.csv fixes
history.csv keys partitions plan.csv rejects.csv review schema.sql since staging status.txt
""".split()


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_the_first_minute(mount, tmp_path, shell):
    header = "customer_id,email,tier,updated_at,is_deleted,batch_id\n"
    (tmp_path / "monday.csv").write_text(header + "101,ana@example.com,silver,2026-03-02,0,1\n")
    (tmp_path / "tuesday.csv").write_text(header + "101,ana@example.com,gold,2026-03-03,0,2\n")
    table = mount.table()
    printed = table.shell(
        """
        echo 'PRIMARY KEY customer_id SEQUENCE BY updated_at, batch_id
              DELETE WHEN is_deleted = 1' > schema.sql
        cp ../../monday.csv staging/
        echo '108,hal@example.com,gold,2026-03-06 09:00,0,7002' >> staging/monday.csv
        cut -d, -f1,3 current.csv
        cp ../../tuesday.csv review/ && cut -d, -f1,2,6 plan.csv
        mv review/tuesday.csv staging/
        cut -d, -f1,3 current.csv
        """,
        shell,
    )
    assert printed.splitlines() == [
        *["customer_id,tier", "101,silver", "108,gold"],
        *["customer_id,load_action,reason", "101,update,tier: silver -> gold"],
        *["customer_id,tier", "101,gold", "108,gold"],
    ]


def test_a_new_store_has_no_tables(mount):
    assert os.listdir(mount.root) == []


def test_a_table_lists_its_files_and_views(mount):
    table = mount.table("PRIMARY KEY id PARTITIONED BY day")
    assert table.names() == ENTRIES
    directories = [name for name in ENTRIES if (table / name).is_dir()]
    assert directories == [
        "at", "batches", "fixes", "keys", "partitions", "review", "since", "staging"]


def test_an_undefined_table_can_be_read_all_through(mount):
    table = mount.table()
    assert table.text("schema.sql") == ""
    assert table.dicts("audit.csv") == []
    table.shell("ls -lR; cat *.csv status.txt")


def test_tables_are_independent_and_survive_a_remount(mount):
    names = [f"table {number}" for number in range(30)] + ["café", "a.b", "x" * 255]
    for name in names:
        mount.table("PRIMARY KEY id", name).deliver(f"id,v\n1,{name}\n")
    mount.remount()
    assert sorted(os.listdir(mount.root)) == sorted(names)
    for name in names:
        table = Table(mount.root / name)
        assert table.text() == f"id,v\n1,{name}\n"
        assert table.select("audit.csv", "batch") == ["1", "2"]


def test_a_name_is_taken_once(table):
    with raises_errno(errno.EEXIST):
        table.path.mkdir()


def test_the_root_holds_only_tables(mount):
    with raises_errno(errno.EACCES, errno.EPERM):
        (mount.root / "a.csv").write_text("id\n1\n")
    assert os.listdir(mount.root) == []


def test_mv_renames_a_table(mount, table):
    table.deliver("id\n1\n")
    renamed = Table(table.path.rename(mount.root / "u"))
    assert renamed.deliver("id\n2\n", "staging/b.csv")["batch"] == "3"
    mount.remount()
    assert os.listdir(mount.root) == ["u"]
    assert renamed.text() == "id\n1\n2\n"


def test_mv_cannot_replace_a_table_that_held_rows(mount, table):
    table.deliver("id\n1\n")
    other = mount.table("PRIMARY KEY id", "other")
    with raises_errno(errno.ENOTEMPTY):
        other.path.rename(table.path)
    table.path.rename(other.path)
    assert os.listdir(mount.root) == ["other"]
    assert other.text() == "id\n1\n"


def test_rmdir_removes_a_table_that_never_held_a_row(mount, table):
    table.path.rmdir()
    mount.remount()
    assert os.listdir(mount.root) == []
    assert mount.table().text("schema.sql") == ""


def test_rmdir_refuses_a_table_that_once_held_a_row(mount):
    table = mount.table("PRIMARY KEY id DELETE WHEN gone")
    table.deliver("id,gone\n1,0\n")
    table.append("1,1\n")
    (table / "staging/a.csv").unlink()
    with raises_errno(errno.ENOTEMPTY):
        table.path.rmdir()


def test_rm_rf_cannot_destroy_a_table(mount, table):
    table.deliver("id,v\n1,a\n")
    assert subprocess.run(["rm", "-rf", table.path], capture_output=True).returncode != 0
    mount.remount()
    assert table.text() == "id,v\n1,a\n"
    assert table.text("schema.sql") == "PRIMARY KEY id"
    table.deliver("id,v\n2,b\n")


def test_removing_a_staged_file_removes_no_rows(table):
    table.deliver("id\n1\n")
    (table / "staging/a.csv").unlink()
    assert table.names("staging") == []
    assert table.text() == "id\n1\n"
    assert table.last_batch()["batch"] == "2"


@pytest.mark.parametrize("name", ["orders.csv", "orders.TSV", "orders.csv.gz"])
def test_a_data_file_beside_the_definition_is_refused(table, name):
    with raises_errno(errno.EACCES):
        table.write(name, "id\n1\n")
    assert name not in table.names()


@pytest.mark.parametrize("name", [".schema.sql.swp", "schema.sql~", "sedAb12Cd", "4913"])
def test_an_editor_may_keep_scratch_files(table, name):
    table.write(name, "scratch")
    assert table.text(name) == "scratch"
    (table / name).unlink()
    assert table.last_batch()["batch"] == "1"


@pytest.mark.parametrize("name", ["staging", "review", "batches", "current.csv", "control"])
def test_the_parts_of_a_table_stay_in_place(table, name):
    with raises_errno(errno.EACCES, errno.EPERM):
        (os.rmdir if (table / name).is_dir() else os.unlink)(table / name)
    with raises_errno(errno.EACCES, errno.EPERM):
        (table / name).rename(table / "elsewhere")
    assert name in table.names()


def test_owners_modes_and_times_persist(mount, table):
    table.deliver("id\n1\n")
    (table / "review").chmod(0o770)
    (table / "staging/a.csv").chmod(0o600)
    os.utime(table / "staging/a.csv", (1e9, 1e9))
    mount.remount()
    staged = (table / "staging/a.csv").stat()
    assert (stat.S_IMODE(staged.st_mode), staged.st_mtime) == (0o600, 1e9)
    assert staged.st_uid == os.getuid()
    assert stat.S_IMODE((table / "review").stat().st_mode) == 0o770
    assert table.last_batch()["batch"] == "2"
