"""The options of WITH (...), but for snapshots, guards and retention, which have their own."""

import gzip

import pytest
from harness import counts


@pytest.fixture
def with_options(mount):
    return lambda options, columns="": mount.table(
        f"CREATE TABLE t ({columns}) PRIMARY KEY id WITH ({options})"
    )


def test_new_columns_can_be_ignored(with_options):
    table = with_options("new_columns = 'ignore'", "v text")
    table.deliver("noise,v,id\nx,a,1\n")
    assert table.text() == "v,id\na,1\n"
    assert counts(table.deliver("noise,v,id\ny,a,1\n")) == {"unchanged": 1}


def test_new_columns_can_fail_the_file(with_options):
    table = with_options("new_columns = 'fail'", "v text")
    table.deliver("id,v\n1,a\n")
    assert "surprise" in table.deliver("id,v,surprise\n1,b,c\n", status="failed")["message"]
    assert table.text() == "v,id\na,1\n"


@pytest.mark.parametrize(
    "option, actions",
    [
        ("", ["unchanged,", "update,seen", "update,v"]),
        ("WITH (ignore_changes = '')", ["update,n", "update,seen", "update,n;v"]),
        ("WITH (ignore_changes = 'seen, n')", ["unchanged,", "unchanged,", "update,v"]),
    ],
)
def test_ignore_changes(mount, option, actions):
    table = mount.table(f"PRIMARY KEY id SEQUENCE BY n {option}")
    table.deliver("id,n,seen,v\n1,1,a,a\n2,1,a,a\n3,1,a,a\n")
    table.deliver("id,n,seen,v\n1,2,a,a\n2,1,b,a\n3,2,a,b\n")
    assert table.select("plan.csv", "load_action,changed_columns") == actions
    assert table.rows()[3] == ["3", "2", "a", "b"]


@pytest.mark.parametrize(
    "option, current, rejects",
    [
        ("reject", "a,b,v\nx,y,1\n", ["3,null_key", "4,null_key", "5,null_key"]),
        ("allow", "a,b,v\n,x,3\nx,,2\nx,y,1\n", ["5,null_key"]),
    ],
)
def test_empty_key_parts(mount, option, current, rejects):
    table = mount.table(f"PRIMARY KEY a, b WITH (empty_key_parts = '{option}')")
    table.deliver("a,b,v\nx,y,1\nx,,2\nNULL,x,3\n,,4\n")
    assert (table.text(), table.rejects()) == (current, rejects)


def test_the_default_data_names(table):
    for number, name in enumerate(["a.csv", "b.TSV", "c.Csv", "d.txt", ".e.csv", "_f.csv"]):
        table.write(f"staging/{name}", f"id\n{number}\n")
    table.deliver(gzip.compress(b"id\n6\n"), "staging/g.CSV.GZ")
    table.shell("printf 'id\\n7\\n' | zstd > staging/h.tsv.zst")
    assert table.text() == "id\n0\n1\n2\n6\n7\n"
    assert table.text("staging/d.txt") == "id\n3\n"


def test_files_names_the_data_files(with_options):
    table = with_options("files = 'ORD*, *.dat'")
    for number, name in enumerate(["ORD0305", "a.dat", "a.csv"]):
        table.write(f"staging/{name}", f"id\n{number}\n")
    assert table.text() == "id\n0\n1\n"


def test_without_a_header_the_delete_column_comes_last(mount):
    table = mount.table(
        "CREATE TABLE t (v text, id int) PRIMARY KEY id DELETE WHEN gone WITH (header = false)"
    )
    table.deliver("a,1,0\nb,2,0\n")
    table.append(",1,1\n")
    assert table.text() == "v,id\nb,2\n"


@pytest.mark.parametrize(
    "options, data, value",
    [
        ("delimiter = '~'", b"id~v\n1~a,b;c\n", "a,b;c"),
        ("quote = ''''", b"id,v\n1,'a,''b'' \"c\"'\n", "a,'b' \"c\""),
        ("escape = '\\'", b'id,v\n1,"a\\"b\\\\"\n', 'a"b\\'),
        ("escape = '\\'", b"id,v\n1,\\N\n", ""),
        ("encoding = 'windows-1252'", b"id,v\n1,\x805\n", "€5"),
        ("encoding = 'IBM037'", "id,v\n1,é\n".encode("cp037"), "é"),
        ("skip_lines = 2", b"a,b\nid,w\nid,v\n1,a\n", "a"),
        ("skip_footer = 2", b"id,v\n1,a\nTotal,1\nEnd of report\n", "a"),
        ("trailer = 'TRL,{rows}'", b"id,v\n1,a\nTRL,0001\n", "a"),
        ("short_rows = 'pad'", b"id,v\n1\n", ""),
        ("trim = true", b"id,v\n1,  a b  \n", "a b"),
        ("null = 'NA,-'", b"id,v\n1,-\n", ""),
    ],
)
def test_options_for_reading(with_options, options, data, value):
    table = with_options(options)
    assert counts(table.deliver(data)) == {"inserted": 1}
    assert table.rows() == [["id", "v"], ["1", value]]


@pytest.mark.parametrize(
    "options, row, stored",
    [
        ("date_order = 'dmy', decimal_mark = ','", "03/04/2026;1,234", "2026-04-03,1.234"),
        ("date_order = 'mdy', decimal_mark = '.'", "03/04/2026;1,234", "2026-03-04,1234"),
        ("null = 'n/a'", "n/a;n/a", ","),
    ],
)
def test_options_for_typed_values(with_options, options, row, stored):
    table = with_options(options, "id int, day date, total decimal")
    table.deliver(f"id;day;total\n1;{row}\n")
    assert table.text() == f"id,day,total\n1,{stored}\n"


def test_a_null_word_is_no_key(with_options):
    table = with_options("null = 'NA'")
    table.deliver("id,v\nNA,a\n1,b\n")
    assert table.rejects() == ["2,null_key"]


def test_padding_does_not_excuse_a_long_row(with_options):
    table = with_options("short_rows = 'pad'")
    table.deliver("id,v\n1\n2,a,b\n")
    assert table.rejects() == ["3,field_count"]


@pytest.mark.parametrize("ending", ["", "TRL,1\n", "TRL,3\n", "TRL,2\n3,c\n", "TRL,\n"])
def test_a_missing_or_wrong_trailer_fails_the_file(with_options, ending):
    table = with_options("trailer = 'TRL,{rows}'")
    assert "trailer" in table.deliver("id,v\n1,a\n2,b\n" + ending, status="failed")["message"]
    assert table.dicts() == []


@pytest.mark.parametrize("marker", ["a.done", "a.csv.done"])
def test_a_done_marker_delivers_its_file(mount, with_options, marker):
    table = with_options("done_marker = '.done'")
    table.write("staging/a.csv", "id\n1\n")
    table.write("staging/a.csv", "2\n", "ab")
    table.write("staging/b.csv", "id\n3\n")
    mount.remount()
    assert table.dicts() == []
    table.shell(f"touch staging/{marker}")
    assert table.text() == "id\n1\n2\n"
    assert table.select("audit.csv", "file") == ["schema.sql", "staging/a.csv"]
    assert "b.csv" in table.text("status.txt")


def test_without_a_header_no_field_is_due_for_an_undeclared_soft_delete_column(mount):
    table = mount.table(
        "CREATE TABLE t (id int, v text) PRIMARY KEY id DELETE WHEN op = 'D'"
        " WITH (header = false, soft_delete = 'live')"
    )
    table.deliver("1,a,I\n")
    table.deliver("1,a,D\n2,b,I\n")
    assert table.text() == "id,v,live\n1,a,0\n2,b,1\n"


def test_without_a_header_a_file_of_no_rows_is_an_empty_batch(mount):
    table = mount.table("CREATE TABLE t (id int, v text) WITH (header = false, skip_lines = 1)")
    assert counts(table.deliver("Number,Value\n")) == {}
    table.append("1,a\n")
    assert table.text() == "id,v\n1,a\n"


def test_a_file_that_skip_lines_uses_up_names_the_option(with_options):
    table = with_options("skip_lines = 2")
    assert "skip_lines" in table.deliver("id,v\n1,a\n", status="failed")["message"]


def test_the_advice_for_japanese_files_keeps_a_backslash(mount):
    schema = "PRIMARY KEY id WITH (escape = '\\', encoding = '%s')"
    table = mount.table(schema % "Shift_JIS")
    assert "'cp932'" in table.last_batch()["message"]
    assert "'cp932'" in table.define(schema % "japanese", "failed")["message"]
    table.define(schema % "cp932")
    table.deliver("id,v\n東,\\N\n".encode("cp932"))
    assert table.text() == "id,v\n東,\n"
