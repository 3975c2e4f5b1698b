"""Fixed-width records, by POSITION or by copybook."""

import contextlib
import os
import random
import subprocess

import pytest
from formats import packed
from harness import counts, wait_until

PEOPLE = """CREATE TABLE t (id int POSITION(1:3), name text POSITION(4:9), n int POSITION(10:12))
    PRIMARY KEY id WITH (format = 'fixed')"""

RECORD = """
000100 01  ACCOUNT.                                                     ACCT0001
000200* A comment. 05 NOT-THIS PIC X.
000300     05  ACCT-NO     PIC 9(4).                                    ACCT0003
           05  HOLDER      PIC X(6) VALUE "A. B".
           05  FILLER      PIC XX.
           05  TRAILING-N  PIC S9(3)V9.
           05  LEADING-N   PIC S99 SIGN IS LEADING.
           05  APART       PIC S99 SIGN LEADING SEPARATE CHARACTER.
           05  BALANCE     PIC S9(7)V99 COMP-3.
           05  EVEN-N      PIC 9(4) PACKED-DECIMAL.
           05  COUNTS COMP.
               10  SMALL-N PIC S9(4).
               10  LARGE-N PIC S9(16)V99.
           05  OTHER-VIEW REDEFINES COUNTS PIC X(10).
           05  THOUSANDS   PIC 99PPP.
           05  TINY        PIC VPP99.
           05  PRINTED     PIC $$,$$9.99CR.
           05  MOVING      PIC ---9.
           05  MONTHS OCCURS 2 TIMES.
               10  TALLIES PIC 9 OCCURS 2.
                   88  NONE VALUE 0.
"""

PROGRAM = """
       IDENTIFICATION DIVISION. PROGRAM-ID. EXTRACT.
       ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL.
           SELECT ACCOUNTS ASSIGN TO "staging/accounts.dat".
       DATA DIVISION. FILE SECTION. FD ACCOUNTS.
""" + RECORD + """
       PROCEDURE DIVISION.
           OPEN OUTPUT ACCOUNTS.
           MOVE 7 TO ACCT-NO. MOVE "Ada" TO HOLDER.
           MOVE -12.3 TO TRAILING-N. MOVE -45 TO LEADING-N APART.
           MOVE -1234567.89 TO BALANCE. MOVE 1010 TO EVEN-N.
           MOVE -2 TO SMALL-N. MOVE 1234567890123456.78 TO LARGE-N.
           MOVE 12000 TO THOUSANDS. MOVE .0012 TO TINY.
           MOVE -1234.5 TO PRINTED. MOVE -7 TO MOVING.
           MOVE "12" TO MONTHS (1). MOVE "34" TO MONTHS (2).
           WRITE ACCOUNT. CLOSE ACCOUNTS. OPEN EXTEND ACCOUNTS.
           INITIALIZE ACCOUNT. MOVE 8 TO ACCT-NO. MOVE 10 TO SMALL-N.
           MOVE 99.9 TO TRAILING-N. MOVE .05 TO PRINTED.
           WRITE ACCOUNT. CLOSE ACCOUNTS. STOP RUN.
"""


def copybook(items, options="trim = false", more=""):
    return f"{more} COPYBOOK $$ 01 R. {items} $$ WITH (format = 'fixed', {options})"


@pytest.mark.parametrize("sign", ["ASCII", "EBCDIC"])
def test_gnucobol_writes_straight_into_staging(mount, tmp_path, sign):
    (tmp_path / "extract.cob").write_text(PROGRAM)
    subprocess.run(["cobc", "-x", "-fbinary-size=2-4-8", f"-fsign={sign}", "extract.cob"],
                   cwd=tmp_path, check=True)
    table = mount.table(f"COPYBOOK $${RECORD}$$ PRIMARY KEY acct_no "
                        "WITH (format = 'fixed', record_length = 62)")
    table.shell(str(tmp_path / "extract"))
    assert table.text() == (
        "acct_no,holder,trailing_n,leading_n,apart,balance,even_n,small_n,large_n,thousands,tiny,"
        "printed,moving,tallies_1_1,tallies_1_2,tallies_2_1,tallies_2_2\n"
        "7,Ada,-12.3,-45,-45,-1234567.89,1010,-2,1234567890123456.78,12000,0.0012,"
        "-1234.50,-7,1,2,3,4\n"
        "8,,99.9,0,0,0.00,0,10,0.00,0,0.0000,0.05,0,0,0,0,0\n")


def test_short_lines_are_padded_and_blank_values_are_empty(mount):
    table = mount.table(PEOPLE)
    table.deliver(b"001Ada   012\r\n  2 Bo\r\n\r\n003C\0\0\0\0\0\0\0\0\n004\xc3\xa9,     7",
                  "staging/a.txt")
    assert table.text() == 'id,name,n\n1,Ada,12\n2, Bo,\n3,C,\n4,"é,",7\n'


def test_a_line_whose_positions_count_characters_is_rejected(mount):
    table = mount.table(PEOPLE)
    table.deliver("001Zoë   123\n002Bo    456\n", "staging/a.txt")
    assert table.rejects() == ["1,bad_value"]
    assert "positions count bytes" in table.reject_messages()[0]


@pytest.mark.parametrize("item, data, value", [
    ("PIC S999", b"12}", "-120"), ("PIC S999", b"12y", "-129"), ("PIC S999", b"12{", "120"),
    ("PIC S999", b"   ", ""), ("PIC S999", b"1 3", None), ("PIC 999", b"12J", None),
    ("PIC S9 SIGN TRAILING SEPARATE", b"1 ", None),
    ("PIC S999 COMP-3", b"\x12\x3f", "123"), ("PIC S999 COMP-3", b"\0\0", ""),
    ("PIC S999 COMP-3", b"\x1a\x3c", None), ("PIC S999 COMP-3", b"\x12\x34", None),
    ("PIC 999 COMP-3", b"\x12\x3d", None), ("PIC S9(21) COMP-3", packed(10**20, 11), str(10**20)),
    ("PIC 9(4) COMP", b"\xff\xff", "65535"), ("PIC S9(9) BINARY", b"\0\0\0\n", "10"),
    ("PIC **,**9.99-", b"*1,234.50-", "-1234.50"), ("PIC ZZ9.99", b" 1,234", None),
])
def test_a_number_is_read_or_its_row_rejected(mount, item, data, value):
    table = mount.table(copybook(f"05 K PIC X. 05 N {item}.", "max_reject_percent = 100"))
    table.deliver(b"k" + data + b"\n", "staging/a.dat", "held" if value is None else "applied")
    assert table.select("current.csv", "n") == [value] * (value is not None)
    assert table.rejects() == ["1,bad_value"] * (value is None)


def test_the_column_list_gives_items_other_types_and_names(mount):
    table = mount.table(copybook(
        "05 ZIP PIC 9(5). 05 BORN PIC S9(7) COMP-3. 05 PRICE PIC X(5). 05 NO PIC 99. "
        "05 HOME. 10 CITY PIC X. 05 WORK. 10 CITY PIC X. 05 RATE COMP-2.",
        "record_length = 26",
        "CREATE TABLE t (price decimal(4,2), born date FORMAT '%Y%j', zip text, id NOT NULL) "
        "MAP_COLUMNS_BY_NAME no AS id"))
    assert "RATE COMP-2" in table.last_batch()["message"]
    table.deliver(b"01234" + packed(2026064, 4) + b" 1.5 07ab" + b"\n" * 8, "staging/a.dat")
    assert table.text() == "zip,born,price,id,home_city,work_city\n01234,2026-03-05,1.50,7,a,b\n"


@pytest.mark.parametrize("schema, says", [
    (copybook("05 N PIC 9. 05 T PIC X OCCURS 1 TO 9 DEPENDING ON N."), "DEPENDING ON"),
    (copybook("05 N PIC S9(4) COMP SYNC."), "SYNC"),
    (copybook("05 N PIC 9(4) COMP-5."), "COMP-5"),
    (copybook("05 N PIC N(4)."), "national"),
    (copybook("05 P USAGE POINTER."), "POINTER"),
    (copybook("05 A PIC X 05 B PIC X."), "period"),
    (copybook("05 A PIC X. COPY OTHER."), "COPY"),
    (copybook("05 A PIC X. 01 S. 05 B PIC X."), "second record"),
    (copybook("05 A PIC X. 05 B REDEFINES A PIC XX."), "FILLER"),
    (copybook("05 A PIC X. 05 F COMP-1."), "record_length"),
    (copybook("05 G OCCURS 999999. 10 FILLER PIC X(999999). 05 A PIC X."), "1 MiB"),
    (copybook("05 A PIC X OCCURS 5000."), "4096 columns"),
    (copybook("05 A PIC X(9).", "record_length = 8"), "9 bytes"),
    (copybook("05 A PIC X.", more="PRIMARY KEY b"), "no item b"),
    (copybook("05 A PIC X.", "encoding = 'UTF-16'"), "count bytes"),
    ("COPYBOOK $$ 01 A PIC X. $$", "format = 'fixed'"),
    ("CREATE TABLE t (a text POSITION(1:2), b text) WITH (format = 'fixed')", "b has no place"),
    ("CREATE TABLE t (a text POSITION(7:2)) WITH (format = 'fixed')", "not its length"),
    ("PRIMARY KEY id WITH (format = 'fixed')", "needs a layout"),
    ("PRIMARY KEY id WITH (record_length = 80)", "format = 'fixed'"),
], ids=lambda value: value if len(value) < 20 else "")
def test_a_layout_that_cannot_be_read_is_refused_by_name(mount, schema, says):
    message = mount.table().define(schema, "failed")["message"]
    assert says in message
    assert "line 1, column" in message


def test_headers_and_trailers_count_as_records(mount):
    table = mount.table(copybook(
        "05 ID PIC 99. 05 AMOUNT PIC S9(4)V9 COMP-3.", "record_length = 5, encoding = 'IBM037', "
        "skip_lines = 1, trailer = 'T{rows} {sum:amount}'"))
    rows = b"\xf0\xf1" + packed(15, 3) + b"\xf0\xf2" + packed(-4, 3)
    table.deliver("HEAD ".encode("cp037") + rows + "T2 12".encode("cp037"), "staging/a.dat",
                  "failed")
    table.deliver("HEAD ".encode("cp037") + rows + "T2 11".encode("cp037"), "staging/a.dat")
    assert table.text() == "id,amount\n1,1.5\n2,-0.4\n"


def test_whole_records_stream_from_a_writer_that_stays_open(mount):
    table = mount.table(PEOPLE + " WITH (record_length = 12)")
    with open(table / "staging/a.dat", "ab", buffering=0) as log:
        log.write(b"001Ada   012002B")
        wait_until(lambda: table.select("current.csv", "id") == ["1"])
        log.write(b"o    013")
        os.fsync(log.fileno())
        assert table.select("current.csv", "name") == ["Ada", "Bo"]
    assert "left over" in table.append("003", "staging/a.dat", "failed")["message"]
    assert counts(table.append("003Cy    014", "staging/a.dat")) == {"inserted": 1}
    assert table.select("events.csv", "_line") == ["1", "2", "3"]


def test_the_rest_of_a_cut_line_is_not_taken_for_a_record(mount):
    table = mount.table(PEOPLE)
    table.deliver("001Ada   012\n002Bo    0", "staging/a.dat", "held")
    table.append("13\n003Cy    014\n", "staging/a.dat", "held")
    table.deliver("001Ada", "staging/b.dat")
    table.append("   012\n", "staging/b.dat", "held")
    assert table.select("current.csv", "id") == ["1"]


@pytest.mark.parametrize("layout", [
    "COPYBOOK $$ 01 R. 05 ID PIC X. 05 OP PIC 99. $$",
    "CREATE TABLE t (id text POSITION(1), op int POSITION(2:3))",
])
@pytest.mark.parametrize("test", ["op = '03'", "op IN (3, 4)", "op = 3 WITH (null = '-')"])
def test_a_delete_code_matches_with_or_without_its_zeros(mount, layout, test):
    table = mount.table(f"{layout} PRIMARY KEY id WITH (format = 'fixed') DELETE WHEN {test}")
    table.deliver("a01\nb01\na03\n", "staging/a.dat")
    assert table.text() == "id\nb\n"


def test_a_plain_record_is_split_as_any_other(mount):
    """A comma, even in a byte that no column has, keeps a record from the fast path."""
    columns = ", ".join(f"{kind}{size} {kind} POSITION(3:{size + 2})"
                        for size in (1, 2, 15, 16, 17, 32, 33) for kind in ("text", "int", "date"))
    table = mount.table(f"CREATE TABLE t ({columns}) WITH (format = 'fixed')")
    chance = random.Random(1)
    records = ["".join(chance.choice(" 0 07.") * chance.choice([1, 1, 2, 7, 15]) for _ in range(9))
               for _ in range(2000)]
    with contextlib.suppress(OSError):
        table.write("staging/a.dat", "".join(f"xx{each}\nx,{each}\n" for each in records))
    table.approve("a.dat")
    events = [row[3:] for row in table.rows("events.csv")[1:]]
    assert (len(events), events[::2]) == (4000, events[1::2])


@pytest.mark.parametrize("item, column, data", [
    ("9(3)", "NULL IF '0'", b"000"), ("9(3)", "NULL IF '000'", b"000"),
    ("S9(4) COMP", "NULL IF '-1'", b"\xff\xff"), ("S9(3)V99 COMP-3", "NULL IF '0'", packed(0, 3)),
    ("9(3)V99", "NULL IF '99999'", b"99999"), ("9(3)V99", "NULL IF '999.99'", b"99999"),
    ("9(8)", "date NULL IF '0'", b"00000000"), ("9(3)V9", "text NULL IF '1.5'", b"0015"),
])
def test_a_null_word_matches_a_number_however_it_is_spelled(mount, item, column, data):
    table = mount.table(copybook(f"05 K PIC X. 05 N PIC {item}.",
                                 more=f"CREATE TABLE t (n {column})"))
    table.deliver(b"k" + data + b"\n", "staging/a.dat")
    assert table.text() == "k,n\nk,\n"


def test_text_past_the_copybook_and_a_cut_number_are_not_passed_over(mount):
    table = mount.table(copybook("05 ID PIC 9(3).", "record_length = 6"))
    table.deliver("001 \r\n002003", "staging/a.dat")
    assert table.rejects() == ["2,field_count"]
    table = mount.table(PEOPLE, "people")
    table.deliver("001Ada   01\n002Bo    12\n", "staging/a.dat")
    assert (table.rejects(), table.select("current.csv", "n")) == (["1,bad_value"], ["12"])
