"""How the commands that copy a store compare with the load that made it."""

import os
import re
import shutil
import subprocess
import time
from contextlib import closing
from pathlib import Path

from . import data
from .data import Shape
from .engines import Upsertfs
from .measure import MIB, Peak, disk_used, seconds, warm, watching_heap
from .scale import Figures

MEMORY = "256M"
UNITS = {"bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


def upsertfs(*words: object) -> str:
    return subprocess.check_output([os.environ["UPSERTFS"], *map(str, words)], text=True)


def measure(store: Path, verb: str, *words: object) -> tuple[float, int]:
    """A command's seconds and peak heap."""
    os.sync()
    warm(*(path for path in store.rglob("*") if path.is_file()))
    peak, started = Peak(), time.perf_counter()
    with subprocess.Popen([os.environ["UPSERTFS"], verb, "--memory", MEMORY, store,
                           *map(str, words)], stdout=subprocess.DEVNULL) as process:
        with watching_heap(process.pid, peak):
            if process.wait():
                raise RuntimeError(f"upsertfs {verb} failed")
    return time.perf_counter() - started, peak.bytes


def zero_a_page(path: Path) -> None:
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(4096))


def update_backup(engine: Upsertfs, work: Path) -> tuple[str, str]:
    upsertfs("backup", engine.store, work / "backup")
    engine.load(data.write_mixed(engine.shape, work / "small.csv", 100, 0))
    said = upsertfs("backup", "--update", engine.store, work / "backup")
    [(size, unit)] = re.findall(rf"([\d.]+) ({'|'.join(UNITS)})", said)
    shutil.rmtree(work / "backup")
    return ("`backup --update` after 100 mixed rows",
            f"copies {float(size) * UNITS[unit] / disk_used(engine.store):.2%} of the store")


def compare(rows: int, work: Path) -> Figures:
    shape = Shape(rows)
    first = data.write_full(shape, work / "first.csv")
    with closing(Upsertfs(shape, work / "upsertfs", f"memory={MEMORY}")) as engine:
        os.sync()
        warm(first)
        load = seconds(lambda: engine.load_large(first))
        yield (f"a first load of {rows:,} rows",
               f"{load:.1f} s, {engine.peak.bytes / MIB:.0f} MiB of heap")
        engine.settle()
        yield update_backup(engine, work)
        with (engine.table / "current.csv").open() as table:
            column, key = (next(table).split(",")[0] for _ in range(2))
        engine.unmount()

        def row(name: str, store: Path, verb: str, *words: object) -> tuple[str, str]:
            took, heap = measure(store, verb, *words)
            shutil.rmtree(work / "repaired", ignore_errors=True)
            return name, f"{took:.1f} s, {took / load:.1f} × as long, {heap / MIB:.0f} MiB of heap"

        damaged = shutil.copytree(engine.store, work / "damaged")
        zero_a_page(damaged / "data.mdb")
        yield row("`repair` of a lost page of `data.mdb`", damaged, "repair", work / "repaired")
        shutil.copy(engine.store / "data.mdb", damaged)
        zero_a_page(max(damaged.glob("segment-*"), key=os.path.getsize))
        yield row("of a lost page of rows, which are rebuilt from the file", damaged, "repair",
                  work / "repaired")
        yield row("`erase` of one key", engine.store, "erase", "orders", column, key)
