"""The mount option `memory` bounds what reading holds, whatever is read and however much of it."""

import concurrent.futures
import contextlib
import os
import pathlib
import random
import re
import threading

import pytest
from harness import format_csv, numbered

# AddressSanitizer would otherwise hold on to 256 MiB of what has been freed.
ENVIRONMENT = {"ASAN_OPTIONS": "quarantine_size_mb=1:allocator_release_to_os_interval_ms=0"}

# This leaves room for the budget, one open view, the threads' buffers and a sanitizer's overhead.
GROWTH_MAX_MIB = 48


@contextlib.contextmanager
def bounded_memory(mount):
    """Remounts with the least memory. The daemon's heap must stay small all through the block."""
    mount.remount("memory=16M", ENVIRONMENT)
    status = pathlib.Path(f"/proc/{mount.daemon.pid}/status")
    done = threading.Event()

    def heap():
        return int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]) >> 10

    def watch():
        peak = 0
        while not done.wait(0.005):
            peak = max(peak, heap())
        return max(peak, heap())

    start = heap()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        peak = pool.submit(watch)
        try:
            yield
        finally:
            done.set()
    assert peak.result() - start < GROWTH_MAX_MIB


def values(text):
    """The last field of each record, for views that need no quotes."""
    return [line.rpartition(",")[2] for line in text.splitlines()[1:]]


def assert_same(found, expected):
    """pytest would take minutes to show how such large values differ."""
    are_same = found == expected
    assert are_same


def assert_seeks_agree(mount, path):
    """Reads pieces in a random order, on a new mount so that the kernel has none of them."""
    whole = path.read_bytes()
    mount.remount("memory=16M")
    with open(path, "rb", buffering=0) as file:
        for offset in random.Random(1).sample(range(len(whole)), 20):
            assert os.pread(file.fileno(), 999, offset) == whole[offset:][:999]


def test_keys_that_were_read_or_only_looked_up(mount, table):
    row = "x" * 60
    table.deliver("id,v\n" + numbered(10000, row))
    with bounded_memory(mount):
        for key in range(0, 10000, 2):
            assert table.text(f"keys/{key:06}/current.csv") == f"id,v\n{key:06},{row}\n"
            assert (table / f"keys/{key + 1:06}/current.csv").is_file()
            assert not (table / f"keys/no{key}/current.csv").exists()


def test_what_is_in_use_outlasts_the_lookups_that_fill_the_caches(mount, table):
    table.deliver("id,v\n" + numbered(5000))
    mount.remount("memory=16M")
    known = os.open(table / "keys/000001/current.csv", os.O_PATH)
    try:
        with open(table / "keys/000002/current.csv") as kept:
            script = "cd keys/000003; seq -f ../%06g/plan.csv 4 4999 | xargs ls >/dev/null"
            printed = table.shell(f"{script}; /bin/pwd; cat current.csv")
            assert printed == f"{table / 'keys/000003'}\nid,v\n000003,x\n"
            assert kept.read() == "id,v\n000002,x\n"
        assert table.text(f"/proc/self/fd/{known}") == "id,v\n000001,x\n"
    finally:
        os.close(known)


def test_past_versions(mount, table):
    rows = numbered(12000, "x" * 50)
    table.deliver("id,v\n" + rows)
    for number in range(3, 123):
        table.write("staging/a.csv", f"id,v\nlast,{number}\n")
    with bounded_memory(mount):
        for number in range(3, 123):
            assert_same(table.text(f"batches/{number}/current.csv"), f"id,v\n{rows}last,{number}\n")


@pytest.mark.parametrize("view", ["history.csv", "keys/b/history.csv"])
def test_one_key_with_a_large_history(mount, table, view):
    versions = [f"{number}{'x' * 300000}" for number in range(200)]
    for version in versions:
        table.write("staging/a.csv", f"id,v\na,first\nb,{version}\nc,last\n")
    expected = ["first", *versions, "last"] if view == "history.csv" else versions
    with bounded_memory(mount):
        assert_same(values(table.text(view)), expected)
    assert_seeks_agree(mount, table / view)


@pytest.mark.slow
def test_long_histories_of_keys_that_share_a_block(mount, table):
    """There are more versions than store/view/chain.c has marks."""
    versions = [f"{number}{'x' * 250}" for number in range(4500)]
    for version in versions:
        table.write(f"staging/{'a' * 240}.csv", f"id,v\n0,a\n1,{version}\n2,{version}\n3,z\n")
    with bounded_memory(mount):
        assert_same(values(table.text("history.csv")), ["a", *versions, *versions, "z"])
        assert_same(values(table.text("keys/1/history.csv")), versions)
        assert_same(table.select("keys/1/plan.csv", "batch"), [str(n) for n in range(2, 4502)])
    assert_seeks_agree(mount, table / "history.csv")
    assert_seeks_agree(mount, table / "keys/1/plan.csv")


def test_the_history_of_more_large_batches_than_the_cache_holds(mount, table):
    table.deliver("id,v\n" + numbered(600, "x" * 40))
    for number in range(100):
        table.write("staging/a.csv", "id,v\n" + numbered(600, f"{number}{'x' * 40}"))
    expected = table.text("history.csv")
    with bounded_memory(mount):
        assert_same(table.text("history.csv"), expected)


def test_the_changes_of_wide_rows_whose_plan_has_only_their_keys(mount):
    table = mount.table("PRIMARY KEY id DELETE WHEN gone")
    rows = [f"{key}{'x' * 200000}" for key in range(400)]
    table.deliver("id,gone,v\n" + "".join(f"{key:06},0,{row}\n" for key, row in enumerate(rows)))
    table.deliver("id,gone,v\n" + numbered(400, "1,"))
    table.command("restore 2")
    with bounded_memory(mount):
        assert_same(values(table.text("batches/4/changes.csv")), rows)
    assert_seeks_agree(mount, table / "batches/4/changes.csv")


def test_many_partitions(mount):
    table = mount.table("PRIMARY KEY id PARTITIONED BY part")
    count = 100000
    rows = [[f"{key:06}", f"p{key % count}"] for key in range(2 * count)]
    table.deliver(format_csv([["id", "part"], *rows]))
    with bounded_memory(mount):
        for part in range(0, count, 997):
            expected = format_csv([["id", "part"], *rows[part::count]])
            assert table.text(f"partitions/part=p{part}/current.csv") == expected
        assert_same(table.names("partitions"), sorted(f"part=p{part}" for part in range(count)))

    changed, same = (table / f"partitions/part=p{part}/current.csv" for part in (7, 8))
    before = same.stat().st_mtime_ns
    table.append("new,p7\n")
    assert changed.stat().st_mtime_ns > before == same.stat().st_mtime_ns


def test_the_partitions_of_many_tables(mount):
    rows = "id,part,v\n" + numbered(900, "a," + "x" * 1000)
    tables = [mount.table("PRIMARY KEY id PARTITIONED BY part", f"t{n}") for n in range(80)]
    for table in tables:
        table.write("staging/a.csv", rows)
    with bounded_memory(mount):
        for table in tables:
            assert_same(table.text("partitions/part=a/current.csv"), rows)
