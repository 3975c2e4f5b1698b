"""Many writers and readers at once, with backups and checks beside them."""

import concurrent.futures
import os
import threading

import pytest
from harness import Mount, Table, numbered, parse_csv, upsertfs

pytestmark = pytest.mark.threads

TABLES, WRITERS, READERS, ROUNDS = 4, 16, 16, 12


def rows_of(writer, version):
    """Each writer has keys of its own. Every fourth has too many to be loaded in one step."""
    count = 50 if writer // TABLES else 2500
    return numbered(count, f"{writer},{version},{'x' * 100}", writer * 10_000)


def write_version(table, writer, version):
    name = f"staging/{writer}.csv"
    data = "id,writer,version,v\n" + rows_of(writer, version)
    if version % 4 == 0:
        table.write(name, data)
    elif version % 4 == 1:
        table.write(name, rows_of(writer, version), "ab")
    elif version % 4 == 2:
        table.write(f"staging/.{writer}", data)
        (table / f"staging/.{writer}").rename(table / name)
    else:
        table.write(f"review/{writer}.csv", data)
        (table / f"review/{writer}.csv").rename(table / name)


def versions_in(table):
    """Each writer's version, once it is seen that the table has the whole of it and no more."""
    text = table.text()
    versions = {int(row[1]): int(row[2]) for row in parse_csv(text)[1:]}
    assert text.partition("\n")[2] == "".join(rows_of(*pair) for pair in versions.items())
    return versions


def keep_writing(table, writer):
    for version in range(ROUNDS):
        write_version(table, writer, version)
        assert table.select(f"keys/{writer * 10_000:06}/current.csv", "version") == [str(version)]


def keep_reading(table, view, stop):
    before = {}
    while not stop.is_set():
        now = versions_in(table)
        assert all(now[writer] >= version for writer, version in before.items())
        before = now
        with open(table / view, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            assert os.pread(file.fileno(), 1, size - 1) == b"\n"
        table.names("staging")


def run_all(tables, onlookers):
    """Runs the writers to their end, and meanwhile each onlooker, which is told when to stop."""
    stop = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(WRITERS + len(onlookers)) as pool:
        looking = [pool.submit(*onlooker, stop) for onlooker in onlookers]
        writing = [pool.submit(keep_writing, tables[n % TABLES], n) for n in range(WRITERS)]
        concurrent.futures.wait(writing)
        stop.set()
    for future in writing + looking:
        future.result()


@pytest.fixture
def tables(mount):
    schema = "PRIMARY KEY id SEQUENCE BY version WITH (ignore_changes = '')"
    return [mount.table(schema, f"t{n}") for n in range(TABLES)]


def test_16_writers_and_16_readers_over_4_tables(tables):
    views = ["audit.csv", "changes.csv", "history.csv", "plan.csv"]
    run_all(
        tables, [(keep_reading, tables[n % TABLES], views[n // TABLES]) for n in range(READERS)]
    )
    for number, table in enumerate(tables):
        assert versions_in(table) == dict.fromkeys(range(number, WRITERS, TABLES), ROUNDS - 1)
        statuses = table.select("audit.csv", "status")[1:]
        assert statuses.count("applied") == ROUNDS * WRITERS // TABLES


def test_a_backup_made_during_loads_mounts(mount, tables, tmp_path):
    backups = []

    def keep_backing_up(stop):
        while not stop.is_set() and len(backups) < 8:
            backup = Mount(tmp_path / f"backup{len(backups)}")
            backups.append((backup, [versions_in(table) for table in tables]))
            made = upsertfs("backup", mount.store, backup.store)
            assert made.returncode == 0, made.stderr
            mount.check()

    run_all(tables, [(keep_backing_up,)])
    assert backups
    for backup, acknowledged in backups:
        with backup:
            for table, before in zip(tables, acknowledged):
                saved = versions_in(Table(backup.root / table.path.name))
                assert all(saved[writer] >= version for writer, version in before.items())


def test_a_long_load_blocks_neither_readers_nor_other_tables(mount):
    long, other = (mount.table("PRIMARY KEY id", name) for name in ("long", "other"))
    long.deliver("id,v\n")
    long.write("staging/.part", "id,v\n" + numbered(900_000))
    overtakings = 0
    with concurrent.futures.ThreadPoolExecutor() as pool:
        load = pool.submit(os.rename, long / "staging/.part", long / "staging/b.csv")
        while not load.done():
            other.write("staging/a.csv", "id\n1\n")
            overtakings += (long / "current.csv").stat().st_size == len("id,v\n")
    load.result()
    assert overtakings >= 3
