"""What real programs write, as they write it."""

import csv
import json
import subprocess

import pytest
from harness import counts

HEADER = ["id", "name", "note"]
ROWS = [
    ["1", "Zoë", 'a "quoted" word'],
    ["2", "O'Brien, Pat", "two\nlines"],
    ["3", " padded ", "semi;colon|pipe\ttab"],
    ["4", "007", ""],
    ["5", "back\\slash", "5 €"],
]

ORDERS = """
CREATE TABLE orders (
    id bigserial PRIMARY KEY,
    code character varying(12) NOT NULL UNIQUE DEFAULT 'none',
    total numeric(10,2) CHECK (total >= 0),
    ratio double precision,
    paid boolean DEFAULT false,
    day date,
    placed timestamp with time zone DEFAULT now(),
    tags text[],
    "Order Note" text
);
INSERT INTO orders VALUES
    (10, 'b', 1234.5, 1e-7, true, '2026-03-05', '2026-03-05 10:00:00.25+00', '{x,y}',
        E'a\\\\b\\nc'),
    (9, 'a', NULL, 1e21, false, NULL, NULL, NULL, 'tab\there "q"');
"""
LOADED_ORDERS = [
    ["id", "code", "total", "ratio", "paid", "day", "placed", "tags", "Order Note"],
    ["9", "a", "", "1" + "0" * 21, "false", "", "", "", 'tab\there "q"'],
    ["10", "b", "1234.50", "0.0000001", "true", "2026-03-05", "2026-03-05 10:00:00.25", "{x,y}"]
    + ["a\\b\nc"],
]


def output_of(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, **options).stdout


@pytest.mark.parametrize("dialect", ["excel", "excel-tab", "unix"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_pythons_csv(table, dialect, encoding):
    with open(table / "staging/a.csv", "w", encoding=encoding, newline="") as file:
        csv.writer(file, dialect).writerows([HEADER, *ROWS])
    assert table.rows() == [HEADER, *ROWS]


@pytest.mark.parametrize("flags", ["", "--quote-all", "--ofs semicolon", "--ofs pipe", "--ofs tab"])
def test_miller(table, tmp_path, flags):
    (tmp_path / "rows.json").write_text(json.dumps([dict(zip(HEADER, row)) for row in ROWS]))
    table.shell(f"mlr --ijson --ocsv {flags} cat ../../rows.json > staging/a.csv")
    assert table.rows() == [HEADER, *ROWS]


@pytest.mark.parametrize(
    "encoding, word",
    [
        ("UTF-16", "Zoë😀"),
        ("UTF-16BE", "Zoë😀"),
        ("UTF-32", "Zoë😀"),
        ("ISO-8859-15", "5€"),
        ("KOI8-R", "слово"),
        ("SHIFT_JIS", "表ポ"),
        ("ISO-2022-JP", "日本語"),
        ("GB18030", "汉字😀"),
        ("IBM1047", "[é]"),
    ],
)
def test_iconv_and_appends_in_its_encodings(mount, encoding, word):
    table = mount.table(f"PRIMARY KEY id WITH (encoding = '{encoding}')")
    table.shell(
        f"printf 'id,v\\n1,{word}\\n' | iconv -f UTF-8 -t {encoding} > staging/a.csv\n"
        f"printf '2,{word}\\n' | iconv -f UTF-8 -t {encoding} >> staging/a.csv"
    )
    assert table.text() == f"id,v\n1,{word}\n2,{word}\n"


def test_sqlite3_schema_and_rows(mount, tmp_path):
    database = tmp_path / "people.db"
    script = """
        CREATE TABLE "people" (id INTEGER PRIMARY KEY AUTOINCREMENT, name VARCHAR(40) NOT NULL
            COLLATE NOCASE, note, score REAL DEFAULT (1 + 1), born DATETIME);
        CREATE INDEX by_name ON people (name);
    """
    output_of("sqlite3", database, script)
    for row in ROWS:
        values = ", ".join("'" + field.replace("'", "''") + "'" for field in row)
        output_of("sqlite3", database, f"INSERT INTO people VALUES ({values}, 1e20, '2026-03-05')")
    table = mount.table(output_of("sqlite3", database, ".schema people"))
    table.shell(f"sqlite3 -csv -header {database} '.once staging/a.csv' 'SELECT * FROM people'")
    assert table.rows()[1:] == [[*row, "1" + "0" * 20, "2026-03-05 00:00:00"] for row in ROWS]


@pytest.fixture(scope="module")
def postgres(postgres):
    postgres("psql", "--command", ORDERS)
    return postgres


@pytest.mark.parametrize(
    "copy_options, options",
    [
        ("FORMAT csv, HEADER", ""),
        ("FORMAT csv, HEADER, DELIMITER ';', FORCE_QUOTE *", ""),
        ("FORMAT csv, HEADER, NULL 'nil'", "WITH (null = 'nil')"),
        ("FORMAT csv", "WITH (header = false)"),
        ("FORMAT text, HEADER", "WITH (escape = '\\')"),
    ],
)
def test_postgresql_dump_and_copy(mount, postgres, copy_options, options):
    dump = postgres("pg_dump", "--schema-only", "--table=orders")
    table = mount.table(dump + options.encode())
    for wanted in [{"inserted": 2}, {"unchanged": 2}]:
        postgres("psql", "-c", f"\\copy orders TO '{table / 'staging/a.csv'}' ({copy_options})")
        assert counts(table.last_batch()) == wanted
        assert table.rows() == LOADED_ORDERS


def test_postgresql_reads_current_csv_back_as_the_same_rows(mount, postgres):
    table = mount.table(postgres("pg_dump", "--schema-only", "--table=orders"))
    table.deliver(postgres("psql", "--csv", "--command", "TABLE orders"))
    same = postgres(
        "psql",
        *["--quiet", "--tuples-only", "--command", "CREATE TEMP TABLE back (LIKE orders)"],
        *["--command", "SET TIME ZONE 'UTC'"],
        *["--command", f"\\copy back FROM '{table / 'current.csv'}' (FORMAT csv, HEADER)"],
        *["--command", "SELECT count(*) FROM (TABLE orders INTERSECT TABLE back) AS both_have"],
    )
    assert same.strip() == b"2"
