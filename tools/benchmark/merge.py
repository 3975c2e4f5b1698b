"""A directory of parts, a snapshot of one region and partial rows, each beside a plain load."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from . import data
from .data import MARKER, TEXT_KEY, Column, Shape
from .engines import Upsertfs
from .measure import MIB, seconds, shell, warm
from .scale import Figures
from .turns import summarize, time_loads

PARTS = 200
REGIONS = 100
SMALL_MEMORY = "memory=64M"
REGION = Column("region", "text", f"'region-' || id % {REGIONS}")


class UpsertfsOfParts(Upsertfs):
    def load(self, file: Path) -> None:
        shell('mkdir "$2" && cp "$1"/* "$2" && touch "$2/_SUCCESS"', file, self.next_name(""))


def split(source: Path, directory: Path) -> Path:
    directory.mkdir()
    shell('''export header=$(head -n 1 "$1"); tail -n +2 "$1" > "$2/rows"
             split -n "l/$3" --filter='{ echo "$header"; cat; } > "$FILE.csv"' "$2/rows" "$2/part-"
             rm "$2/rows"''', source, directory, PARTS)
    return directory


def first_loads(shape: Shape, options: str, runs: int, work: Path) -> list[tuple[float, int]]:
    """Of one file, of its parts, and of the file as partial rows."""
    by_directory = "WITH (directory_marker = '_SUCCESS')"
    return time_loads([
        (lambda place: Upsertfs(shape, place, options), work / "a.csv"),
        (lambda place: UpsertfsOfParts(shape, place, options, by_directory), work / "parts"),
        (lambda place: Upsertfs(shape, place, options, "WITH (load = 'partial')"), work / "a.csv"),
    ], runs, work)


def second_loads(shape: Shape, options: str, runs: int, work: Path,
                 loads: list[tuple[str, Path]]) -> list[tuple[float, int]]:
    """Each load is the table's clauses and a file, which comes after a.csv."""
    figures: list[list[tuple[float, int]]] = [[] for _ in loads]
    for _ in range(runs):
        for (clauses, file), results in zip(loads, figures):
            with closing(Upsertfs(shape, work / "engine", options, clauses)) as engine:
                engine.load_large(work / "a.csv")
                engine.settle()
                warm(file)
                results.append((seconds(lambda: engine.load_large(file)), engine.peak.bytes))
    return [summarize(each) for each in figures]


def beside(took: float, plain: float) -> str:
    return f"{took:.2f} s, {took / plain:.2f} × as long"


def compare_files(shape: Shape, runs: int, work: Path) -> Figures:
    split(data.write_full(shape, work / "a.csv"), work / "parts")
    (plain, _), (parts, _), (partial, _) = first_loads(shape, "rw", runs, work)
    yield f"{shape.rows:,} rows in one file", f"{plain:.2f} s"
    yield f"in a directory of {PARTS} parts", beside(parts, plain)
    yield "as partial rows", beside(partial, plain)

    changed = data.write_full(shape, work / "b.csv", day=1)
    loads = [("", changed), ("WITH (load = 'partial')", changed)]
    (plain, _), (partial, _) = second_loads(shape, "rw", runs, work, loads)
    yield "the file again, 1% changed", f"{plain:.2f} s"
    yield "as partial rows", beside(partial, plain)

    heaps = [heap for _, heap in first_loads(shape, SMALL_MEMORY, 1, work)]
    yield (f"peak heap with `{SMALL_MEMORY}`: one file, parts, partial rows",
           ", ".join(f"{heap / MIB:.0f}" for heap in heaps) + " MiB")


def compare_snapshots(shape: Shape, runs: int, work: Path) -> Figures:
    data.write_full(shape, work / "a.csv")
    one_region = data.write_rows(
        shape, work / "c.csv", f"SELECT range AS id, (range % {100 * REGIONS} = 0)::int AS edition,"
                               f" 0 AS {MARKER} FROM range(0, {shape.rows}, {REGIONS})")
    loads = [("WITH (load = 'snapshot')", data.write_full(shape, work / "b.csv", day=1)),
             ("WITH (load = 'snapshot', snapshot_by = 'region')", one_region)]
    (whole, _), (part, _) = second_loads(shape, "rw", runs, work, loads)
    yield "a snapshot of the whole table, 1% changed", f"{whole:.2f} s"
    yield f"of one region in {REGIONS}", beside(part, whole)

    ((_, heap),) = second_loads(shape, SMALL_MEMORY, 1, work, loads[1:])
    yield f"peak heap with `{SMALL_MEMORY}`: all regions, and then one", f"{heap / MIB:.0f} MiB"


def compare(rows: int, runs: int, work: Path) -> Figures:
    shape = Shape(rows)
    yield from compare_files(shape, runs, work)
    yield from compare_snapshots(replace(shape, key=(REGION, *TEXT_KEY)), runs, work)
