"""The guards that hold a batch for a person to look at."""

import pytest
from harness import counts, numbered


@pytest.mark.parametrize(
    "option, good, bad, status",
    [
        ("", 1, 10, "applied"),
        ("", 1, 11, "held"),
        ("", 380, 20, "applied"),
        ("", 379, 20, "held"),
        ("", 0, 1, "held"),
        ("WITH (max_reject_percent = 5)", 19, 1, "applied"),
        ("WITH (max_reject_percent = 5)", 18, 1, "held"),
        ("WITH (max_reject_percent = 0)", 1000, 1, "held"),
        ("WITH (max_reject_percent = 100)", 1, 99, "applied"),
        ("WITH (max_reject_percent = 100)", 0, 99, "held"),
    ],
)
def test_the_share_of_rejected_rows(mount, option, good, bad, status):
    table = mount.table(f"PRIMARY KEY id {option}")
    batch = table.deliver("id,v\n" + numbered(good) + ",no key\n" * bad, status=status)
    assert (int(batch["inserted"]), int(batch["rejected"])) == (good, bad)
    assert len(table.dicts()) == (good if status == "applied" else 0)


@pytest.mark.parametrize(
    "option, live, lacking, status",
    [
        ("", 12, 10, "applied"),
        ("", 12, 11, "held"),
        ("", 100, 20, "applied"),
        ("", 100, 21, "held"),
        (", max_delete_percent = 20", 10, 2, "applied"),
        (", max_delete_percent = 20", 10, 3, "held"),
        (", max_delete_percent = 0", 1000, 1, "held"),
        (", max_delete_percent = 100", 100, 99, "applied"),
    ],
)
def test_the_share_of_keys_that_a_snapshot_lacks(mount, option, live, lacking, status):
    table = mount.table(f"PRIMARY KEY id WITH (load = 'snapshot'{option})")
    table.deliver("id,v\n" + numbered(live))
    batch = table.deliver("id,v\n" + numbered(live - lacking), status=status)
    assert int(batch["snapshot_deletes"]) == lacking
    assert len(table.dicts()) == (live - lacking if status == "applied" else live)
    assert ("max_delete_percent" in batch["message"]) == (status == "held")


def test_deletes_that_a_file_asks_for_are_not_guarded(mount):
    table = mount.table("PRIMARY KEY id DELETE WHEN gone")
    table.deliver("id,gone\n" + numbered(100, "0"))
    assert counts(table.deliver("id,gone\n" + numbered(100, "1"))) == {"deleted": 100}


def test_a_delete_column_that_seems_renamed_is_held(mount):
    table = mount.table("PRIMARY KEY id DELETE WHEN gone")
    table.deliver("id,before\n1,a\n")
    table.deliver("id,gone\n1,0\n")
    mount.remount()
    table.deliver("id,before\n1,b\n")
    message = table.deliver("id,removed\n1,1\n", status="held")["message"]
    assert "gone" in message and "removed" in message
    assert table.text() == "id,before\n1,b\n"
    table.deliver("id,gone,after\n1,0,c\n")


def test_a_header_alone_is_an_empty_batch(table):
    assert counts(table.deliver("id,v\n")) == {}


def test_a_held_file_waits_in_review_with_its_plan(mount, table):
    data = "id,v\n1,a\n" + ",no key\n" * 11
    assert "max_reject_percent" in table.deliver(data, status="held")["message"]
    mount.remount()
    assert (table.names("staging"), table.text("review/a.csv")) == ([], data)
    assert table.select("plan.csv", "id,load_action") == ["1,insert"]
    assert len(table.rejects()) == 11
    assert table.dicts("rejects.csv") == table.dicts("events.csv") == table.dicts() == []
    assert counts(table.approve()) == {"inserted": 1, "rejected": 11}
    assert len(table.dicts("rejects.csv")) == 11


def test_soft_deleted_rows_do_not_count_towards_the_share_that_a_snapshot_lacks(mount):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot', soft_delete = 'live')")
    for day in range(40):
        table.deliver("id,v\n" + numbered(100, start=20 * day))
    message = table.deliver("id,v\n" + numbered(79, start=780), status="held")["message"]
    assert "lacks 21 of the table's 100 active keys" in message


@pytest.mark.parametrize("load, says_so", [("upsert", True), ("snapshot", False)])
def test_a_delete_guard_that_does_nothing_is_pointed_out(mount, load, says_so):
    table = mount.table(f"PRIMARY KEY id WITH (load = '{load}', max_delete_percent = 5)")
    assert ("max_delete_percent does nothing" in table.last_batch()["message"]) == says_so


def test_a_row_in_the_place_of_the_footer_holds_the_file(mount):
    table = mount.table("PRIMARY KEY id WITH (skip_footer = 1)")
    assert '"2 rows selected."' in table.deliver("id,v\n1,a\n2 rows selected.\n")["message"]
    mount.remount()
    message = table.deliver("id,v\n1,b\n2,b\n", status="held")["message"]
    assert "skip_footer" in message and '"2,b"' in message
    assert table.text() == "id,v\n1,a\n"


def test_a_footer_that_always_looks_like_a_row_holds_nothing(mount):
    table = mount.table("PRIMARY KEY id WITH (skip_footer = 2)")
    table.deliver("id,v\n1,a\nTotal,1\nEnd\n")
    table.deliver("id,v\n1,b\nTotal,1\nEnd\n")
    table.deliver("id,v\n1,c\n2,c\nTotal,2\n", status="held")


@pytest.mark.parametrize("rows_before", [0, 150000])
@pytest.mark.parametrize(
    "rows, status",
    [
        ('a,"Heroes,1\nb,Second,2\nc,Single 12",3\n', "held"),
        ('a,"Heroes,1\r\nb,Second,2\r\nc,Single 12",3\r\n', "held"),
        ('a,"Heroes,1\n\nb,Second,2\nc,Single 12",3\n', "held"),
        ('a,"Heroes,1\nc,Single 12",3\n', "applied"),
        ('a,"Dear Ada, hello\n\nYours, Bo",3\n', "applied"),
        ('a,"1 High St, Flat 2\nLeeds\nUK, EU",3\n', "applied"),
    ],
)
def test_two_stray_quotes_do_not_swallow_the_rows_between(table, rows_before, rows, status):
    data = "id,title,n\n" + numbered(rows_before, "ordinary,0") + rows + "z,last,4\n"
    message = table.deliver(data, status=status)["message"]
    assert (f"line {rows_before + 2} " in message and "quote = ''" in message) == (status == "held")
