"""JSON lines, and arrays of objects."""

import os

import pytest
from harness import Mount, counts, upsertfs, wait_until

NAME = "staging/a.jsonl"
SCHEMA = "PRIMARY KEY id WITH (format = 'jsonl', max_reject_percent = 100)"


@pytest.fixture
def table(mount):
    return mount.table(SCHEMA)


@pytest.mark.parametrize("text, current", [
    ('{"id":1,"a":{"b":{"c":true}},"n":1.10e2}\r\n', "id,a.b.c,n\n1,true,1.10e2\n"),
    ('{"id":1,"t":[1, {"a":"\\n"}]}\n', 'id,t\n1,"[1,{""a"":""\\n""}]"\n'),
    ('\ufeff{"id":"\\ud83d\\ude00","v":"a\\tb\\/"}\n\n', "id,v\n😀,a\tb/\n"),
    ('{"id":1,"v":"a"}\n{"w":null,"id":2}', "id,v,w\n1,a,\n2,,\n"),
    ('[\n {"id": 1,\n  "v": "]"},\n {"id": 2}\n]\n', "id,v\n1,]\n2,\n"),
    ('[{"id":1},{"id":2}]', "id\n1\n2\n"),
    ('{\n "id": 1,\n "a": [\n  {"id": 9}\n ]\n}\n{\n "id": 2\n}\n', 'id,a\n1,"[{""id"":9}]"\n2,\n'),
    ('{"id":1,"v":"a"}\n{"id":-0.5,"v":"b,c"}\n{"id":"x","v":null}\n{"id":true,"v":"\\""}\n',
     'id,v\n-0.5,"b,c"\n1,a\ntrue,""""\nx,\n'),
])
def test_objects_become_rows(table, text, current):
    assert "rejected" not in counts(table.deliver(text, NAME))
    assert table.text() == current


@pytest.mark.parametrize("line", [
    "oops", "[1]", "7", '{"id":2', '{"id":2} x', '{"id":2}{"id":3}', '{"id":2,"id":3}',
    '{"id":2,"v":"\\u0000"}', '{"id":2,"v":"\\ud83d"}', '{"id":2,"v":NaN}', '{"id":02}',
    '{"id":2,"a.b":1,"a":{"b":2}}',
])
def test_a_line_that_is_no_sound_object_costs_only_itself(table, line):
    table.deliver(f'{{"id":1}}\n{line}\n{{"id":4}}\n', NAME)
    assert table.select("rejects.csv", "line,error,record") == [f"2,bad_value,{line}"]
    assert table.select("current.csv", "id") == ["1", "4"]


def test_null_empties_and_a_key_that_every_row_lacks_keeps_its_value(table):
    table.deliver('{"id":1,"a":{"b":1,"c":2},"v":"x"}\n', NAME)
    table.deliver('{"id":1,"a":null}\n', NAME)
    assert table.text() == "id,a.b,a.c,v\n1,,,x\n"


def test_a_number_has_a_point_whatever_the_decimal_mark(mount):
    table = mount.table("CREATE TABLE t (n decimal, at timestamp FORMAT 'epoch') "
                        "WITH (format = 'jsonl', decimal_mark = ',')")
    table.deliver('{"n":1.250,"at":0.500}\n{"n":"1.250","at":null}\n', NAME)
    assert table.text() == "n,at\n1.25,1970-01-01 00:00:00.5\n1250,\n"


@pytest.mark.threads
def test_a_key_that_comes_late_in_a_large_file_is_a_column(tmp_path):
    with Mount(tmp_path, "small=1,sample=2,chunk=2000") as mount:
        table = mount.table(SCHEMA)
        rows = "".join(f'{{"id":{key},"v":"{"x" * 40}"}}\n' for key in range(60_000))
        table.deliver(rows + '{"id":"z","late":1}\n' + rows, NAME)
        assert mount.paths_taken() >= {"chunk", "again"}
        assert table.rows()[-1] == ["z", "", "1"]
        assert len(table.dicts("events.csv")) == 120_001


def test_lines_are_appended_and_streamed(table):
    with open(table / NAME, "ab", buffering=0) as log:
        log.write(b'{"id":1}\n{"id":')
        wait_until(lambda: table.dicts())
        log.write(b'2,"v":"new"}\n')
        os.fsync(log.fileno())
    table.append('{"id":3}', NAME)
    table.append('{"id":4}\n', NAME)
    assert table.select("events.csv", "_line,id,v") == ["1,1,", "2,2,new", "3,3,", "4,4,"]


def test_a_cut_file_and_its_rest_are_not_applied_as_they_are(table):
    table.deliver('{"id":1}\n', "staging/b.jsonl")
    table.deliver('{"id":2}\n{"id":', NAME, "failed")
    table.append('3}\n{"id":4}\n', NAME, "held")
    for text in '[{"id":5},{"id":6}', '[{"id":5}] x', '[{"id":5} {"id":6}]':
        table.deliver(text, "staging/c.json", "failed")
    assert table.select("current.csv", "id") == ["1"]


def test_an_empty_array_is_an_empty_snapshot(mount):
    table = mount.table(SCHEMA + " WITH (load = 'snapshot')")
    table.deliver('[{"id":1}]', NAME)
    assert "empty" in table.deliver("[]", NAME, "held")["message"]


def test_piped_input_gets_a_name_of_the_table_s_format(mount, table):
    assert upsertfs("load", mount.store, "t", "-", input=b'{"id":1}\n').returncode == 0
    assert table.text() == "id\n1\n"


def test_an_object_stays_json_in_a_column_that_the_definition_names(mount):
    table = mount.table(f"CREATE TABLE t (payload jsonb) {SCHEMA} DELETE WHEN gone IS NOT NULL")
    table.deliver('{"id":1,"payload":{"x": {"y":1}}}\n{"id":2,"payload":{"x": {"y":2}}}\n'
                  '{"id":2,"gone":{"by":"x"}}\n', NAME)
    assert table.rows() == [["payload", "id"], ['{"x":{"y":1}}', "1"]]


def test_an_object_takes_the_place_of_an_earlier_value(table):
    table.deliver('{"id":1,"a":"none"}\n', NAME)
    table.deliver('{"id":1,"a":{"b":2}}\n', NAME)
    assert table.text() == "id,a,a.b\n1,,2\n"


def test_two_spellings_of_a_column_in_one_file_fail_it(mount):
    table = mount.table(SCHEMA + " DELETE WHEN deleted")
    batch = table.deliver('{"id":1,"Deleted":true}\n{"id":2,"deleted":true}\n', NAME, "failed")
    assert "could both be" in batch["message"]


def test_a_snapshot_that_may_delete_a_rejected_line_s_key_is_held(mount):
    table = mount.table(SCHEMA + " WITH (load = 'snapshot')")
    table.deliver('{"id":1}\n{"id":2}\n', NAME)
    table.deliver('{"id":1}\n{"id":2,"n":NaN}\n', NAME)
    assert "NaN" in table.reject_messages()[0]
    table.deliver('{"id":1}\n{"n":NaN,"id":2}\n', NAME, "held")
    assert table.text() == "id\n1\n2\n"
