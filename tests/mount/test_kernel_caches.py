"""The places where the kernel's own view of names, sizes and pages could drift from the store's."""

import concurrent.futures
import errno
import os
import sys
import tempfile

import pytest
from harness import raises_errno, wait_until


@pytest.mark.parametrize("tool", ["mv", "mv --backup", "install", "cp --remove-destination"])
def test_tools_that_remove_first_can_replace_the_definition(table, tool):
    with tempfile.TemporaryDirectory() as folder:
        table.shell(f"echo 'PRIMARY KEY code' > {folder}/new; {tool} {folder}/new schema.sql")
    assert table.text("schema.sql") == "PRIMARY KEY code\n"
    assert table.select("audit.csv", "status") == ["applied", "applied"]


def test_removing_the_definition_hides_it_from_nobody_else(table):
    assert table.shell("rm schema.sql; cat schema.sql") == "PRIMARY KEY id"


def test_a_dropped_table_goes_at_once_also_for_those_inside_it(mount, table):
    table.deliver("id\n1\n")
    inside = os.open(table.path, os.O_RDONLY)
    table.write("control", "drop t\n")
    assert not table.path.exists()
    assert mount.table("PRIMARY KEY id").dicts() == []
    with raises_errno(errno.ENOENT):
        os.stat("current.csv", dir_fd=inside)
    os.close(inside)


def test_a_command_that_straddles_two_buffers_runs_whole(table):
    with open(table / "control", "wb", buffering=0) as control:
        control.write(b"plan restore".rjust(4096, b"\n"))
        control.write(b" 1\r\n")
        assert table.select("audit.csv", "status") == ["applied", "proposed"]


def test_half_a_command_of_a_killed_writer_does_not_run(table):
    script = "import os; os.write(1, b'drop t'.rjust(4096)); os.kill(os.getpid(), 9)"
    table.shell(f'"{sys.executable}" -c "{script}" > control || true')
    assert table.last_batch()["batch"] == "1"


def test_a_writer_is_known_by_its_process_after_its_thread_has_gone(mount, table):
    mount.allowed_output.append("exited with status 3")
    script = (
        "import os, threading; "
        "write = lambda: os.write(os.open('staging/a.csv', os.O_WRONLY | os.O_CREAT), b'id\\n1'); "
        "thread = threading.Thread(target=write); thread.start(); thread.join(); os._exit(3)"
    )
    table.shell(f'"{sys.executable}" -c "{script}" || true')
    assert table.last_batch()["status"] == "held"


def test_files_move_between_tables_only_by_copying(mount, table):
    other = mount.table("PRIMARY KEY id", "other")
    table.deliver("id\n1\n")
    with raises_errno(errno.EXDEV):
        os.rename(table / "staging/a.csv", other / "staging/a.csv")
    with raises_errno(errno.EACCES):
        os.rename(table.path, other / "staging/t")
    table.shell("mv staging/a.csv ../other/staging/")
    assert (table.names("staging"), other.text()) == ([], "id\n1\n")


def test_a_follower_shows_a_file_whose_close_did_not_wait(mount, table):
    follower = mount.table("PRIMARY KEY id FROM t", "follower")
    table.shell("{ echo id; seq 200000; } > staging/a.csv", "dash")
    assert follower.last_batch()["table_rows"] == "200000"


def test_a_superseded_view_that_nobody_has_open_is_let_go(table):
    table.deliver("id\n1\n")
    known = os.open(table / "current.csv", os.O_PATH)

    def is_stale():
        try:
            os.close(os.open(f"/proc/self/fd/{known}", os.O_RDONLY))
        except OSError as error:
            return error.errno == errno.ESTALE
        return False

    try:
        with open(table / "plan.csv") as kept:
            table.deliver("id\n2\n")
            wait_until(is_stale)
            assert kept.read().splitlines()[1].startswith("1,insert")
    finally:
        os.close(known)
    assert table.text() == "id\n1\n2\n"


def test_readers_that_race_a_growing_view_see_only_its_bytes(table):
    def follow(writing):
        seen = b""
        with open(table / "audit.csv", "rb", buffering=0) as audit:
            while not writing.done():
                seen += audit.read()
                os.stat(table / "audit.csv")
            return seen + audit.read()

    def write():
        for number in range(200):
            table.write("staging/a.csv", f"id\n{number}\n")

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        writing = pool.submit(write)
        seen = list(pool.map(follow, [writing] * 3))
    writing.result()
    assert seen == [table.text("audit.csv").encode()] * 3


def test_a_listing_longer_than_one_request_is_whole(table):
    names = [f".{number:0250}" for number in range(300)]
    for name in names:
        table.write(f"staging/{name}", "")
    assert table.names("staging") == names
