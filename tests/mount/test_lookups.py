"""`c IN table`, which asks whether another table has a live key."""

import random

import pytest
from harness import Mount, counts, numbered

ORDERS = "PRIMARY KEY id EXPECT c IN customers WITH (max_reject_percent = 100)"
UUID = "0a1b2c3d-0000-4000-8000-00000000abcd"


@pytest.mark.parametrize("kind, stored, present, absent", [
    ("text", "Ab", " Ab", "ab"),
    ("int", "7", "007", "seven"),
    ("decimal(5,2)", "1.5", "1.500", "1.501"),
    ("date", "2026-03-05", "2026/03/05", "2026-03-06"),
    ("uuid", UUID, UUID.upper(), "k" * 600),
])
def test_a_key_is_read_as_its_table_reads_it(mount, kind, stored, present, absent):
    mount.table(f"CREATE TABLE c (k {kind} PRIMARY KEY)", "customers").deliver(f"k\n{stored}\n")
    table = mount.table(ORDERS)
    table.deliver(f"id,c\n1,{present}\n2,{absent}\n3,\n4,{present}\n")
    assert table.rejects() == ["3,expect"]


@pytest.mark.parametrize("options", ["", "WITH (soft_delete = 'live')"])
def test_a_deleted_key_is_not_there(mount, options):
    customers = mount.table(f"PRIMARY KEY a, b DELETE WHEN gone {options}", "customers")
    customers.deliver("a,b,gone\n1,x,0\n2,x,0\n")
    customers.deliver("a,b,gone\n2,x,1\n")
    table = mount.table("SELECT (a, b) IN customers AS known")
    table.deliver("a,b\n1,x\n2,x\n1,y\n")
    assert table.text() == "known\ntrue\nfalse\nfalse\n"


def test_undo_keeps_the_answers_of_their_time(mount):
    customers = mount.table("PRIMARY KEY k DELETE WHEN gone", "customers")
    customers.deliver("k,gone\nold,0\n")
    table = mount.table(ORDERS)
    for key in "ab":
        table.deliver(f"id,c\n{key},old\n", f"staging/{key}.csv")
    table.deliver("id,c\n1,old\n2,new\n")
    table.append("3,new\n4,old\n")
    customers.deliver("k,gone\nold,1\nnew,0\n")
    table.command("undo 2")
    assert table.select("current.csv", "id") == ["1", "4", "b"]

    customers.path.rename(mount.root / "other")
    table.command("undo 3")
    assert table.select("current.csv", "id") == ["1", "4"]
    assert 'no table "customers"' in table.deliver("id,c\n5,new\n", status="failed")["message"]


def test_a_table_can_look_in_itself_and_in_a_follower(mount):
    raw = mount.table("CREATE TABLE raw ()", "raw")
    mount.table("PRIMARY KEY k FROM raw", "customers")
    table = mount.table("PRIMARY KEY id WHERE c IN customers AND id NOT IN t")
    raw.deliver("k\na\nb\n")
    table.deliver("id,c\n1,a\n2,z\n")
    table.deliver("id,c\n1,b\n2,b\n")
    assert table.text() == "id,c\n1,a\n2,b\n"


@pytest.mark.parametrize("schema, says", [
    ("EXPECT c IN nothing", 'there is no table "nothing"'),
    ("EXPECT c IN log", "has no key"),
    ("EXPECT c IN pairs", "has 2 columns"),
    ("CREATE TABLE t (x text, y text, FOREIGN KEY (x, y) REFERENCES pairs (b, a)) "
     "WITH (constraints = 'enforce')", 'column 1 of that is "a"'),
])
def test_a_lookup_must_fit_its_table(mount, schema, says):
    mount.table("CREATE TABLE log ()", "log")
    mount.table("PRIMARY KEY a, b", "pairs")
    assert says in mount.table().define(schema, "failed")["message"]


@pytest.mark.threads
@pytest.mark.parametrize("size, path", [(10, "keys_in_memory"), (470, "keys_on_disk")])
def test_many_questions_from_several_threads(tmp_path, size, path):
    asked = random.Random(1).choices(range(80000), k=8000)
    with Mount(tmp_path, "small=1,sample=4,chunk=9000", "memory=64M") as mount:
        customers = mount.table("PRIMARY KEY k", "customers")
        customers.deliver("k\n" + "".join(f"{key:0{size}}\n" for key in range(0, 80000, 2)))
        table = mount.table(ORDERS)
        table.deliver("id,c\n" + numbered(1, ""), "staging/first.csv")
        mount.paths_taken()
        batch = table.deliver("id,c\n" + "".join(f"{n},{c:0{size}}\n" for n, c in enumerate(asked)))
        assert mount.paths_taken() >= {"chunk", path}
        wanted = [str(n) for n, c in enumerate(asked) if c % 2 == 0]
        assert counts(batch) == {"inserted": len(wanted), "rejected": len(asked) - len(wanted)}

        customers.command("restore 1")
        table.command("undo 2")
        assert table.select("current.csv", "id") == sorted(wanted)


@pytest.mark.parametrize("path, change", [("staging/2.csv", "v,gone\nx,1\n"),
                                          ("control", "restore 1\n")])
def test_a_follower_that_is_behind_gets_the_answers_of_each_files_time(mount, path, change):
    allowed = mount.table("PRIMARY KEY v DELETE WHEN gone", "allowed")
    allowed.deliver("v,gone\nx,0\n")
    leader = mount.table("PRIMARY KEY id", "leader")
    follower = mount.table("PRIMARY KEY id FROM leader EXPECT v IN allowed", "follower")
    leader.write("staging/1.csv", "id,v\n" + numbered(300_000))
    leader.write("staging/2.csv", "id,v\nlast,x\n")
    allowed.write(path, change)
    assert follower.text("keys/last/current.csv") == "id,v\nlast,x\n"
