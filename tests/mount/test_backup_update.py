"""backup --update copies what has changed, and leaves a whole backup however it ends."""

import itertools
import os
import shutil
import signal

import pytest
from disk_shim import Shim
from dumps import HEADER, SCHEMA, Orders
from harness import EAGER, Mount, upsertfs

VIEWS = ["current.csv", "history.csv", "audit.csv", "batches/latest/source"]


def views_of(store):
    done = upsertfs("check", store)
    assert done.returncode == 0, done.stderr
    return [upsertfs("cat", store, f"t/{view}").stdout for view in VIEWS]


def update(mount, backup):
    done = mount.run("backup", "--update", backup)
    assert done.returncode == 0, done.stderr
    assert views_of(backup) == views_of(mount.store)


def test_a_small_batch_is_all_that_is_copied(tmp_path):
    backup, orders = tmp_path / "backup", Orders(100_000)
    with Mount(tmp_path) as mount:
        table = mount.table(SCHEMA.replace("'snapshot'", "'upsert'"))
        table.deliver(orders.dump())
        mount.stop()
        mount.compact()
        mount.start()
        update(mount, backup)
        files = {path: path.stat().st_ino for path in backup.glob("s*/*")}
        table.deliver(HEADER + orders.make_line(), "staging/small.csv")
        said = mount.run("backup", "--update", backup).stdout.decode()
        assert " KiB" in said
        assert files and {path: path.stat().st_ino for path in files} == files
        assert views_of(backup) == views_of(mount.store)


def test_it_follows_expiry_compaction_and_a_dropped_table(tmp_path):
    backup = tmp_path / "backup"
    with Mount(tmp_path, EAGER) as mount:
        table, other = mount.table(SCHEMA), mount.table("PRIMARY KEY order_id", "other")
        for dump in Orders(4000).dumps(3):
            table.deliver(dump)
            other.deliver(dump)
            update(mount, backup)
        table.command("expire 4")
        other.write("control", "drop other\n")
        mount.stop()
        mount.compact()
        update(mount, backup)
        assert len(os.listdir(backup / "sources")) == len(os.listdir(mount.store / "sources"))
        assert upsertfs("cat", backup, "other/current.csv").returncode == 1


@pytest.mark.parametrize("is_rewritten", [False, True], ids=["in place", "after an erasure"])
def test_a_kill_at_any_call_leaves_the_earlier_backup_or_the_new(tmp_path, is_rewritten):
    earlier, backup = tmp_path / "earlier", tmp_path / "copies/backup"
    first, second = Orders(4000).dumps(2)
    with Mount(tmp_path) as mount:
        table = mount.table(SCHEMA)
        table.deliver(first)
        update(mount, earlier)
        table.deliver(second)
        key = table.select("current.csv", "order_id")[0]
    if is_rewritten:
        assert mount.run("erase", "t", "order_id", key).returncode == 0
    outcomes = [views_of(earlier), views_of(mount.store)]
    backup.parent.mkdir()
    shim = Shim(backup.parent)
    for call in itertools.count(1):
        shutil.rmtree(backup, ignore_errors=True)
        shutil.copytree(earlier, backup)
        shim.fail_call(call, 0)
        stopped = mount.run("backup", "--update", backup, environment=shim.environment)
        if not shim.disarm():
            break
        assert stopped.returncode == -signal.SIGKILL, stopped.stderr
        assert views_of(backup) in outcomes
        update(mount, backup)
    assert call > 3


def test_it_overwrites_nothing_but_the_stores_own_past(tmp_path):
    with Mount(tmp_path / "one") as one, Mount(tmp_path / "other") as other:
        for mount in one, other:
            mount.table("PRIMARY KEY id").deliver("id\n1\n")
    before = views_of(other.store)
    done = one.run("backup", "--update", other.store)
    assert (done.returncode, b"back up to a new directory" in done.stderr) == (1, True)
    assert views_of(other.store) == before


def test_a_dash_is_no_directory(mount, tmp_path):
    done = upsertfs("backup", mount.store, "-", cwd=tmp_path)
    assert done.returncode != 0 and not (tmp_path / "-").exists()
