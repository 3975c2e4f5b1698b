"""xlsx, as LibreOffice and openpyxl write it."""

import datetime
import io
import subprocess

import openpyxl
import pytest
from formats import workbook, workbook_parts, zipped
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

NAME = "staging/a.xlsx"
SCHEMA = "PRIMARY KEY id WITH (format = 'xlsx')"


def saved(book):
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_libreoffice_saves_formulas_dates_and_shared_strings(mount, tmp_path):
    book_of(["Report for March"], [], ["id", "name", "sum", "day", "paid", "share"],
            [1, 'Zoë "Z"\nB', "=0.1+0.2", datetime.date(2026, 3, 5), True, "=1/8"],
            [2, '="a"&"b"', "=A4*1000000", datetime.datetime(2026, 3, 5, 12), "=1>2"],
            [3, "=1/0"]).save(tmp_path / "source.xlsx")
    subprocess.run(["soffice", f"-env:UserInstallation=file://{tmp_path}/profile", "--headless",
                    "--convert-to", "xlsx", "--outdir", "saved", "source.xlsx"],
                   cwd=tmp_path, check=True, capture_output=True)
    table = mount.table(SCHEMA)
    table.deliver((tmp_path / "saved/source.xlsx").read_bytes(), NAME)
    assert table.rows()[1:] == [["1", 'Zoë "Z"\nB', "0.3", "2026-03-05", "true", "0.125"],
                                ["2", "ab", "1000000", "2026-03-05 12:00:00", "false", ""],
                                ["3", "#DIV/0!", "", "", "", ""]]
    assert table.select("events.csv", "_line") == ["4", "5", "6"]


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_dates_read_alike_in_either_epoch(mount, epoch):
    book = book_of(["id", "v"], [1, datetime.date(2026, 3, 5)],
                   [2, datetime.datetime(1999, 12, 31, 23, 59, 59)], [3, datetime.time(9, 30)])
    book.epoch = epoch
    table = mount.table(SCHEMA)
    table.deliver(saved(book), NAME)
    assert table.select("current.csv", "v") == ["2026-03-05", "1999-12-31 23:59:59", "09:30:00"]


def test_a_cell_s_type_outranks_the_options_for_text(mount):
    table = mount.table("CREATE TABLE t (id bigint, n decimal, day date FORMAT '%d%m%Y') "
                        + SCHEMA + " WITH (decimal_mark = ',')")
    table.deliver(saved(book_of(["id", "n", "day"], [1, 1.125, datetime.date(2026, 3, 5)],
                                [2, "1.125", 15032026], [2**53 + 1, 0, None])), NAME)
    assert table.text() == "id,n,day\n1,1.125,2026-03-05\n2,1125,2026-03-15\n"
    assert "lost its last digits" in table.reject_messages()[0]


def test_a_formula_that_was_never_computed_is_not_taken_for_empty(mount):
    table = mount.table(SCHEMA)
    table.deliver(saved(book_of(["id", "v"], [1, "=1+1"], [2, "b"])), NAME)
    assert table.rejects() == ["2,bad_value"]


def test_the_sheet_is_the_first_visible_or_the_one_named(mount):
    book = book_of(["id"], ["hidden"])
    book.active.sheet_state = "hidden"
    for title in "Shown", "Q&A":
        sheet = book.create_sheet(title)
        sheet["B3"], sheet["B5"] = "id", title
    book.active = 1
    table = mount.table(SCHEMA + " WITH (new_columns = 'ignore')")
    table.deliver(saved(book), NAME)
    table.define(SCHEMA + " WITH (new_columns = 'ignore', sheet = 'Q&A')")
    table.deliver(saved(book), NAME)
    assert table.select("events.csv", "_line,id") == ["5,Shown", "5,Q&A"]
    table.define(SCHEMA + " WITH (sheet = 'Other')")
    assert "Shown" in table.deliver(saved(book), NAME, "failed")["message"]


def with_sheet(change):
    parts = workbook_parts('<row><c t="inlineStr"><is><t>id</t></is></c></row>'
                           '<row><c><v>1</v></c></row>')
    return zipped(parts | {"xl/sheet.xml": change(parts["xl/sheet.xml"])})


@pytest.mark.parametrize("data, says", [
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), ".xls"),
    (b"id,v\n1,a\n", "not"),
    (zipped({"content.xml": "<a/>"}), "workbook"),
    (with_sheet(lambda xml: xml[:-15]), "damaged"),
    (with_sheet(lambda xml: xml.replace("<c><v>1", '<c t="s"><v>1')), "damaged"),
    (with_sheet(lambda xml: '<!DOCTYPE a [<!ENTITY e "x">]>' + xml), "damaged"),
], ids=["xls", "csv", "ods", "cut XML", "no such string", "entities"])
def test_what_is_no_sound_workbook_fails_whole(mount, data, says):
    table = mount.table(SCHEMA)
    assert says in table.deliver(data, NAME, "failed")["message"]
    assert (table / "review/a.xlsx").read_bytes() == data


def test_excel_s_lock_file_is_no_data_and_rows_cannot_be_appended(mount):
    table = mount.table(SCHEMA)
    table.deliver(workbook([["id"], ["1"]]), NAME)
    table.write("staging/~$a.xlsx", "someone")
    assert table.last_batch()["batch"] == "2"
    table.append("2\n", NAME, "failed")
    assert table.text() == "id\n1\n"
