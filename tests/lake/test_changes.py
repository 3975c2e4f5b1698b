"""Each kind of change reaches the Delta table, by the cheapest way that is right."""

import pytest
from harness import format_csv, numbered


@pytest.fixture
def table(mount, delta):
    """Published as of batch 2."""
    table = mount.table("PRIMARY KEY id DELETE WHEN gone PARTITIONED BY region")
    table.deliver("id,region,v,gone\n1,east,a,0\n2,west,b,0\n3,,c,0\n")
    assert delta.publish(table) == "snapshot of 3 rows (the first commit)"
    return table


def test_many_batches_make_one_commit(table, delta):
    for line in ("1,west,x,0", "1,north,y,0", "2,,,1", "2,east,back,0", "3,,,1", "4,,new,0"):
        table.append(line + "\n")
    assert delta.publish(table) == "merged 4 keys"
    assert delta.publish(table) == "already published"
    assert delta.version() == 1


def test_inserts_are_appended(table, delta):
    table.append("4,east,d,0\n")
    table.deliver("id,gone,w\n5,0,new\n")
    assert delta.publish(table) == "appended 2 rows"


def test_batches_that_were_not_applied_are_left_out(table, delta):
    table.propose("id,v,gone,w\n1,proposed,0,x\n9,proposed,0,x\n")
    table.deliver("no_key\n1\n", "staging/b.csv", "failed")
    table.command("plan restore 1")
    assert delta.publish(table) == "appended 0 rows"


def test_changes_that_cancel_out_still_move_the_mark_and_bring_their_column(table, delta):
    table.deliver("id,gone,w\n9,0,x\n")
    table.append("9,1,\n")
    assert delta.publish(table) == "merged 1 keys"


def test_a_new_column_keeps_its_type(table, delta):
    table.define(
        "CREATE TABLE t (id text, region text, v text, price decimal(5,2), at timestamp) "
        "PRIMARY KEY id DELETE WHEN gone PARTITIONED BY region"
    )
    table.deliver("id,price,at,gone\n1,1.5,2026-03-05,0\n")
    assert delta.publish(table) == "merged 1 keys"
    assert (delta.types()["price"], delta.types()["at"]) == ("decimal(5,2)", "timestamp")


def test_a_dropped_column_goes_and_a_restore_brings_it_back(table, delta):
    table.command("drop column v")
    assert delta.publish(table) == "snapshot of 3 rows (a column was dropped, moved or renamed)"
    table.command("restore 2")
    delta.publish(table)
    assert "v" in delta.types()


def test_a_column_that_is_dropped_and_delivered_again_loses_its_old_values(table, delta):
    table.command("drop column v")
    table.deliver("id,v,gone\n1,again,0\n")
    delta.publish(table)
    assert table.select("current.csv", "v") == ["again", "", ""]


def test_undo_and_a_restore_to_nothing(table, delta):
    table.deliver("id,v,gone\n1,bad,0\n7,bad,0\n", "staging/bad.csv")
    table.deliver("id,v,gone\n2,good,0\n", "staging/good.csv")
    delta.publish(table)
    table.command("undo 3")
    delta.publish(table)
    table.command("restore 1")
    delta.publish(table)
    assert not delta.read()
    table.deliver("id,v,gone\n2,anew,0\n")
    delta.publish(table)


def test_expired_history_is_bridged_by_a_snapshot(table, delta):
    table.append("1,,,1\n")
    table.append("2,west,x,0\n")
    table.command("expire 4")
    assert delta.publish(table) == "snapshot of 2 rows (history has expired)"
    table.append("2,west,y,0\n")
    table.command("expire 5")
    assert delta.publish(table) == "merged 1 keys"


def test_a_table_without_a_key_keeps_its_duplicates(mount, delta):
    table = mount.table("CREATE TABLE t ()")
    table.deliver('v\na\na\n""\n')
    delta.publish(table)
    table.append("a\n")
    assert delta.publish(table) == "appended 1 rows"
    table.command("restore 2")
    assert delta.publish(table).endswith("(rows without a key were taken back)")


def test_a_soft_delete_is_an_update(mount, delta):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot', soft_delete = 'live')")
    table.deliver("id\n1\n2\n")
    delta.publish(table)
    table.deliver("id\n1\n3\n")
    assert delta.publish(table) == "merged 2 keys"


def test_empty_parts_of_a_key_match(mount, delta):
    table = mount.table("PRIMARY KEY a, b DELETE WHEN gone WITH (empty_key_parts = 'allow')")
    table.deliver("a,b,v,gone\n1,,x,0\n,1,x,0\n1,1,x,0\n2,,x,0\n")
    delta.publish(table)
    table.append("1,,y,0\n,1,,1\n")
    assert delta.publish(table) == "merged 2 keys"


def test_partition_values_that_need_escaping_are_not_duplicated(table, delta):
    regions = ["New York", "a/b=c", "10:30 50%", 'é"#\n', "..", "o'k"]
    for value in "xy":
        rows = [[key, region, value, 0] for key, region in enumerate(regions)]
        table.deliver(format_csv([["id", "region", "v", "gone"], *rows]))
        delta.publish(table)


def test_a_merge_into_large_files(mount, delta):
    table = mount.table("PRIMARY KEY id PARTITIONED BY p")
    table.deliver("id,p,v\n" + numbered(50000, "a,x"))
    delta.publish(table)
    table.append(numbered(20000, "b,y", start=40000))
    assert delta.publish(table) == "merged 20000 keys"


def test_nothing_is_made_until_there_are_rows(mount, delta):
    table = mount.table()
    assert delta.run(table).stdout == "nothing to publish: the table has no definition\n"
    with delta.following(table) as publisher:
        table.define("PRIMARY KEY id")
        assert delta.run(table).stdout == "nothing to publish: the table has no rows\n"
        table.define("CREATE TABLE t (id int) PRIMARY KEY id")
        table.deliver("id\n1\n")
        delta.wait_for(table, publisher)
    assert delta.types() == {"id": "long"}


@pytest.mark.parametrize("schema", [
    "PRIMARY KEY id SEQUENCE BY n WITH (load = 'partial', versions = true, {})",
    "PRIMARY KEY id SEQUENCE BY n WITH (load = 'snapshot', snapshot_by = 'v', {})",
    "PRIMARY KEY id, nth MAP_COLUMNS_BY_NAME $occurrence AS nth WITH ({})",
])
def test_the_other_ways_to_merge_are_published(mount, delta, schema):
    table = mount.table(schema.format("directory_marker = '_SUCCESS'"))
    table.deliver("id,n,v\n1,5,a\n2,5,b\n3,5,b\n")
    assert delta.publish(table) == "snapshot of 3 rows (the first commit)"
    table.shell("mkdir staging/d; cd staging/d; printf 'id,n,v,w\\n2,6,b,x\\n' > 0.csv; "
                "printf 'id,n,v,w\\n2,1,b,y\\n4,6,c,z\\n' > 1.csv; touch _SUCCESS")
    assert delta.publish(table).startswith("merged")


@pytest.mark.parametrize("old, new", [("v", "value"), ("region", "area"), ("id", "code")])
def test_a_rename_is_followed(table, delta, old, new):
    names = {"id": "id", "region": "region", "v": "v"} | {old: new}
    columns = ", ".join(f"{name} text" + f" FORMERLY {old}" * (name == new)
                        for name in names.values())
    table.define(f"CREATE TABLE t ({columns}) PRIMARY KEY {names['id']} DELETE WHEN gone "
                 f"PARTITIONED BY {names['region']}")
    assert delta.publish(table) == "snapshot of 3 rows (a column was dropped, moved or renamed)"
    assert delta.open().metadata().partition_columns == [names["region"]]
    table.append("1,west,x,0\n")
    assert delta.publish(table) == "merged 1 keys"


def test_a_dropped_partition_column_is_followed(table, delta):
    table.define("PRIMARY KEY id DELETE WHEN gone")
    table.command("drop column region")
    assert delta.publish(table).startswith("snapshot of 3 rows")
    assert delta.open().metadata().partition_columns == []


def test_a_change_of_type_is_followed(mount, delta):
    table = mount.table("CREATE TABLE t (id int, total decimal(4,1)) PRIMARY KEY id")
    table.deliver("id,total\n1,12.5\n")
    delta.publish(table)
    table.define("CREATE TABLE t (id int, total decimal(12,1)) PRIMARY KEY id")
    table.append("2,123456.5\n")
    assert delta.publish(table) == "snapshot of 2 rows (a column's type was changed)"
    assert delta.types()["total"] == "decimal(12,1)"


def test_an_erasure_is_followed(mount, table, delta):
    mount.stop()
    assert mount.run("erase", "t", "id", "2").returncode == 0
    mount.start()
    assert delta.publish(table).startswith("snapshot of 2 rows (rows were erased")
