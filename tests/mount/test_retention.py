"""retain_days, with batches that a daemon made while its calendar was set back."""

import pytest
from harness import counts, wait_until

SCHEMA = "PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone"


def load_over_ten_days(mount, days_ago, options):
    """Batch 2 is ten days old, batch 3 two days, and the last is from now."""
    mount.remount(environment=days_ago(10))
    table = mount.table(SCHEMA + options)
    table.deliver("id,n,gone\n1,1,0\n2,5,1\n")
    mount.remount(environment=days_ago(2))
    table.append("3,1,0\n")
    mount.remount()
    table.append("4,1,0\n")
    return table


@pytest.mark.parametrize("options", ["", " WITH (retain_days = 11)"])
def test_batches_that_are_young_enough_stay(mount, days_ago, options):
    table = load_over_ten_days(mount, days_ago, options)
    table.command("restore 2")
    assert table.select("events.csv", "id") == ["1", "2", "3", "4"]


@pytest.mark.parametrize("set_later", [False, True])
def test_older_batches_expire_but_rows_and_tombstones_stay(mount, days_ago, set_later):
    options = " WITH (retain_days = 7)"
    table = load_over_ten_days(mount, days_ago, "" if set_later else options)
    if set_later:
        table.define(SCHEMA + options)
    wait_until(lambda: not (table / "batches/2/source").exists())
    assert table.select("events.csv", "id") == ["3", "4"]
    assert counts(table.append("2,4,0\n")) == {"late": 1}
    assert table.text() == "id,n\n1,1\n3,1\n4,1\n"
    assert table.text("staging/a.csv").startswith("id,n,gone\n1,1,0\n")


def test_a_clock_that_was_ahead_once_dates_no_later_batch(mount, days_ago):
    table = mount.table("PRIMARY KEY id MAP_COLUMNS_BY_NAME $event_date AS day")
    today = table.last_batch()["time"][:10]
    mount.remount(environment=days_ago(-365))
    ahead = table.deliver("id\n1\n")["time"][:10]
    mount.remount()
    day = table.deliver("id\n2\n")["time"][:10]
    assert today <= day < ahead
    assert table.select("keys/2/current.csv", "day") == [day]


def test_a_batch_that_is_dated_ahead_expires_with_the_next(mount, days_ago):
    mount.remount(environment=days_ago(-365))
    table = mount.table(SCHEMA + " WITH (retain_days = 7)")
    table.deliver("id,n,gone\n1,1,0\n")
    mount.remount(environment=days_ago(10))
    table.append("2,1,0\n")
    assert table.select("events.csv", "id") == ["1", "2"]
    mount.remount()
    table.append("3,1,0\n")
    assert table.select("events.csv", "id") == ["3"]
