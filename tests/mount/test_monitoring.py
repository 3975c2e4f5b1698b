"""Watching a store: overdue tables, dead mounts, files that are not loaded, and metrics."""

import datetime
import json
import os
import pathlib
import pwd
import re
import shutil
import subprocess
import tempfile
import time

import pytest
from harness import BINARY, REPOSITORY, Mount, Table, thaw, upsertfs, wait_until
from privileges import may_change_user

DAILY = "PRIMARY KEY id WITH (expect_every = '26h')"
OVERDUE_LINE = r"^upsertfs: \w+: overdue: "
NOBODY = pwd.getpwnam("nobody")
AS_NOBODY = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []}

# Long enough for the daemon, which looks once a second, to have looked at every table.
TWO_CHECKS = 2.5


def status(path, *words, exits=0):
    done = upsertfs("status", path, *words, text=True)
    assert done.returncode == exits, done.stdout + done.stderr
    return done.stdout


def tables_of(path, exits=0):
    report = json.loads(status(path, "--json", exits=exits))
    return {table["name"]: table for table in report["tables"]}


def promtool(*words, **options):
    done = subprocess.run(["promtool", *words], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def samples_of(text):
    """Has promtool check the metrics, and gives each value by its name, table and status."""
    promtool("check", "metrics", input=text)
    samples = {}
    for name, labels, value in re.findall(r"^(\w+)\{(.*)\} (\d+)$", text, re.MULTILINE):
        _store, *rest = map(json.loads, re.findall(r'"(?:\\.|[^"\\])*"', labels))
        samples[name.removeprefix("upsertfs_"), *rest] = int(value)
    return samples


def crash(mount):
    """Kills the daemon, and leaves its dead mount in place."""
    mount.daemon.kill()
    mount.daemon.wait()


@pytest.fixture
def past(mount, days_ago):
    """A mount whose calendar is three days behind, until it is remounted."""
    mount.allowed_output.append(OVERDUE_LINE)
    mount.remount(environment=days_ago(3))
    return mount


@pytest.fixture
def public_folder():
    """A folder that any user can enter, with a copy of the command."""
    with tempfile.TemporaryDirectory(prefix="upsertfs-") as name:
        os.chmod(name, 0o755)
        shutil.copy(BINARY, name)
        yield pathlib.Path(name)


def test_a_table_is_overdue_until_its_next_delivery(past):
    table = past.table(DAILY)
    delivered = table.deliver("id\n1\n")["time"]
    past.table("PRIMARY KEY id", "unwatched").deliver("id\n1\n")
    assert "overdue:" not in status(past.root) + table.text("status.txt")
    why = f"no delivery has been applied since {delivered}, and one is expected within 26 hours"

    past.stop()
    assert f"\nt: overdue: {why}\n" in status(past.store, exits=1)
    past.start()
    assert f"It is overdue: {why}.\n" in table.text("status.txt")
    tables = tables_of(past.root, exits=1)
    assert [(t["overdue"], t["expect_every"]) for t in tables.values()] == [
        (True, 26 * 3600),
        (False, None),
    ]
    assert tables["t"]["last_delivery"] == delivered

    table.deliver("id\n1\n")
    assert "overdue:" not in status(past.store) + table.text("status.txt")


def test_only_a_new_applied_delivery_counts(past):
    table = past.table(DAILY)
    table.deliver("id\n1\n")
    table.deliver("id\n2\n", "staging/b.csv")
    delivered = table.deliver("id\n3\n", "staging/c.csv")["time"]
    past.remount()

    table.propose("id\n4\n", "review/d.csv")
    table.deliver("code\n1\n", "staging/e.csv", "failed")
    (table / "review/e.csv").unlink()
    table.define(DAILY + " -- edited")
    table.command("undo 3")
    table.command("restore 2")
    table.command(f"expire {table.last_batch()['batch']}")
    assert not (table / "batches/4").exists()
    assert tables_of(past.root, exits=1)["t"]["last_delivery"] == delivered
    past.stop()
    assert tables_of(past.store, exits=1)["t"]["last_delivery"] == delivered


@pytest.mark.parametrize("way", ["append", "approval", "load"])
def test_every_way_to_deliver_counts_and_reaches_a_follower(past, way):
    table = past.table(DAILY)
    past.table("FROM t " + DAILY, "copy")
    table.deliver("id\n1\n")
    table.propose("id\n2\n", "review/b.csv")
    past.stop()
    assert [t["overdue"] for t in tables_of(past.store, exits=1).values()] == [True, True]

    if way == "load":
        assert upsertfs("load", past.store, "t", "-", input=b"id\n3\n").returncode == 0
    else:
        past.start()
        table.append("3\n") if way == "append" else table.approve("b.csv")
    assert [t["overdue"] for t in tables_of(past.store).values()] == [False, False]


def test_with_no_delivery_the_time_counts_from_when_the_option_was_set(past):
    early, late = past.table(DAILY, "early"), past.table("PRIMARY KEY id", "late")
    past.remount()
    early.define(DAILY.replace("26h", "2d"))
    late.define(DAILY)
    tables = tables_of(past.root, exits=1)
    assert [(t["overdue"], t["last_delivery"]) for t in tables.values()] == [
        (True, None),
        (False, None),
    ]
    assert f"was set at {early.dicts('audit.csv')[0]['time']}" in tables["early"]["overdue_message"]


def test_the_log_and_the_hook_are_told_once_each_time(mount, tmp_path):
    hook, told = tmp_path / "hook", tmp_path / "told"
    hook.write_text(
        '#!/bin/sh -u\n[ "$UPSERTFS_STATUS" != overdue ] ||\n'
        f'echo "$UPSERTFS_TABLE,$UPSERTFS_BATCH,$UPSERTFS_MESSAGE" >> {told}\n'
    )
    hook.chmod(0o755)
    told.touch()
    mount.allowed_output.append(OVERDUE_LINE)
    mount.options = f"on_batch={hook}"
    mount.remount()

    table = mount.table("PRIMARY KEY id WITH (expect_every = '1s')")
    wait_until(told.read_text)
    table.define("PRIMARY KEY id WITH (expect_every = '1s') -- edited")
    time.sleep(TWO_CHECKS)
    assert mount.output().count("t: overdue: no delivery") == 1
    mount.remount()
    time.sleep(TWO_CHECKS)
    assert (mount.output(), told.read_text().count("\n")) == ("", 1)

    delivered = table.deliver("id\n1\n")["time"]
    wait_until(lambda: told.read_text().count("\n") == 2 and "overdue" in mount.output())
    assert told.read_text().splitlines()[1] == (
        f"t,,no delivery has been applied since {delivered}, and one is expected within 1 second"
    )


def test_a_table_that_became_overdue_while_unmounted_is_logged(past):
    past.table(DAILY).deliver("id\n1\n")
    past.remount()
    wait_until(lambda: "t: overdue: " in past.output())


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_store_of_an_earlier_format_can_be_overdue(tmp_path, name):
    thaw(name, tmp_path)
    with Mount(tmp_path) as mount:
        mount.allowed_output.append(OVERDUE_LINE)
        mount.table("PRIMARY KEY id WITH (expect_every = '1s')", "feed").deliver("id\n1\n")
        wait_until(lambda: "feed: overdue: " in mount.output())
    assert tables_of(mount.store, exits=1)["feed"]["overdue"]


def test_the_mount_and_the_store_give_the_same_report(mount, table):
    table.deliver("id,v\n1,é\n2,\n")
    table.propose("id\n3\n", "review/b.csv")
    table.write("staging/notes.doc", "words")
    assert status(mount.root, "--json") == status(mount.store, "--json")

    tables = tables_of(mount.root)
    assert tables["t"] == json.loads(table.text("status.json"))
    assert tables["t"]["bytes"] == len("1,é\n2,\n".encode())
    assert {k: str(v) for k, v in tables["t"]["last_batch"].items()} == table.last_batch()
    mount.stop()
    assert tables_of(mount.store) == tables


def test_files_that_are_not_loaded_are_listed_with_the_reason(mount):
    table = mount.table("PRIMARY KEY id WITH (done_marker = '.done')")
    table.write("staging/a.csv", "id\n1\n")
    table.write("staging/b\x1b.doc", "words")
    assert tables_of(mount.root)["t"]["not_loaded"] == ["staging/a.csv", "staging/b\x1b.doc"]
    assert "t/staging/a.csv: not loaded: waits for its done_marker\n" in status(mount.root)
    assert "t/staging/b\\x1b.doc: not loaded: not a data file's name" in status(mount.root)

    table.write("staging/a.done", "1")
    for number in range(21):
        table.write(f"staging/{number}.doc", "words")
    assert len(tables_of(mount.root)["t"]["not_loaded"]) == 22
    assert status(mount.root).endswith("t: 2 more files are not loaded; --json lists them all\n")


def test_files_that_are_being_written_are_listed(mount, table):
    table.deliver("id\n1\n", "staging/log.csv")
    table.deliver("id\n2\n", "staging/read.csv")
    with (
        open(table / "staging/.a\n.tmp", "wb", buffering=0) as new,
        open(table / "staging/gone.csv", "wb"),
        open(table / "staging/log.csv", "ab"),
        open(table / "staging/read.csv"),
    ):
        new.write(b"id\n3\n")
        (table / "staging/gone.csv").unlink()
        assert "  staging/.a\\n.tmp: open for writing\n" in table.text("status.txt")
        assert "t/staging/log.csv: being written: open for appending\n" in status(mount.store)
        os.rename(new.name, table / "staging/a.csv")
        being_written = tables_of(mount.store)["t"]["being_written"]
        assert sorted(being_written) == ["staging/a.csv", "staging/log.csv"]
    wait_until(lambda: "Being written" not in table.text("status.txt"))
    assert tables_of(mount.root)["t"]["being_written"] == []


def test_a_closed_file_that_waits_to_settle_is_being_written(mount):
    table = mount.table("PRIMARY KEY id WITH (settle = '1h')")
    table.write("staging/a.tmp", "id\n1\n")
    assert "t/staging/a.tmp: being written: waits to settle\n" in status(mount.root)
    (table / "staging/a.tmp").rename(table / "staging/a.csv")
    assert tables_of(mount.root)["t"]["being_written"] == []


@pytest.mark.parametrize("given", ["store", "root"])
def test_a_dead_mount_fails_and_the_advice_mends_it(mount, table, given):
    table.deliver("id\n1\n")
    path = getattr(mount, given)
    crash(mount)
    try:
        done = upsertfs("status", path, text=True)
        assert (done.returncode, "has died" in done.stderr) == (1, True)
        report = json.loads(status(path, "--json", exits=1))
        assert (report["mountpoint"], report["dead_mountpoint"]) == (None, str(mount.root))
        samples = samples_of(status(path, "--prometheus", exits=1))
        assert (samples["mount_dead",], samples["mounted",]) == (1, 0)
        assert samples["table_rows", "t"] == 1

        assert upsertfs(*done.stderr.rpartition(": upsertfs ")[2].split()).returncode == 0
        assert samples_of(status(path, "--prometheus"))["mount_dead",] == 0
        assert upsertfs("unmount", mount.root).returncode == 0
    finally:
        mount.kill()
    assert "is not mounted" in status(mount.store)


@may_change_user
def test_a_mountpoint_needs_only_the_right_to_read_the_tables(public_folder):
    def run(*words):
        command = [public_folder / "upsertfs", "status", mount.root, *words]
        return subprocess.run(command, capture_output=True, text=True, cwd="/", **AS_NOBODY)

    with Mount(public_folder, options="allow_other") as mount:
        table = mount.table(DAILY)
        table.deliver("id\n1\n")
        for path in mount.root, table.path:
            path.chmod(0o755)
        assert (run().returncode, run("--json").stdout) == (0, status(mount.store, "--json"))

        table.path.chmod(0o700)
        refused = run()
        assert (refused.returncode, refused.stdout) == (1, "")
        assert "t/status.json: Permission denied" in refused.stderr

        crash(mount)
        try:
            dead = run("--prometheus")
        finally:
            mount.kill()
        assert (dead.returncode, "has died" in dead.stderr) == (1, True)
        assert samples_of(dead.stdout) == {("mounted",): 0, ("mount_dead",): 1}


@may_change_user
def test_the_stores_owner_sees_a_mount_that_shuts_them_out(public_folder):
    def run():
        command = [public_folder / "upsertfs", "status", mount.root]
        return subprocess.run(command, capture_output=True, text=True, cwd="/", **AS_NOBODY)

    with Mount(public_folder) as mount:
        mount.table(DAILY).deliver("id\n1\n")
        assert (run().returncode, "Permission denied" in run().stderr) == (1, True)
        for path in [mount.store, *mount.store.rglob("*")]:
            os.chown(path, NOBODY.pw_uid, NOBODY.pw_gid)
        assert (run().returncode, run().stdout) == (0, status(mount.root))

        crash(mount)
        try:
            dead = run()
        finally:
            mount.kill()
        assert (dead.returncode, "has died" in dead.stderr) == (1, True)


def test_metrics_agree_with_the_json_and_keep_names_as_text(mount):
    name = 'a "b" \\n {c},\n顧客'
    table = mount.table(DAILY, name)
    mount.table(name="bell\a\r")
    delivered = datetime.datetime.fromisoformat(table.deliver("id\n1\n2\n")["time"])
    table.write("staging/notes.doc", "words")
    failed = datetime.datetime.fromisoformat(table.deliver("code\n1\n", status="failed")["time"])

    text = status(mount.root, "--prometheus", exits=1)
    assert text == status(os.path.relpath(mount.store), "--prometheus", exits=1)
    samples = samples_of(text)
    assert samples["table_rows", "bell\\x07\\r"] == 0
    assert {(key[0], *key[2:]): n for key, n in samples.items() if name in key} == {
        ("table_rows",): 2,
        ("table_bytes",): 4,
        ("table_batches_total",): 3,
        ("table_last_batch_timestamp_seconds",): int(failed.timestamp()),
        ("table_last_delivery_timestamp_seconds",): int(delivered.timestamp()),
        ("table_expect_every_seconds",): 26 * 3600,
        ("table_overdue",): 0,
        ("table_not_loaded_files",): 1,
        ("table_being_written_files",): 0,
        ("table_review_files", "proposed"): 0,
        ("table_review_files", "held"): 0,
        ("table_review_files", "failed"): 1,
    }
    assert status(mount.root, "--json", "--prometheus", exits=2) == ""


def test_the_manuals_alert_rules_are_valid_and_fire_on_real_metrics(past, tmp_path):
    page = (REPOSITORY / "docs/monitoring.md").read_text()
    (tmp_path / "rules.yml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    promtool("check", "rules", tmp_path / "rules.yml")

    table = past.table(DAILY)
    table.deliver("id\n1\n")
    table.deliver("code\n1\n", status="failed")
    crash(past)
    try:
        text = status(past.store, "--prometheus", exits=1)
    finally:
        past.kill()
    assert set(re.findall(r"upsertfs_\w+", page)) == set(re.findall(r"# TYPE (\w+)", text))

    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    firing = ["UpsertfsFileHeld", "UpsertfsFeedOverdue", "UpsertfsMountDead"]
    scenario = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{value}+0x60"} for name, value in samples],
        "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
            "eval_time": "45m",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing],
        }],
    }
    test = {"rule_files": ["rules.yml"], "tests": [scenario]}
    (tmp_path / "test.yml").write_text(json.dumps(test))
    promtool("test", "rules", "test.yml", cwd=tmp_path)


@pytest.mark.parametrize("leftover", [None, ".hidden"])
def test_mount_warns_of_a_mountpoint_that_is_not_empty(tmp_path, leftover):
    root = tmp_path / "tables"
    root.mkdir()
    if leftover:
        (root / leftover).touch()
    done = upsertfs("mount", tmp_path / "store", root, text=True)
    try:
        assert (done.returncode, Table(root).names()) == (0, [])
    finally:
        upsertfs("unmount", root)
    assert (f"{root} is not empty" in done.stderr) if leftover else (done.stderr == "")
