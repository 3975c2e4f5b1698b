"""What loads write and what the store keeps. The figures are bytes, which no machine changes."""

import json
import pathlib
import random
import re

import pytest
from dumps import HEADER, SCHEMA, Orders
from harness import Mount, wait_until

RESERVE = 1 << 20
UNTRIMMED = 1 << 20  # free pages of data.mdb, which a small store keeps


@pytest.fixture
def mount(tmp_path):
    """The usual thresholds, but compaction does not wait."""
    with Mount(tmp_path, "pause=20000") as mounted:
        yield mounted


def shrinks_to(mount, size):
    wait_until(lambda: mount.disk_used() - RESERVE <= size, seconds=400)


def written_by(mount):
    figures = pathlib.Path(f"/proc/{mount.daemon.pid}/io").read_text()
    return int(re.search(r"wchar: (\d+)", figures)[1])


def test_a_load_writes_its_file_and_little_else(tmp_path):
    first, again = Orders(100_000).dumps(2)
    with Mount(tmp_path) as mount:
        table = mount.table(SCHEMA)
        for dump, share in (first, 1.9), (again, 1.3):
            mount.remount()  # so that compaction's first run is still ahead
            before = written_by(mount)
            table.write("staging/dump.csv", dump)
            assert len(dump) < written_by(mount) - before < share * len(dump)
            mount.stop()
            mount.compact()
            mount.start()


def test_a_first_dump_takes_less_than_its_size(mount):
    dump = Orders(500_000).dump()
    mount.table(SCHEMA).deliver(dump)
    shrinks_to(mount, 0.7 * len(dump) + UNTRIMMED)


def test_later_dumps_take_what_changed(mount):
    table = mount.table(SCHEMA)
    first, *later = Orders(100_000).dumps(30)
    table.deliver(first)
    for dump in later:
        table.deliver(dump)
    shrinks_to(mount, (0.7 + 0.06 * len(later)) * len(first))
    for batch, dump in enumerate([first, *later], 2):
        assert (table / f"batches/{batch}/source").read_bytes() == dump


@pytest.mark.parametrize("schema", ["PRIMARY KEY order_id", "CREATE TABLE t ()"])
def test_a_log_that_is_copied_again_as_it_grows(mount, schema):
    table = mount.table(schema)
    lines = Orders(600 * 16).lines
    copies = [(HEADER + "".join(lines[:16 * count])).encode() for count in range(1, 601)]
    for copy in copies:
        table.write("staging/log.csv", copy)
    shrinks_to(mount, 20 * len(copies[-1]))
    assert len(table.rows()) == 1 + len(lines)
    for count in range(0, 600, 37):
        assert (table / f"batches/{count + 2}/source").read_bytes() == copies[count]


def newest_first(orders):
    orders.lines[:0] = [orders.make_line() for _ in range(3000)]


def oldest_dropped(orders):
    del orders.lines[:3000]


def range_replaced(orders):
    orders.lines[9000:12000] = [orders.make_line() for _ in range(3000)]


def stamped(orders):
    return "".join(f"{line[:-1]},day {orders.night}\n" for line in orders.lines).encode()


def as_json(orders):
    names = [f"the_long_name_of_{name}" for name in HEADER[:-1].split(",")]
    return "".join(json.dumps(dict(zip(names, line[:-1].split(",")))) + "\n"
                   for line in orders.lines).encode()


def in_fixed_width(orders):
    records = ("".join(field.ljust(40) for field in line[:-1].split(",")) for line in orders.lines)
    return "".join(record + " " * 300 for record in records).encode("cp037")


@pytest.mark.parametrize("change, spell", [
    *((change, Orders.dump) for change in (newest_first, oldest_dropped, range_replaced)),
    *((change, spell) for change in (None, range_replaced) for spell in (as_json, in_fixed_width)),
    (None, stamped),
])
def test_dumps_of_other_shapes_become_deltas(tmp_path, change, spell):
    """The batches fail, which keeps their files just the same, and nothing else."""
    orders = Orders(40_000)
    dumps = [spell(orders)]
    orders.pass_night()
    if change:
        change(orders)
    dumps.append(spell(orders))
    with Mount(tmp_path) as mount:
        table = mount.table("PRIMARY KEY nothing")
        for dump in dumps:
            table.deliver(dump, status="failed")
        mount.stop()
        mount.compact()
        *delta, whole = sorted(path.stat().st_size for path in (mount.store / "sources").iterdir())
        assert sum(delta) < whole / 6
        mount.start()
        assert [(table / f"batches/{n}/source").read_bytes() for n in (2, 3)] == dumps


def test_each_part_of_a_directory_is_paired_with_its_own(mount):
    table = mount.table("PRIMARY KEY order_id WITH (directory_marker = '_SUCCESS')")
    parts = [Orders(4000, seed) for seed in range(12)]
    archives = []
    for night in range(6):
        (table / f"staging/{night}").mkdir()
        for number, part in enumerate(parts):
            table.write(f"staging/{night}/{number:02}.csv", part.dump())
            part.pass_night()
        table.deliver("", f"staging/{night}/_SUCCESS")
        archives.append((table / "batches/latest/source").read_bytes())
    shrinks_to(mount, 1.2 * len(archives[0]))
    assert [(table / f"batches/{n + 2}/source").read_bytes() for n in range(6)] == archives


def test_feeds_that_take_turns_are_told_apart(mount):
    table = mount.table("PRIMARY KEY order_id")
    feeds = [*(Orders(5000, seed) for seed in range(10)), Orders(50)]
    for night in range(4):
        for number, feed in enumerate(feeds):
            table.deliver(feed.dump(), f"staging/{number}-{night}.csv")
            feed.pass_night()
    for path in "source delta", "shared key list":
        wait_until(lambda: mount.trace.read_text().count(path) == 10 * 3)


def test_expired_dumps_that_are_still_staged_become_deltas_too(mount):
    table = mount.table(SCHEMA.replace(")", ", retain_days = 0)"))
    dumps = list(Orders(30_000).dumps(8))
    for night, dump in enumerate(dumps):
        table.deliver(dump, f"staging/{night}.csv")
    shrinks_to(mount, 1.5 * len(dumps[0]))
    assert [(table / f"staging/{night}.csv").read_bytes() for night in range(8)] == dumps


def test_a_reader_of_the_table_keeps_no_history(mount):
    table = mount.table(SCHEMA.replace(")", ", retain_days = 0)"))
    orders = Orders(30_000)
    table.deliver(orders.dump())
    with open(table / "current.csv") as reader:
        for _ in range(8):
            orders.dice.shuffle(orders.lines)
            table.deliver(orders.dump())
        shrinks_to(mount, 1.5 * len(orders.dump()))
        assert reader.read() == HEADER + "".join(sorted(orders.lines))


@pytest.mark.parametrize("rows", [100, 3000], ids=["in the database", "in files"])
def test_what_expires_goes_back_to_the_disk(mount, rows):
    table = mount.table("PRIMARY KEY id")
    dice = random.Random(1)
    for _ in range(30_000 // rows):
        table.write("staging/a.csv", "id,v\n" + "".join(
            f"{key},{dice.randbytes(120).hex()}\n" for key in range(rows)))
    assert mount.disk_used() > 30_000 * 120 * 2
    current = table.text()
    table.command(f"expire {table.last_batch()['batch']}")
    shrinks_to(mount, 4 * len(current) + (3 << 20))
    assert table.text() == current


def test_a_staged_file_does_not_keep_the_expired_ones_that_it_was_a_delta_of(mount):
    table = mount.table(SCHEMA)
    first, *later = Orders(30_000).dumps(4)
    table.deliver(first, "staging/kept.csv")
    for dump in later:
        table.deliver(dump, "staging/other.csv")
    wait_until(lambda: mount.trace.read_text().count("source delta") == len(later))
    (table / "staging/other.csv").unlink()
    table.define(SCHEMA + " -- so that the last dump can expire")
    table.command(f"expire {table.last_batch()['batch']}")
    wait_until(lambda: "source made whole" in mount.paths_taken())
    wait_until(lambda: len(list((mount.store / "sources").iterdir())) == 1)
    assert (table / "staging/kept.csv").read_bytes() == first
