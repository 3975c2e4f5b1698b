"""The same rows as CSV, in fixed width, as JSON lines and as a workbook."""

import csv
import itertools
import zipfile
from collections.abc import Iterator
from pathlib import Path

from . import data
from .data import MARKER, Column, Shape, sql_string
from .engines import DuckDB, Upsertfs
from .measure import MIB
from .scale import Figures
from .turns import time_loads

WIDTHS = (16, 6, 32, 10, 7, 3, 19, 1)
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def fields(shape: Shape) -> tuple[Column, ...]:
    return (*shape.columns, Column(MARKER, "int", ""))


def is_number(column: Column) -> bool:
    return column.type not in ("text", "timestamp")


def convert(shape: Shape, source: Path, path: Path, values: str, options: str) -> Path:
    types = ", ".join(f"{column.name}: '{column.type}'" for column in fields(shape))
    data.duckdb(f"COPY (SELECT {values} FROM read_csv({sql_string(source)}, header = true,"
                f" columns = {{{types}}})) TO {sql_string(path)} ({options})")
    return path


def write_fixed(shape: Shape, source: Path, path: Path) -> Path:
    """Numbers are padded with zeros, and text with spaces."""
    line = " || ".join(f"lpad({column.name}::text, {width}, '0')" if is_number(column) else
                       f"rpad({column.name}::text, {width}, ' ')"
                       for column, width in zip(fields(shape), WIDTHS))
    return convert(shape, source, path, line, "FORMAT csv, HEADER false, QUOTE ''")


def positions(shape: Shape) -> str:
    return ", ".join(f"{column.name} {column.type} POSITION({end - width + 1}:{end})"
                     for column, width, end in
                     zip(fields(shape), WIDTHS, itertools.accumulate(WIDTHS)))


def write_workbook(shape: Shape, source: Path, path: Path) -> Path:
    """Its text is in shared strings, as Excel's is, and most of them are used once."""
    strings: dict[str, int] = {}

    def rows() -> Iterator[bytes]:
        with source.open() as file:
            for number, row in enumerate(csv.reader(file), 1):
                cells = (f'<c r="{letter}{number}"><v>{text}</v></c>'
                         if number > 1 and is_number(column) else
                         f'<c r="{letter}{number}" t="s">'
                         f"<v>{strings.setdefault(text, len(strings))}</v></c>"
                         for letter, column, text in zip("ABCDEFGH", fields(shape), row))
                yield f'<row r="{number}">{"".join(cells)}</row>'.encode()

    def relations(**targets: str) -> str:
        return "<Relationships>" + "".join(
            f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
            for kind, target in targets.items()) + "</Relationships>"

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("_rels/.rels", relations(officeDocument="xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels",
                      relations(worksheet="sheet.xml", sharedStrings="strings.xml"))
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{RELATIONS}"><sheets>'
                      '<sheet name="Orders" r:id="worksheet"/></sheets></workbook>')
        with book.open("xl/sheet.xml", "w") as sheet:
            sheet.writelines(itertools.chain([b"<worksheet><sheetData>"], rows(),
                                             [b"</sheetData></worksheet>"]))
        book.writestr("xl/strings.xml",
                      "<sst>" + "".join(f"<si><t>{text}</t></si>" for text in strings) + "</sst>")
    return path


def compare(rows: int, runs: int, work: Path) -> Figures:
    shape = Shape(rows, is_declared=True)
    source = data.write_full(shape, work / "a.csv")
    fixed = write_fixed(shape, source, work / "a.dat")
    lines = convert(shape, source, work / "a.jsonl", "*", "FORMAT json")
    (csv_time, _), (fixed_time, _), (json_time, _), (peer_time, _) = time_loads([
        (lambda place: Upsertfs(shape, place), source),
        (lambda place: Upsertfs(shape, place, "rw", "WITH (format = 'fixed')", positions(shape)),
         fixed),
        (lambda place: Upsertfs(shape, place, "rw", "WITH (format = 'jsonl')"), lines),
        (lambda place: DuckDB(shape, place), lines),
    ], runs, work)
    yield f"{rows:,} rows as CSV, {source.stat().st_size / 1e6:.0f} MB", f"{csv_time:.2f} s"
    yield (f"in fixed width, {fixed.stat().st_size / 1e6:.0f} MB",
           f"{fixed_time:.2f} s, {csv_time / fixed_time:.2f} × as fast as CSV")
    yield (f"as JSON lines, {lines.stat().st_size / 1e6:.0f} MB",
           f"{json_time:.2f} s, {peer_time / json_time:.1f} × as fast as "
           f"DuckDB's {peer_time:.2f} s")

    small = Shape(rows // 5, is_declared=True)
    book = write_workbook(small, data.write_full(small, source), work / "a.xlsx")
    (took, heap), _ = time_loads([
        (lambda place: Upsertfs(small, place, "memory=64M", "WITH (format = 'xlsx')"), book),
        (lambda place: Upsertfs(small, place), source),
    ], 1, work)
    yield (f"a workbook of {small.rows:,} rows under `memory=64M`",
           f"{took:.1f} s, {heap / MIB:.0f} MiB of heap")
