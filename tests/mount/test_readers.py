"""Whatever program reads a view gets the bytes of one version, as from a plain file."""

import contextlib
import os
import subprocess
import sys
import threading

import pytest
from harness import numbered, upsertfs, wait_until

VIEWS = ["current.csv", "history.csv", "events.csv", "batches/2/plan.csv", "batches/3/source"]

# Each prints something that depends on the file $IN, and may use the empty directory $TMP.
READERS = {
    "cat": "cat $IN",
    "cp": "cp $IN $TMP/copy; cat $TMP/copy",
    "cp --sparse": "cp --sparse=always $IN $TMP/copy; cat $TMP/copy",
    "tail": "tail -n 1000 $IN",
    "tail -c": "tail -c 70001 $IN",
    "tac": "tac $IN",
    "wc -c": "wc -c < $IN",
    "dd": "dd if=$IN bs=1001 skip=77 status=none",
    "rsync": "rsync $IN $TMP/copy; cat $TMP/copy",
    "tar -S": "tar -S -cf $TMP/tar $IN 2> /dev/null || [ $? = 1 ]; tar -xOf $TMP/tar",
    "split -n": "split -n l/3 $IN $TMP/; wc -c < $TMP/ab; cat $TMP/*",
    "mmap": f"{sys.executable} -Ic 'import mmap, sys;"
    " sys.stdout.buffer.write(mmap.mmap(0, 0, prot=mmap.PROT_READ))' < $IN",
    "shutil": f"{sys.executable} -Ic 'import shutil, sys; shutil.copyfile(*sys.argv[1:])'"
    " $IN $TMP/copy; cat $TMP/copy",
    "sqlite3": "sqlite3 :memory: \".import --csv $IN t\" 'select * from t'",
}

# Of different lengths, so that the size of one with the bytes of the other would show.
VERSIONS = ["id,v\n" + numbered(10_000, value) for value in ("short", "rather longer")]


@pytest.fixture
def read(table, tmp_path):
    def read(script, path, shell="bash"):
        return table.shell(f"IN={path} TMP=$(mktemp -dp {tmp_path}); {script}; rm -r $TMP", shell)

    return read


@contextlib.contextmanager
def loading(table):
    """Meanwhile, the table changes from one version to the other without a pause."""
    stop = threading.Event()

    def load():
        while not stop.is_set():
            for version in VERSIONS:
                table.write("staging/a.csv", version)

    loader = threading.Thread(target=load)
    loader.start()
    try:
        yield
        assert loader.is_alive()
    finally:
        stop.set()
        loader.join()


@pytest.mark.parametrize("shell", ["bash", "dash"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_reads_like_a_plain_file(table, read, tmp_path, view, shell):
    for version in VERSIONS:
        table.deliver(version)
    plain = tmp_path / "plain.csv"
    plain.write_text(table.text(view))
    table.shell(f"cmp {view} {plain}", shell)
    for name, script in READERS.items():
        assert read(script, view, shell) == read(script, plain, shell), name


@pytest.mark.parametrize("reader", READERS)
def test_a_reader_gets_one_version_while_batches_are_applied(table, read, tmp_path, reader):
    expected = []
    for version in VERSIONS:
        (tmp_path / "plain.csv").write_text(version)
        expected.append(read(READERS[reader], tmp_path / "plain.csv"))
    table.deliver(VERSIONS[0])
    seen = []

    def has_seen_enough():
        seen.append(expected.index(read(READERS[reader], "current.csv")))
        return len(seen) >= 10 and len(set(seen)) == 2

    with loading(table):
        wait_until(has_seen_enough)


def test_tail_follows_the_audit(table, tmp_path):
    followed = tmp_path / "followed"
    with open(followed, "w") as output:
        tail = subprocess.Popen(["tail", "-n+1", "-s.05", "-f", table / "audit.csv"], stdout=output)
    try:
        for key in range(3):
            table.deliver(f"id\n{key}\n")
            wait_until(lambda: followed.read_text() == table.text("audit.csv"))
    finally:
        tail.kill()
        tail.wait()


@pytest.mark.slow
def test_a_reader_left_open_costs_at_most_one_copy_of_its_table(mount):
    """Two tables get the same 2,000 commits, one of them under a reader."""

    def growth(table):
        size = (mount.store / "data.mdb").stat().st_size
        for number in range(2000):
            table.write("staging/b.csv", f"id,v\n{number * 10:06},changed\n")
        return (mount.store / "data.mdb").stat().st_size - size

    data = "id,v\n" + numbered(20_000, "value " * 30)
    read, unread = (mount.table("PRIMARY KEY id", name) for name in ("read", "unread"))
    read.deliver(data)
    unread.deliver(data)
    usual = growth(unread)
    with open(read / "current.csv") as reader:
        assert growth(read) <= usual + 1.25 * len(data)
        assert reader.read() == data


def test_unmount_names_a_reader_that_is_in_its_way(mount, table):
    with open(table / "current.csv"):
        table.deliver("id\n1\n")
        refused = upsertfs("unmount", mount.root)
    assert refused.returncode == 1
    assert b"t/current.csv" in refused.stderr
    assert table.text() == "id\n1\n"


@pytest.mark.parametrize("name", ["current.csv", "staging/a.csv"])
def test_a_dropped_table_gives_its_space_back_when_its_reader_has_done(mount, table, name):
    data = "id,v\n" + numbered(100_000)
    table.deliver(data)
    witness = mount.table("PRIMARY KEY id", "witness")
    witness.deliver(data)
    with open(table / name) as reader:
        table.write("control", "drop t\n")
        witness.write("control", "drop witness\n")
        wait_until(lambda: len(os.listdir(mount.store / "sources")) <= 1)
        assert reader.read() == data
    wait_until(lambda: not os.listdir(mount.store / "sources"))


def test_a_reader_outlives_expiry_and_the_files_removal(table):
    data = "id,v\n" + numbered(200_000)
    table.deliver(data)
    with open(table / "current.csv") as view, open(table / "staging/a.csv") as file:
        (table / "staging/a.csv").unlink()
        table.deliver("id,v\n" + numbered(200_000, "new"), "staging/b.csv")
        table.command("expire 3")
        table.deliver("id,v\n" + numbered(200_000, "newer"), "staging/b.csv")
        (table / "staging/b.csv").unlink()
        assert view.read() == file.read() == data
