"""One table in every format gives the same rows, and every format gets all that CSV has."""

import bz2
import datetime
import gzip
import io
import json
import lzma
import pathlib
import tempfile
from typing import Callable, NamedTuple

import openpyxl
import pytest
from formats import fixed_width, json_lines, packed, tarred, workbook, zipped
from harness import Mount, add_converter, counts, format_csv, zstd
from hypothesis import given, settings
from hypothesis import strategies as st

HEADER = ["id", "name", "amount", "day"]
COLUMNS = "CREATE TABLE t (id bigint, name text, amount decimal(9,2), day date)"
POSITIONS = """CREATE TABLE t (id bigint POSITION(1:9), name text POSITION(10:69),
    amount decimal(9,2) POSITION(70:80), day date POSITION(81:90))"""
COPYBOOK = """CREATE TABLE t (id bigint, day date NULL IF '00000000') COPYBOOK $$
    01 R. 05 ID PIC X(9). 05 NAME PIC X(20). 05 AMOUNT PIC S9(7)V99 COMP-3. 05 DAY PIC 9(8).
$$"""


def csv(rows):
    return format_csv([HEADER, *rows]).encode()


def json_array(rows):
    return json.dumps([dict(zip(HEADER, row)) for row in rows], indent=1).encode()


def typed_workbook(rows):
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(HEADER)
    for key, name, amount, day in rows:
        book.active.append([int(key) if key.isdigit() else key, name, float(amount),
                            datetime.date.fromisoformat(day) if day else None])
        book.active.cell(book.active.max_row, 2).data_type = "s"
    book.save(out)
    return out.getvalue()


def mainframe(rows):
    return b"".join(
        fixed_width([9, 20], [[key, name]], "cp037") + packed(int(amount.replace(".", "")), 5)
        + (day.replace("-", "") or "00000000").encode("cp037") for key, name, amount, day in rows)


def described(rows):
    return b"".join(b"\0\x2e\0\0" + mainframe([row]) for row in rows)


class Form(NamedTuple):
    name: str
    write: Callable
    options: str = "trim = false"
    columns: str = COLUMNS
    first_line: int = 2

    def schema(self, options=""):
        return f"{self.columns} PRIMARY KEY id WITH ({self.options}, {options})"


EBCDIC = "format = 'fixed', encoding = 'IBM037', record_length = "
FORMS = [
    Form("a.csv", csv),
    Form("a.jsonl", lambda rows: json_lines(HEADER, rows), "format = 'jsonl'", first_line=1),
    Form("a.ndjson.zst", lambda rows: zstd(json_lines(HEADER, rows)), "files = '*'", first_line=1),
    Form("a.json", json_array, "format = 'jsonl'", first_line=1),
    Form("a.xlsx", typed_workbook, "format = 'xlsx'"),
    Form("text.xlsx", lambda rows: workbook([HEADER, *rows]), "files = '*.xlsx'"),
    Form("a.txt", lambda rows: fixed_width([9, 60, 11, 10], rows, end="\r\n"), "format = 'fixed'",
         POSITIONS, 1),
    Form("a.dat", mainframe, EBCDIC + "42", COPYBOOK, 1),
    Form("a.dat.gz", lambda rows: gzip.compress(described(rows)), EBCDIC + "'rdw'", COPYBOOK, 1),
    Form("a.csv.xz", lambda rows: lzma.compress(csv(rows), preset=0), "files = '*.xz'"),
    Form("a.csv.bz2", lambda rows: bz2.compress(csv(rows)), "files = '*.bz2'"),
    Form("a.zip", lambda rows: zipped({"notes.md": "x", "in/a.csv": csv(rows)}), "files = '*.zip'"),
    Form("book.zip", lambda rows: zipped({"a.xlsx": workbook([HEADER, *rows])}),
         "files = '*.zip,*.xlsx'"),
    Form("a.tar.gz", lambda rows: tarred({"a.jsonl": json_lines(HEADER, rows)}, "gz"),
         "files = '*.tar.gz', format = 'jsonl'", first_line=1),
    Form("a.swapped", lambda rows: csv(rows).swapcase(), "files = '*.swapped', convert = 'swap'"),
]
each_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)


def mount_in(folder, thresholds=""):
    return Mount(folder, thresholds, add_converter(folder / "programs", "swap", "tr a-zA-Z A-Za-z"))


ROWS = st.lists(
    st.tuples(
        st.integers(0, 12).map(str) | st.integers(0, 999_999_999).map(str),
        st.text(""" ,;"'\\<&>{}=aZ0é_x""", max_size=20).map(str.rstrip),
        st.integers(-999_999_999, 999_999_999).map(
            lambda cents: f"{'-' * (cents < 0)}{abs(cents) // 100}.{abs(cents) % 100:02}"),
        st.just("") | st.dates(datetime.date(1900, 3, 1)).map(str),
    ).map(list),
    min_size=1,
    max_size=30,
)


@pytest.mark.threads
@pytest.mark.parametrize("thresholds", ["", "small=1,sample=2,chunk=200"], ids=["usual", "shrunk"])
@settings(max_examples=settings().max_examples // 4)
@given(rows=ROWS)
def test_one_table_in_every_format_gives_the_same_rows(thresholds, rows):
    last_rows = {int(row[0]): row for row in rows}
    wanted = format_csv([HEADER, *(last_rows[key] for key in sorted(last_rows))])
    with tempfile.TemporaryDirectory() as name, mount_in(pathlib.Path(name), thresholds) as mount:
        for form in FORMS:
            table = mount.table(form.schema(), form.name)
            assert "rejected" not in counts(table.deliver(form.write(rows), f"staging/{form.name}"))
            assert table.text() == wanted, form.name
            assert len(table.dicts("events.csv")) == len(rows)


def people(*keys, name="Ada"):
    return [[str(key), name, "1.50", "2026-03-05"] for key in keys]


@each_form
def test_rejects_plans_guards_events_undo_and_from(form, tmp_path):
    staged, waiting = f"staging/{form.name}", f"review/{form.name}"
    with mount_in(tmp_path) as mount:
        table = mount.table(form.schema("max_reject_percent = 40"))
        first = form.write(people(1, "x", 3))
        table.deliver(first, staged)
        assert (table / "batches/2/source").read_bytes() == first
        assert table.select("rejects.csv", "line,column,error") == [
            f"{form.first_line + 1},id,bad_value"]

        table.propose(form.write(people(1, 4, name="Bo")), waiting)
        assert table.select("plan.csv", "id,load_action") == ["1,update", "4,insert"]
        table.approve(form.name)
        table.deliver(form.write(people("x", "y", 5)), staged, "held")
        table.approve(form.name)
        assert table.select("current.csv", "id,name") == ["1,Bo", "3,Ada", "4,Bo", "5,Ada"]

        mount.remount()
        follower = mount.table(name="follower")
        follower.write("schema.sql",
                       f"{COLUMNS} PRIMARY KEY id FROM t WITH (max_reject_percent = 40)")
        # Otherwise it is followed AS READ, and needs no second approval.
        if "format" not in form.options and "convert" not in form.options:
            assert follower.select("current.csv", "id") == ["1", "3", "4"]
            follower.approve(form.name)
        assert follower.text() == table.text()
        assert follower.select("events.csv", "id,name") == table.select("events.csv", "id,name")

        for each, batch in (table, 4), (follower, 3):
            each.command(f"undo {batch}")
            assert each.select("current.csv", "id,name") == ["1,Ada", "3,Ada", "5,Ada"]
        assert table.select("events.csv", "id")[-3:] == ["x", "y", "5"]
        follower.write("control", "drop follower\n")
        table.command(f"expire {table.last_batch()['batch']}")


@each_form
def test_a_log_that_is_sent_again_adds_only_its_new_rows(form, tmp_path):
    with mount_in(tmp_path) as mount:
        table = mount.table(form.schema().replace("PRIMARY KEY id", ""))
        table.deliver(form.write(people(1, 2)), f"staging/{form.name}")
        table.deliver(form.write(people(1, 2, 3)), f"staging/{form.name}")
        assert table.select("current.csv", "id") == ["1", "2", "3"]


@pytest.mark.parametrize(
    "form",
    [form for form in FORMS if form.name not in ("a.csv", "a.jsonl", "a.txt", "a.swapped")],
    ids=lambda form: form.name)
def test_a_file_that_is_cut_fails_whole_and_is_kept(form, mount):
    table = mount.table(form.schema())
    whole = form.write(people(*range(500)))
    for size in len(whole) // 2 + 1, len(whole) - 3:
        message = table.deliver(whole[:size], f"staging/{form.name}", "failed")["message"]
        assert "again" in message
        assert (table / f"review/{form.name}").read_bytes() == whole[:size]
        (table / f"review/{form.name}").unlink()
    assert table.dicts() == []


@pytest.mark.threads
@each_form
def test_a_large_file_and_its_events_read_as_small_ones_do(form, tmp_path):
    rows = people(*range(30_000 if form.write is not typed_workbook else 1500))
    with mount_in(tmp_path, "small=1,sample=16,chunk=3000") as mount:
        table = mount.table(form.schema())
        table.deliver(form.write(rows), f"staging/{form.name}")
        assert table.rows() == [HEADER, *rows]
        events = table.text("events.csv")
        assert [row["id"] for row in table.dicts("events.csv")] == [row[0] for row in rows]
        mount.remount()
        with open(table / "events.csv") as file:
            for offset in range(len(events) - 50, 0, -100_000):
                file.seek(offset)
                assert file.read(50) == events[offset:offset + 50]
