"""CSV as banks, brokers and report writers really save it."""

import pytest
from harness import Mount, counts, numbered, thaw

AMOUNTS = "CREATE TABLE t (id int, amount decimal(10,2)) PRIMARY KEY id"


@pytest.mark.parametrize("schema, text, current", [
    ("PRIMARY KEY id", "id,v\n1,a,\n2,,\n", "id,v\n1,a\n2,\n"),
    ("CREATE TABLE t (id int, v text) WITH (header = false)", "1|a|\n2|b|\n", "id,v\n1,a\n2,b\n"),
    ("PRIMARY KEY id", "\ufeffid,\ufeffv\n1,a\n", "id,v\n1,a\n"),
    ("CREATE TABLE t ()", "March, so far;;\n;;\na;b;c\n1;2;3\n", "a,b,c\n1,2,3\n"),
    ("CREATE TABLE t () WITH (header = true)", "2026-03-01,n\n2026-03-02,m\n",
     "2026-03-01,n\n2026-03-02,m\n"),
    ("PRIMARY KEY id WITH (delimiter = '¦')", 'id¦v\n1¦"a¦b"\n2¦§\n', "id,v\n1,a¦b\n2,§\n"),
    ("PRIMARY KEY id WITH (delimiter = '|~|')", "id|~|v\n1|~|a|b~\n", "id,v\n1,a|b~\n"),
    ("PRIMARY KEY id DELETE WHEN op = 'D' MAP_COLUMNS_BY_NAME k AS id WITH (fields = 'op, v, k')",
     "I,a,1\nI,b,2\nD,,1\n", "id,v\n2,b\n"),
    ("CREATE TABLE t (id int, gone date NULL IF ('0', '00000000')) PRIMARY KEY id "
     "DELETE WHEN gone IS NOT NULL", "id,gone\n1,00000000\n2,20260305\n3,0\n", "id\n1\n3\n"),
    ("CREATE TABLE t (a text NULL IF '-', b text)", "a,b\n - ,-\n", "a,b\n,-\n"),
])
def test_it_reads_as_a_clean_file_does(mount, schema, text, current):
    table = mount.table(schema)
    assert "rejected" not in counts(table.deliver(text))
    assert table.text() == current


def test_a_repeated_name_loads_only_if_the_table_keeps_neither(mount):
    table = mount.table("CREATE TABLE t (id int) PRIMARY KEY id WITH (new_columns = 'ignore')")
    table.deliver("id,x,x\n1,a,b\n")
    table.deliver("x,id,x\nc,2,d\n")
    assert [row[3:] for row in table.rows("events.csv")] == [
        ["id", "x", "x"], ["1", "a", "b"], ["2", "c", "d"]]
    assert "twice" in table.deliver("id,x,id\n1,a,2\n", status="failed")["message"]


def test_a_nul_costs_its_row_unless_it_shows_a_dropped_upload(table):
    table.deliver("id,v\n1,a\0b\n2,c\n")
    assert table.select("rejects.csv", "line,column,error,record") == ["2,v,bad_value,1,a\\x00b"]
    assert table.select("events.csv", "v") == ["a\\x00b", "c"]
    table.deliver("id,v\n3,a\n" + "\0" * 4000, status="failed")
    table.deliver("id,v\0\n3,a\n", status="failed")
    assert table.text() == "id,v\n2,c\n"


@pytest.mark.parametrize("mark, written, value", [
    (".", "$1,250.00", "1250.00"), (",", "-9,13\u00a0€", "-9.13"), (".", "($18.20)", "-18.20"),
    (".", "-£ 4", "-4.00"), (".", "$-4.10", "-4.10"), (",", "1.200,5\u202f€", "1200.50"),
])
def test_a_currency_sign_is_dropped(mount, mark, written, value):
    table = mount.table(f"{AMOUNTS} WITH (decimal_mark = '{mark}')")
    table.deliver(f'id,amount\n1,"{written}"\n')
    assert table.select("current.csv", "amount") == [value]


def test_a_column_keeps_to_its_first_sign_until_that_file_is_undone(mount):
    table = mount.table(AMOUNTS)
    table.deliver("id,amount\n1,€1\n2,$2\n3,3\n")
    assert table.rejects() == ["3,bad_value"]
    mount.remount()
    table.deliver("id,amount\n4,$4\n5,5\n")
    assert "€" in table.reject_messages()[0]
    table.command("undo 2")
    assert table.select("current.csv", "id") == ["4", "5"]


@pytest.mark.threads
def test_the_first_sign_is_the_file_s_first_whichever_thread_meets_it(tmp_path):
    with Mount(tmp_path, "small=1,sample=2,chunk=200") as mount:
        table = mount.table(AMOUNTS + " WITH (max_reject_percent = 100)")
        text = numbered(500, "1") + numbered(1, "€1", 500) + numbered(20_000, "$1", 501)
        assert counts(table.deliver("id,amount\n" + text)) == {"inserted": 501, "rejected": 20_000}
        assert "chunk" in mount.paths_taken()


def test_an_undo_does_not_accept_amounts_that_an_old_store_rejected(tmp_path):
    thaw("format-2", tmp_path)
    with Mount(tmp_path) as mount:
        table = mount.table(AMOUNTS)
        table.deliver("id,amount\n1,1\n")
        table.deliver("id,amount\n2,2\n3,$3\n")
        assert "upgrade" in table.reject_messages()[0]
        assert "upgrade" in table.define(AMOUNTS + " WITH (format = 'jsonl')", "failed")["message"]
        mount.stop()
        mount.upgrade()
        mount.start()
        table.command("undo 2")
        table.deliver("id,amount\n4,$4\n")
        assert table.select("current.csv", "id") == ["2", "4"]


@pytest.mark.parametrize("column, written, value", [
    ("date", "31/12/49", "2049-12-31"),
    ("date", "01-JAN-50", "1950-01-01"),
    ("date FORMAT '%y%j'", "24366", "2024-12-31"),
    ("date FORMAT '%y%j'", "25366", None),
    ("date FORMAT '%m%d%Y'", "02302026", None),
    ("date FORMAT '%d%m%Y'", "2026-03-05", None),
    ("timestamp FORMAT '%Y-%m-%d-%H.%M.%S.%f'", "2026-03-05-10.00.01.250000",
     "2026-03-05 10:00:01.25"),
    ("timestamp FORMAT '%d %b %Y %I:%M %p %z'", "5 Mar 2026 12:30 AM +0100", "2026-03-04 23:30:00"),
    ("timestamp FORMAT 'epoch'", "-1.5", "1969-12-31 23:59:58.5"),
    ("timestamp FORMAT 'epoch_us'", "1772704800000001", "2026-03-05 10:00:00.000001"),
    ("date FORMAT 'epoch_days'", "20517", "2026-03-05"),
    ("date FORMAT 'epoch'", "86401", None),
    ("timestamp FORMAT 'excel'", "46086.75", "2026-03-05 18:00:00"),
])
def test_a_date_in_its_column_s_spelling(mount, column, written, value):
    table = mount.table(f"CREATE TABLE t (id int, d {column}) PRIMARY KEY id "
                        "WITH (century_from = 1950, date_order = 'dmy')")
    table.deliver(f"id,d\n1,{written}\n2,\n")
    assert table.select("current.csv", "d") == ([value, ""] if value else [""])


@pytest.mark.parametrize("trailer, status", [
    ("T3 20260305,10.25", "applied"), ("T0003,0001025", "applied"), ("T3,102E", "applied"),
    ("T3,10.26", "failed"), ("T2,10.25", "failed"), ("T3,-10.25", "failed"), ("T3,12.5", "failed"),
])
def test_a_trailer_sums_every_row_that_was_sent(mount, trailer, status):
    table = mount.table(AMOUNTS + " WITH (trailer = 'T{rows}{any},{sum:amount}')")
    table.deliver(f"id,amount\n1,12.5\nrejected,-2.25\n3,\n{trailer}\n", status=status)


@pytest.mark.threads
def test_threads_share_a_trailer_s_sum(tmp_path):
    with Mount(tmp_path, "small=1,sample=2,chunk=200") as mount:
        table = mount.table(AMOUNTS + " WITH (trailer = 'END {sum:amount}')")
        rows = "id,amount\n" + numbered(3000, "0.01")
        assert "add up to 30" in table.deliver(rows + "END 29.99\n", status="failed")["message"]
        table.deliver(rows + "END 30.00\n")
        assert "chunk" in mount.paths_taken()


def test_an_append_is_held_if_the_option_fields_has_changed(mount):
    table = mount.table("PRIMARY KEY id WITH (fields = 'id,a,b')")
    table.deliver("1,a,b\n")
    table.define("PRIMARY KEY id WITH (fields = 'id,b,a')")
    assert "other fields" in table.append("2,b,a\n", status="held")["message"]
    table.approve()
    assert table.text() == "id,a,b\n1,a,b\n2,a,b\n"


def test_a_held_append_gains_no_trailing_separator(table):
    table.deliver("id,a,b\n6,a,b\n")
    assert counts(table.append("7,Smith, John,\n", status="held")) == {"rejected": 1}
    assert counts(table.approve()) == {"rejected": 1}


def test_a_follower_s_own_options_outrank_its_leader_s(mount):
    leader = mount.table("PRIMARY KEY id WITH (fields = 'id,a,b', delimiter = '||')")
    leader.deliver("1||b||a\nTotal||||\n")
    same, other = mount.table(name="same"), mount.table(name="other")
    same.write("schema.sql", "PRIMARY KEY id FROM t")
    other.write("schema.sql", "PRIMARY KEY id FROM t WITH (fields = 'id,b,a', skip_footer = 1)")
    assert (same.text(), other.text()) == (leader.text(), "id,b,a\n1,b,a\n")
