"""What a key's winning row does to the table."""

import itertools

import pytest
from harness import counts, numbered

HEADER = "id,n,gone,v\n"


@pytest.fixture
def table(mount):
    return mount.table("PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone")


@pytest.fixture
def soft(mount):
    return mount.table(
        "CREATE TABLE t (id int, n int, v text, active int) PRIMARY KEY id SEQUENCE BY n"
        " DELETE WHEN gone WITH (soft_delete = 'active')"
    )


def test_every_action_in_one_batch(table):
    table.deliver(HEADER + "".join(f"{key},50,0,old\n" for key in "abcd"))
    batch = table.deliver(
        HEADER
        + "f,1,1,\ne,1,0,new\nd,51,0,old\nc,51,0,new\nc,50,0,lost\nb,50,1,\na,49,0,new\n,1,0,x\n"
    )
    assert table.select("plan.csv", "id,load_action,changed_columns,source_line,duplicates") == [
        "a,late,,8,0",
        "b,delete_candidate,,7,0",
        "c,update,v,5,1",
        "d,unchanged,,4,0",
        "e,insert,,3,0",
        "f,delete_candidate,,2,0",
    ]
    reasons = table.select("plan.csv", "reason")
    assert "50" in reasons[0] and reasons[2] == "v: old -> new"
    assert counts(batch) == dict.fromkeys(
        "inserted updated unchanged deleted delete_noops late duplicates rejected".split(), 1
    )
    assert (batch["rows"], batch["table_rows"]) == ("8", "4")
    assert table.text() == "id,n,v\na,50,old\nc,51,new\nd,50,old\ne,1,new\n"


def test_a_tie_goes_to_the_later_line_and_the_later_batch(table):
    table.deliver(HEADER + "1,5,0,first\n1,5,0,second\n1,4,0,older\n")
    assert table.select("plan.csv", "source_line,duplicates") == ["3,2"]
    table.deliver(HEADER + "1,5,0,third\n")
    assert table.text() == "id,n,v\n1,5,third\n"


def test_a_rejected_row_does_not_compete(mount):
    table = mount.table("CREATE TABLE t (id int, v int) PRIMARY KEY id")
    assert counts(table.deliver("id,v\n1,1\n1,x\n")) == {"inserted": 1, "rejected": 1}
    assert table.text() == "id,v\n1,1\n"


@pytest.mark.parametrize(
    "rows",
    [["1,9,0,a", "1,10,0,a"], ["1,9,0,a", "1,10,1,"], ["1,10,1,"], ["1,8,1,", "1,10,1,"]],
    ids=["unchanged", "deleted", "never seen", "deleted twice"],
)
def test_a_key_remembers_its_newest_sequence(mount, table, rows):
    for row in rows:
        table.deliver(HEADER + row)
    before = table.text()
    mount.remount()
    assert counts(table.deliver(HEADER + "1,9.5,0,stale\n")) == {"late": 1}
    assert counts(table.deliver(HEADER + "1,9.7,1,\n")) == {"late": 1}
    assert table.text() == before


def test_the_order_of_delivery_does_not_matter(mount):
    files = ["a,1,0,one\nb,3,0,back\n", "a,2,0,two\nb,2,1,\n", "a,3,1,\nb,1,0,first\n"]
    for number, order in enumerate(itertools.permutations(files)):
        table = mount.table("PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone", f"t{number}")
        for data in order:
            table.deliver(HEADER + data)
        assert table.text() == "id,n,v\nb,3,back\n"


def test_a_revived_key_keeps_nothing_of_its_old_row(table):
    table.deliver(HEADER + "1,1,0,old\n")
    table.append("1,2,1,\n")
    assert counts(table.deliver("id,n,gone\n1,3,0\n")) == {"inserted": 1}
    assert table.text() == "id,n,v\n1,3,\n"


def test_an_update_keeps_the_columns_that_the_file_lacks(table):
    table.deliver("id,n,a,b\n1,1,x,y\n2,1,x,y\n")
    table.deliver("b,c,n,id\n,,2,1\ny,,2,2\n")
    assert table.select("plan.csv", "load_action,changed_columns") == ["update,b", "unchanged,"]
    assert table.text() == "id,n,a,b,c\n1,2,x,,\n2,1,x,y,\n"


def test_another_spelling_of_a_value_is_no_change(mount):
    table = mount.table("CREATE TABLE t (id int, total decimal, note text) PRIMARY KEY id")
    table.deliver("id,total,note\n1,1.5,a\n")
    assert counts(table.deliver('id,total,note\n01,1.50,"a"\n')) == {"unchanged": 1}


def test_the_other_fields_of_a_delete_are_not_checked(mount):
    table = mount.table("CREATE TABLE t (id int, v int NOT NULL) PRIMARY KEY id DELETE WHEN gone")
    table.deliver("id,v\n1,1\n2,2\n3,3\n")
    assert counts(table.deliver("id,v,gone\n1,junk,1\n2,,1\n")) == {"deleted": 2}
    assert counts(table.deliver("id,gone\n3,1\n")) == {"deleted": 1}
    assert table.text() == "id,v\n"


@pytest.mark.parametrize("header, lacking", [("code,n", "id"), ("id,code", "n")])
def test_a_file_needs_the_key_and_the_first_sequence_column(table, header, lacking):
    message = table.deliver(f"{header}\n1,2\n", status="failed")["message"]
    assert lacking in message.replace('"', " ").replace(",", " ").replace(";", " ").split()
    assert "code" in message


def test_changes_reach_the_start_the_middle_and_the_end_of_a_large_table(table):
    table.deliver(HEADER + numbered(30000, "1,0," + "x" * 50, start=10))
    table.deliver(HEADER + numbered(20, "2,0,y") + numbered(9000, "2,1,", start=10000))
    table.append(numbered(20, "2,0,z", start=30000))
    old = "1," + "x" * 50
    assert table.text() == "id,n,v\n" + "".join(
        [numbered(20, "2,y"), numbered(9980, old, 20), numbered(11000, old, 19000)]
        + [numbered(20, "2,z", 30000)]
    )


def test_a_soft_delete_keeps_the_row(soft):
    soft.deliver(HEADER + "1,1,0,a\n2,1,0,b\n")
    assert counts(soft.append("1,2,1,ignored\n3,2,1,\n")) == {"deleted": 1, "delete_noops": 1}
    assert soft.select("current.csv", "id,v,active") == ["1,a,0", "2,b,1"]
    assert soft.select("batches/latest/changes.csv", "_change_type,id,active") == [
        "update_preimage,1,1",
        "update_postimage,1,0",
    ]


def test_only_a_winning_live_row_takes_back_a_soft_delete(soft):
    soft.deliver(HEADER + "1,1,0,a\n")
    soft.append("1,5,1,\n")
    assert counts(soft.append("1,6,1,\n")) == {"delete_noops": 1}
    assert counts(soft.append("1,4,0,a\n")) == {"late": 1}
    soft.append("1,7,0,a\n")
    assert soft.text() == "id,n,v,active\n1,7,a,1\n"
