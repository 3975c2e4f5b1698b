"""Writers, and children of writers, that are hard to see in /proc."""

import contextlib
import errno
import pwd
import signal
import subprocess
import sys

import harness
import pytest
from harness import Mount
from privileges import may_change_user

NOBODY = pwd.getpwnam("nobody")
AS_NOBODY = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": [], "env": {}}
HALF = "id,v\\n1,a\\n2,ha"


@contextlib.contextmanager
def children(count, **options):
    started = []
    try:
        for _ in range(count):
            started.append(subprocess.Popen(["sleep", "600"], cwd="/", **options))
        yield
    finally:
        for child in started:
            child.kill()
            child.wait()


@contextlib.contextmanager
def without_ptrace(folder, monkeypatch):
    """Gives a table whose daemon may not look into the processes of other users."""
    launcher = folder / "without-ptrace"
    launcher.write_text(
        f'#!/bin/sh\nexec setpriv --bounding-set -sys_ptrace "{harness.BINARY}" "$@"\n'
    )
    launcher.chmod(0o755)
    monkeypatch.setattr(harness, "BINARY", str(launcher))
    mount = Mount(folder)
    mount.start("allow_other")
    try:
        table = mount.table("PRIMARY KEY id")
        (table / "staging").chmod(0o777)
        yield table
    finally:
        mount.stop()
    mount.check()


def run_as_nobody(table, script):
    subprocess.run(["dash", "-c", script], cwd=table / "staging", **AS_NOBODY)


def test_close_reports_to_a_writer_with_many_children(table):
    with children(900):
        table.deliver("no_key\n1\n", status="failed")


def test_the_last_of_many_children_can_keep_the_file_open(table):
    with children(900), contextlib.ExitStack() as holder:
        with open(table / "staging/a.csv", "w") as file:
            file.write("id\n1\n")
            holder.enter_context(children(1, stdout=file))
        assert table.dicts() == []


@may_change_user
def test_close_reports_to_a_writer_with_an_older_hidden_child(tmp_path, monkeypatch):
    with without_ptrace(tmp_path, monkeypatch) as table:
        script = f"""
import subprocess, time
child = subprocess.Popen(["sleep", "600"], cwd="/", user={NOBODY.pw_uid})
time.sleep(0.05)  # The kernel tells when a process started only to a hundredth of a second.
try:
    with open("staging/a.csv", "w") as file:
        file.write("no_key\\n1\\n")
except OSError as error:
    print(error.errno)
child.kill()
"""
        # The daemon can see only those who have no capability that it lacks.
        command = ["setpriv", "--bounding-set", "-sys_ptrace", sys.executable, "-Ic", script]
        assert subprocess.check_output(command, cwd=table.path) == b"%d\n" % errno.EBADMSG


@may_change_user
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_is_seen_without_the_right_to_ptrace(tmp_path, monkeypatch, number):
    with without_ptrace(tmp_path, monkeypatch) as table:
        run_as_nobody(table, f"exec > a.csv; printf 'id\\n1\\n'; kill -{int(number)} $$")
        batch = table.last_batch()
        assert batch["status"] == "held"
        assert f"killed by signal {int(number)}" in batch["message"]


@may_change_user
@pytest.mark.parametrize(
    "script, status",
    [
        (f"exec > a.csv; printf '{HALF}'; exit 3", "held"),
        ("printf 'id,v\\n1,a\\n' > a.csv; exec >> a.csv; printf 2,ha; exit 3", "held"),
        (f"(exec > .part; printf '{HALF}'; exit 3); mv .part a.csv", "held"),
        (f"exec > a.csv; printf '{HALF}\\n'", "applied"),
        (f"printf '{HALF}' > a.csv", "applied"),
        (f"(exec > .part; echo id); printf '{HALF}' > .part; mv .part a.csv", "applied"),
    ],
)
def test_a_hidden_exit_holds_a_file_with_no_last_line_end(tmp_path, monkeypatch, script, status):
    with without_ptrace(tmp_path, monkeypatch) as table:
        run_as_nobody(table, script)
        assert table.select("audit.csv", "file,status")[-1] == f"staging/a.csv,{status}"
