"""Mending: rejected rows through to_fix.csv and fixes/, and a wrong option through reread."""

import errno
import os

import pytest
from formats import workbook, zipped
from harness import Mount, add_converter, counts, numbered, raises_errno, thaw

TYPED = "CREATE TABLE t (id int, n decimal(5,2), name text) PRIMARY KEY id"
SNAPSHOT = f"{TYPED} WITH (load = 'snapshot', encoding = 'windows-1252', trailer = 'END')"
FIRST = b"id;n;name\n1;1;Bo\n2;x;Jos\xe9\nEND\n"
MENDED = "id,n,name\n1,1.00,Bo\n2,2.00,José\n"


@pytest.mark.parametrize("options, name, data", [
    ("load = 'snapshot', encoding = 'windows-1252', trailer = 'END'", "a.csv", FIRST),
    ("header = false, delimiter = '|', skip_footer = 1", "a.csv", "1|1|Bo\n2|x|José\nTotal\n"),
    ("format = 'jsonl'", "a.jsonl",
     '{"id": 1, "n": 1, "name": "Bo"}\n{"id": 2, "n": "x", "name": "Jos\\u00e9"}\n'),
    ("format = 'xlsx'", "a.xlsx",
     workbook([["id", "n", "name"], ["1", "1", "Bo"], ["2", "x", "José"]])),
    ("files = '*.zip'", "a.zip",
     zipped({"a.csv": "name,n,id\nBo,1,1\n", "b.csv": "id,n,name\n2,x,José"})),
    ("convert = 'swap'", "a.csv", "ID,N,NAME\n1,1,bO\n2,X,jOSé\n"),
], ids=["encoded", "headless", "json", "workbook", "parts", "converted"])
@pytest.mark.parametrize("batch", [2, 3], ids=["proposed", "applied"])
def test_a_reject_is_mended_whatever_its_file_was_like(tmp_path, options, name, data, batch):
    converters = add_converter(tmp_path / "converters", "swap", "exec tr a-zA-Z A-Za-z")
    with Mount(tmp_path, options=converters) as mount:
        table = mount.table(f"{TYPED} WITH ({options})")
        table.propose(data, f"review/{name}")
        table.approve(name)
        assert table.text(f"batches/{batch}/to_fix.csv") == "id,n,name\n2,x,José\n"
        table.shell(f"sed s/,x,/,2,/ batches/{batch}/to_fix.csv > fixes/a.csv")
        assert table.text() == MENDED
        assert table.select("events.csv", "_file,name")[-1] == "fixes/a.csv,José"


def test_a_fixed_width_record_is_mended_as_csv(mount):
    table = mount.table("CREATE TABLE t (id int POSITION(1:2), n int POSITION(3:4)) PRIMARY KEY id "
                        "WITH (format = 'fixed')")
    table.deliver("0101\n02xx\n", "staging/a.dat")
    table.shell("sed s/xx/2/ batches/latest/to_fix.csv > fixes/a.csv")
    assert table.text() == "id,n\n1,1\n2,2\n"


def test_a_malformed_record_loses_nothing_and_does_not_load_unmended(mount):
    table = mount.table(f"{TYPED} WITH (max_reject_percent = 100)")
    table.deliver('id;n;name\n1;1;a\n2;2;b,c;d\n3;3\n4;4;"e"f\n')
    to_fix = table.text("batches/latest/to_fix.csv")
    assert to_fix == 'id,n,name\n2,2,"b,c",d\n3,3\n4,4,"e"f\n'
    assert counts(table.deliver(to_fix, "fixes/a.csv", "held")) == {"rejected": 3}


def test_a_number_from_json_reads_back_under_a_decimal_comma(mount):
    table = mount.table(f"{TYPED} WITH (format = 'jsonl', decimal_mark = ',')")
    table.deliver('{"id": 1}\n{"id": "x", "n": 1.250, "name": 1.5}\n', "staging/a.jsonl")
    table.shell("sed s/^x/2/ batches/latest/to_fix.csv > fixes/a.csv")
    assert table.rows()[-1] == ["2", "1.25", "1.5"]


@pytest.mark.parametrize("clause", ["MAP_COLUMNS_BY_NAME $occurrence AS nth",
                                    "SELECT *, $occurrence AS nth"])
def test_a_fix_gives_the_occurrence(mount, clause):
    table = mount.table(f"CREATE TABLE t (n int) PRIMARY KEY fare, nth {clause}")
    table.deliver("fare,n\nbus,1\nbus,x\n")
    assert table.text("batches/latest/to_fix.csv") == "fare,n,nth\nbus,x,\n"
    table.deliver("fare,n\nbus,2\n", "fixes/a.csv", "failed")
    table.deliver("fare,n,nth\nbus,2,02\n", "fixes/a.csv")
    assert table.select("current.csv", "nth,n") == ["1,1", "2,2"]


@pytest.fixture
def table(mount):
    table = mount.table(SNAPSHOT)
    table.deliver(FIRST)
    return table


@pytest.mark.parametrize("edit", [
    "sed -i.bak s/,y,/,2,/ review/f.csv",
    "sed s/,y,/,2,/ review/f.csv > review/g.csv || true; mv review/g.csv review/f.csv",
    "sed -i s/,y,/,2,/ review/f.csv", "sed s/,y,/,2,/ batches/3/source > review/f.csv",
    "mv review/f.csv review/f.csv~; sed s/,y,/,2,/ review/f.csv~ > review/f.csv; rm review/f.csv~",
])
@pytest.mark.parametrize("approve", ["mv review/f.csv staging/", "mv review/f.csv fixes/",
                                     "echo approve $(readlink batches/latest) > control"])
def test_a_fix_stays_one_through_review(table, edit, approve):
    table.deliver("id,n,name\n2,y,José\n", "fixes/f.csv", "held")
    table.shell(f"{edit}; {approve}")
    assert table.text() == MENDED


def test_a_snapshot_that_replaces_an_approved_fix_is_held(mount):
    table = mount.table(f"{TYPED} WITH (load = 'snapshot')")
    table.deliver("id,n,name\n1,1,Bo\n")
    table.write("fixes/.f", "id,n,name\n2,2,José\n")
    table.shell("mv fixes/.f fixes/f.csv; mv fixes/f.csv review/; mv review/f.csv staging/")
    assert table.text() == MENDED
    table.shell("! sed -i s/,2,/,3,/ staging/f.csv")
    assert "replaces a fix" in table.last_batch()["message"] and table.text() == MENDED
    table.deliver("id,n,name\n3,3,c\n", "staging/f.csv", "held")


def test_a_fix_stays_one_through_appends_undo_reread_and_from(mount, table):
    table.deliver("id,n,name\n9,9,wrong\n", "fixes/a.csv")
    table.deliver("id,n,name\n2,1,José\n", "fixes/b.csv")
    assert table.append("2,2,José\n", "fixes/b.csv")["rows"] == "1"
    table.command("undo 3")
    assert table.text() == MENDED
    table.command("reread 2")
    assert table.text() == MENDED
    follower = mount.table(name="copy")
    follower.write("schema.sql", SNAPSHOT + " FROM t")
    assert follower.text() == MENDED


def test_a_fix_is_not_taken_for_a_copy_of_a_staged_log(mount):
    table = mount.table("CREATE TABLE t ()")
    for name in "staging/a.csv", "fixes/a.csv", "fixes/a.csv", "staging/a.csv":
        table.deliver("v\n1\n", name)
    assert table.text() == "v\n1\n1\n"


def test_fixes_is_a_part_of_the_table_with_the_mode_of_staging(mount, table):
    os.chmod(table / "staging", 0o2710)
    assert os.stat(table / "fixes").st_mode == os.stat(table / "staging").st_mode
    with raises_errno(errno.EPERM):
        (table / "fixes").rmdir()
    with raises_errno(errno.EPERM):
        (table / "fixes").rename(table / "staging/f")


def test_an_upgrade_adds_it(tmp_path):
    thaw("format-2", tmp_path)
    with Mount(tmp_path) as mount:
        table = mount.table("PRIMARY KEY id WITH (load = 'snapshot')")
        table.deliver("id\n1\n")
        mount.stop()
        mount.upgrade()
        mount.start()
        table.deliver("id\n2\n", "fixes/a.csv")
        assert table.text() == "id\n1\n2\n"


def test_reread_mends_an_encoding_also_in_appends_and_those_to_come(mount):
    table = mount.table("PRIMARY KEY id WITH (encoding = 'latin1')")
    table.deliver("id,v\n1,é\n")
    table.append("2,ü\n")
    table.define("PRIMARY KEY id")
    before = table.text()
    assert counts(table.command("plan reread 2")) == {"updated": 2} and table.text() == before
    assert 'write "reread 2"' in table.text("batches/latest/report.html").replace("&#34;", '"')
    table.command("reread 2")
    table.append("3,ñ\n")
    assert table.text() == "id,v\n1,é\n2,ü\n3,ñ\n"
    assert table.select("events.csv", "v")[2:] == ["é", "ü", "ñ"]


@pytest.mark.parametrize("clauses, says", [
    ("WITH (trailer = 'END')", "batch 3 would fail"), ("EXPECT v = 'x'", "rows are rejected"),
    ("WITH (convert = 'other')", "convert has changed"),
])
def test_if_one_file_would_fail_a_reread_changes_nothing(mount, clauses, says):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id,v\n" + numbered(3000) + "END\n")
    table.deliver("id,v\n" + numbered(20, "y"))
    table.define(f"PRIMARY KEY id {clauses}")
    before = table.text("history.csv")
    with raises_errno(errno.EINVAL):
        table.command("reread 2")
    assert says in table.last_batch()["message"]
    assert (table.text("history.csv"), table.names("review")) == (before, [])


def test_the_plan_of_an_undo_without_a_key_has_only_the_rows_that_go(mount):
    table = mount.table("CREATE TABLE t ()")
    for name, rows in ("a", "1\n"), ("b", "2\n3\n"), ("c", "3\n4\n"), ("c", "3\n4\n5\n"):
        table.deliver(f"v\n{rows}", f"staging/{name}.csv")
    assert counts(table.command("plan undo 3")) == {"deleted": 2}
    assert table.select("batches/latest/diff.csv", "before") == ["2", "3"]
