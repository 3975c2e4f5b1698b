"""`upsertfs suggest`: its definition loads the files with no row rejected or lost."""

import gzip
import pathlib
import tempfile

import pytest
from formats import json_lines, workbook, zipped
from harness import counts, format_csv, parse_csv, upsertfs
from hypothesis import given
from hypothesis import strategies as st


def suggest(folder, files):
    for name, data in files.items():
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    done = upsertfs("suggest", *files, cwd=folder)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


@pytest.mark.parametrize("name, data, says, current", [
    ("a.csv", "zip,n,price,day,ok\n01234,1,1.50,2026-03-05,true\n01234,2,2.25,,FALSE\n",
     ["zip text, --", "n bigint", "price decimal(18,2)", "day date", "ok boolean", "KEY (n)"],
     "zip,n,price,day,ok\n01234,1,1.50,2026-03-05,true\n01234,2,2.25,,false\n"),
    ("a.txt",
     "Konto\n\nNr;Tag;Betrag €\n1;17.02.2026;-1.200,50 €\n2;01.03.2026;3,00 €\n".encode("cp1252"),
     ["windows-1252", "date_order = 'dmy'", "decimal_mark = ','", "files = '*.txt'"],
     "Nr,Tag,Betrag €\n1,2026-02-17,-1200.50\n2,2026-03-01,3.00\n"),
    ("a.csv", 'id,day,n\n1,03/04/2026,"1,250"\n', ["set date_order", "set decimal_mark"],
     'id,day,n\n1,03/04/2026,"1,250"\n'),
    ("a.csv", "shop,item,n\na,x,1\na,y,1\nb,x,1\n", ["KEY (shop, item)"],
     "shop,item,n\na,x,1\na,y,1\nb,x,1\n"),
    ("a.csv.gz", gzip.compress(b"a,b\nx,y\nx,y\n"), ["only appends"], "a,b\nx,y\nx,y\n"),
    ("a.csv", "7,Ada\n8,Bo\n", ["header = false"], "column_1,column_2\n7,Ada\n8,Bo\n"),
    ("a.csv", "id,v,w\n1,a,b\n\nMade today\n", ["skip_footer = 1"], "id,v,w\n1,a,b\n"),
    ("a.csv", "id,v,w\n1,a\n2,b,c\n", ["short_rows"], "id,v,w\n1,a,\n2,b,c\n"),
    ("a.csv", 'id,v\n1,"a\\"b"\n', ["escape"], 'id,v\n1,"a""b"\n'),
    ("a.csv", "Stock\nAs of,today\n\nid,v,w\n1,a,b\n", ["skip_lines = 2"], "id,v,w\n1,a,b\n"),
    ("a.csv", "H,20260305\n1,a,b\n2,c,d\nT,2\n", ["skip_lines = 1", "skip_footer = 1"],
     "column_1,column_2,column_3\n1,a,b\n2,c,d\n"),
    ("a.xlsx", workbook([["", "Title"], ["id", "v", "w"], ["1", "a", "b"]]), ["skip_lines = 1"],
     "id,v,w\n1,a,b\n"),
    ("a.csv", "id~v~w\n1~a, b~2\n", ["'~'"], 'id,v,w\n1,"a, b",2\n'),
    ("a.csv", "id||v\n1||a\n", ["'||'"], "id,v\n1,a\n"),
    ("a.csv", "id¦v\n1¦a\n", ["'¦'"], "id,v\n1,a\n"),
    ("a.csv", "Ada,London\nBo,Paris\n", ["If it is a row"], "Ada,London\nBo,Paris\n"),
    ("a.csv", "id,x,x\n1,a,b\n", ["several columns"], "id\n1\n"),
    ("a.csv", 'primary key,"a""b",check,$file_name,\x1b[2J\n1,2,3,4,5\n',
     ['"primary key"', "\\x1b"], 'primary key,"a""b",check,$file_name,\x1b[2J\n1,2,3,4,5\n'),
    ("a.jsonl", json_lines(["id", "n"], [[1, 1.125]]), ["format = 'jsonl'"], "id,n\n1,1.125\n"),
    ("a.xlsx", workbook([["id", "v"], ["1", "a"]]), ["format = 'xlsx'"], "id,v\n1,a\n"),
    ("a.zip", zipped({"a.txt": "id|v\n1|a\n"}), ["'*.zip,*.txt'"], "id,v\n1,a\n"),
], ids=lambda value: "")
def test_what_it_suggests(mount, tmp_path, name, data, says, current):
    schema = suggest(tmp_path, {name: data})
    assert [each for each in says if each not in schema] == [], schema
    assert "\x1b" not in schema
    table = mount.table(schema)
    assert counts(table.deliver(data, f"staging/{name}")).keys() == {"inserted"}
    assert table.text() == current


def test_the_types_and_the_key_hold_for_each_file(tmp_path):
    schema = suggest(tmp_path, {"a.csv": "id,ref,n\n1,a,1\n2,b,2\n",
                                "b.csv": "ID,ref,n\n3,a,x\n3,b,2\n"})
    assert "n text" in schema
    assert "PRIMARY KEY (ref)" in schema


@pytest.mark.parametrize("data", [b"", bytes(range(256)) * 9, None])
def test_what_cannot_be_read_is_named(tmp_path, data):
    if data is not None:
        (tmp_path / "a.csv").write_bytes(data)
    done = upsertfs("suggest", "a.csv", cwd=tmp_path)
    assert (done.returncode, done.stdout, b"a.csv" in done.stderr) == (1, b"", True)


KINDS = [["1", "2", "-3", "", "01", "+1", "1.0"], ["1.5", "1,5", "1,250", "$2", "€2", "1e3", "(4)"],
         ["2026-03-05", "5 Mar 2026", "13/03/2026", "03/13/2026", "2026-03-05T10:00Z", "NULL"],
         ["a", " a", "A", "true", "b" * 500, "\\N", 'x"y', "9" * 20]]
COLUMN = st.sampled_from(KINDS).flatmap(
    lambda kind: st.lists(st.sampled_from(kind), min_size=3, max_size=3))


@given(columns=st.lists(COLUMN, min_size=2, max_size=4))
def test_any_table_loads_whole_under_its_suggestion(columns):
    rows = [row for row in zip(*columns) if any(row)]
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        schema = suggest(folder, {"a.csv": format_csv(["pqrs"[:len(columns)], *rows])})
        (folder / "schema.sql").write_text(schema)
        upsertfs("load", "store", "t", "a.csv", "--schema", "schema.sql", cwd=folder, check=True)
        current = upsertfs("cat", "store", "t/current.csv", cwd=folder).stdout.decode()
    assert len(parse_csv(current)) == 1 + len(rows), schema
