"""What it costs to review a large batch, beside what it costs to load it."""

import os
from contextlib import closing
from pathlib import Path
from statistics import median

from . import data
from .data import Shape
from .engines import Upsertfs
from .measure import seconds, shell, warm
from .scale import Figures


def time_review(engine: Upsertfs, file: Path) -> list[float]:
    """Of the load, of its summary.csv, and of upsertfs plan."""
    warm(file)
    load = seconds(lambda: engine.load(file))
    engine.settle()
    return [load, seconds((engine.table / "batches/latest/summary.csv").read_bytes),
            seconds(lambda: shell('"$1" plan "$2" orders', os.environ["UPSERTFS"], engine.store))]


def compare(rows: int, runs: int, work: Path) -> Figures:
    shape = Shape(rows, is_declared=True)
    files = {f"a first load of {rows:,} rows": data.write_full(shape, work / "a.csv"),
             "the file again, 1% changed": data.write_full(shape, work / "b.csv", day=1),
             "again, with every row changed": data.write_full(shape, work / "c.csv", day=100)}
    times: dict[str, list[list[float]]] = {name: [] for name in files}
    for _ in range(runs):
        with closing(Upsertfs(shape, work / "engine")) as engine:
            for name, file in files.items():
                times[name].append(time_review(engine, file))
    for name, each in times.items():
        load, summary, plan = (median(run[step] for run in each) for step in range(3))
        yield name, (f"{load:.2f} s; its summary {summary:.2f} s, {summary / load:.2f} × as long; "
                     f"`upsertfs plan` {plan:.2f} s")
