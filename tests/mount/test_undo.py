"""undo, where the definition, the columns or the undone file have changed since."""

import errno

import pytest
from harness import counts, numbered, raises_errno

KEY = "PRIMARY KEY id"
DATES = "CREATE TABLE t (id text, v date) PRIMARY KEY id"
AMOUNTS = "CREATE TABLE t (id text, v decimal) PRIMARY KEY id"
TEXTS = "CREATE TABLE t (id text, v text{}) PRIMARY KEY id"


@pytest.mark.parametrize(
    "then, now, data",
    [
        (KEY, KEY + " WITH (load = 'snapshot')", b"id,v\n1,b\n"),
        (KEY + " WITH (load = 'snapshot')", KEY, b"id,v\n1,b\n"),
        (DATES + " WITH (date_order = 'mdy')", DATES + " WITH (date_order = 'dmy')",
         b"id,v\n1,03/04/2026\n"),
        (AMOUNTS + " WITH (decimal_mark = '.')", AMOUNTS + " WITH (decimal_mark = ',')",
         b'id,v\n1,"1,234"\n'),
        (KEY, KEY + " WITH (encoding = 'latin1')", "id,v\n1,José\n".encode()),
        (KEY + " WITH (encoding = 'latin1')", KEY, "id,v\n1,José\n".encode("latin1")),
        (KEY, KEY + " WITH (skip_footer = 1, null = 'NA', trim = true)", b"id,v\n1,NA\n2, b\n"),
        (KEY, KEY + " WITH (trailer = 'END', delimiter = ';')", b"id,v\n1,b\n"),
        (KEY + " WITH (new_columns = 'ignore')", KEY, b"id,v,w\n1,b,c\n"),
        (KEY + " MAP_COLUMNS_BY_NAME w AS v", KEY, b"id,w\n1,b\n"),
        (KEY + " DELETE WHEN gone", KEY, b"id,gone\n1,1\n"),
        (KEY + " DELETE WHEN gone", KEY + " DELETE WHEN gone WITH (soft_delete = 'live')",
         b"id,gone\n1,1\n"),
        (TEXTS.format(""), TEXTS.format(" NOT NULL"), b"id,v\n1,\n"),
        (TEXTS.format(" DEFAULT 'old'"), TEXTS.format(" DEFAULT 'new'"), b"id\n3\n"),
        (KEY, "CREATE TABLE t (w text DEFAULT 'new', v text) " + KEY, b"id,v\n3,c\n"),
        (TEXTS.format("") + " WITH (header = false)", "CREATE TABLE t (v text) " + KEY, b"3,c\n"),
    ],
)
def test_a_later_file_is_read_under_the_definition_of_its_time(mount, then, now, data):
    def live(name, has_bad_file):
        table = mount.table(then, name)
        table.deliver("id,v\n1,\n2,\n")
        if has_bad_file:
            table.deliver("id,v\n1,\n2,\nbad,\n", "staging/bad.csv")
        table.deliver(data, "staging/later.csv")
        table.define(now)
        return table

    table, spared = live("t", True), live("spared", False)
    assert table.command("undo 3")["status"] == "applied"
    assert table.text() == spared.text()

    events = table.rows("events.csv")
    assert [row[1:] for row in events if row[0] == "7"] == [
        row[1:] for row in events if row[0] == "4"
    ]
    mount.remount()
    table.command("undo 2")
    spared.command("undo 2")
    assert table.text() == spared.text()


def test_a_large_later_file_is_put_into_the_columns_of_today(table):
    table.deliver("id,v,w\nbad,a,b\n")
    table.deliver("id,v,w\n" + numbered(90000, "a,b"))
    table.command("drop column v")
    table.define("CREATE TABLE t (w text, x text DEFAULT 'new') PRIMARY KEY id")
    table.command("undo 2")
    assert table.text() == "w,x,id\n" + "".join(f"b,,{key:06}\n" for key in range(90000))


@pytest.fixture
def dropped(table):
    """Batch 3 is bad, and the column w is dropped by batch 5."""
    table.deliver("id,v,w\n1,a,first\n")
    table.deliver("id,v,brought\n9,bad,x\n")
    table.deliver("id,v,w\n2,b,later\n")
    table.command("drop column w")
    return table


def test_a_column_dropped_since_stays_dropped_and_one_that_the_file_brought_stays(dropped):
    dropped.command("undo 3")
    assert dropped.text() == "id,v,brought\n1,a,\n2,b,\n"


def test_a_new_column_does_not_get_the_values_of_a_dropped_one_of_its_name(dropped):
    dropped.deliver("id,w\n3,new\n")
    dropped.command("undo 3")
    assert dropped.select("current.csv", "id,w") == ["1,", "2,", "3,new"]
    dropped.command("undo 2")
    assert dropped.select("current.csv", "id,w") == ["2,", "3,new"]


def test_a_column_that_a_restore_brought_back_keeps_its_values(dropped):
    dropped.command("restore 4")
    dropped.command("undo 3")
    assert dropped.select("current.csv", "id,w") == ["1,first", "2,later"]
    dropped.command("undo 2")
    assert dropped.select("current.csv", "id,w") == ["2,later"]


def test_a_dropped_column_still_rejects_and_updates_the_rows_that_it_did(mount):
    schema = "CREATE TABLE t (id text, n int{}) PRIMARY KEY id SEQUENCE BY n"
    table = mount.table(schema.format(", w int"))
    table.deliver("id,n,w\n1,1,1\n2,1,1\n")
    table.deliver("id,n,w\nbad,1,1\n")
    table.deliver("id,n,w\n1,2,2\n2,2,1\n3,2,no number\n")
    table.define(schema.format(""))
    table.command("drop column w")
    assert counts(table.command("undo 3")) == {"updated": 1, "unchanged": 1, "rejected": 1}
    assert table.text() == "id,n\n1,2\n2,1\n"


def test_a_row_that_was_soft_deleted_stays_though_its_flag_is_dropped(mount):
    table = mount.table("PRIMARY KEY id DELETE WHEN gone WITH (soft_delete = 'live')")
    table.deliver("id,gone\n1,0\n")
    table.deliver("id,gone\nbad,0\n")
    table.deliver("id,gone\n1,1\n")
    table.define("PRIMARY KEY id DELETE WHEN gone")
    table.command("drop column live")
    table.command("undo 3")
    assert table.text() == "id\n1\n"


def refused(table, line):
    before = table.text("history.csv")
    with raises_errno(errno.EINVAL):
        table.command(line)
    assert table.text("history.csv") == before
    return table.last_batch()["message"]


def test_an_undo_that_needs_dropped_values_is_refused(mount):
    table = mount.table("CREATE TABLE t (id text, w text NOT NULL) PRIMARY KEY id")
    table.deliver("id,w\n1,a\n")
    table.deliver("id,w\nbad,a\n")
    table.deliver("id,v\n1,kept\n2,rejected\n")
    table.define("PRIMARY KEY id")
    table.command("drop column w")
    assert 'batch 4 cannot be read as it was then: it lacks the column "w"' in refused(
        table, "undo 3"
    )


@pytest.mark.parametrize("batch, left", [(3, "1 3"), (4, "1 2")])
@pytest.mark.parametrize("second_is_appended", [False, True])
def test_the_rows_that_a_batch_added_to_a_log_stay_out(mount, batch, left, second_is_appended):
    log = mount.table("CREATE TABLE log ()")
    log.deliver("n\n1\n")
    log.append("2\n") if second_is_appended else log.deliver("n\n1\n2\n")
    log.deliver("n\n1\n2\n3\n")
    log.command(f"undo {batch}")
    assert log.select("current.csv", "n") == left.split()
    if batch != 4:
        log.deliver("n\n1\n2\n3\n4\n")
        assert log.select("current.csv", "n") == [*left.split(), "4"]


def test_a_copy_of_a_log_adds_no_row_twice_once_a_file_between_is_undone(mount):
    log = mount.table("CREATE TABLE log ()")
    for data in "n\n1\n", "n\nbad\n", "n\n1\n2\n":
        log.deliver(data)
    log.command("undo 3")
    assert log.text() == "n\n1\n2\n"


@pytest.mark.parametrize("follows", [False, True])
def test_an_append_that_a_later_snapshot_repeats_is_not_undone_in_vain(mount, follows):
    snapshots = "PRIMARY KEY id WITH (load = 'snapshot')"
    table = written = mount.table("CREATE TABLE t ()" if follows else snapshots)
    if follows:
        table = mount.table(snapshots + " FROM t", "follower")
    written.deliver("id\n1\n")
    written.append("bad\n")
    written.append("3\n")
    assert "batch 4 appended to that file" in refused(table, "undo 3")
    table.command("undo 4")
    table.command("undo 3")
    assert table.text() == "id\n1\n"


@pytest.mark.parametrize(
    "copies",
    [["n\n1\n"], ["n\n1\n2"], ["n\n1\n", "n\n1\n23\n4"]],
    ids=["the first copy", "a cut first copy", "a cut later copy"],
)
def test_a_file_that_was_sent_again_loses_no_row_with_its_earlier_try(mount, copies):
    log = mount.table("CREATE TABLE log ()")
    for data in [*copies, "n\n1\n23\n45\n"]:
        log.deliver(data)
    log.command(f"undo {len(copies) + 1}")
    assert log.text() == "n\n1\n23\n45\n"


def test_a_log_that_goes_on_after_an_undo_is_still_recognised(mount):
    log = mount.table("CREATE TABLE log ()")
    log.deliver("n\n1\n")
    log.append("bad\n")
    log.command("undo 3")
    log.append("3\n")
    log.deliver("n\n1\nbad\n3\n4\n")
    assert log.text() == "n\n1\n3\n4\n"


def test_an_append_to_a_snapshot_does_not_bring_undone_rows_back(mount):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot')")
    table.deliver("id\n1\n")
    table.append("bad\n")
    table.command("undo 3")
    assert "batch 3, which was undone" in table.append("3\n", status="held")["message"]
    table.command("restore 3")
    table.append("3\n")


def test_a_new_snapshot_follower_does_not_get_undone_rows_with_an_append(mount):
    log = mount.table("CREATE TABLE log ()")
    log.deliver("id\n1\n")
    log.append("bad\n")
    log.append("3\n")
    log.command("undo 3")
    follower = mount.table(name="follower")
    follower.write("schema.sql", "PRIMARY KEY id FROM t WITH (load = 'snapshot')")
    assert follower.text() == "id\n1\n"
    assert "undone there" in follower.last_batch()["message"]


def test_rows_that_lacked_a_column_which_has_gone_since_stay_rejected(mount):
    table = mount.table(TEXTS.format(" NOT NULL") + " WITH (load = 'snapshot')")
    for name in "a.csv", "b.csv":
        table.deliver("id\n1\n", f"staging/{name}", "held")
        table.approve(name)
    table.define(KEY)
    assert counts(table.command("undo 3")) == {"rejected": 1}
