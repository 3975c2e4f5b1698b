"""What a table keeps on disk, and what its background work costs."""

import subprocess
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from . import data
from .data import Shape
from .engines import Upsertfs
from .measure import MIB, Peak, filesystem_used, processor_seconds, wait_until_idle, watching
from .scale import Figures

NIGHTS = 30
COPIES = 600


class Prompt(Upsertfs):
    """Its compaction starts at once and not within two seconds, which only saves waiting."""

    def __init__(self, shape: Shape, directory: Path, clauses: str = "") -> None:
        super().__init__(shape, directory, clauses=clauses,
                         launcher=["env", "UPSERTFS_THRESHOLDS=pause=50000"])

    def settle(self) -> None:
        wait_until_idle(self.daemon.pid, 0.3)

    def load(self, file: Path) -> None:
        subprocess.run(["cp", file, self.table / "staging/dump.csv"], check=True)


@dataclass
class Night:
    """The sizes are what it adds to the store, as shares of its file."""

    kept: float
    peak: float
    background: float  # processor seconds


def pass_night(engine: Prompt, file: Path) -> Night:
    engine.settle()
    stored, used, peak = engine.disk_used(), filesystem_used(engine.store), Peak()
    with watching(lambda: filesystem_used(engine.store) - used, peak):
        engine.load(file)
        loaded = processor_seconds(engine.daemon.pid)
        engine.settle()
    size = file.stat().st_size
    return Night((engine.disk_used() - stored) / size, peak.bytes / size,
                 processor_seconds(engine.daemon.pid) - loaded)


def describe(nights: Iterable[Night]) -> str:
    listed = list(nights)
    return (f"keeps {mean(night.kept for night in listed):.1%}; "
            f"takes {max(night.peak for night in listed):.0%} at its peak; "
            f"{mean(night.background for night in listed):.1f} s of background work")


def run_nights(rows: int, nights: int, work: Path, is_shuffled: bool = False,
               options: str = "") -> list[Night]:
    shape = Shape(rows)
    with closing(Prompt(shape, work / "engine", f"WITH (load = 'snapshot'{options})")) as engine:
        return [pass_night(engine, data.write_full(shape, work / "dump.csv", day, is_shuffled))
                for day in range(nights)]


def copy_log(rows: int, work: Path) -> str:
    shape = Shape(rows)
    header, *lines = data.write_full(shape, work / "all.csv").read_bytes().splitlines(True)
    log = work / "log.csv"
    with closing(Prompt(shape, work / "engine")) as engine:
        for copy in range(1, COPIES + 1):
            log.write_bytes(b"".join([header, *lines[:rows * copy // COPIES]]))
            engine.load(log)
        engine.settle()
        size = log.stat().st_size
        return f"{engine.disk_used() / size:.1f} × its final {size / MIB:.1f} MiB"


def compare(rows: int, work: Path) -> Figures:
    first, second = run_nights(rows, 2, work)
    yield f"a first dump of {rows:,} rows", describe([first])
    yield "the next, 1% changed", describe([second])
    rows //= 10
    for order, is_shuffled in ("in the same order", False), ("shuffled", True):
        yield (f"each further one of {NIGHTS} dumps of {rows:,} rows, {order}",
               describe(run_nights(rows, NIGHTS, work, is_shuffled)[1:]))
    # No day passes here, so the table is told to keep none.
    yield ("each of 10 in the same order, with `retain_days = 0`",
           describe(run_nights(rows, 11, work, options=", retain_days = 0")[1:]))
    yield f"a log that is copied {COPIES} times as it grows", copy_log(rows // 20, work)
