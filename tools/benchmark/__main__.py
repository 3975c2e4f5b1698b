"""Runs the benchmark's parts, and prints their figures as Markdown tables."""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

from . import chart, expressions, formats, maintenance, merge, review, scale, space, speed

PARTS = ("main", "shapes", "formats", "expressions", "merge", "review", "memory", "history",
         "space", "partitions", "maintenance")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; or all")
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--batches", type=int, default=100_000, help="for the history part")
    parser.add_argument("--runs", type=int, default=3, help="of which the median is taken")
    parser.add_argument("--directory", type=Path, default=Path("/var/tmp"),
                        help="on the disk to measure; the memory part needs 25 GB, and root")
    parser.add_argument("--chart", type=Path, help="where to write the main part as SVG")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part not in PARTS:
            parser.error(f"there is no part {part!r}")
    return arguments


def figure_lines(figures: scale.Figures) -> Iterable[str]:
    return ["| Measure | upsertfs |", "|---|---|", *(f"| {a} | {b} |" for a, b in figures)]


def run_part(part: str, arguments: argparse.Namespace, work: Path) -> Iterable[str]:
    rows = arguments.rows
    if part == "formats":
        return figure_lines(formats.compare(rows, arguments.runs, work))
    if part == "expressions":
        return figure_lines(expressions.compare(rows, arguments.runs, work))
    if part == "merge":
        return figure_lines(merge.compare(rows, arguments.runs, work))
    if part == "review":
        return figure_lines(review.compare(rows, arguments.runs, work))
    if part == "memory":
        return figure_lines(scale.memory(rows, work))
    if part == "history":
        return figure_lines(scale.history(rows, arguments.batches, work))
    if part == "partitions":
        return figure_lines(scale.partitions(rows, work))
    if part == "maintenance":
        return figure_lines(maintenance.compare(rows, work))
    if part == "space":
        return figure_lines(space.compare(rows, work))

    results = speed.Results()
    if part == "shapes":
        speed.other_shapes(rows // 5, arguments.runs, work, results)
    else:
        speed.main_workloads(rows, arguments.runs, work, results)
        if arguments.chart:
            arguments.chart.write_text(chart.draw(results))
    return speed.table_lines(results)


def main() -> None:
    arguments = parse_arguments()
    for part in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory(prefix="upsertfs-bench-", dir=arguments.directory) as work:
            print(*run_part(part, arguments, Path(work)), "", sep="\n", flush=True)


main()
