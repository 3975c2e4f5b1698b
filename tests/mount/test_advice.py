"""A message's advice, when it is followed, gives the right table."""

import contextlib
import gzip
import lzma

import pytest
from formats import json_lines, packed, workbook, zipped

TABLE = "id,v,w\n1,a,b\n2,c,d\n"
RECORDS = [line.split(",") for line in TABLE.splitlines()]
KEYED = "PRIMARY KEY id"
LISTED = "CREATE TABLE t (id text, v text, w text) PRIMARY KEY id"
POSITIONS = ("CREATE TABLE t (id text POSITION(1), v text POSITION(2), w text POSITION(3)) "
             "PRIMARY KEY id WITH (format = 'fixed', files = '*.csv')")


def messages(table):
    return table.last_batch()["message"] + "\n".join(table.reject_messages())


# The definition, the file, what the message must and must not name, and what is then added.
@pytest.mark.parametrize("schema, data, says, never, remedy", [
    (KEYED, TABLE + "\nMade on 5 March\nPage 1\n", "skip_footer = 2", "short_rows", None),
    (KEYED, TABLE + "TRL,2\n", "skip_footer = 1", "short_rows", None),
    (KEYED, TABLE + "Total,,9\n", "skip_footer = 1", "short_rows", None),
    (KEYED, TABLE + "Grand total:,,9\n(2 rows)\n", "skip_footer = 2", "short_rows", None),
    (KEYED + " WITH (trim = true)", TABLE + "2 rows selected.", "skip_footer = 1",
     "short_rows", None),
    (LISTED, TABLE.partition("\n")[2], "header = false", "delimiter", None),
    (KEYED, TABLE.replace(",", "~"), "set delimiter", "header =", "delimiter = '~'"),
    (KEYED, "A title\n" * 120 + TABLE, "skip_lines", "header =", "skip_lines = 120"),
    (KEYED, "9,x,y\n" + TABLE, "skip_lines = 1", "header =", None),
    (KEYED, TABLE.encode("utf-16-le"), "encoding = 'UTF-16'", "COPYBOOK", None),
    (KEYED, TABLE.encode("utf-32-be"), "encoding = 'UTF-32'", "COPYBOOK", None),
    (KEYED, TABLE.encode("cp037"), "encoding = 'IBM037'", "UTF-16", None),
    (KEYED, json_lines(RECORDS[0], RECORDS[1:]), "format = 'jsonl'", "header =",
     "format = 'jsonl', files = '*.csv'"),
    (KEYED, workbook(RECORDS), "format = 'xlsx'", "encoding", "format = 'xlsx', files = '*.csv'"),
    (KEYED, zipped({"a.csv": TABLE}), "files", "encoding", "files = '*.csv'"),
    (KEYED, lzma.compress(TABLE.encode()), "files", "encoding", "files = '*.csv'"),
    (POSITIONS, "1ab2cd", "record_length = 3", "encoding", None),
    (POSITIONS, gzip.compress("1ab\n2cd\n".encode("cp037")), "encoding", "UTF-16",
     "encoding = 'IBM037'"),
], ids=lambda value: value if isinstance(value, str) and len(value) < 22 else "")
def test_the_option_that_is_named_mends_the_load(mount, schema, data, says, never, remedy):
    table = mount.table(schema)
    with contextlib.suppress(OSError):
        table.write("staging/a.csv", data)
    assert says in messages(table)
    assert never not in messages(table)

    if table.last_batch()["status"] == "applied":
        table.command("undo 2")
    table.define(f"{schema} WITH ({remedy or says})")
    table.deliver(data)
    assert (table.text(), table.rejects()) == (TABLE, [])


def test_short_rows_that_are_rows_are_told_to_pad(table):
    table.deliver("id,v,w\n1,a\n2,c,d\n3,e\n")
    assert all("short_rows = 'pad'" in message for message in table.reject_messages())
    assert "skip_footer" not in messages(table)


def test_a_line_that_was_cut_is_not_told_to_pad(table):
    table.deliver("id,v,w\n1,a,b\n2,c")
    assert "cut short" in messages(table)
    assert "short_rows" not in messages(table)


@pytest.mark.parametrize("text", ["ADA   ".encode(), "ADA   ".encode("cp037")])
def test_packed_decimals_are_told_of_copybooks(table, text):
    data = b"".join(text + packed(number, 5) for number in range(1, 40))
    message = table.deliver(data, status="failed")["message"]
    assert "COPYBOOK" in message
    assert "UTF-16" not in message


@pytest.mark.parametrize("column, written, says, remedy, value", [
    ("date", "17.02.26", "century_from", "WITH (century_from = 1950, date_order = 'dmy')",
     "2026-02-17"),
    ("timestamp {}", "1772704800", "FORMAT", "FORMAT 'epoch'", "2026-03-05 10:00:00"),
    ("date FORMAT '%y%j' {}", "00000", "NULL IF", "NULL IF '00000'", ""),
])
def test_a_rejected_value_names_its_remedy(mount, column, written, says, remedy, value):
    schema = f"CREATE TABLE t (id int, d {column}) PRIMARY KEY id " + "{}" * ("{" not in column)
    table = mount.table(schema.format(""))
    table.deliver(f"id,d\n1,{written}\n2,\n")
    assert says in messages(table)
    table.define(schema.format(remedy))
    table.deliver(f"id,d\n1,{written}\n")
    assert table.select("current.csv", "d") == [value, ""]


@pytest.mark.parametrize("name, data, says", [
    ("a.xlsx", workbook(RECORDS), "format = 'xlsx'"),
    ("a.jsonl", json_lines(RECORDS[0], RECORDS[1:]), "format = 'jsonl'"),
    ("a.zip", zipped({"a.csv": TABLE}), "files = '*.zip,*.tar.gz,*.csv.xz'"),
], ids=["xlsx", "jsonl", "zip"])
def test_an_ignored_file_is_named_in_the_status_and_the_log(mount, table, name, data, says):
    mount.allowed_output.append("stored and not loaded")
    table.write(f"staging/{name}", data)
    table.write("staging/upload.part", data)
    (table / "staging/upload.part").rename(table / f"staging/2{name}")
    assert table.text("status.txt").count(says) == 2
    table.define(f"{KEYED} WITH ({says})")
    table.deliver(data, f"staging/{name}")
    assert table.text() == TABLE
    mount.stop()
    assert mount.output().count(says) == 2
