"""How upsertfs bears less memory, more rows, a long history and many partitions."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from . import data
from .data import Shape
from .engines import Upsertfs
from .measure import MIB, memory_capped, process_figure, seconds, shell, warm

Figures = Iterator[tuple[str, str]]
PARTITIONS = 1000
SMALL_BATCHES = 30
APPENDS = 200
MEMORY_CAP = 256 * MIB  # a fifth of what the smaller load writes


def in_turn(works: Iterable[Callable[[], object]], times: int) -> list[float]:
    """Each work's median, in milliseconds. Taking turns, they all meet the same machine."""
    listed = list(works)
    rounds = [[seconds(work) for work in listed] for _ in range(times)]
    return [1000 * median(figures) for figures in zip(*rounds)]


class Bounded(Upsertfs):
    """A table that is loaded with little memory, and as little page cache."""

    def __init__(self, shape: Shape, directory: Path, launcher: list[str]) -> None:
        super().__init__(shape, directory, "memory=64M", launcher=launcher)
        self.small_files: list[Path] = []

    def time_first_load(self, file: Path) -> float:
        """Leaves the store unmounted, so that its compaction cannot slow the next load."""
        os.sync()
        warm(file)
        took = seconds(lambda: self.load_large(file))
        self.unmount()
        self.launcher = []
        return took

    def make_small_files(self, count: int) -> None:
        self.small_files = [data.write_mixed(self.shape, self.directory / f"{n}.csv", 100, n)
                            for n in range(count)]

    def load_small_file(self) -> None:
        self.load(self.small_files.pop(0))

    def evict(self) -> None:
        self.unmount()
        for path in self.stored_files():
            shell('dd if="$1" iflag=nocache count=0 status=none', path)
        self.mount()


def small_batches(few: Bounded, many: Bounded) -> Figures:
    for engine in (few, many):
        engine.make_small_files(2 * SMALL_BATCHES)
    for state in ("in", "evicted from"):
        for engine in (many, few):
            if state == "in":
                warm(*engine.stored_files())
            else:
                engine.evict()
        one, ten = in_turn((few.load_small_file, many.load_small_file), SMALL_BATCHES)
        yield (f"100 mixed rows into each of those, {state} the page cache",
               f"{one:.1f} ms and {ten:.1f} ms ({ten / one:.2f} ×)")


def memory(rows: int, work: Path) -> Figures:
    small = data.write_full(Shape(rows), work / "small.csv")
    large = data.write_full(Shape(10 * rows), work / "large.csv")
    with memory_capped(MEMORY_CAP) as launcher, ExitStack() as stack:
        def table(size: int, name: str) -> Bounded:
            return stack.enter_context(closing(Bounded(Shape(size), work / name, launcher)))

        before = table(rows, "before").time_first_load(small)
        many = table(10 * rows, "many")
        ten = many.time_first_load(large)
        large.unlink()
        few = table(rows, "few")
        one = median([before, few.time_first_load(small),
                      table(rows, "after").time_first_load(small)])
        yield (f"{rows:,} rows under `memory=64M`",
               f"{one:.1f} s, {few.peak.bytes / MIB:.0f} MiB of heap")
        yield (f"{10 * rows:,} rows under `memory=64M`",
               f"{ten:.1f} s ({ten / one:.1f} ×), {many.peak.bytes / MIB:.0f} MiB of heap")
        for engine in (few, many):
            engine.mount()
        for engine in (few, many):
            engine.settle()
        yield from small_batches(few, many)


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
    first = data.write_full(shape, work / "first.csv")
    with (closing(Upsertfs(shape, work / "old")) as engine,
          closing(Upsertfs(shape, work / "young")) as young):
        engine.load(first)
        appender = Appender(engine, work, batches + APPENDS)
        for _ in range(batches):
            appender.append()
        young.load(first)
        young_appender = Appender(young, work, APPENDS)
        for settling in (young, engine):
            settling.settle()
        warm(*young.stored_files(), *engine.stored_files())

        written = process_figure(young.daemon.pid, "io", "wchar")
        early, late = in_turn((young_appender.append, appender.append), APPENDS)
        written = process_figure(young.daemon.pid, "io", "wchar") - written
        yield "a one-row append writes", f"{written / APPENDS / 1024:.0f} KiB"
        yield (f"a one-row append, in the first batches and after {batches:,}",
               f"{early:.2f} ms and {late:.2f} ms ({late / early:.2f} ×)")

        engine.unmount()
        yield "mounting that store", f"{1000 * seconds(engine.mount):.0f} ms"
        listing = seconds(lambda: subprocess.run(["ls", "-l", engine.table], check=True,
                                                 stdout=subprocess.DEVNULL))
        yield "the first `ls -l` of the table", f"{1000 * listing:.1f} ms"
        for view in ("current.csv", "history.csv"):
            paths = [engine.table / "keys" / key / view for key in appender.keys]
            [took] = in_turn([lambda: paths.pop().read_bytes()], len(paths))
            yield f"a key's `{view}`", f"{took:.2f} ms"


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
