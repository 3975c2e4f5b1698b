"""The same work for upsertfs and its peers, in the same run."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from . import data
from .data import Shape
from .engines import DuckDB, Engine, Polars, SQLite, Upsertfs
from .measure import MIB, seconds, shell, warm

ENGINES: tuple[type[Engine], ...] = (Upsertfs, DuckDB, Polars, SQLite)
SMALL_FILES = 30
UNTIMED = "a step that only prepares for the next"


@dataclass
class Step:
    run: Callable[[Engine], object]
    inputs: tuple[Path, ...] = ()


@dataclass
class Results:
    """For each workload, each engine's figure from each run."""

    times: dict[str, dict[str, list[float]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(list)))
    sizes: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))

    def medians(self) -> Iterator[tuple[str, dict[str, float]]]:
        for workload, engines in self.times.items():
            yield workload, {name: median(runs) for name, runs in engines.items()}


def loading(*files: Path) -> Step:
    def step(engine: Engine) -> None:
        for file in files:
            (engine.load_large if len(files) == 1 else engine.load)(file)
    return Step(step, files)


def run_steps(shape: Shape, steps: dict[str, Step], work: Path, results: Results,
              keeps_sizes: bool = False, engines: tuple[type[Engine], ...] = ENGINES) -> None:
    """Takes each engine through the steps, and checks that all end with the same rows."""
    prints = {}
    for kind in engines:
        with closing(kind(shape, work / kind.name)) as engine:
            for workload, step in steps.items():
                engine.settle()
                warm(*step.inputs)
                took = seconds(lambda: step.run(engine))
                if workload != UNTIMED:
                    results.times[workload][kind.name].append(took)
            if keeps_sizes:
                engine.settle()
                results.sizes["peak heap"][kind.name] = engine.peak.bytes
                results.sizes["disk used"][kind.name] = engine.disk_used()
            engine.export(work / "export.csv")
        prints[kind.name] = data.fingerprint(work / "export.csv")
    if len(set(prints.values())) != 1:
        raise RuntimeError(f"the engines end with different rows: {prints}")


def main_workloads(rows: int, runs: int, work: Path, results: Results) -> None:
    shape = Shape(rows)
    first = data.write_full(shape, work / "first.csv")
    steps = {
        f"first load, {first.stat().st_size / 1e6:.0f} MB": loading(first),
        "the full file again, 1% changed": loading(data.write_full(shape, work / "again.csv", 1)),
        f"{rows // 10:,} mixed rows":
            loading(data.write_mixed(shape, work / "mixed.csv", rows // 10, 0)),
        "the sorted table through wc -l": Step(Engine.count_lines),
    }
    smaller = Shape(rows // 5)
    small_steps = {
        UNTIMED: loading(data.write_full(smaller, work / "smaller.csv")),
        f"{SMALL_FILES} files of 100 mixed rows into {smaller.rows:,}":
            loading(*(data.write_mixed(smaller, work / f"small{number}.csv", 100, number)
                      for number in range(1, SMALL_FILES + 1))),
    }
    for _ in range(runs):
        os.sync()
        warm(first)
        results.times["cp and sync of that file, to the disk"]["cp"].append(
            seconds(lambda: shell('cp "$1" "$2" && sync "$2"', first, work / "copy.csv")))
        (work / "copy.csv").unlink()
        # SQLite is many times slower than the others on large files, and Polars on small ones.
        run_steps(shape, steps, work, results, True, (Upsertfs, DuckDB, Polars))
        run_steps(smaller, small_steps, work, results, False, (Upsertfs, DuckDB, SQLite))


def in_small_writes(file: Path) -> Step:
    """The peers have no such path: they get the file as it is."""
    def step(engine: Engine) -> None:
        if isinstance(engine, Upsertfs):
            shell('dd if="$1" of="$2" bs=8k status=none', file, engine.next_name())
        else:
            engine.load(file)
    return Step(step, (file,))


def append_and_read(files: Iterable[Path]) -> Step:
    """Each file has one row. It goes in, and is then read back by its key, except in Polars."""
    def step(engine: Engine) -> None:
        for file in files:
            row = file.read_text().splitlines()[1]
            key = row.split(",")[0]
            if isinstance(engine, Upsertfs):
                shell('echo "$1" >>"$2"; cat "$3"', row, engine.table / "staging/log.csv",
                      engine.table / "keys" / key / "current.csv")
            elif isinstance(engine, (DuckDB, SQLite)):
                query = f"SELECT * FROM t WHERE order_id = '{key}'"
                engine.load(file)
                shell('"$@"', *engine.command, query)
            else:
                engine.load(file)
    return Step(step)


def other_shapes(rows: int, runs: int, work: Path, results: Results) -> None:
    usual = Shape(rows)
    shapes = {
        "declared types": replace(usual, is_declared=True),
        "an integer key": replace(usual, key=data.INTEGER_KEY, is_declared=True),
        "a composite key": replace(usual, key=data.COMPOSITE_KEY, is_declared=True),
        "sorted input": replace(usual, is_sorted=True),
        "200 columns": replace(usual, rows=rows // 10, values=data.ORDER + data.WIDE),
        "heavy quoting": replace(usual, values=data.ORDER + data.QUOTED, quotes_all=True),
    }
    for name, shape in shapes.items():
        file = data.write_full(shape, work / "first.csv")
        for _ in range(runs):
            run_steps(shape, {f"{shape.rows:,} rows, {name}": loading(file)}, work, results)

    one_row_files = [data.write_mixed(usual, work / f"small{number}.csv", 1, number)
                     for number in range(SMALL_FILES)]
    steps = {
        f"{rows:,} rows, 8 KiB writes": in_small_writes(data.write_full(usual, work / "first.csv")),
        f"{SMALL_FILES} one-row appends, each read back": append_and_read(one_row_files),
    }
    for _ in range(runs):
        run_steps(usual, steps, work, results)


def speedup(times: dict[str, float]) -> float:
    """How many times as fast as the fastest peer upsertfs is."""
    return min(took for name, took in times.items() if name != Upsertfs.name) / times[Upsertfs.name]


def table_lines(results: Results) -> Iterator[str]:
    names = [kind.name for kind in ENGINES]
    yield f"| Workload | {' | '.join(names)} | Speed against the fastest peer |"
    yield "|---|" + "---:|" * (len(names) + 1)
    notes = []
    for workload, times in results.medians():
        if Upsertfs.name in times:
            figures = " | ".join(f"{times[name]:.{2 if times[name] >= 1 else 3}f} s"
                                 if name in times else "" for name in names)
            yield f"| {workload} | {figures} | {speedup(times):.1f} × |"
        else:
            notes.append(f"\nA bare {workload} took {times['cp']:.2f} s.")
    for gauge, sizes in results.sizes.items():
        cells = (f"{sizes[name] / MIB:,.0f} MiB" if name in sizes else "" for name in names)
        yield f"| {gauge} | {' | '.join(cells)} | |"
    yield from notes
