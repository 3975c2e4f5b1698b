"""How upsertfs bears less memory, more rows, a long history and the passing of days."""

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import data
from .data import Shape
from .engines import Upsertfs
from .measure import MIB, process_figure, seconds, shell, warm

Figures = Iterator[tuple[str, str]]
DAYS = 30
PARTITIONS = 1000


def milliseconds(work: Callable[[], object], times: int) -> float:
    return 1000 * median(seconds(work) for _ in range(times))


@dataclass
class Scale:
    first_load: float  # seconds
    heap: int
    cached: float  # milliseconds for 100 rows, with the store in the page cache
    evicted: float  # and with none of it there before the first such file


def load_and_upsert(shape: Shape, work: Path) -> Scale:
    small = [data.write_mixed(shape, work / f"small{n}.csv", 100, n) for n in range(60)]
    file = data.write_full(shape, work / "first.csv")
    with closing(Upsertfs(shape, work / "upsertfs", "memory=64M")) as engine:
        os.sync()
        first = seconds(lambda: engine.load_large(file))
        file.unlink()
        engine.settle()
        warm(engine.store / "data.mdb")
        cached = milliseconds(lambda: engine.load(small.pop(0)), 30)

        engine.unmount()
        shell('dd if="$1" iflag=nocache count=0 status=none', engine.store / "data.mdb")
        engine.mount()
        evicted = milliseconds(lambda: engine.load(small.pop(0)), 30)
        return Scale(first, engine.peak.bytes, cached, evicted)


def memory(rows: int, work: Path) -> Figures:
    one = load_and_upsert(Shape(rows), work)
    yield (f"{rows:,} rows under `memory=64M`",
           f"{one.first_load:.1f} s, {one.heap / MIB:.0f} MiB of heap")
    ten = load_and_upsert(Shape(10 * rows), work)
    yield (f"{10 * rows:,} rows under `memory=64M`",
           f"{ten.first_load:.1f} s ({ten.first_load / one.first_load:.1f} ×),"
           f" {ten.heap / MIB:.0f} MiB of heap")
    for state, few, many in (("in", one.cached, ten.cached),
                             ("evicted from", one.evicted, ten.evicted)):
        yield (f"100 mixed rows into each of those, {state} the page cache",
               f"{few:.1f} ms and {many:.1f} ms ({many / few:.2f} ×)")


class Appender:
    """Appends one changed row at a time, each time to another key."""

    def __init__(self, engine: Upsertfs, work: Path, count: int) -> None:
        self.log = engine.table / "staging/log.csv"
        self.lines = data.write_mixed(engine.shape, work / "rows.csv", count, 0) \
            .read_bytes().splitlines(keepends=True)[1:]
        self.keys = [line.split(b",")[0].decode() for line in self.lines[:2000:20]]
        self.lines.reverse()

    def append(self) -> None:
        with self.log.open("ab", buffering=0) as log:
            log.write(self.lines.pop())


def history(rows: int, batches: int, work: Path) -> Figures:
    shape = Shape(rows)
    with closing(Upsertfs(shape, work / "upsertfs")) as engine:
        engine.load(data.write_full(shape, work / "first.csv"))
        appender = Appender(engine, work, batches + 400)
        engine.settle()
        written = process_figure(engine.daemon.pid, "io", "wchar")
        early = milliseconds(appender.append, 200)
        written = process_figure(engine.daemon.pid, "io", "wchar") - written
        for _ in range(batches):
            appender.append()
        engine.settle()
        late = milliseconds(appender.append, 200)
        yield "a one-row append writes", f"{written / 200 / 1024:.0f} KiB"
        yield (f"a one-row append, in the first batches and after {batches:,}",
               f"{early:.2f} ms and {late:.2f} ms ({late / early:.2f} ×)")

        engine.unmount()
        yield "mounting that store", f"{1000 * seconds(engine.mount):.0f} ms"
        listing = seconds(lambda: subprocess.run(["ls", "-l", engine.table], check=True,
                                                 stdout=subprocess.DEVNULL))
        yield "the first `ls -l` of the table", f"{1000 * listing:.1f} ms"
        for view in ("current.csv", "history.csv"):
            paths = [engine.table / "keys" / key / view for key in appender.keys]
            took = milliseconds(lambda: paths.pop().read_bytes(), len(paths))
            yield f"a key's `{view}`", f"{took:.2f} ms"


def daily_sizes(engine: Upsertfs, work: Path) -> tuple[int, list[int]]:
    """The bytes delivered, and the store's size after each ten days."""
    delivered = 0
    sizes = []
    for day in range(DAYS):
        file = data.write_full(engine.shape, work / "day.csv", day)
        delivered += file.stat().st_size
        subprocess.run(["cp", file, engine.table / "staging/dump.csv"], check=True)
        if day % 10 == 9:
            engine.settle()
            sizes.append(engine.disk_used())
    return delivered, sizes


def space(rows: int, work: Path) -> Figures:
    clauses = "WITH (load = 'snapshot')"
    with closing(Upsertfs(Shape(rows), work / "upsertfs", clauses=clauses)) as engine:
        delivered, sizes = daily_sizes(engine, work)
    yield (f"{DAYS} snapshots of {rows:,} rows, 1% changed each day",
           f"{sizes[-1] / MIB:.0f} MiB, {sizes[-1] / delivered:.0%} of the bytes delivered")

    # No day passes here, so the table is told to keep none.
    clauses = "WITH (load = 'snapshot', retain_days = 0)"
    with closing(Upsertfs(Shape(rows), work / "upsertfs", clauses=clauses)) as engine:
        _, sizes = daily_sizes(engine, work)
    yield ("the same with `retain_days`, after 10, 20 and 30",
           ", ".join(f"{size / MIB:.0f}" for size in sizes) + " MiB")


def partitions(rows: int, work: Path) -> Figures:
    shop = data.Column("shop", "bigint", f"hash(id, 8) % {PARTITIONS}")
    shape = Shape(rows, values=(*data.ORDER, shop))
    with closing(Upsertfs(shape, work / "upsertfs", clauses="PARTITIONED BY shop")) as engine:
        engine.load(data.write_full(shape, work / "first.csv"))
        engine.settle()
        whole = seconds(engine.count_lines)
        split = seconds(lambda: shell('cat "$1"/partitions/*/current.csv | wc -l', engine.table))
    yield (f"reading {rows:,} rows as `current.csv`, and as {PARTITIONS:,} partitions",
           f"{whole:.2f} s and {split:.2f} s ({split / whole:.1f} ×)")
