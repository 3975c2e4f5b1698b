"""FROM: tables that are fed with another table's files."""

import errno
import os

import pytest
from harness import Table, counts, numbered, raises_errno


@pytest.fixture
def raw(mount):
    raw = mount.table("CREATE TABLE raw ()", "raw")
    raw.deliver("order,customer,status\n1,ana,new\n2,bo,new\n")
    return raw


def test_a_follower_gets_past_and_future_files_once_each(mount, raw):
    raw.append("1,ana,paid\n")
    orders = mount.table('PRIMARY KEY "order" FROM lake.raw', "orders")
    assert orders.select("current.csv", "order,status") == ["1,paid", "2,new"]
    mount.remount()
    raw.deliver("status;order\nsent;2\n", "staging/b.csv")
    assert orders.select("current.csv", "order,status") == ["1,paid", "2,sent"]
    assert orders.select("audit.csv", "rows")[1:] == ["2", "1", "1"]


def test_a_follower_gets_only_applied_files(mount, raw):
    copy = mount.table("CREATE TABLE t () FROM raw")
    raw.propose("order\n8\n", "review/b.csv")
    raw.deliver('order\n"9\n', "staging/c.csv", "failed")
    raw.deliver(raw.text("staging/a.csv") + "3,cy,new\n")
    assert copy.text() == raw.text()
    raw.approve("b.csv")
    assert copy.select("current.csv", "order") == ["1", "2", "3", "8"]


def test_fan_out_and_chains_read_the_files_under_their_own_definitions(mount, raw):
    orders = mount.table(
        "PRIMARY KEY id MAP_COLUMNS_BY_NAME \"order\" AS id FROM raw WITH (new_columns = 'ignore')",
        "orders",
    )
    customers = mount.table("PRIMARY KEY customer FROM raw", "customers")
    statuses = mount.table("PRIMARY KEY status FROM orders", "statuses")
    raw.append("3,ana,paid\n")
    assert statuses.select("current.csv", "status,order") == ["new,2", "paid,3"]
    assert customers.select("current.csv", "customer,order") == ["ana,3", "bo,2"]
    assert orders.text() == "id\n1\n2\n3\n"


@pytest.mark.threads
def test_a_followers_views_wait_until_it_has_caught_up(mount):
    raw = mount.table("CREATE TABLE raw ()", "raw")
    middle = mount.table("PRIMARY KEY id FROM raw", "middle")
    last = mount.table("PRIMARY KEY id FROM middle", "last")
    for version in range(10):
        data = "id,v\n" + numbered(5000, version)
        raw.write(f"staging/{version}.csv", data)
        assert last.text() == middle.text() == data


def test_a_snapshot_follower_gets_the_whole_file(mount, raw):
    snapshot = mount.table("PRIMARY KEY customer FROM raw WITH (load = 'snapshot')")
    raw.append("3,cy,new\n")
    assert counts(snapshot.last_batch()) == {"unchanged": 2, "inserted": 1}


def test_a_file_that_the_follower_refuses_waits_in_its_review(mount, raw):
    customers = mount.table("PRIMARY KEY customer FROM raw")
    raw.deliver("order\n3\n", "staging/b.csv")
    raw.append("4,cy,new\n")
    assert customers.select("audit.csv", "status")[1:] == ["applied", "failed", "applied"]
    assert customers.text("review/b.csv") == "order\n3\n"


def test_undone_files_are_left_out(mount, raw):
    raw.deliver("order\nbad\n", "staging/bad.csv")
    raw.append("3,cy,new\n")
    raw.command("undo 3")
    assert mount.table("CREATE TABLE t () FROM raw").text() == raw.text()


@pytest.mark.parametrize("line", ["restore 2", "undo 3"])
def test_later_restores_do_not_follow(mount, raw, line):
    copy = mount.table("CREATE TABLE t () FROM raw")
    raw.append("3,cy,new\n")
    raw.append("4,di,new\n")
    raw.command(line)
    raw.append("5,ed,new\n")
    assert copy.select("current.csv", "order") == ["1", "2", "3", "4", "5"]


def test_the_event_date_is_that_of_the_first_delivery(mount, days_ago):
    mount.remount(environment=days_ago(3))
    day = mount.table("CREATE TABLE raw ()", "raw").deliver("v\na\n")["time"][:10]
    mount.remount()
    follower = mount.table("MAP_COLUMNS_BY_NAME $event_date AS day, $file_name AS file FROM raw")
    assert follower.text() == f"day,file,v\n{day},a.csv,a\n"
    assert follower.last_batch()["time"][:10] > day


@pytest.mark.parametrize("source", ["nowhere", "raw", "second"])
def test_a_missing_table_or_a_cycle_is_refused(mount, raw, source):
    mount.table("CREATE TABLE t () FROM raw", "first")
    mount.table("CREATE TABLE t () FROM first", "second")
    assert source in raw.define(f"CREATE TABLE raw () FROM {source}", "failed")["message"]
    assert len(raw.dicts()) == 2


def test_a_table_whose_start_has_expired_is_refused(mount, raw):
    raw.append("3,cy,new\n")
    raw.command("expire 3")
    assert "expired" in mount.table().define("CREATE TABLE t () FROM raw", "failed")["message"]


def test_a_followed_table_can_be_dropped_only_once_detached(mount, raw):
    follower = mount.table("PRIMARY KEY customer FROM raw", "follower")
    with raises_errno(errno.EINVAL):
        raw.command("drop raw")
    assert "follower" in raw.last_batch()["message"]
    follower.define("PRIMARY KEY customer")
    raw.append("3,cy,new\n")
    raw.write("control", "drop raw\n")
    mount.remount()
    assert follower.select("current.csv", "customer") == ["ana", "bo"]
    assert follower.select("events.csv", "order") == ["1", "2"]
    assert follower.text("batches/2/source").endswith("2,bo,new\n")


def test_editing_a_follower_or_renaming_its_source_repeats_nothing(mount, raw):
    copy = mount.table("CREATE TABLE t () FROM raw")
    copy.define("CREATE TABLE t () FROM raw WITH (trim = true)")
    renamed = Table(raw.path.rename(mount.root / "renamed"))
    mount.remount()
    renamed.append("3,cy,new\n")
    assert copy.text() == renamed.text()


def test_replay_under_a_corrected_key_and_swap(mount):
    orders = mount.table("PRIMARY KEY id", "orders")
    orders.deliver("id,line,total\n10,1,5\n10,2,6\n9,1,7\n")
    schema = "CREATE TABLE t (id int, line int, total decimal(4,2)) PRIMARY KEY id, line"
    fixed = mount.table(schema + " FROM orders", "fixed")
    fixed.define(schema)
    fixed.shell("cd .. && mv orders old && mv fixed orders && echo drop old > old/control")
    orders.deliver("id,line,total\n9,2,8\n")
    assert os.listdir(mount.root) == ["orders"]
    assert orders.text() == "id,line,total\n9,1,7.00\n9,2,8.00\n10,1,5.00\n10,2,6.00\n"


def test_a_follower_of_a_keyed_table_gets_its_losing_and_rejected_rows_too(mount, table):
    table.deliver("id,v\n1,a\n1,b\n,c\n")
    assert mount.table("CREATE TABLE t () FROM t", "all").text() == "id,v\n1,a\n1,b\n,c\n"


def test_a_follower_reads_an_append_under_its_own_options(mount, raw):
    follower = mount.table("PRIMARY KEY customer FROM raw WITH (null = 'new')")
    raw.deliver("Report\ncustomer;status\ncy;old\n", "staging/b.csv")
    raw.append("di;new\n", "staging/b.csv")
    assert follower.select("current.csv", "customer,status") == ["ana,", "bo,", "cy,old", "di,"]


@pytest.mark.parametrize("line", ["restore 2", "undo 3"])
def test_a_follower_says_when_its_leader_has_taken_files_back(mount, raw, line):
    raw.command("plan restore 1")
    raw.command("restore 2")
    raw.append("3,cy,new\n")
    copy = mount.table("CREATE TABLE t () FROM raw")
    assert "leader" not in copy.text("status.txt")
    raw.command(line.replace("3", "5"))
    assert "Its leader, raw, was restored or undone" in copy.text("status.txt")
    assert "control: applied, batch 6" in copy.text("status.txt")
    copy.define("CREATE TABLE t ()")
    copy.define("CREATE TABLE t () FROM raw")
    assert "Its leader, raw, was restored or undone" in copy.text("status.txt")


@pytest.mark.parametrize("clause", ["", " FROM raw WITH (null = 'new')"])
def test_a_followers_new_definition_comes_after_the_files_that_were_there(mount, raw, clause):
    for number in range(200):
        raw.write("staging/a.csv", f"{number},cy,new\n", "ab")
    copy = mount.table()
    with open(copy / "schema.sql", "w") as first:
        first.write("CREATE TABLE t () FROM raw")
    copy.define("CREATE TABLE t ()" + clause)
    assert copy.text() == raw.text()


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
