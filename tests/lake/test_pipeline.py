"""The whole path: bucket, raw table, keyed table, partitions, Delta table."""

import gzip
import re

import pytest
from harness import counts
from lake import Delta, bag, fetch_objects, put_object, recipes

HEADER = "order_id,amount,updated_at,day,op"


def test_from_a_bucket_to_a_delta_table(s3, mount, delta):
    raw_schema, orders_schema = recipes("From S3 to Delta Lake")
    raw = mount.table(raw_schema, "raw")

    def arrive(name, data):
        put_object(f"orders/{name}", data)
        assert fetch_objects(mount) == 0

    def publish():
        views = (orders / "partitions").rglob("current.csv")
        assert bag(row for view in views for row in orders.dicts(view)) == bag(orders.dicts())
        return delta.publish(orders)

    first = (
        f"{HEADER}\n1,10.5,2026-03-05 09:00,2026-03-05,I\n2,20,2026-03-05 09:00,2026-03-05,I\n"
        "1,11.5,2026-03-05 10:00,2026-03-05,U\n3,30,2026-03-06 09:00,2026-03-06,I\n"
    )
    arrive("03/05/a.csv", first)
    orders = mount.table(orders_schema, "orders")
    arrive("03/05/resent.csv.gz", gzip.compress(first.encode()))
    assert len(raw.dicts()) == 8
    assert orders.select("current.csv", "order_id,total") == ["1,11.50", "2,20.00", "3,30.00"]
    assert publish() == "snapshot of 3 rows (the first commit)"
    assert delta.open().metadata().partition_columns == ["day"]
    good = orders.last_batch()["batch"]

    arrive("03/07/a.csv", f"{HEADER}\n1,12,2026-03-07 09:00,2026-03-07,U\n2,,2026-03-07,,D\n")
    assert counts(orders.last_batch()) == {"updated": 1, "deleted": 1}
    assert publish() == "merged 2 keys"

    arrive("03/08/a.csv", f"{HEADER},coupon\n3,27,2026-03-08 09:00,2026-03-06,U,SPRING\n")
    assert publish() == "merged 1 keys"
    assert delta.types()["coupon"] == "string"

    with delta.following(orders) as publisher:
        orders.command(f"restore {good}")
        delta.wait_for(orders, publisher)
        arrive("03/09/a.csv", f"{HEADER}\n4,40,2026-03-09 09:00,2026-03-09,I\n")
    publish()
    assert orders.select("current.csv", "total") == ["11.50", "20.00", "30.00", "40.00"]
    assert publish() == "already published"
    delta.assert_every_version_is_a_batch(orders)


def test_one_feed_is_split_by_bucket_between_two_stores(mounts, delta):
    schema, commands = recipes("Several stores, one Delta table")
    names = re.findall(r"--shard (\w+)", commands)
    shards = {name: mounts(name).table(schema.replace("= 0", f"= {number}"), "orders")
              for number, name in enumerate(names)}
    inserts = "".join(f"{key},1,I\n" for key in range(100))
    deletes = "".join(f"0{key},,D\n" for key in range(50))
    for rows, left in (inserts, range(100)), (deletes, range(50, 100)):
        for name, table in shards.items():
            table.deliver("order_id,total,op\n" + rows)
            delta.publish(table, "--shard", name)
        delta.assert_holds(**shards)
        keys = [[int(row["order_id"]) for row in table.dicts()] for table in shards.values()]
        assert sorted(keys[0] + keys[1]) == list(left) and all(keys)


@pytest.fixture
def delta_in_s3(s3, tmp_path):
    """Good for two commits and no merge: deltalake refuses rclone's listings and ranged reads."""
    return Delta("s3://lake/orders", tmp_path / "s3/lake/orders")


def test_a_snapshot_and_an_append_reach_a_bucket(delta_in_s3, mount):
    table = mount.table("PRIMARY KEY id PARTITIONED BY p")
    table.deliver("id,p\n1,a\n")
    delta_in_s3.publish(table)
    table.append("2,b\n")
    assert delta_in_s3.publish(table) == "appended 1 rows"
    assert delta_in_s3.publish(table) == "already published"


def test_a_renamed_partition_column_reaches_a_bucket(delta_in_s3, mount):
    table = mount.table("PRIMARY KEY id PARTITIONED BY p")
    table.deliver("id,p\n1,a\n2,b\n")
    delta_in_s3.publish(table)
    table.define("CREATE TABLE t (id text, q text FORMERLY p) PRIMARY KEY id PARTITIONED BY q")
    assert delta_in_s3.publish(table).startswith("snapshot of 2 rows")


def test_a_server_that_is_down_is_named(endpoint, mount):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id\n1\n")
    done = Delta("s3://lake/orders").run(table)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("upsertfs-delta: cannot read s3://lake/orders: ")
    assert "{}:{}".format(*endpoint) in line


def test_a_wrong_secret_commits_nothing(delta_in_s3, mount, monkeypatch):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id\n1\n")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
    assert "cannot read s3://lake/orders" in delta_in_s3.refusal(table)
