"""Starting and stopping a mount."""

import errno
import os
import signal
import socket
import subprocess

import pytest
from harness import BINARY, Mount, raises_errno, upsertfs, wait_until


@pytest.fixture
def places(tmp_path):
    """A store and a mountpoint, neither made yet, with names that need escaping."""
    root = tmp_path / "my tables"
    yield tmp_path / "a, \\store", root
    upsertfs("unmount", root)


def succeed(*words, **options):
    done = upsertfs(*words, timeout=60, **options)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def refusal(*words):
    done = upsertfs(*words, text=True, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    return done.stderr


def mount_flags(root):
    words = ["findmnt", "--noheadings", "--output", "OPTIONS", "--mountpoint", root]
    return set(subprocess.check_output(words, text=True).strip().split(","))


def test_mount_returns_ready_and_unmount_returns_closed(places):
    store, root = places
    succeed("mount", store.name, root.name, cwd=root.parent)
    (root / "t").mkdir()
    succeed("unmount", f"{root}/")
    assert os.listdir(root) == []
    assert upsertfs("compact", store).returncode == 0
    assert store.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("options", ["rw", "auto_unmount"])  # the latter goes through fusermount3
@pytest.mark.parametrize(
    "odd", ["#1", " \t", ",ro", "\\", "\\043", "\n", "\r", "\"'=%s", "é\udcff"]
)
def test_paths_may_have_any_character(tmp_path, odd, options):
    store, root = tmp_path / f"{odd}store{odd}", tmp_path / f"{odd}tables{odd}"
    (tmp_path / "key.sql").write_text("PRIMARY KEY id")
    succeed("mount", store, root, "-o", options)
    try:
        assert b" is mounted on " in upsertfs("status", store).stdout
        assert upsertfs("load", store, "t", "--schema", tmp_path / "key.sql").returncode == 0
        assert (root / "t/schema.sql").read_text() == "PRIMARY KEY id"
        assert "unmount" in refusal("compact", store)
        succeed("backup", store, tmp_path / f"backup{odd}")
    finally:
        succeed("unmount", root)
    assert upsertfs("compact", store).returncode == 0


def test_the_daemon_keeps_none_of_its_callers_descriptors(places):
    source, sink = os.pipe()
    succeed("mount", *places, pass_fds=[sink])
    os.close(sink)
    with open(source, "rb") as pipe:
        assert pipe.read() == b""


@pytest.mark.parametrize("caller", ["mount.fuse3", "mount.fuse.upsertfs"])
def test_mounts_as_a_helper_with_the_options_of_an_fstab_line(places, caller):
    store, root = places
    options = "rw,noexec,nofail,_netdev,x-systemd.automount,memory=64M"
    flags = ["-n"] if caller == "mount.fuse.upsertfs" else []
    program = caller if flags else BINARY
    subprocess.run([program, store, root, *flags, "-o", options], executable=BINARY, check=True)
    assert {"rw", "noexec", "default_permissions"} <= mount_flags(root)


def test_a_mount_right_after_a_plain_unmount_waits_for_the_store(places):
    for _ in range(5):
        succeed("mount", *places)
        subprocess.run(["fusermount3", "-u", places[1]], check=True)
    succeed("mount", *places)
    assert os.path.ismount(places[1])


def test_a_second_mount_is_refused(mount, tmp_path):
    assert f"mounted on {mount.root}" in refusal("mount", mount.store, tmp_path / "second")
    assert f"{mount.root} is in use" in refusal("mount", tmp_path / "second", mount.root)
    assert not (tmp_path / "second").exists()


@pytest.mark.parametrize(
    "store, root, said",
    [
        ("empty/store", "empty", "inside its own mountpoint"),
        ("empty", "empty", "inside its own mountpoint"),
        ("link/store", "empty", "inside its own mountpoint"),
        ("empty", "empty/tables", "inside the store"),
        ("store", "notes/a.txt", "a.txt is not a directory"),
        ("store", "no/where", "no/where: No such file"),
        ("no/where", "empty", "no/where: No such file"),
        ("notes", "empty", "notes: not an upsertfs store"),
    ],
)
def test_wrong_places_are_refused(tmp_path, store, root, said):
    (tmp_path / "empty").mkdir()
    (tmp_path / "link").symlink_to("empty")
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_text("words")
    before = sorted(tmp_path.rglob("*"))
    assert said in refusal("mount", tmp_path / store, tmp_path / root)
    assert sorted(tmp_path.rglob("*")) == before


def test_read_only(mount, table):
    table.deliver("id\n1\n")
    mount.remount("ro")
    assert table.text() == "id\n1\n"
    with raises_errno(errno.EROFS):
        table.write("staging/b.csv", "id\n2\n")
    assert "Read-only" in refusal("load", mount.store, "t", __file__)


@pytest.mark.parametrize("remedy", ["mount", "unmount"])
def test_a_dead_mount_is_cleared(mount, table, remedy):
    table.deliver("id\n1\n")
    with open(table / "current.csv"):
        mount.daemon.kill()
        mount.daemon.wait()
        assert upsertfs("cat", mount.store, "t/current.csv").stdout == b"id\n1\n"
        if remedy == "mount":
            succeed("mount", mount.store, mount.root)
            assert table.text() == "id\n1\n"
        succeed("unmount", mount.root)
        assert os.listdir(mount.root) == []
    mount.kill()


def test_unmount_says_what_is_busy(mount, table):
    with open(table / "audit.csv"), subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, cwd=table / "staging"
    ) as cat:
        said = refusal("unmount", mount.root)
    assert f"(pid {os.getpid()}) has t/audit.csv open" in said
    assert f"cat (pid {cat.pid}) is in t/staging" in said


def test_unmount_leaves_other_filesystems_alone(tmp_path):
    assert f"{tmp_path} is not an upsertfs mountpoint" in refusal("unmount", tmp_path)


def test_unmount_waits_for_a_file_whose_close_did_not(mount, table):
    rows = "{ echo id; seq 300000; } > staging/a.csv; cd /"
    table.shell(f"{rows}; '{BINARY}' unmount '{mount.root}'", "dash")
    assert upsertfs("cat", mount.store, "t/current.csv").stdout.count(b"\n") == 300_001
    assert mount.daemon.wait() == 0
    mount.kill()


def test_sigterm_finishes_the_batch_in_hand(mount, table):
    table.shell("{ echo id; seq 500000; } > staging/a.csv", "dash")
    mount.daemon.terminate()
    assert (mount.daemon.wait(), mount.output()) == (0, "")
    assert os.listdir(mount.root) == []
    mount.kill()
    mount.start()
    assert table.select("audit.csv", "status,table_rows")[-1] == "applied,500000"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_holds_a_file_that_is_still_open(mount, table, stop):
    half = os.open(table / "staging/a.csv", os.O_WRONLY | os.O_CREAT)
    os.write(half, b"id\n1\n")
    mount.daemon.send_signal(stop)
    assert mount.daemon.wait() == 0
    with raises_errno(errno.ENOTCONN):
        os.close(half)
    assert "batch 2 held" in mount.output()
    mount.kill()
    mount.start()
    assert (table.text("review/a.csv"), table.dicts()) == ("id\n1\n", [])


def test_the_service_manager_is_told(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0upsertfs-test-{os.getpid()}")
        manager.settimeout(60)
        mount = Mount(tmp_path)
        mount.start(environment={"NOTIFY_SOCKET": f"@upsertfs-test-{os.getpid()}"})
        try:
            assert manager.recv(100) == b"READY=1"
        finally:
            mount.stop()
        assert manager.recv(100) == b"STOPPING=1"


def test_held_and_failed_batches_are_logged_and_no_others(mount, table):
    mount.allowed_output.append(r"batch [34] ")
    table.deliver("id\n1\n")
    table.deliver("code\n1\n", "staging/\x1b\n.csv", "failed")
    table.deliver("id,v\n,a\n", "staging/b.csv", "held")
    wait_until(lambda: mount.output().count("\n") == 2)
    failed, held = mount.output().splitlines()
    assert failed.startswith("upsertfs: t/staging/\\x1b\\n.csv: batch 3 failed: ")
    assert held == "upsertfs: t/staging/b.csv: batch 4 held: " + table.last_batch()["message"]
