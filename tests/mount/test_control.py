"""The commands of `control`."""

import errno
import os

import pytest
from harness import counts, numbered, raises_errno

HEADER = "id,n,gone,v\n"
SCHEMA = "PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone"


@pytest.fixture
def table(mount):
    """Batch 2 is good, 3 is bad in every way, and 4 is good but partly late because of 3."""
    table = mount.table(SCHEMA)
    table.deliver(HEADER + "1,1,0,a\n2,1,0,b\n3,1,0,c\n7,5,1,\n")
    table.deliver(HEADER + "1,99,0,bad\n2,99,1,\n4,99,0,bad\n7,99,0,bad\n", "staging/bad.csv")
    table.deliver(HEADER + "1,2,0,good\n5,2,0,good\n", "staging/c.csv")
    return table


@pytest.mark.parametrize(
    "line",
    [
        *["frobnicate", "restore", "restore two", "restore -1", "restore 99", "restore 2 3"],
        *["restore " + "9" * 30, "plan restore 99", "undo 0", "undo 1", "undo 99", "expire 99"],
        *["approve 2", "approve 99", "drop", "drop other", "drop column nothing"],
        *["drop column id", "drop column n", "\x1b[2J"],
    ],
)
def test_a_wrong_command_fails_the_write_and_changes_nothing(table, line):
    before = table.text("history.csv")
    with open(table / "control", "wb", buffering=0) as control, raises_errno(errno.EINVAL):
        control.write(line.encode() + b"\n")
    assert table.select("audit.csv", "batch,status,file")[4:] == ["5,failed,control"]
    assert table.last_batch()["message"]
    assert table.text("history.csv") == before


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_echo_sees_the_outcome(table, shell):
    script = "echo restore 99 > control || echo refused; echo restore 2 > control && echo done"
    assert table.shell(script, shell) == "refused\ndone\n"


def test_each_line_is_a_command_with_or_without_its_line_end(table):
    table.write("control", "restore 2\n\nrestore 3\r\n")
    table.shell("printf 'restore 2' > control")
    assert table.select("audit.csv", "status,file")[4:] == ["applied,control"] * 3
    assert table.text() == table.text("batches/2/current.csv")


def test_approve_applies_the_file_of_a_plan(table):
    table.propose(HEADER + "6,1,0,f\n", "review/new.csv")
    table.propose(HEADER + "8,1,0,h\n", "review/other.csv")
    assert counts(table.command("approve 5")) == {"inserted": 1}
    assert table.text("plan.csv") == table.text("batches/5/plan.csv")
    assert table.names("review") == ["other.csv"]
    assert table.text("staging/new.csv") == HEADER + "6,1,0,f\n"


def test_approve_refuses_a_plan_that_is_no_longer_the_files(mount, table):
    mount.allowed_output.append("approve 6: the table has changed")
    table.propose(HEADER + "6,1,0,seen\n")
    table.propose(HEADER + "6,1,0,swapped\n")
    with raises_errno(errno.EINVAL):
        table.command("approve 5")
    table.append("6,1,0,meanwhile\n")
    with raises_errno(errno.EAGAIN):
        table.command("approve 6")
    assert table.last_batch()["status"] == "proposed"
    assert table.select("keys/6/current.csv", "v") == ["meanwhile"]


def test_restore_is_a_new_batch_that_can_itself_be_taken_back(mount, table):
    before = table.text()
    assert table.command("restore 2")["table_rows"] == "3"
    assert table.text() == "id,n,v\n1,1,a\n2,1,b\n3,1,c\n"
    assert table.select("batches/5/changes.csv", "_change_type,id") == [
        *["update_preimage,1", "update_postimage,1", "insert,2"],
        *["delete,4", "delete,5", "delete,7"],
    ]
    mount.remount()
    table.command("restore 4")
    assert table.text() == before


def test_restore_brings_back_tombstones_and_remembered_sequences(table):
    table.append("3,50,0,c\n8,50,1,\n")
    table.command("restore 2")
    table.deliver(HEADER + "1,2,0,x\n3,2,0,x\n4,2,0,x\n7,2,0,x\n8,2,0,x\n")
    assert table.select("plan.csv", "load_action") == "update update insert late insert".split()


def test_restore_brings_back_what_was_applied_at_each_path(mount):
    log = mount.table("CREATE TABLE log ()")
    log.deliver("n\n1\n")
    log.deliver("n\n1\n2\n")
    log.deliver("n\n3\n", "staging/b.csv")
    log.command("restore 2")
    assert log.text() == "n\n1\n"
    log.deliver("n\n3\n", "staging/b.csv")
    log.deliver("n\n1\n2\n")
    assert log.text() == "n\n1\n3\n2\n"


def test_restore_keeps_columns_added_since(table):
    table.deliver("id,n,gone,w\n1,100,0,x\n")
    table.command("restore 2")
    assert table.text() == "id,n,v,w\n1,1,a,\n2,1,b,\n3,1,c,\n"


def test_plan_restore_changes_nothing(table):
    before = table.text("history.csv")
    proposed = table.command("plan restore 2")
    plan = table.text("plan.csv")
    assert proposed["status"] == "proposed"
    assert table.text("history.csv") == before
    assert counts(table.command("restore 2")) == counts(proposed)
    assert table.text("plan.csv") == plan


def test_undo_is_as_if_the_file_had_never_come(table):
    table.shell("rm staging/*")
    table.command("undo 3")
    assert table.text() == "id,n,v\n1,2,good\n2,1,b\n3,1,c\n5,2,good\n"
    assert table.select("audit.csv", "status,file")[4:] == [
        "applied,control",
        "applied,staging/c.csv",
    ]


def test_a_second_undo_does_not_bring_back_the_first_ones_file(table):
    table.command("undo 3")
    table.command("undo 2")
    assert table.text() == "id,n,v\n1,2,good\n5,2,good\n"


def test_undo_delivers_later_appends_under_their_header_and_skips_the_unapplied(mount):
    log = mount.table("CREATE TABLE log ()")
    log.deliver("n;v\n1;a\n")
    log.append("2;bad\n")
    log.propose("n;v\n8;proposed\n", "review/b.csv")
    log.append("3;c\n")
    log.command("undo 3")
    log.append("4;d\n")
    assert log.text() == "n,v\n1,a\n3,c\n4,d\n"


def test_undo_keeps_a_later_file_that_was_approved_past_a_guard(table):
    table.deliver(HEADER + "6,1,0,f\n" + ",1,0,no key\n" * 11, "staging/d.csv", "held")
    table.approve("d.csv")
    table.command("undo 3")
    assert table.select("current.csv", "id") == ["1", "2", "3", "5", "6"]


def test_drop_column(mount, table):
    table.deliver("id,n,gone,w\n3,2,0,x\n")
    before = table.text()
    table.command("drop column v")
    mount.remount()
    assert table.text() == "id,n,w\n1,99,\n3,2,x\n4,99,\n5,2,\n7,99,\n"
    assert table.select("columns.csv", "name") == ["id", "n", "w"]
    assert table.rows("changes.csv")[0][3:] == table.rows("history.csv")[0][4:] == ["id", "n", "w"]
    table.command("restore 5")
    assert table.text() == before


def test_a_dropped_column_comes_back_empty(table):
    table.command("drop column v")
    table.deliver(HEADER + "3,2,0,again\n")
    assert table.select("current.csv", "v") == ["", "again", "", "", ""]


def test_expire_drops_sources_and_history_but_no_row_or_audit_line(mount, table):
    current, audit = table.text(), table.text("audit.csv")
    table.command("expire 4")
    mount.remount()
    assert table.text() == table.text("batches/4/current.csv") == current
    assert table.text("audit.csv").startswith(audit)
    assert not (table / "batches/3/source").exists()
    assert set(table.select("events.csv", "_batch")) == {"4"}
    assert set(table.select("changes.csv", "_commit_version")) == {"4"}
    assert table.select("history.csv", "id,_to_batch") == ["1,", "3,", "4,", "5,", "7,"]
    assert table.text("staging/bad.csv").endswith("7,99,0,bad\n")


def test_expire_keeps_tombstones_and_what_was_applied_at_each_path(mount, table):
    table.command("expire 4")
    assert counts(table.append("2,50,0,revived\n")) == {"late": 1}
    log = mount.table("CREATE TABLE log ()", "log")
    log.deliver("n\n1\n")
    (log / "staging/a.csv").unlink()
    log.deliver("n\n2\n", "staging/b.csv")
    log.command("expire 3")
    log.deliver("n\n1\n3\n")
    assert log.text() == "n\n1\n2\n3\n"


@pytest.mark.parametrize("line", ["restore 2", "plan restore 2", "undo 3"])
def test_what_has_expired_cannot_be_restored(table, line):
    table.command("expire 4")
    with raises_errno(errno.EINVAL):
        table.command(line)
    assert "expired" in table.last_batch()["message"]


def test_drop_removes_the_table_and_frees_its_name(mount, table):
    table.deliver(HEADER + numbered(5000, "100,0,x"))
    before = table.text()
    with open(table / "current.csv") as file:
        table.write("control", "drop t\n")
        assert os.listdir(mount.root) == []
        assert file.read() == before
    mount.remount()
    assert os.listdir(mount.root) == []
    assert mount.table(SCHEMA).dicts() == []


def test_a_file_can_be_delivered_again_after_its_undo(mount):
    log = mount.table("CREATE TABLE log ()")
    log.deliver("n\n1\n")
    log.command("undo 2")
    assert log.dicts() == []
    log.deliver("n\n1\n")
    assert log.text() == "n\n1\n"


def test_undo_frees_the_kind_of_sequence_that_a_bad_first_file_settled(mount):
    table = mount.table(SCHEMA)
    table.deliver("id,n\n1,5\n")
    table.command("undo 2")
    table.deliver("id,n\n1,2026-03-05\n")
    assert table.text() == "id,n\n1,2026-03-05\n"


def test_undo_does_not_bring_back_a_column_dropped_since(table):
    table.command("drop column v")
    table.command("undo 4")
    assert table.rows()[0] == ["id", "n"]


def test_a_batch_is_undone_once(table):
    table.command("undo 3")
    with raises_errno(errno.EINVAL):
        table.command("undo 3")


def test_restore_to_an_empty_table_does_not_free_its_key(table):
    table.command("restore 1")
    assert table.dicts() == []
    table.define("PRIMARY KEY v", "failed")


def test_approving_a_planned_restore_points_to_restore(mount):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id\n1\n")
    table.command("plan restore 1")
    with raises_errno(errno.EINVAL):
        table.command("approve 3")
    assert '"restore N"' in table.last_batch()["message"]
