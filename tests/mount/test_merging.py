"""Snapshots of a part, partial rows, $occurrence and versions."""

import itertools

import pytest
from formats import workbook
from harness import Mount, counts, format_csv, numbered, thaw
from hypothesis import given
from hypothesis import strategies as st

SCOPED = "PRIMARY KEY id SEQUENCE BY n WITH (load = 'snapshot', snapshot_by = 'region')"
PARTIAL = "PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone WITH (load = 'partial'{})"
NUMBERED = "PRIMARY KEY fare, nth MAP_COLUMNS_BY_NAME $occurrence AS nth"


@pytest.mark.parametrize("schema, says", [
    ("PRIMARY KEY id WITH (snapshot_by = 'r')", "load = 'snapshot'"),
    ("PRIMARY KEY id WITH (load = 'snapshot', snapshot_by = 'id')", "has the whole key"),
    ("PRIMARY KEY id SELECT id WITH (load = 'snapshot', snapshot_by = 'r')", "SELECT does not"),
    ("WITH (load = 'partial')", "key"),
    ("PRIMARY KEY id WITH (keep = 'k')", "load = 'partial'"),
    (PARTIAL.format(", soft_delete = 'live'"), "soft_delete"),
    (PARTIAL.format(", ignore_changes = 'a'"), "ignore_changes"),
    ("CREATE TABLE t (a text NOT NULL) " + PARTIAL.format(""), "NOT NULL"),
    ("PRIMARY KEY id WITH (versions = true)", "SEQUENCE BY"),
    ("PRIMARY KEY id SEQUENCE BY n WITH (versions = true, load = 'snapshot')", "snapshot"),
    ("PRIMARY KEY nth, a MAP_COLUMNS_BY_NAME $occurrence AS nth", "last column"),
    ("PRIMARY KEY a, nth SELECT a, $occurrence AS nth EXPECT nth < 3", "last column"),
    ("CREATE TABLE t (nth text) " + NUMBERED, "bigint"),
    ("PRIMARY KEY id WITH (directory_marker = 'done.csv')", "data file"),
])
def test_options_that_make_no_sense_together_are_refused(mount, schema, says):
    assert says in mount.table().define(schema, "failed")["message"]


@pytest.mark.parametrize("schema", [SCOPED, PARTIAL.format(""), NUMBERED])
def test_an_old_store_needs_an_upgrade(tmp_path, schema):
    thaw("format-2", tmp_path)
    with Mount(tmp_path) as mount:
        assert "upsertfs upgrade" in mount.table().define(schema, "failed")["message"]


@pytest.fixture
def regions(mount):
    table = mount.table(SCOPED)
    table.deliver("id,region,n\n" + numbered(1000, "big,5") + numbered(30, "small,5", 1000))
    return table


def test_the_guard_counts_within_each_region(regions):
    data = "id,region,n\n" + numbered(1000, "big,6") + numbered(10, "small,6", 1000)
    assert "small" in regions.deliver(data, "staging/b.csv", "held")["message"]
    assert counts(regions.approve("b.csv"))["snapshot_deletes"] == 20


def test_the_guard_counts_across_regions(mount):
    table = mount.table(SCOPED)
    rows = [f"{key},r{key // 4},1\n" for key in range(80)]
    table.deliver("id,region,n\n" + "".join(rows))
    table.deliver("id,region,n\n" + "".join(rows[::2]), status="held")


def test_each_region_has_its_own_clock(regions):
    regions.deliver("id,region,n\n" + numbered(1000, "big,9"))
    regions.deliver("id,region,n\n" + numbered(29, "small,6", 1000))
    regions.deliver("id,region,n\n" + numbered(999, "big,7"), status="held")
    assert regions.last_batch()["snapshot_deletes"] == "1"


def test_a_file_must_have_the_region_and_a_rejected_row_mentions_none(regions):
    assert "region" in regions.deliver("id,n\n1,6\n", status="failed")["message"]
    batch = regions.deliver("id,region,n\n" + numbered(1000, "big,6") + "001000,small,x\n")
    assert counts(batch) == {"unchanged": 1000, "rejected": 1}


def test_the_slower_of_two_feeds_is_late_only_when_nothing_of_it_is_kept(mount):
    table = mount.table(PARTIAL.format(""))
    table.deliver("id,n,a\n1,100,x\n")
    assert counts(table.deliver("id,n,b\n1,5,y\n")) == {"updated": 1}
    assert counts(table.deliver("id,n,b\n1,4,z\n")) == {"late": 1}
    assert counts(table.deliver("id,n,gone\n1,50,1\n")) == {"updated": 1}
    assert table.text() == "id,n,a,b\n1,100,x,\n"


@pytest.mark.parametrize("name, data", [
    ("b.csv", "id,n,a,b,c\n1,2,SAME,,new\n2,2,,SAME,SAME\n"),
    ("b.jsonl", '{"id": 1, "n": 2, "b": null, "c": "new"}\n{"id": 2, "n": 2, "a": ""}\n'),
    ("b.xlsx", workbook([["id", "n", "a", "b", "c"], ["1", "2", "SAME", "", "new"],
                         ["2", "2", "", "SAME", "SAME"]])),
], ids=["csv", "json", "workbook"])
def test_with_a_word_for_keep_an_empty_field_empties(mount, name, data):
    table = mount.table(PARTIAL.format(", keep = 'SAME', files = '*.csv,*.jsonl,*.xlsx'"))
    table.deliver("id,n,a,b,c\n1,1,a,b,c\n2,1,a,b,c\n")
    table.deliver(data, f"staging/{name}")
    assert table.text() == "id,n,a,b,c\n1,2,a,,new\n2,2,,b,c\n"


@pytest.mark.parametrize("options, nothing", [("", ""), (", keep = 'SAME'", "SAME")])
def test_no_value_neither_deletes_nor_is_computed_with(mount, options, nothing):
    table = mount.table("PRIMARY KEY id SEQUENCE BY n DELETE WHEN state <> 'on' "
                        "SELECT id, n, a || ' ' || b AS name, coalesce(c, 'none') AS c "
                        f"WITH (load = 'partial'{options}, files = '*.csv,*.jsonl')")
    table.deliver("id,n,a,b,c,state\n1,1,Ada,Byron,c,on\n2,1,Bo,Li,c,on\n")
    table.deliver("id,n,a,b,c,state\n1,2" + f",{nothing}" * 4 + "\n")
    table.deliver('{"id": 1, "n": 3}\n{"id": 2, "n": 3, "c": "x", "state": "off"}\n',
                  "staging/b.jsonl")
    assert table.text() == "id,n,name,c\n1,3,Ada Byron,c\n"


def test_with_keep_a_null_object_empties_what_is_within_it(mount):
    table = mount.table(PARTIAL.format(", keep = 'SAME', format = 'jsonl'"))
    table.deliver("".join(f'{{"id": {key}, "n": 1, "a": {{"b": 1}}}}\n' for key in "123"),
                  "staging/a.jsonl")
    table.deliver('{"id": 1, "n": 2, "a": null}\n{"id": 2, "n": 2, "a": null}\n{"id": 3, "n": 2}\n',
                  "staging/a.jsonl")
    assert table.select("current.csv", "a.b") == ["", "", "1"]


def test_rows_that_are_appended_to_a_removed_file_are_not_numbered_afresh(mount):
    table = mount.table(NUMBERED)
    table.deliver("fare\nbus\n")
    table.shell("exec 3>> staging/a.csv; rm staging/a.csv; echo bus >&3; exec 3>&-")
    batch = table.last_batch()
    assert (batch["status"], counts(batch)) == ("applied", {"inserted": 1, "unchanged": 1})


def test_equal_rows_are_numbered_through_appends_and_past_rejects(mount):
    table = mount.table("CREATE TABLE t (fare text, nth bigint, n int) " + NUMBERED)
    table.deliver("fare,n\nbus,1\nbus,bad\ntram,3\n")
    table.append("bus,4\n")
    assert table.text() == "fare,nth,n\nbus,1,1\nbus,3,4\ntram,1,3\n"
    batch = table.deliver("fare,n\nbus,1\nbus,2\ntram,3\nbus,4\n", "staging/b.csv")
    assert counts(batch) == {"inserted": 1, "unchanged": 3}


def test_versions_are_set_before_the_first_row_and_outlive_expiry(mount):
    schema = "PRIMARY KEY id SEQUENCE BY a, b WITH (versions = {})"
    table = mount.table(schema.format("true"))
    table.deliver("id,a,b,v\n1,2,1,new\n")
    table.deliver("id,a,b,v\n1,1,9,old\n")
    assert "versions" in table.define(schema.format("false"), "failed")["message"]
    table.command("expire 4")
    assert table.text("versions.csv") == "_start,_end,id,a,b,v\n1;9,2;1,1,1,9,old\n2;1,,1,2,1,new\n"
    assert not (mount.table("PRIMARY KEY id", "plain") / "versions.csv").exists()


ROWS = st.lists(
    st.tuples(st.integers(1, 3), st.sampled_from(["0"] * 4 + ["1"]),
              st.dictionaries(st.sampled_from("abc"), st.sampled_from(["x", "y", "", "SAME"]))),
    min_size=1, max_size=14,
)


def deliver_at_random(table, rows, data):
    """A file has one header, so only neighbours that have the same columns can share it."""
    rest = data.draw(st.permutations(rows))
    while rest:
        size = data.draw(st.integers(1, len(rest)))
        for names, group in itertools.groupby(rest[:size], key=list):
            table.deliver(format_csv([names, *(row.values() for row in group)]))
        rest = rest[size:]


@pytest.mark.parametrize("options, nothing, views", [
    ("load = 'partial'", "", ["current.csv", "versions.csv"]),
    ("load = 'partial', keep = 'SAME'", "SAME", ["current.csv", "versions.csv"]),
    ("load = 'upsert'", None, ["versions.csv"]),
])
def test_any_order_and_grouping_gives_the_same_table(mount, options, nothing, views):
    names = (f"t{number}" for number in itertools.count())
    schema = f"""CREATE TABLE t (id int, n int, a text DEFAULT 'd', b text, c text) PRIMARY KEY id
                 SEQUENCE BY n DELETE WHEN gone WITH ({options}, versions = true)"""

    @given(ROWS, st.data())
    def check(drawn, data):
        rows = [{"id": key, "n": n, "gone": gone} | dict(sorted(values.items()))
                for n, (key, gone, values) in enumerate(drawn)]
        padded = [dict.fromkeys("abc", nothing) | row for row in rows]
        in_order, shuffled = mount.table(schema, next(names)), mount.table(schema, next(names))
        for row in rows:
            in_order.deliver(format_csv([row, row.values()]))
        deliver_at_random(shuffled, rows if nothing is None else padded, data)
        for view in views:
            assert shuffled.text(view) == in_order.text(view)

    check()


def test_a_partial_row_from_before_a_delete_does_not_bring_in_a_new_default(mount):
    schema = ("CREATE TABLE t (id int, n int, v text DEFAULT '{}') PRIMARY KEY id SEQUENCE BY n "
              "DELETE WHEN gone WITH (load = 'partial')")
    table = mount.table(schema.format("old"))
    table.deliver("id,n,v,gone\n1,3,,1\n1,8,,0\n")
    table.define(schema.format("new"))
    table.deliver("id,n,v,gone\n1,1,stale,0\n1,9,,0\n")
    assert table.text() == "id,n,v\n1,9,old\n"
