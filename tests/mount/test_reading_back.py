"""at/, since/ and create.sql; and what an expired batch no longer tells."""

import os
import subprocess

import pytest
from every_type import QUOTED_NAME, ROWS, make_table
from harness import parse_csv


def test_a_time_leads_to_the_newest_applied_batch(mount, days_ago):
    mount.remount(environment=days_ago(3))
    table = mount.table("PRIMARY KEY id")
    first = table.deliver("id\n1\n")["time"]
    mount.remount()
    proposed = table.propose("id\n2\n")["time"]
    last = table.deliver("id\n3\n")["time"]
    links = {first: 2, first[:10]: 2, proposed: 2, last: 4, last[:10]: 4, "9999-01-01 00:00": 4,
             last[:-1] + "+01:00": 2}
    assert {name: os.readlink(table / "at" / name) for name in links} == {
        name: f"../batches/{batch}" for name, batch in links.items()}
    assert table.text(f"at/{first}/current.csv") == "id\n1\n"
    assert table.names("at") == table.names("since") == []
    table.command("expire 4")
    for name in first, "1999-01-01", "2026-02-30", "yesterday", "5":
        assert not os.path.lexists(table / "at" / name)


def test_since_exists_only_where_it_is_whole(mount):
    table = mount.table("DELETE WHEN gone PRIMARY KEY id")
    for rows in "1,a,0\n2,a,0\n", "1,b,0\n3,c,0\n", "1,a,0\n3,,1\n2,b,0\n":
        table.deliver("id,v,gone\n" + rows)
    columns = "_change_type,_commit_version,id,v"
    assert table.select("since/2/changes.csv", columns) == [
        "update_preimage,4,2,a", "update_postimage,4,2,b"]
    assert table.rows("since/4/changes.csv") == table.rows("changes.csv")[:1]
    table.command("expire 4")
    assert [n for n in ["0", "1", "2", "3", "5", "6", "03"] if (table / "since" / n).exists()] == [
        "0", "3", "5"]
    assert table.select("since/0/changes.csv", columns) == ["insert,5,1,a", "insert,5,2,b"]


def test_postgresql_takes_the_table_exactly(mount, postgres):
    table = make_table(mount)
    postgres("psql", "-v", "ON_ERROR_STOP=1", input=table.text("create.sql").encode())
    postgres("psql", "-c", f"COPY {QUOTED_NAME} FROM STDIN CSV HEADER", input=table.text().encode())
    loaded = postgres("psql", "-c", f"COPY (SELECT * FROM {QUOTED_NAME} ORDER BY 1) TO STDOUT CSV")
    assert parse_csv(loaded.decode()) == [
        ["t" if value == "true" else value for value in row] for row in ROWS]


def test_sqlite_takes_the_table(mount, tmp_path):
    table = make_table(mount)
    script = (f"{table.text('create.sql')}\n"
              f".import --csv --skip 1 current.csv '{table.path.name}'\n"
              f".mode csv\nSELECT * FROM {QUOTED_NAME} ORDER BY 1;\n")
    done = subprocess.run(["sqlite3", "-bail", tmp_path / "t.db"], input=script, text=True,
                          capture_output=True, cwd=table.path, check=True)
    assert parse_csv(done.stdout) == [
        ["12.5" if value == "12.50" else value for value in row] for row in ROWS]


def test_create_sql_follows_the_table(mount):
    table = mount.table("PRIMARY KEY a, b WITH (empty_key_parts = 'allow')")
    assert "create.sql" not in table.names()
    table.deliver("a,b\n1,\n")
    assert table.text("create.sql") == 'CREATE TABLE "t" (\n    "a" text,\n    "b" text\n);\n'
    table.path.rename(mount.root / "u")
    assert (mount.root / "u/create.sql").read_text().startswith('CREATE TABLE "u" (')


@pytest.mark.parametrize("schema, data, status", [
    ("CREATE TABLE t (id text, n int) PRIMARY KEY id", "id,n\n1,1\n2,secret\n", "applied"),
    ("CREATE TABLE t (id text, n int) PRIMARY KEY id", 'id,n\n2,"a""secret""b"\n', "held"),
    ("PRIMARY KEY id WITH (skip_footer = 1)", "id,n\n1,1\n2,secret\n", "applied"),
    ("PRIMARY KEY id WITH (trailer = 'END,{rows}')", "id,n\n1,1\n2,secret\n", "failed"),
    ("PRIMARY KEY id", "1,secret\n", "failed"),
    ("PRIMARY KEY id SEQUENCE BY n", "id,n\n1,1\n2,secret\n", "applied"),
])
def test_nothing_of_an_expired_batch_is_left_after_compact(mount, schema, data, status):
    table = mount.table(schema)
    assert "secret" in table.deliver(data, status=status)["message"]
    size = len(table.text("audit.csv"))
    table.shell("rm -f staging/* review/*")
    table.command("expire 2")
    table.command("expire 3")
    audit = table.text("audit.csv")
    assert "secret" not in audit and audit[size - 1] == "\n"
    mount.stop()
    mount.compact()
    assert not [path for path in mount.store.rglob("*")
                if path.is_file() and b"secret" in path.read_bytes()]


def test_a_reader_is_sent_every_row_when_a_dropped_column_has_come_back(table):
    table.deliver("id,y\n1,old\n2,old\n")
    table.command("drop column y")
    table.deliver("id,y\n2,new\n")
    lines = table.select("since/2/changes.csv", "_change_type,id,y")
    assert lines[1::2] == ["update_postimage,1,", "update_postimage,2,new"]
    assert len(table.rows("since/3/changes.csv")) == 3
