"""Uploads that were cut short, and those that are then resumed."""

import gzip
import os

import pytest
from harness import counts, numbered

HEADER = "id,name,amount\n"
KEYED = "PRIMARY KEY id"
SNAPSHOT = KEYED + " WITH (load = 'snapshot')"
LOG = "CREATE TABLE t ()"


def unended(size, last="999999,Zoe,1"):
    """A file of exactly this size, whose last line has no line end."""
    rows = HEADER + numbered((size - len(HEADER) - len(last)) // 16 - 1, "Ada,1.50")
    filler = "999998,,\n"
    return rows + filler.replace(",,", "," + "x" * (size - len(rows + filler + last)) + ",") + last


def ended(size):
    return unended(size - 1) + "\n"


@pytest.mark.parametrize("schema", [KEYED, SNAPSHOT, LOG])
@pytest.mark.parametrize(
    "data, status",
    [
        (unended(4096), "applied"),
        (unended(4608), "held"),
        (unended(4609), "applied"),
        (ended(4608), "applied"),
        (unended(4095, "999999,Zo"), "applied"),
        (unended(4097, "999999,Zo"), "held"),
        (unended(40000), "applied"),
    ],
    ids=lambda value: len(value) if "," in value else value,
)
def test_a_missing_line_end_and_another_sign_hold_a_file(mount, schema, data, status):
    table = mount.table(schema)
    assert ("send it again" in table.deliver(data, status=status)["message"]) == (status == "held")
    assert bool(table.dicts()) == (status == "applied")


def test_a_feed_that_has_no_last_line_end_is_held_once(mount, table):
    table.deliver(unended(8192), status="held")
    table.approve()
    table.propose(ended(100), "review/b.csv")
    mount.remount()
    table.deliver(unended(8192))
    table.deliver(ended(100))
    table.deliver(unended(8192), status="held")
    table.command("restore 5")
    table.deliver(unended(8192))


@pytest.mark.parametrize(
    "earlier, size, status",
    [
        ([ended(32769)] * 3, 32769, "held"),
        ([ended(32769)] * 3, 32767, "applied"),
        ([ended(32769)] * 2 + [ended(32768)], 32769, "applied"),
        ([unended(32769)] + [ended(32769)] * 3, 32769, "applied"),
        ([ended(32769)] * 3 + [unended(100)], 32769, "applied"),
        ([ended(32769)] * 3 + [unended(100), ended(100)], 32769, "held"),
    ],
)
def test_a_large_file_is_held_if_the_others_all_had_a_line_end(table, earlier, size, status):
    for data in earlier:
        table.deliver(data)
    table.deliver(unended(size), status=status)


def test_the_option_settles_it(mount):
    required = mount.table(KEYED + " WITH (final_newline = 'required')", "required")
    required.deliver("id\n1\n")
    assert "final_newline" in required.append("2", status="held")["message"]
    required.deliver("id\n1", status="held")

    optional = mount.table(SNAPSHOT[:-1] + ", final_newline = 'optional')", "optional")
    optional.deliver(ended(8192))
    optional.deliver(unended(8192, "999999,Zo"))
    refused = optional.define(KEYED + " WITH (final_newline = 1)", "failed")
    assert "'required' or 'optional'" in refused["message"]


def test_a_file_that_shows_its_end_needs_no_guess(mount):
    data = unended(8192, "999999,Zo")
    mount.table(KEYED, "zipped").deliver(gzip.compress(data.encode(), 0), "staging/a.csv.gz")
    mount.table(KEYED + " WITH (trailer = 'END')", "trailed").deliver(unended(8192, "END"))
    marked = mount.table(KEYED + " WITH (done_marker = '.done')", "marked")
    marked.write("staging/a.csv", data)
    marked.deliver("", "staging/a.done")


def test_a_partial_file_that_is_renamed_or_proposed_is_judged_alike(table):
    assert "would be held" in table.propose(unended(8192), "review/b.csv")["message"]
    table.write("staging/.part", unended(8192))
    table.shell("! mv staging/.part staging/a.csv")
    assert table.last_batch()["status"] == "held"


def test_a_follower_takes_a_file_that_its_leader_was_told_is_whole(mount):
    leader = mount.table(LOG + " WITH (final_newline = 'optional')")
    leader.deliver(unended(8192))
    assert mount.table(KEYED + " FROM t", "follower").text() == leader.text()


def test_a_cut_append_is_held_also_after_its_start_has_streamed(table):
    data = unended(8192)
    table.deliver(data[:31])
    assert "cut short" in table.append(data[31:], status="held")["message"]
    with pytest.raises(OSError), open(table / "staging/a.csv", "a") as file:
        file.write(data[31:])
        file.flush()
        os.fsync(file.fileno())
    assert table.last_batch()["status"] == "held"
    assert table.text("staging/a.csv") == data[: data.rindex("\n") + 1]


def test_the_rest_of_a_held_file_is_not_taken_for_a_file_without_a_header(table):
    table.deliver(ended(100), "staging/b.csv")
    table.deliver(unended(8192, "10"), status="held")
    assert "whole file again" in table.append("03,Chen,35\n", status="held")["message"]
    assert not (table / "keys/03").exists()


WHOLE = HEADER + '1001,Ada,15.00\n1003,"Chén ""C"", Jr",35.00\n1004,Di,5.00\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "latin1"])
@pytest.mark.parametrize("schema", [KEYED, SNAPSHOT, LOG])
def test_wherever_a_file_is_cut_its_resumption_is_right_or_held(mount, schema, encoding):
    """As a client resumes it: from the size of the staged file, if there is one."""
    schema = (schema[:-1] + ", " if schema == SNAPSHOT else schema + " WITH (") + "encoding = '%s')"
    outcomes = set()
    for cut in range(len(HEADER) - 1, len(WHOLE)):
        table = mount.table(schema % encoding.replace("-le", "le"), f"t{cut}")
        first, rest = WHOLE[:cut].encode(encoding), WHOLE[cut:].encode(encoding)
        try:
            table.write("staging/a.csv", first)
        except OSError:
            continue
        before = table.text()
        try:
            table.write("staging/a.csv", rest, "ab")
        except OSError:
            assert "whole file again" in table.last_batch()["message"]
            assert (table.text(), (table / "staging/a.csv").read_bytes()) == (before, first)
            outcomes.add("held")
        else:
            assert (table.text(), (table / "staging/a.csv").read_bytes()) == (WHOLE, first + rest)
            outcomes.add("applied")
    assert outcomes == {"held", "applied"}


def test_a_completed_record_has_its_own_line_and_is_read_alike_again(mount):
    log = mount.table(LOG + " MAP_COLUMNS_BY_NAME $row_number AS number")
    follower = mount.table(KEYED + " FROM t", "follower")
    log.deliver(HEADER + "0,bad,0\n", "staging/b.csv")
    log.deliver(HEADER + "1001,Ada,15.00\n1003,Ch")
    batch = log.append("en,35.00\n1004,Di,5.00\n")
    assert counts(batch) == {"inserted": 2}
    assert "complete line 3" in batch["message"]
    assert log.select("events.csv", "_batch,_line,name")[2:] == ["3,3,Ch", "4,3,Chen", "4,4,Di"]
    assert follower.select("current.csv", "name") == ["bad", "Ada", "Chen", "Di"]

    log.command("undo 2")
    log.deliver(log.text("staging/a.csv") + "1005,Ed,1.00\n")
    assert log.select("current.csv", "number,name") == ["1,Ada", "2,Chen", "3,Di", "4,Ed"]


@pytest.mark.parametrize("schema", [LOG, "PRIMARY KEY amount"])
def test_the_advice_for_a_cut_row_that_was_applied_gives_the_right_table(mount, schema):
    table = mount.table(schema)
    table.deliver(HEADER + "1003,Chen,3")
    assert '"undo 2"' in table.append("5.00\n", status="held")["message"]
    table.command("undo 2")
    assert table.deliver(HEADER + "1003,Chen,35.00\n")["table_rows"] == "1"


def test_a_resumption_that_a_guard_holds_waits_with_its_record_whole(table):
    table.deliver(HEADER + "1001,Ada,15.00\n1003,Ch")
    table.append("en,35.00\n" + ",no,key\n" * 11, status="held")
    assert table.text("review/a.csv").startswith(HEADER + "1003,Chen,35.00\n,no,key\n")
    assert table.text("staging/a.csv").endswith("1003,Ch")


def test_the_rest_of_a_cut_header_is_held(table):
    table.deliver("id,name,amo")
    table.append("unt\n1001,Ada,15.00\n", status="held")


@pytest.mark.parametrize("schema", [KEYED, SNAPSHOT, LOG])
def test_a_whole_row_after_a_whole_row_is_a_new_record(mount, schema):
    table = mount.table(schema)
    table.deliver("id,v\n1,a")
    table.append("2,b\n")
    assert table.text() == table.text("staging/a.csv") == "id,v\n1,a\n2,b\n"


def test_where_short_rows_are_padded_an_append_is_a_new_record(mount):
    table = mount.table(KEYED + " WITH (short_rows = 'pad')")
    table.deliver(HEADER + "1,Ada")
    table.append("2,Bo\n")
    assert table.text() == HEADER + "1,Ada,\n2,Bo,\n"


@pytest.mark.parametrize("schema, status", [(KEYED, "applied"), (LOG, "held")])
def test_a_resumption_by_offset_leaves_no_cut_row_beside_the_whole_one(mount, schema, status):
    table = mount.table(schema)
    table.deliver(HEADER + "1003,Chen,3")
    table.shell("printf '5.00\\n' | dd of=staging/a.csv conv=notrunc oflag=seek_bytes seek=26 || :")
    assert table.last_batch()["status"] == status
    assert table.select("current.csv", "amount") == ["35.00" if status == "applied" else "3"]


@pytest.mark.parametrize("schema", [KEYED + " WITH (", SNAPSHOT[:-1] + ", ", LOG + " WITH ("])
@pytest.mark.parametrize("cut", ["10", "1003,Ch", "1003,Chen,35\n"])
def test_a_resumption_after_what_was_taken_for_a_footer_loses_no_row(mount, schema, cut):
    table = mount.table(schema + "skip_footer = 1)")
    whole = HEADER + "1001,Ada,15\n1003,Chen,35\n1004,Di,5\n"
    table.deliver(HEADER + "1001,Ada,15\n" + cut)
    try:
        table.write("staging/a.csv", whole.partition("15\n" + cut)[2] + "End\n", "ab")
    except OSError:
        assert "skip_footer" in table.last_batch()["message"]
        table.deliver(whole + "End\n")
    assert table.text() == whole
