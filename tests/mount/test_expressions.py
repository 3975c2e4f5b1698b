"""SELECT, WHERE, DELETE WHEN and EXPECT, as they meet files and the rest of a definition."""

import pytest
from formats import json_lines, workbook
from harness import Mount, counts, numbered, thaw

LENIENT = "max_reject_percent = 100"


@pytest.mark.parametrize("schema, data, wanted", [
    ("PRIMARY KEY id SELECT b, id", "id,a,b\n1,x,y\n", "b,id\ny,1\n"),
    ("PRIMARY KEY id SELECT *, upper(a) AS a, a AS c", "id,a,b\n1,x,y\n", "a,c,id,b\nX,x,1,y\n"),
    ("PRIMARY KEY id SELECT id, a AS b, b AS a", "id,a,b\n1,x,y\n", "id,b,a\n1,x,y\n"),
    ("PRIMARY KEY k SELECT a || ',' || b AS k, '\"' AS q", "a,b\n1,2\n", 'k,q\n"1,2",""""\n'),
    ("PRIMARY KEY k SELECT lower(k) AS k, v", "k,v\nA ,1\na,2\n", "k,v\na,2\n"),
    ('PRIMARY KEY id SELECT "Order ID" AS id', "Report\nOrder ID;x\n1;2\n", "id\n1\n"),
    ("SELECT $file_name AS f, $row_number * 10 AS n WHERE v <> 'x'", "v\nx\ny\n",
     "f,n\na.csv,20\n"),
    ("PRIMARY KEY id SEQUENCE BY n SELECT id, v", "id,n,v\n1,10,a\n1,9,b\n", "id,v\n1,a\n"),
    ("PRIMARY KEY id SEQUENCE BY s SELECT id, -n AS s", "id,n\n1,9\n1,10\n", "id,s\n1,-9\n"),
    ("CREATE TABLE t (v text DEFAULT 'd', w text) SELECT id", "id,v,w\n1,a,b\n", "v,w,id\nd,,1\n"),
    ("SELECT 1 / 3 AS a, 7 / 2 AS b, 0.1 + 0.2 AS c, 1.50 * 2 AS d", "x\ny\n",
     f"a,b,c,d\n0.{'3' * 38},3.5,0.3,3.00\n"),
    ("SELECT bucket(1000, a) AS a, bucket(1000, n + 0) AS n", "a,n\nKey,7\n key ,7.00\n",
     "a,n\n987,674\n987,674\n"),
    # A declared type is the result's, and text is read by the table's rules for values.
    ("CREATE TABLE t (n int) SELECT length(n) AS n", "n\nabc\n", "n\n3\n"),
    ("CREATE TABLE t (n decimal(9,3)) SELECT a * 1.5 AS n WITH (decimal_mark = ',')",
     'a\n"1.000,25 €"\n', "n\n1500.375\n"),
    ("CREATE TABLE t (d date FORMAT '%y%m%d') SELECT left(x, 6) AS d WITH (century_from = 2000)",
     "x\n260305abc\n", "d\n2026-03-05\n"),
    ("CREATE TABLE t (d date FORMAT '%Y%j') SELECT d, d + 1 AS e", "d\n2026064\n",
     "d,e\n2026-03-05,2026-03-06\n"),
    ("CREATE TABLE t (d timestamp FORMAT 'epoch_ms') SELECT n * 1000 AS d", "n\n60\n",
     "d\n1970-01-01 00:01:00\n"),
    ("SELECT id WHERE d > DATE '2026-03-04' WITH (date_order = 'dmy')",
     "id,d\n1,05/03/2026\n2,03/05/2025\n", "id\n1\n"),
    ("SELECT id, coalesce(a, 'none') AS a WITH (null = 'n/a')", "id,a\n1,n/a\n2,\n3,x\n",
     "id,a\n1,none\n2,none\n3,x\n"),
    ("CREATE TABLE t (a text, b text) SELECT a, b || a AS c WITH (header = false)", "1,2\n",
     "a,b,c\n1,,21\n"),
    ("CREATE TABLE t (kind text POSITION(1:1), n int POSITION(2:4)) SELECT n + 1 AS m "
     "WHERE kind = 'D' WITH (format = 'fixed', files = '*.csv')", "Hday\nD007\n", "m\n8\n"),
    ("PRIMARY KEY id MAP_COLUMNS_BY_NAME a AS b WHERE a > 1 EXPECT b > 1", "id,a\n1,1\n2,2\n",
     "b,id\n2,2\n"),
    ("SELECT id, n * 2 AS n WITH (trailer = 'T{sum:n}')", "id,n\na,1\nb,2\nT3\n",
     "id,n\na,2\nb,4\n"),
    # Text that only passes through reads as it would directly.
    ("CREATE TABLE t (n int) SELECT coalesce(a, b) AS n", "a,b\nNULL,1\n\\N,2\n ,3\n",
     "n\n1\n2\n3\n"),
    ("SELECT coalesce(a, b) + 1 AS n", "a,b\nNULL,1\n", "n\n2\n"),
    ("PRIMARY KEY k SELECT coalesce(a, b) AS k", "a,b\n\\N,1\n", "k\n1\n"),
    ("CREATE TABLE t (n decimal(9,3)) SELECT (a + 0.001)::text AS n WITH (decimal_mark = ',')",
     'a\n"1,5"\n', "n\n1.501\n"),
    ("PRIMARY KEY id DELETE WHEN at IS NOT NULL OR op = 'D'",
     "id,at,op\n1,NULL,\n2,\\N,\n3, ,\n4,2026-01-01,\n", "id,at,op\n1,NULL,\n2,\\N,\n3, ,\n"),
    # Words of the language are still names.
    ("CREATE TABLE t (select int, where text, expect text) PRIMARY KEY select SEQUENCE BY expect",
     "select,where,expect\n1,a,b\n", "select,where,expect\n1,a,b\n"),
    ("PRIMARY KEY where DELETE WHEN expect MAP_COLUMNS_BY_NAME select AS s",
     "where,expect,select\n1,0,a\n2,1,b\n", "s,where\na,1\n"),
    ('SELECT "select", expect WHERE "where" = 1', "select,where,expect\na,1,b\n",
     "select,expect\na,b\n"),
])
def test_what_a_definition_makes_of_a_file(mount, schema, data, wanted):
    table = mount.table(schema)
    assert table.deliver(data)["rejected"] == "0"
    assert table.text() == wanted


def test_a_workbook_and_json_are_computed_like_csv(mount):
    table = mount.table("PRIMARY KEY id SELECT id, n * 2 AS m WITH (files = '*.xlsx,*.jsonl')")
    table.deliver(workbook([["id", "n"], ["a", "1.5"]]), "staging/a.xlsx")
    table.deliver(json_lines(["id", "n"], [["b", 2.25]]), "staging/a.jsonl")
    assert table.text() == "id,m\na,3\nb,4.5\n"


@pytest.mark.parametrize("schema, says", [
    ("SELECT lowr(a) AS b", 'line 1, column 8: unknown function "lowr"; did you mean lower?'),
    ("SELECT now() AS b", "$commit_time"),
    ("SELECT a + 1", "column 8: this column needs a name"),
    ("SELECT a AS b, c AS b", "SELECT cannot give b twice"),
    ("PRIMARY KEY oder SELECT a AS order", "did you mean order?"),
    ("CREATE TABLE t (d date)\nWHERE d * 2 > 1", "line 2, column 7: d is a date"),
    ("CREATE TABLE t (d date) SELECT 1 + 1 AS d", "its column is declared otherwise"),
    ("WHERE a < b", "CAST"),
    ("WHERE a ~ '('", "regular expression has a fault"),
    ("WHERE " + "(" * 201 + "a" + ")" * 201, "nested more than 200"),
    ("WHERE " + "NOT " * 100000 + "a", "nested more than 200"),
    ("WHERE " + "a + " * 100000 + "1 > 0", "line 1, column"),
    ("PRIMARY KEY k SELECT $row_number AS k", "cannot be a key"),
    ("DELETE WHEN a > 1", "DELETE WHEN needs a key"),
    ("EXPECT a IN (SELECT a FROM u)", "there are no subqueries"),
    ("EXPECT a ON VIOLATION WRAN", "did you mean WARN"),
], ids=lambda text: text[:40])
def test_a_fault_in_a_definition_is_refused_with_its_place(mount, schema, says):
    assert says in mount.table().define(schema, "failed")["message"]


@pytest.mark.parametrize("clause, error, column, message", [
    ("SELECT id, a / b AS c", "bad_value", "c",
     'cannot compute a / b: division by zero (a is "3", b is "0")'),
    ("SELECT id, v + 1 AS c", "bad_value", "c", 'cannot compute v + 1: "x" is not a'),
    ("SELECT id, a /\n  8 AS price", "bad_value", "price", 'a / 8 gives "0.375", which'),
    ("SELECT id, v AS price", "bad_value", "price", '"x" is not a'),
    ("WHERE v > 0", "bad_value", "v", "cannot compute v > 0"),
    ("DELETE WHEN v > 5", "bad_value", "v", "cannot compute v > 5"),
    ("EXPECT v > 0 ON VIOLATION WARN", "bad_value", "v", "cannot compute v > 0"),
    ("SELECT id, a - 4 AS c EXPECT c >= 0 OR b = 1", "expect", "c",
     'the row breaks EXPECT c >= 0 OR b = 1 (c is "-1", b is "0")'),
    ("SELECT id, lpad(v, 999999999 * (4 - a)) AS c", "bad_value", "c", "more than 16 MiB"),
])
def test_a_row_that_cannot_be_computed_is_rejected(mount, clause, error, column, message):
    table = mount.table(f"CREATE TABLE t (price decimal(5,2)) PRIMARY KEY id {clause}")
    table.deliver("id,a,b,v\n1,3,0,x\n2,4,1,1\n")
    (reject,) = table.dicts("rejects.csv")
    assert (reject["line"], reject["error"], reject["column"]) == ("2", error, column)
    assert message in reject["message"]
    assert table.select("current.csv", "id") == ["2"]


def test_a_row_has_a_bounded_cost_that_does_not_depend_on_its_neighbours(mount):
    table = mount.table("""PRIMARY KEY id SELECT id, length(rpad(v, n)) AS size, w AS a, w AS b
        WHERE v !~ '^(a+)+$'""")
    wide = "".join(f"{key},x,9000000,\n" for key in range(4))
    table.deliver(f"id,v,n,w\n{wide}4,{'a' * 60}b,1,\n5,{'a' * 9000}b,1,\n6,x,1,{'w' * 9000000}\n")
    assert table.select("current.csv", "size") == ["9000000"] * 4
    assert table.rejects() == ["6,bad_value", "7,bad_value", "8,too_long"]


def test_an_input_keeps_to_one_currency(mount):
    table = mount.table(f"PRIMARY KEY id SELECT id, price * 2 AS total WITH ({LENIENT})")
    table.deliver("id,price\n1,$1.50\n")
    table.deliver("id,price\n2,£1.50\n3,$2\n")
    assert table.text() == "id,total\n1,3\n3,4\n"


def test_a_file_that_lacks_inputs(mount):
    table = mount.table("""PRIMARY KEY id
        SELECT id, price * qty AS total, coalesce(nick, name) AS name, 'EU' AS region""")
    table.deliver("id,price,qty,name\n1,2,3,Ada\n")
    message = table.deliver("id,nick\n1,A\n")["message"]
    assert '"price", "qty"' in message and 'gives no "total"' in message
    assert table.text() == "id,total,name,region\n1,6,A,EU\n"
    assert '"qty" (did you mean "qtty"?), from which SELECT computes "total"' in table.deliver(
        "id,price,qtty\n1,2,3\n", status="failed")["message"]


def test_a_file_that_lacks_the_input_of_its_key_or_of_where_fails(mount):
    table = mount.table("PRIMARY KEY id SELECT lower(ref) AS id WHERE state <> 'test'")
    assert 'key column "ref"' in table.deliver("id,state\n1,a\n", status="failed")["message"]
    assert '"state", which WHERE reads' in table.deliver("ref\n1\n", status="failed")["message"]


def test_the_message_names_a_mapped_column_that_the_file_lacks(mount):
    table = mount.table("PRIMARY KEY id MAP_COLUMNS_BY_NAME 'EU' AS region")
    assert 'lacks the mapped column "EU"' in table.deliver("id\n1\n")["message"]


def test_where_comes_before_other_checks_and_its_rows_stay_in_events(mount):
    table = mount.table("CREATE TABLE t (id int, n int NOT NULL) PRIMARY KEY id WHERE s <> 'test'")
    table.deliver("id,s,n\n1,,1\n2,a,2\n")
    batch = table.deliver("id,s,n\n1,test,9\n,test,1\nx,test,\n3,test\n2,b,3\n")
    assert (batch["rows"], counts(batch)) == ("1", {"updated": 1})
    assert "WHERE left out 4 rows" in batch["message"]
    assert table.text() == "id,n,s\n1,1,\n2,3,b\n"
    assert len(table.dicts("events.csv")) == 7


def test_where_does_not_hide_a_record_whose_fields_have_moved(mount):
    table = mount.table("PRIMARY KEY id WHERE state = 'paid' WITH (load = 'snapshot')")
    table.deliver("id,name,state\n1,Ada,paid\n2,Bo,paid\n3,Cy,paid\n")
    table.deliver("id,name,state\n1,Lee, Ada,paid\n2,Bo,open\n3,Cy,paid\n")
    assert table.rejects() == ["2,field_count"]
    assert table.select("current.csv", "id") == ["1", "3"]

    kinds = mount.table("WHERE kind = 'D'", "kinds")
    assert counts(kinds.deliver("kind,a,b\nH,2026\nD,1,2\nT,1\n")) == {"inserted": 1}


def test_a_snapshot_that_where_empties_is_held(mount):
    table = mount.table("PRIMARY KEY id WHERE n > 0 WITH (load = 'snapshot')")
    table.deliver("id,n\n1,1\n")
    batch = table.deliver("id,n\n1,0\n", status="held")
    assert "WHERE leaves the snapshot empty" in batch["message"]


def test_a_snapshot_that_loses_an_input_is_held(mount):
    table = mount.table("PRIMARY KEY id SELECT id, upper(a) AS b WITH (load = 'snapshot')")
    table.deliver("id,a\n1,x\n")
    assert 'lacks the column "b"' in table.deliver("id\n1\n", status="held")["message"]


def test_an_append_that_completes_an_input_is_held(mount):
    table = mount.table("PRIMARY KEY id WHERE state <> 'test'")
    table.deliver("id,v,state\n1,a,te")
    table.append("st\n", status="held")


@pytest.mark.parametrize("delete", ["op = 'D'", "op = 'D' OR qty < 0"])
def test_a_delete_needs_only_its_key(mount, delete):
    table = mount.table(f"""PRIMARY KEY id SELECT id, 6 / qty AS each WHERE qty > 0 AND v = 'x'
        DELETE WHEN {delete} EXPECT each IS NOT NULL""")
    table.deliver("id,op,qty,v\n1,I,1,x\n2,I,2,x\n3,I,3,x\n")
    assert counts(table.deliver("id,op,qty,v\n1,d,,\n2,D,0,\n3,D,3,y\n")) == {"deleted": 2}
    assert table.text() == "id,each\n3,2\n"


def test_a_general_delete_ignores_case_and_keeps_its_columns(mount):
    table = mount.table("PRIMARY KEY id DELETE WHEN op = 'D' OR qty IS NULL")
    table.deliver("id,op,qty\n1,I,1\n2,I,1\n3,I,1\n4,I,1\n")
    table.deliver("id,op,qty\n1, d,1\n2,U,\n")
    assert '"qty"' in table.deliver("id,op\n3,D\n4,U\n")["message"]
    assert table.text() == "id,op,qty\n4,U,1\n"
    assert 'lacks the delete column "op"' in table.deliver(
        "id,operation,qty\n4,D,1\n", status="held")["message"]


def test_a_delete_marker_can_be_computed(mount):
    table = mount.table("PRIMARY KEY id SELECT id, n = 0 AS gone DELETE WHEN gone EXPECT NOT gone")
    table.deliver("id,n\n1,1\n2,1\n1,0\n3,x\n")
    assert (table.text(), table.rejects()) == ("id\n2\n", ["5,bad_value"])


def test_json_may_lack_the_columns_of_where_only_in_deletes(mount):
    table = mount.table("""PRIMARY KEY id SELECT id, after.n + after.m AS n WHERE after.n > 0
        DELETE WHEN op = 'd' WITH (format = 'jsonl')""")
    table.deliver('{"id":1,"after":{"n":1,"m":1}}\n{"id":2,"after":{"n":1}}\n', "staging/a.jsonl")
    table.deliver('{"id":1,"op":"d"}\n', "staging/b.jsonl")
    table.deliver("\n", "staging/empty.jsonl")
    batch = table.deliver('{"id":2,"n":5}\n', "staging/c.jsonl", "failed")
    assert "which WHERE reads" in batch["message"]
    assert table.text() == "id,n\n2,\n"


@pytest.mark.parametrize("thresholds", ["", "small=1,sample=4,chunk=100"])
def test_expect_counts_warnings_and_holds(tmp_path, thresholds):
    with Mount(tmp_path, thresholds) as mount:
        table = mount.table(f"""PRIMARY KEY id EXPECT id % 2 = 0 ON VIOLATION WARN EXPECT id <> 1
            EXPECT v <> '' EXPECT id < 900 ON VIOLATION HOLD WITH ({LENIENT})""")
        batch = table.deliver("id,v,w\n" + numbered(1000, "," + "w" * 300), status="held")
        assert "100 rows break EXPECT id < 900, the first at line 902" in batch["message"]
        assert "499 rows break EXPECT id % 2 = 0, the first at line 5" in batch["message"]
        assert counts(table.approve()) == {"inserted": 999, "rejected": 1}
        assert ("chunk" in mount.paths_taken()) == bool(thresholds)
        table.append("000950,,\n", status="held")


def test_a_dump_of_postgresql_is_enforced_on_request(mount, postgres):
    postgres("psql", "--command", """
        CREATE TABLE states (name text PRIMARY KEY);
        CREATE TABLE t (id int PRIMARY KEY, n numeric CHECK (n BETWEEN 0 AND 9.5),
            kind varchar(3) CHECK (kind IN ('a', 'b')), state text REFERENCES states,
            mail text, day date, CHECK (mail LIKE '%@%' AND length(btrim(mail)) > 2),
            CHECK (day >= '2020-01-01' OR day IS NULL))""")
    dump = postgres("pg_dump", "--schema-only", "--table=t")
    mount.table("PRIMARY KEY name", "states").deliver("name\nopen\n")
    table = mount.table()
    assert "constraints = 'enforce'" in table.define(dump)["message"]
    table.define(dump + f"WITH (constraints = 'enforce', {LENIENT})".encode())
    table.deliver("id,n,kind,state,mail,day\n1,9.5,a,open,a@b,2026-03-05\n2,,,,,\n"
                  "3,10,,,,\n4,,c,,,\n5,,,shut,,\n6,,,,a@,\n7,,,,,2019-12-31\n")
    assert table.rejects() == [f"{line},expect" for line in range(4, 9)]


def test_undo_computes_a_file_as_it_did_at_first(mount):
    table = mount.table("PRIMARY KEY id SELECT id, n * 2 AS m WHERE n < 5")
    table.deliver("id,n\n1,1\n")
    table.deliver("id,n\n2,2\n3,7\n", "staging/b.csv")
    table.define("PRIMARY KEY id SELECT id, n * 3 AS m")
    table.command("undo 2")
    assert table.text() == "id,m\n2,4\n"


def test_an_old_store_needs_an_upgrade_for_expressions(tmp_path):
    thaw("format-2", tmp_path)
    with Mount(tmp_path) as mount:
        table = mount.table(name="new")
        assert "upsertfs upgrade" in table.define("WHERE n > 0", "failed")["message"]


@pytest.mark.parametrize("number", [
    "coalesce(a, b)", "trim(a)", "CASE WHEN id <> '' THEN a END", "coalesce(a, b) + 0",
    "CAST(trim(a) AS decimal)",
])
def test_a_number_in_json_keeps_its_point_whatever_the_decimal_mark(mount, number):
    table = mount.table(f"CREATE TABLE t (n decimal(9,3)) PRIMARY KEY id SELECT id, {number} AS n "
                        "WITH (decimal_mark = ',', format = 'jsonl')")
    table.deliver('{"id": 1, "a": 1.250}\n{"id": 2, "a": "1,5"}\n', "staging/a.jsonl")
    assert table.select("current.csv", "n") == ["1.250", "1.500"]


def test_an_object_can_be_read_whole_and_in_parts(mount):
    table = mount.table("PRIMARY KEY id SELECT coalesce(after.id, before.id) AS id, after AS row, "
                        "after.a AS a, after.a.b AS b DELETE WHEN after IS NULL "
                        "WITH (format = 'jsonl')")
    table.deliver("".join(f'{{"after": {{"id": {key}, "a": {{"b": "x y"}}}}}}\n'
                          for key in (1, 2, 3)), "staging/a.jsonl")
    table.deliver('{"before": {"id": 1}, "after": null}\n{"after": {"id": 3, "a": 7}}\n',
                  "staging/b.jsonl")
    assert table.rows()[1:] == [["2", '{"id":2,"a":{"b":"x y"}}', '{"b":"x y"}', "x y"],
                                ["3", '{"id":3,"a":7}', "7", ""]]


@pytest.mark.parametrize("schema, says", [
    ("WHERE day >= '2026-01-01'", "day >= '2026-01-01' compares text"),
    ("PRIMARY KEY id DELETE WHEN '100' < n", "'100' < n compares text"),
    ("WHERE a = NULL", "a = NULL is never true or false; write IS NULL"),
    ("EXPECT email <> ''", "is unknown for an empty value"),
    ("CREATE TABLE t (a int, b int) SELECT a", 'SELECT does not give the column "b"'),
    ("PRIMARY KEY id SELECT id, qty DELETE WHEN qty = 0", 'takes "qty" for a marker'),
    ("CREATE TABLE t (day date) WHERE day >= '2026-01-01' AND name > 'm' AND a <> ''", ""),
])
def test_a_definition_that_may_surprise_gets_a_note(mount, schema, says):
    message = mount.table().define(schema)["message"]
    assert says in message and bool(says) == bool(message)


@pytest.mark.parametrize("schema, remedy", [
    ("SELECT * EXCEPT (a)", "list the others"),
    ("WHERE a LIKE 'x' ESCAPE '!'", "put a backslash"),
    ("WHERE a IS DISTINCT FROM b", "compare coalesce"),
    ("SELECT a->>'b' AS b", "with dots"),
    ("SELECT to_date(a, 'YYYY') AS a", "with a FORMAT"),
    ("SELECT year(a) AS a", "extract(year FROM t)"),
])
def test_the_sql_of_other_systems_is_refused_with_a_remedy(mount, schema, remedy):
    assert remedy in mount.table().define(schema, "failed")["message"]
