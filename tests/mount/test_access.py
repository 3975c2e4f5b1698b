"""Owners, modes, and read-only mounts."""

import errno
import os
import pwd
import shutil
import stat
import subprocess

import pytest
from harness import Mount, numbered, raises_errno, thaw, upsertfs
from privileges import may_change_user

SENDER, APPROVER = pwd.getpwnam("nobody"), pwd.getpwnam("daemon")


def is_allowed(user, table, script):
    """Runs a script as `user`. It may fail only for want of permission."""
    identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
    done = subprocess.run(
        ["dash", "-ec", script], cwd=table.path, capture_output=True, env={}, **identity
    )
    assert done.returncode == 0 or b"denied" in done.stderr or b"not permitted" in done.stderr
    return done.returncode == 0


def test_a_new_store_is_private_whatever_the_umask(tmp_path):
    umask = os.umask(0)
    try:
        with Mount(tmp_path) as mount:
            mount.table("PRIMARY KEY id").deliver("id,v\n" + numbered(100_000))
        assert upsertfs("backup", mount.store, tmp_path / "backup").returncode == 0
    finally:
        os.umask(umask)
    for store in mount.store, tmp_path / "backup":
        assert [path for path in [store, *store.rglob("*")] if path.stat().st_mode & 0o077] == []


def test_modes_and_times_persist(mount, table):
    table.deliver("id\n1\n")
    modes = {".": 0o750, "staging": 0o2730, "review": 0o1777, "schema.sql": 0o600}
    modes["staging/a.csv"] = 0o440
    for name, mode in modes.items():
        (table / name).chmod(mode)
    os.utime(table / "staging/a.csv", ns=(0, 1_234_567_890_123_456_789))
    mount.kill()
    mount.start()
    assert {name: stat.S_IMODE((table / name).stat().st_mode) for name in modes} == modes
    assert (table / "staging/a.csv").stat().st_mtime_ns == 1_234_567_890_123_456_789
    assert table.last_batch()["batch"] == "2"


def test_a_read_only_mount_changes_nothing(mount, table):
    table.deliver("id\n1\n")
    mount.stop()
    before = (mount.store / "data.mdb").read_bytes()
    mount.start("ro")
    assert table.text() == table.text("staging/a.csv") == "id\n1\n"
    for change in [
        lambda: table.write("staging/b.csv", "id\n2\n"),
        lambda: table.write("staging/a.csv", "2\n", "ab"),
        lambda: table.write("control", "restore 1\n"),
        (table / "staging/a.csv").unlink,
        (mount.root / "other").mkdir,
    ]:
        with raises_errno(errno.EROFS):
            change()
    assert (mount.store / "data.mdb").read_bytes() == before


@may_change_user
def test_other_users_need_allow_other(mount, table):
    assert not is_allowed(SENDER, table, "/bin/cat current.csv")
    mount.remount("allow_other")
    assert is_allowed(SENDER, table, "/bin/cat current.csv")
    table.path.chmod(0o750)
    assert not is_allowed(SENDER, table, "/bin/cat current.csv")


@may_change_user
def test_one_user_proposes_and_another_approves(mount, table):
    os.chown(table / "staging", APPROVER.pw_uid, APPROVER.pw_gid)
    os.chown(table / "review", APPROVER.pw_uid, SENDER.pw_gid)
    (table / "review").chmod(0o775)
    mount.remount("allow_other")

    assert is_allowed(SENDER, table, "printf 'id\\n1\\n' > review/a.csv")
    for script in [
        "/bin/mv review/a.csv staging/",
        "echo approve 2 > control",
        "echo id > staging/b.csv",
        "echo 'PRIMARY KEY x' > schema.sql",
        "/bin/chmod 777 staging",
    ]:
        assert not is_allowed(SENDER, table, script)
    assert is_allowed(APPROVER, table, "/bin/mv review/a.csv staging/")
    assert table.select("audit.csv", "status,user")[1:] == ["proposed,nobody", "applied,daemon"]

    mount.remount("allow_other")
    assert (table / "staging/a.csv").owner() == "nobody"


@may_change_user
def test_a_file_is_held_when_another_users_writer_dies(mount, table):
    (table / "staging").chmod(0o777)
    mount.remount("allow_other")
    assert is_allowed(SENDER, table, "(exec > staging/a.csv; echo id; echo 1; exit 3) || true")
    assert table.select("audit.csv", "status,user")[1:] == ["held,nobody"]
    assert (table / "review/a.csv").owner() == "nobody"


@may_change_user
def test_what_is_made_in_a_set_gid_directory_gets_its_group(mount):
    os.chown(mount.root, -1, SENDER.pw_gid)
    mount.root.chmod(0o2755)
    table = mount.table("PRIMARY KEY id")
    os.chown(table / "staging", -1, APPROVER.pw_gid)
    (table / "staging").chmod(0o2755)
    (table / "staging/day").mkdir()
    table.deliver("id\n1\n", "staging/day/a.csv")
    names = [".", "staging/day", "staging/day/a.csv"]
    groups = [(table / name).stat().st_gid for name in names]
    assert groups == [SENDER.pw_gid, APPROVER.pw_gid, APPROVER.pw_gid]


def owners(store):
    return {(path.owner(), path.stat().st_gid) for path in [store, *store.rglob("*")]}


def give_away(store):
    for path in [store, *store.rglob("*")]:
        os.chown(path, SENDER.pw_uid, SENDER.pw_gid)


@pytest.mark.parametrize("verb", ["mount", "load", "cat", "status", "check", "compact", "backup"])
@may_change_user
def test_what_root_makes_belongs_to_the_stores_owner(tmp_path, mount, table, verb):
    large = "id,v\n" + numbered(100_000)
    (tmp_path / "b.csv").write_text(large)
    table.deliver(large)
    mount.stop()
    for name in "lock", "lock.mdb", "removal.lock", "reserve":
        (mount.store / name).unlink(missing_ok=True)
    give_away(mount.store)

    if verb == "mount":
        mount.start()
        shutil.copyfile(tmp_path / "b.csv", table / "staging/b.csv")
        mount.stop()
    else:
        rest = {"load": ["t", "b.csv"], "cat": ["t/audit.csv"], "backup": ["copy"]}.get(verb, [])
        assert upsertfs(verb, mount.store, *rest, cwd=tmp_path).returncode == 0
    made = tmp_path / "copy" if verb == "backup" else mount.store
    assert owners(made) == {(SENDER.pw_name, SENDER.pw_gid)}


@may_change_user
def test_a_store_that_root_upgrades_stays_its_owners(tmp_path):
    thaw("format-2", tmp_path)
    give_away(tmp_path / "store")
    assert upsertfs("upgrade", tmp_path / "store").returncode == 0
    assert owners(tmp_path / "store") == {(SENDER.pw_name, SENDER.pw_gid)}


@may_change_user
def test_a_store_that_root_makes_in_a_users_directory_is_that_users(tmp_path):
    mount = Mount(tmp_path)
    mount.store.mkdir()
    give_away(mount.store)
    with mount:
        mount.table("PRIMARY KEY id").deliver("id,v\n" + numbered(100_000))
    assert owners(mount.store) == {(SENDER.pw_name, SENDER.pw_gid)}


@may_change_user
def test_a_store_in_a_directory_of_roots_stays_its_users(mount):
    mount.stop()
    give_away(mount.store)
    os.chown(mount.store, 0, 0)
    assert upsertfs("compact", mount.store).returncode == 0
    assert {path.owner() for path in mount.store.iterdir()} == {SENDER.pw_name}


@may_change_user
def test_root_does_not_write_through_a_link_in_a_users_store(tmp_path, mount):
    mount.stop()
    give_away(mount.store)
    (tmp_path / "other").write_text("words")
    (mount.store / "data.mdb.new").symlink_to(tmp_path / "other")
    upsertfs("compact", mount.store)
    assert ((tmp_path / "other").read_bytes(), (tmp_path / "other").owner()) == (b"words", "root")
