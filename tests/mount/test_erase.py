"""upsertfs erase leaves no byte of a person, and all that everyone else had."""

import bz2
import contextlib
import errno
import gzip
import lzma
import pathlib
import random
import shutil
import subprocess
import tempfile
import time

import pytest
from formats import fixed_width, json_lines, tarred, workbook, zipped
from harness import (
    BINARY,
    EAGER,
    Mount,
    Table,
    add_converter,
    counts,
    format_csv,
    numbered,
    raises_errno,
    thaw,
    zstd,
)
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from unpacking import files_with

MARKER = "qzSECRETxwjkvmpb47"
HEADER = ["id", "n", "gone", "note", "email"]
VICTIM = "17"


def plain(rows):
    return format_csv([HEADER, *rows]).encode()


def halves(rows):
    return {"1.csv": plain(rows[::2]), "2.csv": plain(rows[1::2])}


# For each way to define a table: its columns and options, and a writer for each suffix.
FORMS = {
    "named": ("", "files = '*.*', directory_marker = '_SUCCESS'", {
        "csv": plain,
        "semicolons.csv": lambda rows: plain(rows).replace(b",", b";"),
        "utf16.csv": lambda rows: plain(rows).decode().encode("utf-16"),
        "csv.gz": lambda rows: gzip.compress(plain(rows)),
        "csv.zst": lambda rows: zstd(plain(rows)),
        "csv.bz2": lambda rows: bz2.compress(plain(rows)),
        "csv.xz": lambda rows: lzma.compress(plain(rows)),
        "jsonl": lambda rows: json_lines(HEADER, rows),
        "xlsx": lambda rows: workbook([HEADER, *rows]),
        "zip": lambda rows: zipped({"a.csv": plain(rows)}),
        "tar": lambda rows: tarred(halves(rows)),
        "d": lambda rows: halves(rows) | {"_SUCCESS": b""},
    }),
    "ebcdic": (
        "id int POSITION(1:4), n int POSITION(5:8), gone text POSITION(9:9), "
        "note text POSITION(10:29), email text POSITION(30:69)",
        "format = 'fixed', encoding = 'cp037', record_length = 69, files = '*.dat'",
        {"dat": lambda rows: fixed_width([4, 4, 1, 20, 40], rows, "cp037")}),
    "footer": ("", "skip_footer = 1", {"csv": lambda rows: plain(rows) + b"the end\n"}),
    "converted": ("", "convert = 'unzip'", {"csv": lambda rows: gzip.compress(plain(rows))}),
}
MERGES = ["", ", load = 'partial', versions = true",
          ", load = 'snapshot', max_delete_percent = 100"]
STEPS = ["deliver"] * 5 + ["propose", "append", "undo", "restore", "compact", "expire", "retype"]


def random_rows(dice):
    def row(key):
        email = f"{MARKER if str(key) == VICTIM else key}@{dice.randrange(3)}.example"
        n = dice.choice([str(dice.randrange(9))] * 9 + ["bad"])
        return [str(key), n, dice.choice("0000001"), dice.choice(["", "a", 'b "c"\nd']), email]

    keys = dice.choices(range(10, 40), k=dice.choice([3, 30, 120]))
    keys += [int(VICTIM)] * dice.randrange(3)
    return [*map(row, keys), ["9", "1", "0", "", "always@example"]]


class Life:
    """A table with two followers, and a random past."""

    def __init__(self, mount, form, merge, dice):
        self.mount, self.dice = mount, dice
        columns, options, self.writers = FORMS[form]
        self.schema = (f"CREATE TABLE t ({columns or 'id int, n int, note text'}) PRIMARY KEY id "
                       f"SEQUENCE BY n DELETE WHEN gone PARTITIONED BY note "
                       f"WITH ({options}, max_reject_percent = 100{merge})")
        self.table = mount.table(self.schema)
        self.log = mount.table("FROM t AS READ", "log")
        self.copy = mount.table("MAP_COLUMNS_BY_NAME id AS who, email AS mail PRIMARY KEY who "
                                "FROM log AS READ", "copy")
        self.files = 0

    def deliver(self, inbox="staging"):
        suffix, write = self.dice.choice(sorted(self.writers.items()))
        data = write(random_rows(self.dice))
        self.files += 1
        name = f"{inbox}/{self.files}.{suffix}"
        if isinstance(data, dict):
            (self.table / name).mkdir()
        for part, content in data.items() if isinstance(data, dict) else [("", data)]:
            self.table.write(f"{name}/{part}".rstrip("/"), content)

    def propose(self):
        self.deliver("review")

    def append(self):
        if "skip_footer" not in self.schema and self.writers.get("csv") is plain:
            self.table.write("staging/log.csv", plain(random_rows(self.dice)), "ab")

    def kept(self):
        return [name for name in self.table.names("batches") if name != "latest"]

    def undo(self):
        self.table.write("control", f"undo {self.dice.choice(self.kept())}")

    def restore(self):
        self.table.write("control", f"restore {self.dice.choice(self.kept())}")

    def expire(self):
        self.copy.text()
        for table in self.copy, self.log, self.table:
            table.write("control", f"expire {int(table.last_batch()['batch']) // 2}")

    def compact(self):
        self.mount.stop()
        self.mount.compact()
        self.mount.start()

    def retype(self):
        self.schema = self.schema.replace("id int, n int, note text", "note text, id int, n int")
        self.table.write("schema.sql", self.schema)

    def remove_expired_proposals(self):
        """Without its batch, a file that is not made of lines cannot be rewritten."""
        for batch in self.table.dicts("audit.csv"):
            path = self.table / batch["file"]
            if path.parent.name == "review" and batch["batch"] not in self.kept():
                subprocess.run(["rm", "-rf", path], check=True)

    def live(self, steps):
        for step in steps:
            try:
                getattr(self, step)()
            except OSError as error:
                assert error.errno in (errno.EBADMSG, errno.EINVAL)


def views_of(table, batches):
    names = ["current.csv", "changes.csv", "history.csv", "events.csv", "rejects.csv"]
    names += ["versions.csv"] * (table / "versions.csv").exists()
    names += [f"batches/{batch}/{name}.csv" for batch in batches
              for name in ("current", "plan", "changes", "rejects", "diff", "to_fix")]
    return {name: table.dicts(name) for name in names if (table / name).exists()}


def without_victim(views, is_keyed):
    def is_victims(line):
        return MARKER in str(line) or VICTIM in (line.get("id"), line.get("who"))

    return {name: [line for line in lines if not is_victims(line)] for name, lines in views.items()
            if is_keyed or not name.endswith(("plan.csv", "diff.csv"))}


def erase(mount, *words):
    mount.stop()
    done = mount.run("erase", *words)
    assert done.returncode == 0, done.stderr.decode()
    mount.check()
    assert files_with(mount.store, MARKER) == []
    mount.start()
    return done.stdout.decode()


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=settings().max_examples // 8, phases=[Phase.generate])
@given(seed=st.integers(0, 10**9))
def test_a_marker_is_nowhere_afterwards_and_nobody_else_has_changed(form, seed):
    dice = random.Random(seed)
    thresholds = dice.choice(["", f"small=1,sample=2,chunk=200,block=600,{EAGER}"])
    with tempfile.TemporaryDirectory(prefix="upsertfs-") as folder:
        folder = pathlib.Path(folder)
        converters = add_converter(folder / "converters", "unzip", "exec gzip -d")
        with Mount(folder, thresholds, converters) as mount:
            life = Life(mount, form, dice.choice(MERGES), dice)
            life.live(["deliver", *dice.choices(STEPS, k=14)])
            life.remove_expired_proposals()
            tables = {life.table: True, life.log: False, life.copy: True}
            batches = {table: [name for name in table.names("batches") if name != "latest"]
                       for table in tables}
            wanted = [without_victim(views_of(table, batches[table]), is_keyed)
                      for table, is_keyed in tables.items()]
            erase(mount, *dice.choice([("t", "id", VICTIM), ("copy", "who", VICTIM),
                                       ("log", "id", VICTIM)]))
            for (table, is_keyed), views in zip(tables.items(), wanted):
                found = views_of(table, batches[table])
                assert {name: found[name] for name in views} == views, table.path.name
            for path in mount.root.glob("*/batches/*/*"):
                assert MARKER.encode() not in path.read_bytes()
            life.live(["undo", "undo", "compact"])
            assert not [row for row in life.table.dicts() if row["id"] == VICTIM]


def test_the_search_for_a_marker_sees_into_every_kind_of_record(tmp_path):
    rows = numbered(3000, "a@example") + f"x,{MARKER}@example\n"
    with Mount(tmp_path, EAGER) as mount:
        table = mount.table("PRIMARY KEY id")
        table.deliver(gzip.compress(f"id,email\n{rows}".encode()), "staging/a.csv.gz")
        (table / "staging/a.csv.gz").unlink()
        table.command("expire 2")
        table.command("expire 3")
        mount.stop()
        mount.compact()
        assert [name[:8] for name in files_with(mount.store, MARKER)] == ["segment-"]


@pytest.fixture
def people(mount):
    table = mount.table("CREATE TABLE t (id int, n int, email text) PRIMARY KEY id SEQUENCE BY n")
    table.deliver(f"id,n,email\n1,1,one\n2,5,old{MARKER}\n3,1,three\n")
    table.deliver(f"id,n,email\n002,7,{MARKER}\n3,2,drei\nx,1,\n", "staging/b.csv")
    return table


def test_a_value_takes_the_whole_past_of_its_keys(mount, people):
    said = erase(mount, "t", "EMAIL", MARKER)
    assert said == "t: erased 1 row, the past of 1 key, and 2 records of its batches' files\n"
    assert people.last_batch()["message"] == said[3:-1]
    assert people.text("batches/2/source") == people.text("staging/a.csv") == (
        "id,n,email\n1,1,one\n3,1,three\n")
    assert people.select("events.csv", "_batch,_line") == ["2,2", "2,4", "3,3", "3,4"]
    assert [(people / "since" / n).exists() for n in "034"] == [True, False, True]
    assert counts(people.append("4,1,four\n")) == {"inserted": 1}


def test_a_plan_only_counts_and_needs_no_unmounting(mount, people):
    before = people.text("audit.csv")
    assert mount.run("erase", "--plan", "t", "id", "2", "3", "9").stdout.startswith(
        b"t: would erase 2 rows, the past of 2 keys, and 4 records")
    for words, cause in [(["t", "id", "2"], b"unmount"), (["--plan", "t", "emial", "x"], b"email"),
                         (["--plan", "t", "id", " "], b"empty"),
                         (["--plan", "u", "a", "b"], b"no table")]:
        done = mount.run("erase", *words)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert people.text("audit.csv") == before


def test_the_sequence_is_remembered_through_restore_and_undo(mount, people):
    people.command("restore 2")
    erase(mount, "t", "id", "2")
    for _ in range(2):
        batch = people.deliver("id,n,email\n2,7,again\n", "staging/c.csv")
        assert (counts(batch), "erased key" in batch["message"]) == ({"late": 1}, True)
        assert counts(people.deliver("id,n,email\n2,8,new\n", "staging/d.csv")) == {"inserted": 1}
        people.command("restore 2")


def test_without_a_sequence_the_key_loads_and_the_message_says_so(mount, table):
    table.deliver(f"id,v\n1,{MARKER}\n")
    erase(mount, "t", "id", "1")
    batch = table.deliver("id,v\n1,again\n")
    assert (counts(batch), "erased key" in batch["message"]) == ({"inserted": 1}, True)


def test_a_log_that_is_copied_again_is_still_recognised(mount):
    table = mount.table("CREATE TABLE t ()")
    table.deliver("who,v\nz,0\n", "staging/other.csv")
    log = f"who,v\na,1\n{MARKER},2\n"
    table.deliver(log)
    table.deliver(log + "b,3\nc,")
    table.deliver(log + "b,3\nc,4\n")
    erase(mount, "t", "who", MARKER)
    table.command("undo 4")
    table.command("undo 2")
    assert counts(table.deliver(log + "b,3\nc,4\nd,5\n")) == {"inserted": 1}
    assert table.select("current.csv", "who,v") == ["a,1", "b,3", "c,4", "d,5"]


def test_a_followers_key_that_stands_for_many_takes_nobody_else_along(mount, table):
    latest = mount.table("PRIMARY KEY country FROM t", "latest")
    table.deliver(f"id,country,email\n1,DE,a\n2,DE,{MARKER}\n3,FR,c\n")
    erase(mount, "t", "email", MARKER)
    assert table.select("current.csv", "id") == table.select("events.csv", "id") == ["1", "3"]
    assert latest.select("current.csv", "country") == ["FR"]


def test_waiting_files_can_still_be_approved_and_unreadable_ones_are_listed(mount):
    table = mount.table("PRIMARY KEY id WITH (files = '*.csv,*.xlsx')")
    table.deliver("id,v\n2,a\n")
    rows = [["id", "v"], ["1", MARKER], ["2", "b"]]
    table.propose(workbook(rows), "review/a.xlsx")
    table.propose(f'id;v\n3;c\n4;x;{MARKER}\n5;e;f\n', "review/b.csv")
    table.deliver(f"nothing\n{MARKER}\n", "staging/c.csv", "failed")
    table.write("staging/.d.part", f"id,v\n6,{MARKER}\n7,g\n")
    said = erase(mount, "t", "v", MARKER)
    assert "t/review/c.csv is deleted, since it cannot be searched" in said
    assert table.text("review/b.csv") == "id;v\n3;c\n5;e;f\n"
    with raises_errno(errno.EAGAIN):
        table.approve("a.xlsx")
    table.approve("a.xlsx")
    table.approve("b.csv")
    assert table.rejects() == ["4,field_count"]
    (table / "staging/.d.part").rename(table / "staging/d.csv")
    assert table.select("current.csv", "id") == ["2", "3", "7"]


def test_a_deleted_and_expired_key_is_found_by_its_tombstone(mount):
    table = mount.table("PRIMARY KEY email DELETE WHEN gone")
    for gone in 0, 1:
        table.deliver(f"email,gone\n{MARKER},{gone}\nother,0\n")
    table.deliver("email\nthird\n")
    table.command("expire 4")
    assert "the past of 1 key" in erase(mount, "t", "email", MARKER)


def test_an_old_store_must_be_upgraded_first(tmp_path):
    thaw("format-2", tmp_path)
    done = Mount(tmp_path).run("erase", "t", "id", "1")
    assert (done.returncode, b"upsertfs upgrade" in done.stderr) == (1, True)


@pytest.mark.slow
def test_a_kill_leaves_the_store_as_before_or_as_after(tmp_path):
    with Mount(tmp_path / "first") as mount:
        table = mount.table("PRIMARY KEY id")
        for day in range(3):
            table.deliver(f"id,v\n{numbered(30000, day)}x,{MARKER}{day}\n", f"staging/{day}.csv")
        before = table.text("history.csv")
    after = "".join(line for line in before.splitlines(True) if MARKER not in line)
    copy, dice, outcomes, limit = Mount(tmp_path / "copy"), random.Random(1), set(), None
    for _ in range(25):
        shutil.rmtree(copy.store, ignore_errors=True)
        shutil.copytree(mount.store, copy.store)
        started = time.monotonic()
        with subprocess.Popen([BINARY, "erase", copy.store, "t", "id", "x"],
                              stdout=subprocess.DEVNULL) as eraser:
            time.sleep(dice.uniform(0, limit)) if limit else eraser.wait()
            eraser.kill()
        limit = limit or time.monotonic() - started
        with copy:
            history = Table(copy.root / "t").text("history.csv")
        assert history in (before, after)
        assert (history == before) == bool(files_with(copy.store, MARKER))
        outcomes.add(history)
    assert len(outcomes) == 2


def test_a_finer_key_keeps_somebody_else_who_has_the_same_id(mount):
    mount.table("PRIMARY KEY id").deliver(f"tenant,id,v\nmain,2,{MARKER}\n")
    follower = mount.table("PRIMARY KEY tenant, id FROM t AS READ", "tenants")
    follower.deliver("tenant,id,v\nother,2,zed\n")
    erase(mount, "t", "v", MARKER)
    assert follower.text() == "tenant,id,v\nother,2,zed\n"


@pytest.mark.parametrize("others, is_refused", [("", True), ("5,A\n", False)])
def test_no_undo_forgets_a_region_that_only_an_erased_record_named(mount, others, is_refused):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot', snapshot_by = 'r')")
    table.deliver(f"id,r\n1,A\n{MARKER},A\n3,B\n")
    table.deliver("id,r\n3,B\n4,B\n", "staging/x.csv")
    table.deliver(f"id,r\n{MARKER},A\n{others}", "staging/b.csv")
    erase(mount, "t", "id", MARKER)
    with raises_errno(errno.EINVAL) if is_refused else contextlib.nullcontext():
        table.command("undo 3")
    assert table.select("current.csv", "id") == ["3", "4" if is_refused else "5"]


@pytest.mark.parametrize("key", ["email", "id"])
def test_a_record_that_where_left_out_is_found_by_a_computed_value(mount, key):
    table = mount.table(f"PRIMARY KEY {key} SELECT id, lower(email) AS email WHERE st <> 'closed'")
    table.deliver(f"id,email,st\n1,a@x,ok\n2,{MARKER},closed\n")
    erase(mount, "t", "email", MARKER.lower())
    assert table.select("events.csv", "id") == ["1"]


def test_a_row_that_was_taken_for_a_footer_goes(mount):
    table = mount.table("PRIMARY KEY id WITH (skip_footer = 1)")
    table.deliver(f"id,email\n1,a\n2,{MARKER}\nEND\n")
    table.deliver(f"id,email\n1,b\n2,{MARKER}\n", "staging/b.csv", "held")
    erase(mount, "t", "email", MARKER)
    assert table.text("review/b.csv") == "id,email\n1,b\n"


def test_an_updated_backup_has_no_erased_byte(mount, tmp_path):
    mount.table("PRIMARY KEY id").deliver(f"id,email\n1,a\n2,{MARKER}\n")
    assert mount.run("backup", tmp_path / "backup").returncode == 0
    erase(mount, "t", "id", "2")
    assert mount.run("backup", "--update", tmp_path / "backup").returncode == 0
    assert files_with(tmp_path / "backup", MARKER) == []


def test_the_parts_of_a_batch_that_is_read_again_are_all_events(mount):
    table = mount.table("PRIMARY KEY id WITH (files = '*.tar,*.csv')")
    table.write("staging/a.tar", tarred({"1.csv": b"id\n17\n1\n", "2.csv": b"id\n2\n"}))
    erase(mount, "t", "id", VICTIM)
    table.command("reread 2")
    assert [row[-1] for row in table.rows("events.csv")[1:]] == ["1", "2", "1", "2"]
