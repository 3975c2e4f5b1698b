"""schema.sql: what it may say, and how it may change."""

import pytest
from harness import counts


def test_the_definition_reads_back_as_written_and_is_batch_1(mount):
    text = "-- orders\r\nprimary KEY  \"Order Id\" ;\n\n"
    table = mount.table(text)
    mount.remount()
    assert table.text("schema.sql") == text
    assert table.select("audit.csv", "batch,status,file") == ["1,applied,schema.sql"]


def test_files_fail_until_there_is_a_definition(mount):
    table = mount.table()
    message = table.deliver("id\n1\n", status="failed")["message"]
    assert "PRIMARY KEY" in message and "schema.sql" in message
    table.define("PRIMARY KEY id")
    table.approve()
    assert table.text() == "id\n1\n"


def test_clauses_come_in_any_order_and_case(mount):
    table = mount.table(
        "with (trim = TRUE) delete when op = 'D' Sequence By n\n"
        "map_columns_by_name code as id primary key id;"
    )
    table.deliver("code,n,op,v\n1,2,,  new \n1,1,,old\n2,1,D,\n")
    assert table.text() == "id,n,v\n1,2,new\n"


@pytest.mark.parametrize(
    "schema",
    [
        'CREATE TABLE public."Order" ("id" integer NOT NULL, "total" numeric(6,2),'
        ' CONSTRAINT pk PRIMARY KEY ("id"));',
        "CREATE TABLE `order` (`id` int(11) NOT NULL AUTO_INCREMENT, `total` decimal(6,2) DEFAULT"
        " NULL, PRIMARY KEY (`id`)) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4;",
        "CREATE TABLE IF NOT EXISTS [order] ([id] INTEGER PRIMARY KEY, total DECIMAL(6, 2));",
    ],
    ids=["postgresql", "mysql", "sqlite"],
)
def test_a_pasted_create_table_works(mount, schema):
    table = mount.table(schema)
    table.deliver("id,total\n10,1.5\n9,2\n010,3\n")
    assert table.text() == "id,total\n9,2.00\n10,3.00\n"


def test_what_is_not_enforced_is_named(mount):
    table = mount.table(
        "CREATE TABLE t (id int PRIMARY KEY, code varchar(2) UNIQUE, made timestamp DEFAULT now())"
    )
    message = table.last_batch()["message"]
    assert "code" in message and "made" in message
    table.deliver("id,code\n1,long\n2,long\n")
    assert table.text() == "id,code,made\n1,long,\n2,long,\n"


@pytest.mark.parametrize(
    "schema, cause",
    [
        ("PRIMARY KEY id\n  SEQUENCED BY n", "line 2, column 3"),
        ("PRIMARY KEY", "line 1"),
        ("PRIMARY KEY id WITH (lod = 'snapshot')", "lod"),
        ("PRIMARY KEY id WITH (load = 'merge')", "merge"),
        ("PRIMARY KEY id WITH (max_delete_percent = 101)", "max_delete_percent"),
        ("PRIMARY KEY id WITH (encoding = 'no-such')", "no-such"),
        ("PRIMARY KEY $row_number", "$row_number"),
        ("CREATE TABLE t (id int, id int)", "id"),
        ("CREATE TABLE t (n int DEFAULT 'many')", "many"),
        (b"PRIMARY KEY \xff\x00", "line 1"),
    ],
)
def test_a_bad_definition_changes_nothing(table, schema, cause):
    assert cause in table.define(schema, "failed")["message"]
    assert table.text("schema.sql") == "PRIMARY KEY id"
    assert counts(table.deliver("id\n1\n1\n")) == {"inserted": 1, "duplicates": 1}


@pytest.mark.parametrize(
    "edit",
    [
        "sed -i s/id/code/ schema.sql",
        "vim -u NONE -i NONE -es -c s/id/code/ -c wq schema.sql",
        "vim -u NONE -i NONE -es -c 'set writebackup backupskip= backupcopy=no'"
        " -c s/id/code/ -c wq schema.sql",
        "echo 'PRIMARY KEY code' > ../../new.sql && mv ../../new.sql schema.sql",
    ],
    ids=["sed", "vim", "vim renaming", "mv"],
)
def test_editors_can_change_the_definition(table, edit):
    before = table.names()
    table.shell(edit)
    assert table.text("schema.sql").strip() == "PRIMARY KEY code"
    assert table.select("audit.csv", "status") == ["applied", "applied"]
    assert table.names() == before
    table.deliver("code\n1\n")


def test_a_clause_can_be_appended(table):
    table.shell("echo ' DELETE WHEN gone' >> schema.sql")
    assert table.text("schema.sql") == "PRIMARY KEY id DELETE WHEN gone\n"
    assert counts(table.deliver("id,gone\n1,1\n")) == {"delete_noops": 1}


def test_anything_may_change_before_the_first_row(mount):
    table = mount.table("CREATE TABLE t (a date, b int) PRIMARY KEY a SEQUENCE BY b")
    table.define("CREATE TABLE t (b text, c int) PRIMARY KEY c")
    table.deliver("b,c\nx,10\ny,9\n")
    assert table.text() == "b,c\ny,9\nx,10\n"


@pytest.mark.parametrize(
    "old, new",
    [
        ("KEY id", "KEY id, v"),
        ("PRIMARY KEY id SEQUENCE BY n", ""),
        ("BY n", "BY v"),
        ("SEQUENCE BY n", ""),
        ("id int", "id decimal"),
    ],
)
def test_the_key_and_the_sequence_are_fixed_by_rows(mount, old, new):
    schema = "CREATE TABLE t (id int, v int) PRIMARY KEY id SEQUENCE BY n PARTITIONED BY day"
    table = mount.table(schema)
    table.deliver("id,v,n,day,extra\n1,2,3,monday,x\n")
    assert "FROM" in table.define(schema.replace(old, new), "failed")["message"]
    assert table.text("schema.sql") == schema


def test_a_declared_column_can_be_added_and_is_empty_in_older_rows(mount, table):
    table.deliver("id,v\n1,a\n")
    table.define("CREATE TABLE t (id text, v text, n int DEFAULT 7) PRIMARY KEY id")
    assert table.text() == "id,v,n\n1,a,\n"
    table.deliver("id,v\n2,b\n")
    mount.remount()
    assert table.text() == "id,v,n\n1,a,\n2,b,7\n"


def test_options_mappings_and_the_delete_test_can_change(table):
    table.deliver("id,v\n1,a\n2,b\n")
    table.define("PRIMARY KEY id DELETE WHEN gone MAP_COLUMNS_BY_NAME w AS v WITH (trim = true)")
    table.deliver("id,w,gone\n1, c ,0\n2,,1\n")
    assert table.text() == "v,id\nc,1\n"


def test_columns_come_declared_then_mapped_then_as_files_bring_them(mount):
    table = mount.table("CREATE TABLE t (z text, id text PRIMARY KEY) MAP_COLUMNS_BY_NAME s AS m")
    table.deliver("b,s,id,a\n1,2,3,4\n")
    table.deliver("c,id,z\n5,6,7\n")
    assert table.text() == "z,id,m,b,a,c\n,3,2,1,4,\n7,6,,,,5\n"


def test_system_columns_can_be_mapped(mount):
    table = mount.table(
        "PRIMARY KEY id MAP_COLUMNS_BY_NAME $file_name AS file, $row_number AS number,"
        " $event_date AS day, $commit_time AS time"
    )
    (table / "staging/east").mkdir()
    time = table.deliver("id\nb\na\n", "staging/east/a.csv")["time"]
    assert table.select("current.csv", "id,file,number,day") == [
        f"a,east/a.csv,2,{time[:10]}",
        f"b,east/a.csv,1,{time[:10]}",
    ]
    assert table.dicts()[0]["time"].replace(" ", "T")[:19] == time[:19]


def test_system_columns_never_count_as_a_change(mount):
    table = mount.table("PRIMARY KEY id MAP_COLUMNS_BY_NAME $file_name AS file")
    table.deliver("id,v\n1,a\n2,a\n")
    table.deliver("id,v\n1,a\n2,b\n", "staging/b.csv")
    assert table.select("plan.csv", "load_action,changed_columns") == ["unchanged,", "update,v"]
    assert table.select("current.csv", "file") == ["a.csv", "b.csv"]


def test_sequence_by_the_commit_time(mount):
    table = mount.table("PRIMARY KEY id SEQUENCE BY $commit_time")
    table.deliver("id,v\n1,a\n")
    table.deliver("id,v\n1,b\n")
    assert table.select("current.csv", "id,v") == ["1,b"]


def test_sequence_by_the_file_name(mount):
    table = mount.table("PRIMARY KEY id SEQUENCE BY $file_name, $row_number")
    table.deliver("id,v\n1,a\n1,b\n", "staging/2026-03-02.csv")
    assert counts(table.deliver("id,v\n1,c\n", "staging/2026-03-01.csv")) == {"late": 1}
    assert table.select("current.csv", "id,v") == ["1,b"]


def test_a_name_that_is_mapped_away_does_not_fill_its_namesake(mount):
    table = mount.table("PRIMARY KEY id MAP_COLUMNS_BY_NAME a AS b, b AS a")
    table.deliver("id,a,b\n1,A,B\n")
    table.deliver("id,a\n1,X\n")
    assert table.select("current.csv", "a,b") == ["B,X"]


def test_a_column_that_a_mapping_displaces_is_named(mount):
    table = mount.table("PRIMARY KEY id MAP_COLUMNS_BY_NAME order_id AS id")
    assert 'own column "id" is left out' in table.deliver("id,order_id\n1,A\n")["message"]
    assert table.text() == "id\nA\n"
