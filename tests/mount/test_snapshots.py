"""Tables where each file is the whole table."""

import pytest
from harness import counts

SNAPSHOT = "WITH (load = 'snapshot')"


@pytest.fixture
def table(mount):
    table = mount.table(f"CREATE TABLE t (id int, v int DEFAULT 0) PRIMARY KEY id {SNAPSHOT}")
    table.deliver("id,v\n1,1\n2,2\n3,3\n")
    return table


def test_keys_that_the_file_lacks_are_deleted(table):
    batch = table.deliver("id,v\n4,4\n2,2\n")
    assert counts(batch) == {"inserted": 1, "unchanged": 1, "snapshot_deletes": 2}
    assert (batch["rows"], batch["table_rows"]) == ("2", "2")
    assert table.select("plan.csv", "id,load_action,source_line") == [
        "1,delete_candidate,",
        "2,unchanged,3",
        "3,delete_candidate,",
        "4,insert,2",
    ]
    assert table.text() == "id,v\n2,2\n4,4\n"
    assert counts(table.deliver("id,v\n4,4\n2,2\n")) == {"unchanged": 2}


@pytest.mark.parametrize("row", ["2,two", "2,2,extra", "2", '2,"2"x'])
def test_a_rejected_row_whose_key_can_be_read_is_present(table, row):
    batch = table.deliver(f"id,v\n1,1\n{row}\n")
    assert counts(batch) == {"unchanged": 1, "rejected": 1, "snapshot_deletes": 1}
    assert table.text() == "id,v\n1,1\n2,2\n"


def test_an_append_delivers_the_whole_file(table):
    assert counts(table.append("4,4\n")) == {"unchanged": 3, "inserted": 1}


def test_a_missing_key_keeps_its_remembered_sequence(mount):
    table = mount.table(f"PRIMARY KEY id SEQUENCE BY n {SNAPSHOT}")
    table.deliver("id,n\n1,5\n2,5\n3,5\n")
    table.deliver("id,n\n1,9\n")
    table.deliver("id,n\n1,9\n2,4\n3,5\n")
    assert table.select("plan.csv", "load_action") == ["unchanged", "late", "insert"]


def test_a_late_row_is_present(mount):
    table = mount.table(f"PRIMARY KEY id SEQUENCE BY n {SNAPSHOT}")
    table.deliver("id,n\n1,5\n2,5\n")
    assert counts(table.deliver("id,n\n1,6\n2,4\n")) == {"unchanged": 1, "late": 1}
    assert table.text() == "id,n\n1,5\n2,5\n"


def test_a_soft_delete_marks_what_is_missing_once(mount):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot', soft_delete = 'active')")
    table.deliver("id\n1\n2\n")
    assert counts(table.deliver("id\n1\n")) == {"unchanged": 1, "snapshot_deletes": 1}
    assert counts(table.deliver("id\n1\n")) == {"unchanged": 1}
    assert table.select("current.csv", "id,active") == ["1,1", "2,0"]


def test_a_lacking_column_is_held_and_then_gets_its_default(table):
    table.deliver("id\n1\n2\n", "staging/b.csv", "held")
    table.approve("b.csv")
    assert table.text() == "id,v\n1,0\n2,0\n"
    table.deliver("id\n1\n")


def test_a_snapshot_without_rows_is_held(table):
    assert counts(table.deliver("id,v\n", "staging/b.csv", "held")) == {"snapshot_deletes": 3}
    table.approve("b.csv")
    assert table.text() == "id,v\n"
    table.deliver("id,v\n")


def test_an_older_snapshot_is_held(mount):
    table = mount.table(f"PRIMARY KEY id SEQUENCE BY day {SNAPSHOT}")
    table.deliver("id,day\n1,2026-03-01\n2,2026-03-03\n")
    mount.remount()
    table.deliver("id,day\n1,2026-03-02\n", status="held")
    table.deliver("id,day\n1,2026-03-03\n")


def test_a_snapshot_cut_off_in_its_last_line_is_held(table):
    table.deliver("id,v\n1,1\n2", status="held")
    table.deliver("id,v\n1,1\n2\n")
    table.deliver("id,v\n1,1\n2,2")


def test_a_held_append_waits_in_review_as_the_whole_snapshot(table):
    table.append("bad,row\n" * 11, status="held")
    table.approve()
    assert table.text() == "id,v\n1,1\n2,2\n3,3\n"


def test_the_guards_forget_a_snapshot_that_was_undone(mount):
    table = mount.table(f"PRIMARY KEY id SEQUENCE BY day {SNAPSHOT}")
    table.deliver("id,day\n1,2026-03-01\n")
    table.deliver("id,day,stray\n1,2062-03-02,x\n")
    table.command("undo 3")
    table.deliver("id,day\n1,2026-03-02\n")


def test_an_append_to_a_removed_snapshot_is_not_the_whole_table(mount):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot')")
    table.deliver("id,v\n1,a\n2,b\n")
    table.shell("exec 3>>staging/a.csv; echo 3,c >&3; rm staging/a.csv; exec 3>&-")
    assert table.text() == "id,v\n1,a\n2,b\n3,c\n"
