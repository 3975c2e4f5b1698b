"""partitions/: the table's rows by value, named as Hive names them."""

import pytest
from harness import format_csv


@pytest.fixture
def table(mount):
    return mount.table("PRIMARY KEY id DELETE WHEN gone PARTITIONED BY region")


def partitions(table):
    paths = (table / "partitions").rglob("current.csv")
    return {str(path.parent.relative_to(table / "partitions")): table.text(path) for path in paths}


def test_each_partition_has_its_rows_in_key_order_under_the_full_header(table):
    assert table.names("partitions") == []
    table.deliver("id,region,v\n3,east,c\n2,west,b\n1,east,a\n")
    assert partitions(table) == {
        "region=east": "id,region,v\n1,east,a\n3,east,c\n",
        "region=west": "id,region,v\n2,west,b\n",
    }
    assert not (table / "partitions/region=north").exists()
    assert not (table / "partitions/v=a").exists()


def test_a_row_moves_and_an_empty_partition_goes(mount, table):
    table.deliver("id,region,gone\n1,east,0\n2,west,0\n3,north,0\n")
    before = partitions(table)
    table.append("1,west,0\n3,,1\n")
    assert partitions(table) == {"region=west": "id,region\n1,west\n2,west\n"}
    assert not (table / "partitions/region=east").exists()
    table.command("restore 2")
    mount.remount()
    assert partitions(table) == before


def test_values_are_escaped_as_hive_does(table):
    names = {
        "": "__HIVE_DEFAULT_PARTITION__",
        "a/b=c": "a%2Fb%3Dc",
        "10:30 50%": "10%3A30 50%25",
        'é"#\n': "é%22%23%0A",
        "..": "..",
    }
    table.deliver(format_csv([["id", "region"], *enumerate(names)]))
    assert partitions(table) == {
        f"region={name}": format_csv([["id", "region"], [key, value]])
        for key, (value, name) in enumerate(names.items())
    }


def test_several_columns_nest(mount):
    table = mount.table("CREATE TABLE t (id int, day date) PRIMARY KEY id PARTITIONED BY day, shop")
    table.deliver("id,day,shop\n1,5 Mar 2026,a\n2,2026-03-05,b\n3,2026-03-06,a\n")
    assert table.names("partitions") == ["day=2026-03-05", "day=2026-03-06"]
    assert table.names("partitions/day=2026-03-05") == ["shop=a", "shop=b"]
    assert partitions(table)["day=2026-03-06/shop=a"] == "id,day,shop\n3,2026-03-06,a\n"


def test_a_table_without_a_key_by_the_date_of_delivery(mount):
    table = mount.table("CREATE TABLE t () PARTITIONED BY $event_date")
    day = table.deliver("v\nb\na\n")["time"][:10]
    (name,) = table.names("partitions")
    assert name.endswith(f"event_date={day}")
    assert table.text(f"partitions/{name}/current.csv") == table.text()


def test_a_thousand_partitions_hold_every_row_once(table):
    rows = [[f"{key:05}", f"r{key % 1000}", "x" * 140] for key in range(20000)]
    table.deliver(format_csv([["id", "region", "v"], *rows]))
    assert partitions(table) == {
        f"region=r{region}": format_csv([["id", "region", "v"], *rows[region::1000]])
        for region in range(1000)
    }


def test_an_open_partition_keeps_its_version(table):
    table.deliver("id,region\n1,east\n")
    with open(table / "partitions/region=east/current.csv") as file:
        table.deliver("id,region,v\n1,west,a\n")
        assert file.read() == "id,region\n1,east\n"


def test_a_value_too_long_for_a_name_spoils_no_listing(table):
    table.deliver(f"id,region\n1,east\n2,{'x' * 300}\n")
    listed = sum(text.count("\n") - 1 for text in partitions(table).values())
    assert listed == len(table.dicts())
