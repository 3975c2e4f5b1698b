"""Writers that are killed, or fail, with a file still open."""

import errno
import signal
import subprocess
import sys

import pytest
from harness import counts, numbered, raises_errno

KILLED_WRITER = "{ sh -c 'exec >staging/.part; printf \"id,v\\n1,ali\"; kill -9 $$'; } 2>&- || :"

HALF = "id,v\n1,a\n2,ha"

DYING_WRITER = """
import signal, sys
_, name, mode, data, number = sys.argv
file = open(name, mode)
file.write(data)
file.flush()
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.raise_signal(int(number))
"""


def fail(table, script, shell="bash"):
    assert subprocess.run([shell, "-c", script], cwd=table.path).returncode != 0


def kill_while_writing(table, name, data=HALF, mode="w", signal_number=signal.SIGKILL):
    command = [sys.executable, "-Ic", DYING_WRITER, name, mode, data, str(int(signal_number))]
    assert subprocess.run(command, cwd=table.path).returncode == -signal_number


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGHUP])
def test_a_killed_writers_file_is_held_with_a_plan(table, number):
    kill_while_writing(table, "staging/a.csv", signal_number=number)
    batch = table.last_batch()
    assert (batch["status"], counts(batch)) == ("held", {"inserted": 2})
    assert f"killed by signal {int(number)}" in batch["message"]
    assert (table.dicts(), table.names("staging"), table.text("review/a.csv")) == ([], [], HALF)
    table.approve()
    assert table.text() == HALF + "\n"


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize(
    "script, why",
    [
        ("exec > staging/a.csv; echo id; echo 1; exit 3", "exited with status 3"),
        ("{ echo id; echo 1; kill -9 $$; } > staging/a.csv", "killed by signal 9"),
        ("sh -c 'echo id; echo 1; exit 4' > staging/a.csv", "exited with status 4"),
        ("{ echo id; sh -c 'echo 1; kill $$'; echo 2; } > staging/a.csv; false", "signal 15"),
        ("perl -e '$| = 1; print qq(id\\n1\\n); die' > staging/a.csv", "exited with status 255"),
    ],
)
def test_a_failing_writers_file_is_held(table, script, why, shell):
    fail(table, script, shell)
    assert table.select("audit.csv", "status")[1:] == ["held"]
    assert why in table.last_batch()["message"]
    assert table.dicts() == []


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_a_failing_command_that_wrote_nothing_does_not_count(table, shell):
    table.shell("{ echo id; grep -q x /dev/null || echo 1; } > staging/a.csv", shell)
    assert table.text() == "id\n1\n"


def test_a_killed_append_leaves_the_staged_file_as_it_was(table):
    table.deliver("id,v\n1,a\n")
    kill_while_writing(table, "staging/a.csv", "2,ha", mode="a")
    assert table.last_batch()["status"] == "held"
    assert table.text() == table.text("staging/a.csv") == "id,v\n1,a\n"
    assert table.text("review/a.csv") == "id,v\n2,ha"


def test_a_killed_writers_file_is_held_when_it_gets_a_data_name(mount, table):
    kill_while_writing(table, "staging/.part")
    mount.remount()
    fail(table, "mv staging/.part staging/a.csv")
    assert table.last_batch()["status"] == "held"
    assert (table.dicts(), table.text("review/a.csv")) == ([], HALF)


def test_half_a_snapshot_deletes_nothing(mount):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot', max_delete_percent = 100)")
    table.deliver("id,v\n" + numbered(100))
    kill_while_writing(table, "staging/a.csv", "id,v\n" + numbered(50))
    assert (table.last_batch()["status"], len(table.dicts())) == ("held", 100)


def test_a_retry_after_a_kill_adds_each_row_once(mount):
    table = mount.table("CREATE TABLE t ()")
    table.deliver("id,v\n" + numbered(10))
    kill_while_writing(table, "staging/a.csv", "id,v\n" + numbered(15))
    for _ in range(2):
        table.deliver("id,v\n" + numbered(20))
        assert table.text() == "id,v\n" + numbered(20)


def test_a_failure_upstream_of_a_pipe_is_seen_only_by_a_trailer(mount):
    script = "(echo id; echo 1; exit 1) | cat > staging/a.csv || true"
    plain = mount.table("PRIMARY KEY id", "plain")
    guarded = mount.table("PRIMARY KEY id WITH (trailer = 'TRL,{rows}')", "guarded")
    for table, status in (plain, "applied"), (guarded, "failed"):
        table.shell(script)
        assert table.last_batch()["status"] == status


def test_a_killed_writers_file_is_held_though_others_add_to_it(table):
    table.shell(KILLED_WRITER)
    table.write("staging/.part", "x\n2,b\n", "ab")
    with raises_errno(errno.EBADMSG):
        (table / "staging/.part").rename(table / "staging/a.csv")
    assert table.last_batch()["status"] == "held"


def test_a_killed_writers_file_is_held_when_its_marker_comes(mount):
    table = mount.table("PRIMARY KEY id WITH (done_marker = '.done')")
    table.shell(KILLED_WRITER + "; mv staging/.part staging/a.csv")
    table.deliver("", "staging/a.done", status="held")
    assert table.text() == ""
