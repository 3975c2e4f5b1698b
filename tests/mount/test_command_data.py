"""load, cat, status, check, backup and compact. Most tests run both mounted and unmounted."""

import contextlib
import fcntl
import json
import os
import pty
import subprocess

import pytest
from harness import BINARY, Mount, parse_csv, upsertfs, wait_until


class Store:
    """Runs verbs on one store, from a folder of input files."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, verb, *words, status=0, **options):
        done = upsertfs(verb, "store", *words, cwd=self.folder, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def refusal(self, verb, *words):
        said = self.run(verb, *words, status=1).stderr
        assert said.count("\n") == 1, said
        return said

    def file(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def define(self, schema, table="t"):
        self.run("load", table, "--schema", self.file("schema.sql", schema))

    def load(self, text, *words, name="a.csv", table="t", status=0):
        return self.run("load", table, self.file(name, text), *words, status=status)

    def cat(self, view="t/current.csv"):
        return self.run("cat", view).stdout

    def statuses(self):
        return [row[2] for row in parse_csv(self.cat("t/audit.csv"))[1:]]

    def on_terminal(self, verb, *words, **environment):
        """What a verb writes to a terminal."""
        ours, theirs = pty.openpty()
        subprocess.run(
            [BINARY, verb, "store", *words],
            cwd=self.folder,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment,
        )
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while piece := terminal.read(4096):
                shown += piece
        return shown.decode()


@pytest.fixture(params=["mounted", "unmounted"])
def store(request, tmp_path):
    """A store with the table t, whose key is `id`."""
    if request.param == "mounted":
        request.getfixturevalue("mount").allowed_output.append(r"batch \d+ (held|failed)")
    store = Store(tmp_path)
    store.define("CREATE TABLE t (id int) PRIMARY KEY id")
    yield store
    store.run("check")


def test_load_prints_the_counts_and_the_rejects(store):
    lines = store.load("id,v\n1,a\n2,b\n2,c\nx,d\n").stdout.splitlines()
    assert lines[0] == (
        "a.csv: batch 2 applied: 4 rows: 2 inserted, 1 duplicate, 1 rejected; 2 rows in the table"
    )
    assert lines[-1].startswith("  line 5: id: bad_value: ")
    assert store.cat() == "id,v\n1,a\n2,c\n"


def test_load_shows_only_the_first_rejects(store):
    shown = store.load("id,v\n1,a\n" + "x,\x1b\n" * 8).stdout
    assert shown.count(": id: bad_value: ") == 5
    assert shown.endswith("  and 3 more, in batches/2/rejects.csv\n")


def test_load_takes_files_in_order_and_replaces_one_of_the_same_name(store):
    store.load("id,v\n1,a long first value\n")
    store.run("load", "t", store.file("b.csv", "id,v\n1,b\n"), store.file("a.csv", "id,v\n1,c\n"))
    assert store.cat() == store.cat("t/staging/a.csv") == "id,v\n1,c\n"


def test_load_takes_a_table_as_a_shell_completes_it(store):
    store.run("load", "t/", store.file("a.csv", "id,v\n1,a\n"))
    assert store.cat() == "id,v\n1,a\n"


def test_load_plan_changes_no_row(store):
    shown = store.load("id,v\n1,a\n", "--plan").stdout
    assert shown == "a.csv: batch 2 proposed: 1 row: 1 inserted; would leave 1 row in the table\n"
    assert store.cat() == "id\n"
    assert store.cat("t/review/a.csv") == "id,v\n1,a\n"


@pytest.mark.parametrize("text, status", [("code\n1\n", "failed"), ("id\nx\n", "held")])
def test_load_stops_at_a_file_that_is_not_applied(store, text, status):
    said = store.refusal("load", "t", store.file("a.csv", text), store.file("b.csv", "id\n2\n"))
    assert f"a.csv: batch 2 {status}: " in said
    assert "1 later file was not loaded" in said
    assert store.statuses() == ["applied", status]


@pytest.mark.parametrize("wrong", ["missing.csv", "store"])
def test_load_checks_all_its_files_first(store, wrong):
    assert f"{wrong}: " in store.refusal("load", "t", store.file("a.csv", "id\n1\n"), wrong)
    assert store.statuses() == ["applied"]


def test_load_of_standard_input_is_a_retry_only_under_one_name(store):
    store.define("CREATE TABLE log ()", "log")
    for words in [], [], ["--name", "x.csv"], ["--name", "x.csv"]:
        store.run("load", "log", "-", *words, input="line\nhello\n")
    assert store.cat("log/current.csv") == "line\n" + "hello\n" * 3


def test_load_and_cat_carry_a_file_of_many_pieces(store):
    text = "id,v\n" + "".join(f'{n},"a\n{n:030}"\n' for n in range(70_000))
    store.run("load", "t", "-", input=text)
    assert store.cat() == text
    assert store.run("cat", "t/current.csv", "--excel").stdout == "\ufeff" + text


def test_load_says_when_a_name_is_not_a_data_file(store):
    assert "--name" in store.refusal("load", "t", store.file("a.txt", "id\n1\n"))
    store.run("load", "t", "a.txt", "--name", "a.csv")
    assert store.cat() == "id\n1\n"


def test_load_of_an_empty_file_is_no_batch(store):
    assert store.load("").stdout == "a.csv: empty, so there is no batch\n"
    assert store.statuses() == ["applied"]


def test_load_defines_a_table_only_when_the_definition_differs(store):
    store.define("CREATE TABLE t (id int) PRIMARY KEY id")
    assert store.statuses() == ["applied"]
    store.define("CREATE TABLE t (id int, n int) PRIMARY KEY id")
    assert store.cat() == "id,n\n"


def test_load_leaves_no_table_behind_a_bad_definition(store):
    said = store.refusal("load", "new", "--schema", store.file("bad.sql", "PRIMARY id"))
    assert "bad.sql: batch 1 failed: " in said
    assert 'no table "new"' in store.refusal("cat", "new/audit.csv")


@pytest.mark.parametrize("table", ["nowhere", "..", "t/staging"])
def test_load_names_a_wrong_table(store, table):
    assert f'"{table}"' in store.refusal("load", table, store.file("a.csv", "id\n1\n"))


def test_load_holds_what_arrived_if_its_input_breaks(store):
    """A pipe that is set not to wait gives an error as soon as it is empty."""
    source, sink = os.pipe()
    fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, 1 << 20)
    os.write(sink, (b"id\n" + b"1\n" * (1 << 19))[: 1 << 20])
    os.set_blocking(source, False)
    said = store.run("load", "t", "-", stdin=source, status=1).stderr
    os.close(source)
    os.close(sink)
    assert "cannot read standard input" in said
    assert store.statuses() == ["applied", "held"]


def test_load_does_not_empty_a_staged_file_by_loading_it_onto_itself(mount, table):
    table.deliver("id\n1\n")
    done = upsertfs("load", mount.store, "t", table / "staging/a.csv")
    assert (done.returncode, b"is already" in done.stderr) == (1, True)
    assert table.text("staging/a.csv") == "id\n1\n"


def test_a_killed_load_is_held(mount, table):
    mount.allowed_output.append("killed by signal 9")
    words = [BINARY, "load", mount.store, "t", "-", "--name", "a.csv"]
    with subprocess.Popen(words, stdin=subprocess.PIPE) as load:
        load.stdin.write(b"id\n" + b"1\n" * (1 << 20))
        load.stdin.flush()
        wait_until(lambda: table.names("staging"))
        load.kill()
    assert table.last_batch()["status"] == "held"


def test_load_leaves_followers_caught_up(store):
    store.define("PRIMARY KEY id FROM t", "follower")
    large = store.file("a.csv", "id\n" + "".join(f"{n}\n" for n in range(300_000)))
    store.run("load", "t", large, store.file("b.csv", "id\n-1\n"))
    assert store.cat("follower/keys/-1/current.csv") == "id\n-1\n"


def test_load_draws_a_bar_only_on_a_terminal(store):
    assert store.load("id\n1\n").stderr == ""
    assert "[########################] 100%" in store.on_terminal("load", "t", "a.csv")


def test_cat_reaches_deep_views_and_the_definition(store):
    store.load("id,v\n1,a\n")
    assert store.cat("t/batches/latest/plan.csv") == store.cat("t/plan.csv")
    assert store.cat("t/keys/1/current.csv") == "id,v\n1,a\n"
    assert store.cat("t/schema.sql") == "CREATE TABLE t (id int) PRIMARY KEY id"


@pytest.mark.parametrize("path", ["curent.csv", "batches", "staging", "batches/9/plan.csv", "../t"])
def test_cat_names_a_wrong_view(store, path):
    assert f"t/{path}: " in store.refusal("cat", f"t/{path}")


def test_cat_for_excel_keeps_formulas_as_text(store):
    store.load('id,=h,e\n-1,=1+1,\n2,"@a,b",-2.5\n3, +x,-A1\n4,a=b,-\n')
    assert store.run("cat", "t/current.csv", "--excel").stdout == (
        "\ufeffid,'=h,e\n-1,'=1+1,\n2,\"'@a,b\",-2.5\n3,' +x,'-A1\n4,a=b,'-\n"
    )


def test_cat_reports_a_full_output(store):
    with open("/dev/full", "w") as full:
        words = [BINARY, "cat", store.folder / "store", "t/current.csv"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, b"No space left" in done.stderr) == (1, True)


def test_status_aligns_its_columns(store):
    store.define("PRIMARY KEY id", "顧客名簿")
    store.load("id\n" + "".join(f"{n}\n" for n in range(1200)))
    heading, first, second = store.run("status").stdout.splitlines()[2:]
    assert heading == "TABLE      ROWS  BATCH  STATUS   TIME (UTC)           IN REVIEW"
    assert first.startswith("t         1,200      2  applied  20")
    assert second.startswith("顧客名簿      0      1  applied  20")


def test_status_fails_only_for_held_and_failed_files(store):
    store.load("id\n1\n")
    store.load("id\n2\n", "--plan", name="b.csv")
    assert "t/review/b.csv: batch 3 proposed" in store.run("status").stdout
    store.load("id\nx\n", name='c\n"\x1b.csv', status=1)
    assert 't/review/c\\n"\\x1b.csv: batch 4 held: ' in store.run("status", status=1).stdout

    report = json.loads(store.run("status", "--json", status=1).stdout)
    (table,) = report["tables"]
    assert (report["held_or_failed"], table["name"], table["rows"]) == (1, "t", 1)
    assert (table["last_batch"]["batch"], table["last_batch"]["rejected"]) == (4, 1)
    assert sorted((file["file"], file["status"]) for file in table["waiting"]) == [
        ("review/b.csv", "proposed"),
        ('review/c\n"\x1b.csv', "held"),
    ]


def test_status_json_of_a_new_table_whose_name_is_not_utf8(mount):
    os.mkdir(bytes(mount.root) + b"/caf\xe9")
    report = json.loads(upsertfs("status", mount.store, "--json").stdout)
    assert report["mountpoint"] == str(mount.root)
    (table,) = report["tables"]
    wanted = {"name": "caf\\xe9", "rows": 0, "last_batch": None, "waiting": []}
    assert {key: table[key] for key in wanted} == wanted


def test_status_is_coloured_only_on_a_terminal_that_wants_it(store):
    assert "\x1b[32mapplied" in store.on_terminal("status")
    assert "\x1b" not in store.on_terminal("status", NO_COLOR="1") + store.run("status").stdout


def test_check_counts_what_it_verified(store):
    store.load("id\n1\n2\n")
    assert store.run("check").stdout.startswith("ok: 1 table, 2 rows, 2 batches, ")


def test_a_backup_mounts_and_is_never_overwritten(store):
    store.load("id\n1\n")
    (store.folder / "copy").mkdir()
    store.run("backup", "copy/store")
    store.load("id\n2\n")
    assert "copy/store" in store.refusal("backup", "copy/store")
    assert "is inside" in store.refusal("backup", "store/copy")
    with Mount(store.folder / "copy") as copy:
        assert (copy.root / "t/current.csv").read_text() == "id\n1\n"


def test_compact_needs_the_store_unmounted(mount, table):
    table.deliver("id\n1\n")
    refused = upsertfs("compact", mount.store, text=True)
    assert (refused.returncode, f"unmount {mount.root} first" in refused.stderr) == (1, True)
    mount.stop()
    assert upsertfs("compact", mount.store).stdout.startswith(b"compacted from ")
    mount.start()
    assert table.text() == "id\n1\n"
