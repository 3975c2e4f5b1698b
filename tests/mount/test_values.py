"""Values: how they are checked, spelled and compared."""

import pytest
from harness import counts, format_csv


def test_undeclared_values_are_kept_as_written(table):
    values = ["007", "1.10", "NA", "NULL", "\\N", "9" * 30, " x ", "1e3", "TRUE", 'a"b,\r\nc', "é"]
    rows = [["id", "v"], *([f"{key:02}", value] for key, value in enumerate(values))]
    table.deliver(format_csv(rows))
    assert table.text() == format_csv(rows)


SPELLINGS = {
    "bigint": {"007": "7", "7.0": "7", " -3 ": "-3", "NULL": "", "\\N": "", "": ""},
    "decimal(6,2)": {"1.5": "1.50", "1,234.50": "1234.50", "1.2e3": "1200.00", "-0": "0.00"},
    "decimal": {"1.10": "1.1", "100": "100", "0." + "1" * 40: "0." + "1" * 40},
    "double": {"1e-7": "0.0000001", "2.50": "2.5", "1.2e3": "1200"},
    "boolean": {"T": "true", "0": "false", "yes": "true", "FALSE": "false"},
    "date": dict.fromkeys(["2026/03/05", "05.03.2026", "5 Mar 2026", "05-MAR-2026"], "2026-03-05"),
    "timestamp": {
        "2026-03-05T10:00:00.120Z": "2026-03-05 10:00:00.12",
        "2026-03-05 00:30:00+02:00": "2026-03-04 22:30:00",
        "2026-03-05 3:04 PM": "2026-03-05 15:04:00",
        "2026-03-05 10:00:00.123456789": "2026-03-05 10:00:00.123456789",
    },
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_a_declared_value_has_one_spelling_in_any_locale_and_zone(mount, kind):
    mount.remount(environment={"TZ": "XST-13", "LC_ALL": "de_DE.UTF-8"})
    table = mount.table(f"CREATE TABLE t (id int PRIMARY KEY, v {kind})")
    table.deliver(format_csv([["id", "v"], *enumerate(SPELLINGS[kind])]))
    assert table.select("current.csv", "v") == list(SPELLINGS[kind].values())


@pytest.mark.parametrize(
    "kind, value, hint",
    [
        ("bigint", "7.5", "7.5"),
        ("bigint", "9223372036854775808", "9223372036854775808"),
        ("bigint", "7.31E+15", "7.31E+15"),
        ("decimal(4,2)", "1.005", "1.005"),
        ("decimal(4,2)", "100", "100"),
        ("decimal", "12,5", "decimal_mark"),
        ("decimal", "1,234", "decimal_mark"),
        ("double", "NaN", "NaN"),
        ("boolean", "maybe", "maybe"),
        ("date", "2026-02-29", "2026-02-29"),
        ("date", "03/04/2026", "date_order"),
        ("date", "25/04/2026", "date_order"),
        ("timestamp", "2026-03-05 25:00", "25:00"),
    ],
)
def test_a_value_that_does_not_fit_rejects_its_row(mount, kind, value, hint):
    table = mount.table(f"CREATE TABLE t (id int PRIMARY KEY, v {kind})")
    table.deliver(format_csv([["id", "v"], [1, value], [2, ""]]))
    assert table.text() == "id,v\n2,\n"
    assert table.select("rejects.csv", "line,column,error") == ["2,v,bad_value"]
    assert hint in table.dicts("rejects.csv")[0]["message"]


def test_not_null_rejects_a_row_that_would_leave_the_column_empty(mount):
    table = mount.table("CREATE TABLE t (id int PRIMARY KEY, v text NOT NULL, w text)")
    table.deliver("id,v\n1,a\n2,\n")
    assert table.rejects() == ["3,not_null"]
    assert counts(table.deliver("id,w\n1,kept\n3,lacks v\n")) == {"updated": 1, "rejected": 1}
    assert table.rejects() == ["3,not_null"]
    assert table.text() == "id,v,w\n1,a,kept\n"


def test_a_default_fills_only_a_column_that_the_file_lacks(mount):
    table = mount.table("CREATE TABLE t (id int PRIMARY KEY, v text DEFAULT 'a,b')")
    table.deliver("id,v\n1,\n")
    table.deliver("id\n1\n2\n")
    assert table.text() == 'id,v\n1,\n2,"a,b"\n'


def test_an_empty_key_rejects_its_row(table):
    table.deliver('id,v\n,a\nNULL,b\n\\N,c\n  ,d\n"",e\nok,f\n')
    assert table.rejects() == [f"{line},null_key" for line in range(2, 7)]
    assert table.text() == "id,v\nok,f\n"


def test_keys_lose_surrounding_spaces(table):
    assert counts(table.deliver("id,v\n a ,1\na,2\nA,3\n")) == {"inserted": 2, "duplicates": 1}
    assert table.text() == "id,v\nA,3\na,2\n"


@pytest.mark.parametrize(
    "kind, ordered",
    [
        ("text", ["10", "9", "B", "a", "a b", "ab", "z", "é"]),
        ("bigint", ["-9223372036854775808", "-10", "-9", "0", "9", "10", "9223372036854775807"]),
        ("decimal", ["-10.5", "-10", "-0.01", "0", "0.001", "0.01", "9.99", "10"]),
        ("boolean", ["false", "true"]),
        ("date", ["1969-12-31", "1970-01-01", "2026-03-05"]),
        ("timestamp", ["1960-01-01 00:00:00", "2026-03-05 10:00:00", "2026-03-05 10:00:00.5"]),
    ],
)
def test_keys_are_ordered_by_type(mount, kind, ordered):
    table = mount.table(f"CREATE TABLE t (id {kind} PRIMARY KEY)")
    table.deliver("\n".join(["id", *reversed(ordered)]))
    assert table.select("current.csv", "id") == ordered


def test_composite_keys_are_ordered_column_by_column(mount):
    table = mount.table("CREATE TABLE t (n int, name text) PRIMARY KEY name, n")
    table.deliver("n,name\n1,a b\n10,a\n9,a\n1,a!\n")
    assert table.text() == "n,name\n9,a\n10,a\n1,a b\n1,a!\n"
    assert table.rows("plan.csv")[0][:3] == ["name", "n", "load_action"]


@pytest.mark.parametrize(
    "older, newer",
    [
        ("9", "10"),
        ("-2", "-1.5"),
        ("9" * 29 + "8", "9" * 30),
        ("2026-03-05", "2026-03-05 00:00:01"),
        ("2026-03-05T12:00:00+05:00", "2026-03-05T08:00:00Z"),
    ],
)
def test_an_undeclared_sequence_compares_as_a_number_or_a_time(mount, older, newer):
    table = mount.table("PRIMARY KEY id SEQUENCE BY n")
    table.deliver(f"id,n,v\n1,{newer},new\n1,{older},old\n")
    assert counts(table.deliver(f"id,n,v\n1,{older},old\n")) == {"late": 1}
    assert table.text() == f"id,n,v\n1,{newer},new\n"


def test_the_first_sequence_value_settles_its_kind_for_good(mount):
    table = mount.table("PRIMARY KEY id SEQUENCE BY n")
    table.deliver("id,n\n1,soon\n2,5\n3,2026-03-05\n4,\n")
    assert table.rejects() == ["2,bad_sequence", "4,bad_sequence", "5,bad_sequence"]
    assert "type" in table.dicts("rejects.csv")[0]["message"]
    mount.remount()
    table.deliver("id,n\n5,2026-03-05\n6,6\n")
    assert table.rejects() == ["2,bad_sequence"]


def test_a_proposal_settles_nothing(mount):
    table = mount.table("PRIMARY KEY id SEQUENCE BY n")
    table.propose("id,n,extra\n1,5,x\n")
    table.deliver("id,n\n1,2026-03-05\n")
    assert table.text() == "id,n\n1,2026-03-05\n"


def test_an_empty_or_absent_later_sequence_ranks_lowest(mount):
    table = mount.table("PRIMARY KEY id SEQUENCE BY n, m")
    table.deliver("id,n,m,v\n1,1,-5,a\n1,1,,b\n")
    assert counts(table.deliver("id,n,v\n1,1,c\n")) == {"late": 1}
    assert table.text() == "id,n,m,v\n1,1,-5,a\n"


@pytest.mark.parametrize("test", ["gone", "gone = 1", "gone = true"])
def test_the_words_of_a_delete_flag(mount, test):
    table = mount.table(f"PRIMARY KEY id DELETE WHEN {test}")
    words = ["1", "true", "T", "Yes", "y", "0", "false", "f", "NO", "n", "", "NULL", "2"]
    batch = table.deliver(format_csv([["id", "gone"], *enumerate(words)]))
    assert counts(batch) == {"delete_noops": 5, "inserted": 7, "rejected": 1}
    assert table.text() == "id\n10\n11\n5\n6\n7\n8\n9\n"


@pytest.mark.parametrize(
    "test, kept",
    [("op = 'D'", "245"), ("op IN ('d', 'x')", "45"), ("op IS NOT NULL", "45")],
)
def test_other_delete_tests(mount, test, kept):
    table = mount.table(f"PRIMARY KEY id DELETE WHEN {test}")
    table.deliver("id,op\n1,D\n2,X\n3,d\n4,\n5,NULL\n")
    assert table.rows() == [["id"], *map(list, kept)]
