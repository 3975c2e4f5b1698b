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
