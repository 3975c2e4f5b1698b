"""A table's columns, types and partitions can change, and a follower can take files as read."""

import errno

import pytest
from harness import Mount, counts, raises_errno, thaw


def declared(columns, clauses="PRIMARY KEY id"):
    return f"CREATE TABLE t ({columns}) {clauses}"


def test_a_renamed_column_keeps_its_values_and_takes_any_of_its_names(mount):
    table = mount.table(declared("id int, amt decimal(6,2)"))
    table.deliver("id,amt\n1,$5\n2,6\n")
    table.deliver("id,amt\n2,7\n")
    table.define(declared('code int FORMERLY id, total decimal(6,2) FORMERLY (amt, "Unit Price")',
                          "PRIMARY KEY code"))
    table.deliver("ID,unit_price\n3,8\n")
    table.deliver("code,total\n4,9\n5,€1\n")
    assert table.rejects() == ["3,bad_value"]
    assert table.text() == "code,total\n1,5.00\n2,7.00\n3,8.00\n4,9.00\n"
    assert table.select("keys/2/history.csv", "total") == ["6.00", "7.00"]
    assert "twice" in table.deliver("id,amt,total\n6,1,2\n", status="failed")["message"]
    table.command("undo 3")
    assert table.rows()[2] == ["2", "6.00"]


@pytest.mark.parametrize("schema, cause", [
    (declared("id text, b text FORMERLY a, a text"), "another use"),
    (declared("id text, b text FORMERLY a, c text FORMERLY A"), "another use"),
    (declared("code text FORMERLY id"), "another use"),
    (declared("id text, b text FORMERLY a"), "has both"),
    (declared("code int FORMERLY id", "PRIMARY KEY code"), "AS READ"),
])
def test_a_rename_that_would_mix_columns_is_refused(table, schema, cause):
    table.deliver("id,a,b\n1,x,y\n")
    assert cause in table.define(schema, "failed")["message"]
    assert table.text() == "id,a,b\n1,x,y\n"


def test_a_rename_without_formerly_gets_a_hint_that_can_be_followed(mount):
    table = mount.table(declared("id int, amt int"))
    table.deliver("id,amt\n1,5\n")
    assert "FORMERLY" in table.define(declared("id int, amount int"))["message"]
    assert table.define(declared("id int, amount int FORMERLY amt"))["message"] == ""
    assert table.text() == "id,amount\n1,5\n"


@pytest.mark.parametrize("old, new, options, value, spelled", [
    ("decimal(4,1)", "decimal(12,2)", "", "12.5", "12.50"),
    ("decimal(4,1)", "bigint", "", "12", "12"),
    ("decimal(4,1)", "decimal(9,3)", "WITH (decimal_mark = ',')", '"1,5"', "1.500"),
    ("text", "decimal(9,3)", "WITH (decimal_mark = ',')", '"1,5"', "1.500"),
    ("text", "date", "WITH (date_order = 'dmy')", "03/04/2026", "2026-04-03"),
    ("text", "date FORMAT '%Y%d%m'", "", "20260304", "2026-04-03"),
    ("text", "bigint", "", " NULL ", ""),
    ("text", "boolean", "", "Y", "true"),
    ("date", "timestamp", "", "2026-03-04", "2026-03-04 00:00:00"),
    ("bigint", "text", "", "7", "7"),
])
def test_a_new_type_spells_values_as_a_file_would(mount, old, new, options, value, spelled):
    table = mount.table(declared(f"id int, v {old}") + f" {options}")
    table.deliver(f"id,v\n1,{value}\n2,\n")
    before = table.rows()[1][1]
    batch = table.define(declared(f"id int, v {new}") + f" {options}")
    assert table.select("current.csv", "v") == [spelled, ""]
    assert counts(batch) == ({} if before == spelled else {"updated": 1})
    assert table.select("batches/3/changes.csv", "v") == [before, spelled] * (before != spelled)
    assert table.select("batches/2/current.csv", "v") == [before, ""]
    assert counts(table.deliver(f"id,v\n1,{value}\n")) == {"unchanged": 1}


def test_values_that_do_not_fit_refuse_the_type_a_restore_and_an_undo(table):
    table.deliver("id,v\na,1\nb,01\n")
    table.deliver("id,v\nb,soon\n", "staging/b.csv")
    message = table.define(declared("id text, v int"), "failed")["message"]
    assert '"b"' in message and '"soon"' in message
    table.deliver("id,v\nb,02\n", "staging/c.csv")
    table.define(declared("id text, v int"))
    for command in "restore 3", "undo 2", "undo 5":
        with raises_errno(errno.EINVAL):
            table.command(command)
        assert '"soon"' in table.last_batch()["message"]
        assert table.text() == "id,v\na,1\nb,2\n"
    table.command("undo 3")
    assert table.text() == "id,v\na,1\nb,2\n"
    table.command("restore 2")
    assert table.text() == "id,v\na,1\nb,1\n"


def test_the_partitioning_can_change(mount):
    table = mount.table("PRIMARY KEY id PARTITIONED BY $file_name")
    table.deliver("id,r\n1,east\n2,west\n")
    assert table.names("partitions") == ["$file_name=a.csv"]
    table.define("PRIMARY KEY id PARTITIONED BY r")
    assert table.names("partitions") == ["r=east", "r=west"]
    assert "no value" in table.define("PRIMARY KEY id PARTITIONED BY $row_number")["message"]
    table.deliver("id,r\n3,east\n", "staging/b.csv")
    assert table.names("partitions") == ["$row_number=1", "$row_number=__HIVE_DEFAULT_PARTITION__"]
    table.define("PRIMARY KEY id PARTITIONED BY $file_name")
    assert table.names("partitions") == ["$file_name=a.csv", "$file_name=b.csv"]
    table.define("PRIMARY KEY id")
    assert table.names("partitions") == []


def test_as_read_takes_each_file_under_the_options_of_its_time(mount):
    table = mount.table("PRIMARY KEY id WITH (encoding = 'latin1', skip_lines = 1, quote = '|')")
    table.deliver("report\nid,v\n1,|é,|\n".encode("latin1"))
    table.append("2,ü\n".encode("latin1"))
    table.define("PRIMARY KEY id WITH (delimiter = ';', skip_footer = 1)")
    table.deliver("id;v\n3;ñ\nend\n", "staging/b.csv")
    table.define("PRIMARY KEY id WITH (header = false)")
    table.deliver("4,d\n", "staging/c.csv")
    follower = mount.table(name="new")
    follower.write("schema.sql", "PRIMARY KEY tenant, id SELECT 'main' AS tenant, * FROM t AS READ")
    assert follower.select("current.csv", "tenant,id,v") == [
        "main,1,é,", "main,2,ü", "main,3,ñ", "main,4,d"]
    assert follower.names("review") == []


@pytest.mark.parametrize("clause, keys", [("AS READ", ["1"]), ("", list("1234"))])
def test_what_the_leader_approved_needs_no_second_approval(mount, clause, keys):
    schema = "PRIMARY KEY id WITH (load = 'snapshot', max_delete_percent = 10)"
    table = mount.table(schema)
    table.deliver("id\n1\n2\n3\n4\n")
    table.deliver("id\n1\n", "staging/b.csv", "held")
    table.approve("b.csv")
    follower = mount.table(name="new")
    follower.write("schema.sql", f"{schema} FROM t {clause}")
    assert follower.select("current.csv", "id") == keys


@pytest.mark.parametrize("schema", [
    declared("id text, w text FORMERLY v"),
    declared("id text, v int"),
    "PRIMARY KEY id FROM other AS READ",
])
def test_an_old_store_says_to_upgrade(tmp_path, schema):
    thaw("format-2", tmp_path)
    with Mount(tmp_path) as mount:
        table = mount.table("PRIMARY KEY id")
        table.deliver("id,v\n1,01\n")
        assert "upsertfs upgrade" in table.define(schema, "failed")["message"]
        assert table.text() == "id,v\n1,01\n"
