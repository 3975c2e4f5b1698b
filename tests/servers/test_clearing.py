"""The manual's script for clearing staging/."""

import os
import subprocess

import manual


def clear(table):
    for path in (table / "staging").rglob("*"):
        if not path.name.startswith("recent"):
            os.utime(path, (0, 0))
    subprocess.run(["sh", "-c", manual.block("Clearing staging/", "sh")], check=True)


def test_it_removes_only_what_is_old_and_applied(mount):
    table = mount.table("PRIMARY KEY id WITH (done_marker = '.done')", "orders")
    for name in ("old one", "recent", "sent again"):
        table.write(f"staging/{name}.csv", f"id\n{name}\n")
        table.write(f"staging/{name}.done", "")
    for name in ("sent again.csv", "unmarked.csv", ".part"):
        table.write(f"staging/{name}", "id\nnot loaded\n")
    before = table.text(), table.text("audit.csv")

    with open(table / "staging/open.csv", "w"):
        clear(table)
    assert table.names("staging") == [".part", "open.csv", "recent.csv", "recent.done",
                                      "sent again.csv", "unmarked.csv"]
    assert (table.text(), table.text("audit.csv")) == before
    assert table.text("batches/2/source") == "id\nold one\n"


def test_it_keeps_a_file_that_has_yet_to_settle(mount):
    table = mount.table("PRIMARY KEY id WITH (settle = '1h')", "orders")
    table.write("staging/a.csv", "id\n1\n")
    clear(table)
    (table / "staging/a.csv").rename(table / "staging/b.csv")
    assert table.text() == "id\n1\n"


def test_a_cleared_file_that_is_sent_again_adds_no_row_twice(mount):
    table = mount.table("CREATE TABLE orders ()", "orders")
    table.deliver("n\n1\n")
    clear(table)
    assert table.names("staging") == []
    table.deliver("n\n1\n2\n")
    assert table.text() == "n\n1\n2\n"
