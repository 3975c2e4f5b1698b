"""Processes that use one store at once: from containers, through read-only mounts, or in a race."""

import concurrent.futures
import contextlib
import fcntl
import subprocess

import pytest
from harness import BINARY, Mount, numbered, upsertfs, wait_until
from privileges import may_mount

AS_PID_1 = ["unshare", "--pid", "--fork", "--kill-child=TERM"]


def rows(version):
    """Many more than a pipe and the command's buffers hold."""
    return "id,v\n" + numbered(40_000, f"{version:0100}")


def succeed(*words):
    done = upsertfs(*words, timeout=120)
    assert done.returncode == 0, done.stderr


@contextlib.contextmanager
def mounted(*words):
    """Mounts as mount(8) does; the last word is the mountpoint."""
    subprocess.run(["mount", *words], check=True)
    try:
        yield words[-1]
    finally:
        subprocess.run(["umount", "--lazy", words[-1]], check=True)


@contextlib.contextmanager
def paused_reader(store, expected):
    """Keeps `cat` in the middle of a table, and in the end checks that it prints it as it was."""
    words = [BINARY, "cat", store, "t/current.csv"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as cat:
        first = cat.stdout.readline()
        yield
        is_as_it_was = first + cat.stdout.read() == expected
    assert (cat.returncode, is_as_it_was) == (0, True)


def rewrite_every_page(table, versions):
    for version in versions:
        batch = table.deliver(rows(version))["batch"]
        table.command(f"expire {batch}")


@may_mount
def test_a_reader_through_a_read_only_bind_mount_keeps_its_pages(tmp_path, mount, table):
    table.deliver(rows(0))
    (tmp_path / "ro").mkdir()
    with mounted("--bind", "-o", "ro", mount.store, tmp_path / "ro") as read_only:
        with paused_reader(read_only, rows(0)):
            rewrite_every_page(table, range(1, 4))
            mount.remount()
            rewrite_every_page(table, range(4, 7))
        succeed("check", read_only)
        succeed("backup", read_only, tmp_path / "backup")


def test_readers_that_began_before_the_daemon_keep_their_pages(mount, table):
    with contextlib.ExitStack() as readers:
        for version in 0, 10:
            table.deliver(rows(version))
            mount.stop()
            readers.enter_context(paused_reader(mount.store, rows(version)))
            mount.start()
            rewrite_every_page(table, range(version + 1, version + 4))


def test_a_reader_that_was_killed_keeps_no_pages(mount, table):
    def grows_no_more():
        before = (mount.store / "data.mdb").stat().st_size
        for _ in range(100):
            (table / "staging").touch()
        return (mount.store / "data.mdb").stat().st_size == before

    table.deliver(rows(0))
    mount.stop()
    succeed("compact", mount.store)
    words = [BINARY, "cat", mount.store, "t/current.csv"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as cat:
        cat.stdout.readline()
        mount.start()
        assert not grows_no_more()
        cat.kill()
    assert grows_no_more()


@may_mount
def test_a_store_in_use_is_not_mounted_through_a_read_only_bind_mount(tmp_path, mount):
    (tmp_path / "ro").mkdir()
    with mounted("--bind", "-o", "ro", mount.store, tmp_path / "ro") as read_only:
        done = upsertfs("mount", read_only, tmp_path / "second", "-o", "ro")
        upsertfs("unmount", tmp_path / "second")
    assert (done.returncode, b"the store is in use" in done.stderr) == (1, True)


@may_mount
def test_commands_work_with_the_same_pid_as_the_daemon(tmp_path):
    mount = Mount(tmp_path)
    with subprocess.Popen([*AS_PID_1, BINARY, "mount", "-f", mount.store, mount.root]) as daemon:
        try:
            wait_until(lambda: daemon.poll() is not None or mount.is_served())
            mount.table("PRIMARY KEY id").deliver("id\n1\n")
            for verb, *rest in ["status"], ["check"], ["backup", tmp_path / "backup"]:
                subprocess.run([*AS_PID_1, BINARY, verb, mount.store, *rest], check=True)
        finally:
            upsertfs("unmount", mount.root)


def test_a_store_opens_while_other_processes_close_it(mount, table):
    """LMDB 0.9.27 to 0.9.31 lose this race if the processes share a table of readers."""
    mount.stop()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        said = pool.map(lambda _: upsertfs("check", mount.store).stderr, range(600))
    assert set(said) == {b""}
    assert not (mount.store / "lock.mdb").exists()


@pytest.mark.parametrize("options", ["ro", "size=4k"])
@may_mount
def test_a_store_needs_no_room_on_dev_shm(tmp_path, options):
    (tmp_path / "key.sql").write_text("PRIMARY KEY id")
    script = f'mount -t tmpfs -o {options} tmpfs /dev/shm && "$0" load store t --schema key.sql'
    subprocess.run(["unshare", "--mount", "sh", "-c", script, BINARY], cwd=tmp_path, check=True)
    succeed("check", tmp_path / "store")
    assert [path.name for path in (tmp_path / "store").iterdir() if path.is_dir()] == ["sources"]


def test_a_store_is_not_written_while_an_earlier_release_has_it(mount):
    mount.stop()
    with open(mount.store / "lock.mdb", "w+") as table_of_readers:
        fcntl.lockf(table_of_readers, fcntl.LOCK_SH, 1)
        done = upsertfs("compact", mount.store)
    assert (done.returncode, b"in use by an earlier release" in done.stderr) == (1, True)
    succeed("compact", mount.store)
