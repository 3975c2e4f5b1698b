"""Appends, and the tables without a key that keep every row."""

import gzip

import pytest
from harness import counts, numbered


@pytest.fixture
def log(mount):
    return mount.table("CREATE TABLE log ()")


def test_an_append_is_a_batch_of_the_added_rows(mount, table):
    table.deliver("v;id\na;1\n")
    table.deliver("id,v\n1,newer\n", "staging/b.csv")
    mount.remount()
    assert counts(table.append("b;2\n;\nc;\n")) == {"inserted": 1, "rejected": 1}
    assert table.select("plan.csv", "id,source_line") == ["2,3"]
    assert table.rejects() == ["5,null_key"]
    assert table.select("current.csv", "id,v") == ["1,newer", "2,b"]
    assert table.text("staging/a.csv") == "v;id\na;1\nb;2\n;\nc;\n"


def test_a_close_ends_a_record(table):
    table.deliver("id,v\n1,a")
    table.append("2,b")
    table.append("3,c\n")
    assert table.text() == table.text("staging/a.csv") == "id,v\n1,a\n2,b\n3,c\n"
    assert table.select("plan.csv", "source_line") == ["4"]


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_each_append_is_seen_by_the_next_command(table, shell):
    printed = table.shell(
        "echo id,v >> staging/a.csv\n"
        "for n in $(seq 40); do echo key,$n >> staging/a.csv; tail -n 1 current.csv; done",
        shell,
    )
    assert printed.split() == [f"key,{n}" for n in range(1, 41)]


@pytest.mark.parametrize("added, status", [(",no key\n", "held"), ('2,"open\n', "failed")])
def test_a_refused_append_leaves_the_staged_file_as_it_was(table, added, status):
    table.deliver("id,v\n1,a\n")
    table.append(added, status=status)
    assert table.text("staging/a.csv") == "id,v\n1,a\n"
    assert table.text("review/a.csv") == "id,v\n" + added
    table.append("3,c\n")
    assert table.text("staging/a.csv") == table.text() == "id,v\n1,a\n3,c\n"


def test_an_empty_file_or_append_is_no_batch(table):
    table.write("staging/a.csv", "")
    table.deliver("id\n1\n", "staging/b.csv")
    table.write("staging/b.csv", "", "ab")
    assert table.select("audit.csv", "file") == ["schema.sql", "staging/b.csv"]


def test_an_overwrite_delivers_the_whole_file_again(table):
    table.deliver("id,v\n1,a\n")
    table.deliver("id,v\n1,b\n", "staging/b.csv")
    assert counts(table.deliver("id,v\n1,a\n2,a\n")) == {"updated": 1, "inserted": 1}


def test_a_table_without_a_key_keeps_every_row_in_order(log):
    log.deliver("n,v\n2,a\n1,b\n2,a\n")
    assert counts(log.append("1,b\n")) == {"inserted": 1}
    log.deliver("w,n\nc,0\n", "staging/b.csv")
    assert log.text() == "n,v,w\n2,a,\n1,b,\n2,a,\n1,b,\n0,,c\n"
    assert log.select("plan.csv", "load_action,source_line") == ["insert,2"]


def test_a_retry_adds_no_row_twice(mount, log):
    data = "n,v\n" + numbered(5000)
    log.deliver(data)
    log.write("staging/a.csv", data)
    (log / "staging/a.csv").unlink()
    mount.remount()
    log.write("staging/a.csv", data)
    assert log.text() == log.text("staging/a.csv") == data
    assert len(log.dicts("events.csv")) == 5000


def test_a_log_copied_again_adds_only_the_rest(log):
    log.deliver("n\n1\n")
    log.append("2\n")
    assert counts(log.deliver("n\n1\n2\n3\n")) == {"inserted": 1}
    assert log.select("plan.csv", "source_line") == ["4"]
    log.write("staging/.part", "n\n1\n2\n3\n4\n")
    (log / "staging/.part").rename(log / "staging/a.csv")
    assert log.text() == "n\n1\n2\n3\n4\n"


def test_a_compressed_retry_adds_no_row_twice(log):
    first = gzip.compress(b"n\n1\n")
    log.deliver(first, "staging/a.csv.gz")
    log.write("staging/a.csv.gz", first)
    log.deliver(first + gzip.compress(b"2\n"), "staging/a.csv.gz")
    assert log.text() == "n\n1\n2\n"


@pytest.mark.parametrize(
    "name, data",
    [("b.csv", "1\n2\n"), ("a.csv", "1\n"), ("a.csv", "1\n3\n4\n")],
    ids=["another path", "shorter", "other bytes"],
)
def test_any_other_file_is_added_whole(log, name, data):
    log.deliver("n\n1\n2\n")
    log.deliver("n\n" + data, f"staging/{name}")
    assert log.text() == "n\n1\n2\n" + data


def test_a_refused_file_is_not_remembered_as_applied(log):
    log.deliver("n,v\n1,a\n")
    log.deliver('n,v\n1,a\n2,"b', status="failed")
    log.deliver('n,v\n1,a\n2,"b"\n')
    assert log.text() == "n,v\n1,a\n2,b\n"


def test_a_proposed_retry_plans_what_approval_adds(log):
    log.deliver("n\n1\n")
    assert counts(log.propose("n\n1\n2\n")) == {"inserted": 1}
    log.approve()
    assert log.text() == "n\n1\n2\n"


def test_a_retry_that_completes_an_unended_line_adds_no_fragment(log):
    log.deliver("n\n1\n2")
    log.deliver("n\n1\n2\n3\n")
    assert log.text() == "n\n1\n2\n3\n"
    log.deliver("n\n1\n2\n3\n4")
    log.deliver("n\n1\n2\n3\n45\n")
    assert "5" not in log.select("current.csv", "n")


def test_an_append_follows_the_header_below_a_title(table):
    table.deliver("sep=;\r\nReport\r\nid;v\r\n1;a\r\n")
    table.append("2;b\r\n")
    assert table.text() == "id,v\n1,a\n2,b\n"
    assert table.select("plan.csv", "source_line") == ["5"]


def test_skipped_lines_are_not_skipped_again_in_an_append(mount):
    table = mount.table("PRIMARY KEY id WITH (skip_lines = 1)")
    table.deliver("a,b\nid,v\n1,a\n")
    table.append("2,b\n3,c\n")
    assert table.text() == "id,v\n1,a\n2,b\n3,c\n"


def test_row_numbers_go_on_through_an_append(mount):
    log = mount.table("CREATE TABLE log () MAP_COLUMNS_BY_NAME $row_number AS number")
    log.deliver("v\na\nb\n")
    log.append("c\n")
    assert log.text() == "number,v\n1,a\n2,b\n3,c\n"


def test_a_blank_new_file_is_refused_as_it_was_written(table):
    table.deliver("id,v\n1,a\n")
    table.append("\n", "staging/b.csv", status="failed")
    assert table.text("review/b.csv") == "\n"


@pytest.mark.parametrize("name", ["a.csv", "new.csv"])
def test_an_appended_row_is_not_lost_as_a_footer(mount, name):
    table = mount.table("PRIMARY KEY id WITH (skip_footer = 1)")
    table.deliver("id,v\n1,a\nTotal,1\n")
    assert "skip_footer" in table.append("2,b\n", f"staging/{name}", "held")["message"]
    assert table.text(f"review/{name}") == "id,v\n2,b\n"
    table.append("3,c\nTotal,1\n")
    assert table.text() == "id,v\n1,a\n3,c\n"


def test_ascii_appended_to_utf16_is_not_read_as_other_characters(log):
    log.deliver("name\nZoë\n".encode("utf-16"))
    assert "UTF-16" in log.append("Bob\n", status="held")["message"]
    log.append("中田\n".encode("utf-16-le"))
    assert log.text() == "name\nZoë\n中田\n"


def test_an_approved_append_leaves_its_file_known(mount):
    table = mount.table("CREATE TABLE t (id int, v text)")
    table.deliver("id,v\n1,a\n2,b\n")
    held = table.append("x,bad\n", status="held")
    table.command(f"approve {held['batch']}")
    table.deliver("id,v\n1,a\n2,b\n")
    assert table.text() == "id,v\n1,a\n2,b\n"


def test_an_append_does_not_vouch_for_rows_that_were_restored_away(mount):
    table = mount.table("CREATE TABLE t ()")
    table.deliver("id\n1\n2\n")
    table.command("restore 1")
    table.append("3\n")
    table.deliver("id\n1\n2\n3\n")
    assert {"1", "2"} <= set(table.select("current.csv", "id"))


def test_an_append_that_cannot_be_read_is_refused_for_its_own_fault(table):
    table.deliver(gzip.compress(b"id,v\n1,a\n"), "staging/a.csv.gz")
    batch = table.append("2,b\n", "staging/a.csv.gz", status="failed")
    assert "damaged" not in batch["message"] and "compress" in batch["message"]
