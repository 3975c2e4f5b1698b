"""The views in a table's directory: what they hold, and that they are ordinary files."""

import errno
import getpass
import mmap
import os
import random
import re

import pytest
from harness import numbered, raises_errno

GROWING = ["audit.csv", "rejects.csv", "events.csv", "changes.csv"]
FIXED = ["current.csv", "plan.csv", "history.csv", "columns.csv", "status.txt"]
SYSTEM_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z"


@pytest.fixture
def table(mount):
    table = mount.table("CREATE TABLE t (id int) PRIMARY KEY id DELETE WHEN gone")
    table.deliver("id,v,gone\n2,a,0\n01,x,0\n1,a,0\n")
    table.deliver("gone,id,v\n1,2,\n0,1,b\n0,bad,c\n0,3,c\n", "staging/b.csv")
    return table


@pytest.mark.parametrize(
    "view, header",
    [
        ("plan.csv", "id,load_action,changed_columns,source_line,duplicates,reason"),
        (
            "audit.csv",
            "batch,time,status,file,user,rows,inserted,updated,unchanged,deleted,delete_noops,"
            "late,duplicates,rejected,snapshot_deletes,table_rows,millis,message",
        ),
        ("rejects.csv", "batch,file,line,column,error,message,record"),
        ("columns.csv", "name,type,declared,detected_type,first_batch"),
        ("events.csv", "_batch,_file,_line,id,v,gone"),
        ("changes.csv", "_change_type,_commit_version,_commit_timestamp,id,v"),
        ("history.csv", "_valid_from,_valid_to,_from_batch,_to_batch,id,v"),
    ],
)
def test_headers(table, view, header):
    assert table.text(view).split("\n")[0] == header


def test_audit_has_one_line_for_each_batch(table):
    table.propose("id\n4\n")
    table.deliver("v\nx\n", "staging/c.csv", "failed")
    table.command("restore 2")
    assert table.select("audit.csv", "batch,status,file") == [
        "1,applied,schema.sql",
        "2,applied,staging/a.csv",
        "3,applied,staging/b.csv",
        "4,proposed,review/a.csv",
        "5,failed,staging/c.csv",
        "6,applied,control",
    ]
    assert table.select("audit.csv", "rows,table_rows")[1:4] == ["3,2", "4,2", "1,3"]
    times = table.select("audit.csv", "time")
    assert times == sorted(times) and all(re.fullmatch(SYSTEM_TIME, time) for time in times)
    assert set(table.select("audit.csv", "user")) == {getpass.getuser()}
    assert all(millis.isdigit() for millis in table.select("audit.csv", "millis"))


def test_the_plan_is_only_a_header_after_a_batch_that_has_none(table):
    table.define(table.text("schema.sql") + " WITH (trim = true)")
    assert len(table.rows("plan.csv")) == 1


def test_rejects_tell_where_and_why(table):
    table.deliver('id,v\n4,"two\nlines"\n\n,a\n5\n6,"a"b\n7,a,b\n', "staging/c.csv")
    assert table.select("rejects.csv", "batch,file,line,error,record") == [
        "3,staging/b.csv,4,bad_value,0,bad,c",
        "4,staging/c.csv,5,null_key,,a",
        "4,staging/c.csv,6,field_count,5",
        '4,staging/c.csv,7,bad_quote,6,"a"b',
        "4,staging/c.csv,8,field_count,7,a,b",
    ]
    assert table.select("rejects.csv", "column")[:2] == ["id", "id"]


def test_a_rejected_record_can_be_fixed_and_delivered_again(table):
    table.deliver('id;v\n4;a\nfive;"x;""y""\nz"\n')
    table.append(table.dicts("rejects.csv")[-1]["record"].replace("five", "5"))
    assert table.rows()[-1] == ["5", 'x;"y"\nz']


def test_events_keep_every_row_as_it_came(table):
    table.propose("id,proposed\n9,x\n")
    table.deliver("id,w,gone\n4, new ,\n", "staging/a.csv")
    (table / "staging/b.csv").unlink()
    assert table.text("events.csv").splitlines() == [
        "_batch,_file,_line,id,v,gone,w",
        "2,staging/a.csv,2,2,a,0,",
        "2,staging/a.csv,3,01,x,0,",
        "2,staging/a.csv,4,1,a,0,",
        "3,staging/b.csv,2,2,,1,",
        "3,staging/b.csv,3,1,b,0,",
        "3,staging/b.csv,4,bad,c,0,",
        "3,staging/b.csv,5,3,c,0,",
        "5,staging/a.csv,2,4,,, new ",
    ]


def test_changes_go_by_batch_and_then_key(table):
    table.deliver("id,v,gone\n1,b,0\n8,,1\n")
    assert table.select("changes.csv", "_change_type,_commit_version,id,v") == [
        "insert,2,1,a",
        "insert,2,2,a",
        "update_preimage,3,1,a",
        "update_postimage,3,1,b",
        "delete,3,2,a",
        "insert,3,3,c",
    ]
    stamps = table.select("changes.csv", "_commit_version,_commit_timestamp")
    assert set(stamps) < set(table.select("audit.csv", "batch,time"))


def test_history_goes_by_key_and_then_batch(table):
    table.deliver("id,w,gone\n2,back,0\n")
    _, second, third, fourth = table.select("audit.csv", "time")
    assert table.rows("history.csv")[1:] == [
        [second, third, "2", "3", "1", "a", ""],
        [third, "", "3", "", "1", "b", ""],
        [second, third, "2", "3", "2", "a", ""],
        [fourth, "", "4", "", "2", "", "back"],
        [third, "", "3", "", "3", "c", ""],
    ]


def test_columns_tell_declared_and_detected_types(mount):
    table = mount.table("CREATE TABLE t (id int, total decimal(8,2)) PRIMARY KEY id")
    table.deliver("id,n,day,mixed\n1,5,2026-03-05,5\n")
    table.deliver("id,mixed,later\n2,five,1.5\n")
    assert table.select("columns.csv", "name,type,declared,first_batch") == [
        "id,bigint,true,1",
        "total,decimal(8,2),true,1",
        "n,text,false,2",
        "day,text,false,2",
        "mixed,text,false,2",
        "later,text,false,3",
    ]
    assert table.select("columns.csv", "detected_type")[2:] == ["bigint", "date", "text", "decimal"]


def test_status_tells_what_waits_and_what_was_not_loaded(mount, table):
    mount.allowed_output.append("notes.xlsx: not a data file's name")
    table.write("staging/notes.xlsx", "x")
    message = table.deliver("code\n1\n", "staging/keyless.csv", "failed")["message"]
    table.deliver("id\n4\n")
    status = table.text("status.txt")
    for fact in ["3 rows", "review/keyless.csv", "failed", message, "notes.xlsx"]:
        assert fact in status
    (table / "review/keyless.csv").unlink()
    (table / "staging/notes.xlsx").unlink()
    assert not re.search("keyless|notes", table.text("status.txt"))


def test_status_shows_no_control_characters(table):
    table.write("staging/\x1b[2J.txt", "x")
    table.deliver("\x1b[31mred\x07,\u009b\n1,2\n", "staging/\x1b[H\r.csv", "failed")
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", table.text("status.txt"))


def test_views_stay_utf8_whatever_a_file_is_called(table):
    table.deliver("id\n4\nbad\n", os.fsdecode(b"staging/caf\xe9.csv"))
    for view in GROWING + FIXED:
        assert (table / view).read_bytes().decode("utf-8")


def test_fields_are_quoted_only_where_needed(table):
    table.deliver('"id","a,b",gone\r\n"1"," x ",0\r\n"3","say ""hi""\r\n",0\r\n')
    assert table.text() == 'id,v,"a,b"\n1,b, x \n3,c,"say ""hi""\r\n"\n'


def test_a_row_of_one_empty_field_is_two_quotes(mount):
    table = mount.table("CREATE TABLE t (n int)")
    table.deliver("n\nNULL\n1\n")
    assert table.text() == 'n\n""\n1\n'
    table.deliver("n,v\n2,a\n", "staging/b.csv")
    assert table.text() == "n,v\n,\n1,\n2,a\n"


@pytest.mark.parametrize("view", GROWING + FIXED)
def test_a_view_can_be_read_at_any_offset_and_mapped(mount, table, view):
    table.deliver("id,v\n" + numbered(20000, "x" * 30) + "bad,row\n" * 900)
    table.deliver("id,w,gone\n" + numbered(3000, "y,0", start=9000))
    whole = (table / view).read_bytes()
    mount.remount()
    chance = random.Random(1)
    with open(table / view, "rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        for offset in [len(whole) - 1, *(chance.randrange(len(whole)) for _ in range(40))]:
            assert os.pread(file.fileno(), 5000, offset) == whole[offset:][:5000]
        assert file.seek(0, os.SEEK_END) == len(whole)
        assert os.fstat(file.fileno()).st_blocks * 512 >= len(whole)
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
            assert mapped[:] == whole


@pytest.mark.parametrize("view", GROWING + FIXED + ["batches/2/source", "keys/1/current.csv"])
def test_a_view_cannot_be_written(table, view):
    for mode in ["wb", "ab", "r+b"]:
        with raises_errno(errno.EACCES):
            table.write(view, "x", mode)
    with raises_errno(errno.EACCES):
        os.truncate(table / view, 0)


def test_an_mtime_moves_only_with_the_bytes(mount, table):
    def look():
        return {view: (table.text(view), (table / view).stat().st_mtime_ns) for view in views}

    views = GROWING + FIXED
    for step in [
        lambda: table.deliver("id,v\n1,b\n"),
        lambda: table.deliver("id,v\n1,b\n"),
        lambda: table.propose("id,v\n1,c\nbad,c\n"),
        lambda: table.deliver("v\n1\n", status="failed"),
        lambda: table.deliver("v\n2\n", status="failed"),
        mount.remount,
        table.approve,
        lambda: table.deliver("id,new,gone\n1,,0\n"),
    ]:
        before = look()
        step()
        for view, (text, mtime) in look().items():
            assert (text == before[view][0]) == (mtime == before[view][1]), view


@pytest.mark.parametrize("view", FIXED)
def test_an_open_view_keeps_its_version(table, view):
    table.deliver("id,v\n" + numbered(20000, "old"))
    with open(table / view, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        table.deliver("id,v,w,gone\n" + numbered(21000, "newer,x,0"))
        table.command("expire 5")
        data = file.read()
    assert len(data) == size and b"newer" not in data
    assert data.decode() != table.text(view)


@pytest.mark.parametrize("view", GROWING)
def test_a_growing_view_can_be_followed(table, view):
    with open(table / view, "rb", buffering=0) as file:
        seen = file.read()
        for key in range(10, 13):
            table.append(f"{key},new,0\nbad,row,0\n")
            added = file.read()
            assert added.endswith(b"\n")
            seen += added
    assert seen.decode() == table.text(view)


@pytest.mark.parametrize("view", ["events.csv", "changes.csv"])
def test_a_new_column_replaces_a_growing_view_as_rotation_would(table, view):
    before = table.text(view)
    with open(table / view, "rb") as file:
        table.deliver("id,w,gone\n1,x,0\n")
        assert table.rows(view)[0][-1] == "w"
        assert not os.path.samestat(os.fstat(file.fileno()), (table / view).stat())
        assert file.read().decode() == before


def test_events_keep_their_values_when_the_definition_changes(mount):
    table = mount.table("PRIMARY KEY id WITH (delimiter = '~', encoding = 'latin1')", "u")
    table.deliver(b"id~v\n1~caf\xe9\n")
    table.define("PRIMARY KEY id")
    table.deliver("id,v\n2,b\n")
    mount.remount()
    assert table.select("events.csv", "id,v") == ["1,café", "2,b"]
