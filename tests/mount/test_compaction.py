"""Compaction changes nothing that can be read, however it is interrupted or the store damaged."""

import concurrent.futures
import errno
import itertools
import os
import random
import shutil
import signal

import pytest
from disk_shim import Shim, cut_power
from dumps import SCHEMA, Orders
from harness import EAGER, Mount, Table, upsertfs, wait_until

SEED = int(os.environ.get("UPSERTFS_SEED", 1))
THRESHOLDS = "small=1,sample=16,segment=2000,delta=1,trim=1,block=4000"
BATCH_VIEWS = ["source", "plan.csv", "changes.csv", "diff.csv", "current.csv"]


def load_without_compaction(mount, dumps):
    """`upsertfs load` does no background work on a store that is not mounted."""
    for dump in dumps:
        path = mount.store.with_name("dump.csv")
        path.write_bytes(dump)
        loaded = mount.run("load", "t", path)
        assert loaded.returncode == 0, loaded.stderr


def observe(mount, key):
    table = Table(mount.root / "t")
    views = ["current.csv", "history.csv", "changes.csv", "events.csv", f"keys/{key}/plan.csv"]
    views += [f"batches/{batch}/{view}" for batch in table.names("batches") if batch.isdigit()
              for view in BATCH_VIEWS if (table / "batches" / batch / view).exists()]
    return {view: (table / view).read_bytes() for view in views}


class Uncompacted:
    """A store with work for every part of compaction, and all that it shows."""

    def __init__(self, folder):
        orders = Orders(600)
        mount = Mount(folder, THRESHOLDS)
        with mount:
            mount.table(SCHEMA)
        load_without_compaction(mount, orders.dumps(3))
        assert not mount.paths_taken() & {"key list", "source delta"}
        self.store = mount.store
        self.key = min(orders.lines).partition(",")[0]
        mount.options = "ro"
        with mount:
            self.views = observe(mount, self.key)

    def copy_to(self, mount):
        shutil.rmtree(mount.store, ignore_errors=True)
        shutil.copytree(self.store, mount.store)

    def check(self, mount):
        with mount:
            assert observe(mount, self.key) == self.views


@pytest.fixture(scope="module")
def uncompacted(tmp_path_factory):
    return Uncompacted(tmp_path_factory.mktemp("uncompacted"))


@pytest.fixture
def copy(uncompacted, tmp_path):
    mount = Mount(tmp_path, THRESHOLDS, "ro")
    uncompacted.copy_to(mount)
    return mount


def test_every_view_reads_as_before(uncompacted, copy):
    copy.compact()
    assert copy.paths_taken() >= {"source delta", "key list", "shared key list", "packed rows"}
    uncompacted.check(copy)
    copy.compact()
    assert copy.paths_taken() <= {"segment", "trim"}  # only the copy itself


def test_rows_of_free_text_are_left_to_zstd(tmp_path):
    text = "id,note\n" + "".join(f"{key:04},{'some words ' * (key % 40)}\n" for key in range(500))
    mount = Mount(tmp_path, THRESHOLDS)
    with mount:
        table = mount.table("PRIMARY KEY id WITH (trim = false)")
        table.deliver(text)
    mount.compact()
    assert "zstd rows" in mount.paths_taken()
    with mount:
        assert table.text() == text


@pytest.mark.slow
@pytest.mark.parametrize("error", [0, errno.ENOSPC], ids=["killed", "failing"])
def test_it_can_be_stopped_at_any_call_to_the_disk(uncompacted, copy, error):
    shim = Shim(copy.store)
    for call in itertools.count(1 + SEED % 2, 2):
        uncompacted.copy_to(copy)
        shim.fail_call(call, error)
        stopped = copy.run("compact", environment=shim.environment)
        if not shim.disarm():
            break
        assert stopped.returncode in ((0, 1) if error else (-signal.SIGKILL,)), stopped.stderr
        copy.check()
        copy.compact()
        uncompacted.check(copy)
    assert call > 50


@pytest.mark.slow
def test_a_power_cut_at_any_sync(uncompacted, copy):
    shim = Shim(copy.store, keeps_journal=True)
    assert copy.run("compact", environment=shim.environment).returncode == 0
    assert "trim" in copy.paths_taken()
    dice = random.Random(SEED)
    for _ in cut_power(shim.journal, shim.journal.calls(), copy.store, lambda: dice.random() < 0.5):
        uncompacted.check(copy)


@pytest.mark.threads
def test_readers_and_backups_run_beside_it(tmp_path):
    dumps = list(Orders(2000).dumps(40))
    with Mount(tmp_path, f"{THRESHOLDS},{EAGER}") as mount:
        table = mount.table(SCHEMA)
        plans = []

        def read_at_random(dice):
            while len(plans) < len(dumps):
                night = dice.randrange(len(plans))
                for view, wanted in ("source", dumps), ("plan.csv", plans):
                    with open(table / f"batches/{night + 2}/{view}", "rb") as file:
                        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                        assert file.read() == wanted[night]

        def back_up():
            while len(plans) < len(dumps):
                shutil.rmtree(tmp_path / "backup", ignore_errors=True)
                done = upsertfs("backup", mount.store, tmp_path / "backup")
                assert done.returncode == 0, done.stderr

        def deliver(dump):
            table.deliver(dump)
            plans.append((table / "plan.csv").read_bytes())
            if len(plans) % 4 == 0:  # or it would keep giving way to the loads
                wait_until(lambda: mount.trace.read_text().count(" delta\n") > len(plans) / 2)

        deliver(dumps[0])
        with concurrent.futures.ThreadPoolExecutor() as pool:
            others = [pool.submit(read_at_random, random.Random(SEED)), pool.submit(back_up)]
            try:
                for dump in dumps[1:]:
                    deliver(dump)
            finally:
                plans += plans[-1:] * (len(dumps) - len(plans))
        for other in others:
            other.result()
        assert mount.paths_taken() >= {"source delta", "shared key list", "segment rewrite"}


def test_an_old_dump_can_be_undone_and_restored(uncompacted, copy):
    copy.compact()
    copy.options = None
    with copy:
        table = Table(copy.root / "t")
        table.command("undo 3")
        assert (table / "current.csv").read_bytes() == uncompacted.views["current.csv"]
        table.command("restore 2")
        assert (table / "current.csv").read_bytes() == uncompacted.views["batches/2/current.csv"]


def flip_middle(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def cut_in_half(path):
    os.truncate(path, path.stat().st_size // 2)


def lost_views(mount, views):
    """Those that cannot be read. None may read wrongly."""
    lost = []
    for view, data in views.items():
        done = mount.run("cat", f"t/{view}")
        if done.returncode:
            assert b"damaged" in done.stderr and data.startswith(done.stdout)
            lost.append(view)
        else:
            assert done.stdout == data
    return lost


def test_a_damaged_source_takes_no_later_one_with_it_and_few_earlier(tmp_path):
    dumps = list(Orders(1000).dumps(20))
    mount = Mount(tmp_path, "segment=1,delta=1")
    with mount:
        mount.table(SCHEMA)
    load_without_compaction(mount, dumps)
    mount.compact()
    views = {f"batches/{night + 2}/source": dump for night, dump in enumerate(dumps)}
    losses = []
    for path in sorted((mount.store / "sources").iterdir(), key=lambda path: int(path.name))[::6]:
        flip_middle(path)
        losses.append(lost_views(mount, views))
        flip_middle(path)
    assert losses == [list(views)[:1], list(views)[:7], list(views)[:13]]


@pytest.mark.parametrize("damage", [flip_middle, cut_in_half, os.unlink])
def test_a_damaged_segment_gives_errors_and_no_wrong_rows(uncompacted, copy, damage):
    copy.compact()
    segments = sorted(copy.store.glob("segment-*"))
    noticed = 0
    for path in segments:
        data = path.read_bytes()
        damage(path)
        checked = copy.run("check")
        assert checked.returncode or not lost_views(copy, uncompacted.views)
        assert not checked.returncode or path.name.encode() in checked.stderr
        noticed += checked.returncode
        lost_views(copy, uncompacted.views)
        path.write_bytes(data)
    assert noticed > len(segments) / 2


def test_damage_is_reported_once_and_the_rest_is_still_compacted(uncompacted, copy):
    cut_in_half(copy.store / "segment-1")
    copy.options = None
    copy.allowed_output.append("compacting: the store is damaged: segment-1 is cut short")
    copy.start()
    wait_until(copy.output)
    copy.stop()
    assert len(copy.output().splitlines()) == 1
    assert copy.paths_taken() >= {"source delta", "segment rewrite"}
