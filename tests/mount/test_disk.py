"""A disk that is full, or fails."""

import contextlib
import errno
import itertools
import os
import random
import shutil
import subprocess

import pytest
import workload
from disk_shim import Kind, Shim
from harness import Mount, counts, numbered, raises_errno, upsertfs, wait_until
from privileges import may_mount

DISK_SIZE = 24 << 20
FIRST = "id,v\n" + numbered(1000)


@contextlib.contextmanager
def on_small_disk(folder):
    """Gives a mount whose store is alone on a small disk, and a table with some rows."""
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", "tmpfs", disk], check=True)
    try:
        mount = Mount(folder)
        mount.store = disk / "store"
        mount.allowed_output.append("No space left on device")
        with mount:
            table = mount.table("PRIMARY KEY id")
            table.deliver(FIRST)
            yield mount, table
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def incompressible(size):
    dice = random.Random(1)
    return "id,v\n" + "".join(f"{key},{dice.randbytes(500).hex()}\n" for key in range(size // 1000))


def fill(mount):
    """Takes all the room that is left, as some other program might."""
    filler = mount.store.with_name("filler")
    with open(filler, "ab", buffering=0) as file, raises_errno(errno.ENOSPC):
        while True:
            file.write(bytes(1 << 16))
    return filler


def write_until_full(table):
    """Gives the rows that the table has by then."""
    for key in itertools.count(1000):
        try:
            table.write("staging/b.csv", "id,v\n" + numbered(1, start=key))
        except OSError as error:
            assert error.errno == errno.ENOSPC
            return "id,v\n" + numbered(key)


def succeeds(action):
    """Room comes back in the background."""
    try:
        action()
    except OSError as error:
        assert error.errno == errno.ENOSPC
        return False
    return True


@pytest.mark.parametrize("share", [0.55, 0.9, 1.5])
@pytest.mark.parametrize("name", ["staging/big.csv", "staging/a.csv"])
@may_mount
def test_a_file_too_large_changes_nothing_and_can_be_removed(tmp_path, name, share):
    with on_small_disk(tmp_path) as (mount, table):
        with raises_errno(errno.ENOSPC):
            table.write(name, incompressible(int(DISK_SIZE * share)))
        assert table.text() == FIRST
        assert "applied" not in table.select("audit.csv", "status")[2:]
        table.shell("rm -f review/* staging/big.csv")
        wait_until(lambda: not os.listdir(mount.store / "sources"))
        assert counts(table.deliver(incompressible(DISK_SIZE // 8)))["inserted"] > 3000


@may_mount
def test_a_store_on_a_full_disk_can_be_read_mounted_and_checked(tmp_path):
    with on_small_disk(tmp_path) as (mount, table):
        filler = fill(mount)
        rows = write_until_full(table)
        assert table.text() == rows
        mount.remount()
        mount.check()
        assert table.text() == rows
        filler.unlink()
        table.deliver("id,v\nnew,row\n")


@pytest.mark.parametrize("remedy", ["rm t/staging/.junk", "echo drop junk > junk/control"])
@may_mount
def test_room_can_be_made_on_a_full_disk(tmp_path, remedy):
    with on_small_disk(tmp_path) as (mount, table):
        table.write("staging/.junk", random.Random(1).randbytes(DISK_SIZE // 8))
        mount.table("PRIMARY KEY id", "junk").deliver(incompressible(DISK_SIZE // 8))
        fill(mount)
        write_until_full(table)
        table.shell(f"cd ..; {remedy}")
        wait_until(lambda: succeeds(lambda: table.write("staging/c.csv", incompressible(100_000))))


@may_mount
def test_a_backup_that_does_not_fit_is_no_store(tmp_path):
    with on_small_disk(tmp_path) as (mount, table):
        table.deliver(incompressible(DISK_SIZE // 4))
        made = upsertfs("backup", mount.store, mount.store.with_name("backup"))
        assert (made.returncode, b"No space left" in made.stderr) == (1, True)
        assert upsertfs("check", mount.store.with_name("backup")).returncode == 1


@may_mount
def test_a_copy_of_a_store_that_fills_its_disk_can_be_read_and_mounted(tmp_path):
    with on_small_disk(tmp_path) as (mount, table):
        mount.stop()
        for name in "lock", "lock.mdb":
            (mount.store / name).unlink(missing_ok=True)
        fill(mount)
        assert upsertfs("cat", mount.store, "t/current.csv").stdout.decode() == FIRST
        mount.start()
        assert table.text() == FIRST


@pytest.mark.parametrize("verb", ["backup", "load"])
@may_mount
def test_a_new_store_fits_or_is_refused_however_few_pages_are_free(tmp_path, verb):
    (tmp_path / "key.sql").write_text("PRIMARY KEY id")
    with on_small_disk(tmp_path) as (mount, _):
        mount.stop()
        filler, new = fill(mount), mount.store.with_name("new")
        words = {"backup": [mount.store, new], "load": [new, "t", "--schema", "key.sql"]}[verb]
        while (done := upsertfs(verb, *words, cwd=tmp_path)).returncode:
            assert (done.returncode, b"No space left" in done.stderr) == (1, True), done.stderr
            shutil.rmtree(new, ignore_errors=True)
            os.truncate(filler, filler.stat().st_size - os.sysconf("SC_PAGESIZE"))


def test_no_file_of_the_store_is_mapped_for_writing(mount, table):
    """On a full copy-on-write filesystem, such as btrfs, any write to such a map raises SIGBUS."""
    table.deliver(FIRST)
    with open(f"/proc/{mount.daemon.pid}/maps") as maps:
        assert {line.split()[1] for line in maps if str(mount.store) in line} == {"r--s"}


@may_mount
def test_compacting_on_a_full_disk_loses_nothing(tmp_path):
    with on_small_disk(tmp_path) as (mount, table):
        mount.stop()
        fill(mount)
        compacted = upsertfs("compact", mount.store)
        assert (compacted.returncode, b"No space left" in compacted.stderr) == (1, True)
        mount.start()
        assert table.text() == FIRST


@pytest.mark.parametrize("error", [errno.EIO, errno.ENOSPC])
def test_the_writer_is_told_whichever_write_or_sync_fails(mount, table, error):
    shim = Shim(mount.store)
    mount.allowed_output.append("Input/output error|No space left|a write to the store's disk")
    rows, failures = table.text(), 0
    for call in itertools.count(1):
        mount.remount(environment=shim.environment)
        assert table.text() == rows
        data = workload.file_of(3000, call)
        shim.fail_call(call, error)
        try:
            table.write("staging/a.csv", data)
            rows = data
        except OSError as failure:
            assert failure.errno in (error, errno.EIO)
            failures += 1
        if not shim.disarm():
            break
    assert failures > 5
    assert table.text() == data


def test_a_sync_that_failed_while_the_file_grew_fails_its_close(mount, table):
    """The kernel reports a lost write to one sync, and the next would succeed."""
    shim = Shim(mount.store)
    mount.allowed_output.append("Input/output error")
    mount.remount(environment=shim.environment)
    rows = table.text()
    data = ("id,v\n" + numbered(40_000, "x" * 1000)).encode()
    first_sync = 32 << 20
    with raises_errno(errno.EIO), open(table / "staging/large.csv", "wb", buffering=0) as file:
        file.write(data[:first_sync - 1])
        shim.fail_call(2, errno.EIO)
        file.write(data[first_sync - 1:first_sync])
        wait_until(shim.has_sprung)
        file.write(data[first_sync:])
    assert table.text() == rows


@pytest.mark.threads
def test_a_commit_that_fails_in_the_background_fails_its_batch(mount):
    shim = Shim(mount.store)
    mount.allowed_output.append("Input/output error|a write to the store's disk")
    data, failures = incompressible(8 << 20), 0
    for call in (1, 2, 5, 11, 23, 47):
        mount.remount("memory=64M", environment=shim.environment)
        table = mount.table("PRIMARY KEY id", f"t{call}")
        try:
            with open(table / "staging/large.csv", "wb", buffering=0) as file:
                file.write(data.encode())
                shim.fail_call(call + 2, errno.EIO)  # past the syncs of the file and its name
            expected = sorted(data.splitlines()[1:])
        except OSError:
            expected, failures = [], failures + 1
        shim.disarm()
        mount.remount()
        assert sorted(table.text().splitlines()[1:]) == expected
    assert failures >= 3


def test_a_large_file_is_synced_before_its_batch_is_published(mount, table):
    mount.stop()
    shim = Shim(mount.store, keeps_journal=True)
    mount.start(environment=shim.environment)
    table.write("staging/large.csv", "id,v\n" + numbered(34_000, "x" * 1000))
    acknowledged = shim.journal.size()

    calls = [(call.kind, call.path) for call in shim.journal.calls() if call.end <= acknowledged]
    blob_file = next(path for _, path in calls if path.startswith("sources/"))
    backwards = calls[::-1]
    published = backwards.index((Kind.WRITE_THROUGH, "data.mdb"))
    between = backwards[published:backwards.index((Kind.WRITE, blob_file))]
    assert {(Kind.SYNC, blob_file), (Kind.SYNC, "sources")} <= set(between)
