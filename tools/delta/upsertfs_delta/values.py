"""Columns' types in Delta Lake. A value that would lose digits is refused."""

import re
import shlex
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from . import Refusal

DECIMAL_DIGITS_MAX = 38
TIMESTAMP = pa.timestamp("us", "UTC")
TIMESTAMP_LENGTH_MAX = len("2026-03-05 10:00:00.123456")
PLAIN_TYPES = {
    "bigint": pa.int64(),
    "boolean": pa.bool_(),
    "date": pa.date32(),
    "double": pa.float64(),
    "timestamp": TIMESTAMP,
}


def delta_type(kind: str, is_key: bool) -> pa.DataType:
    """Whatever no Delta type could hold stays a string, in the table's own spelling."""
    decimal = re.fullmatch(r"decimal\((\d+),(\d+)\)", kind)
    if decimal and int(decimal[1]) <= DECIMAL_DIGITS_MAX:
        return pa.decimal128(int(decimal[1]), int(decimal[2]))
    if kind == "double" and is_key:
        return pa.string()  # two keys could round to one
    return PLAIN_TYPES.get(kind, pa.string())


def make_schema(kinds: dict[str, str], key: Collection[str], as_text: Collection[str]) -> pa.Schema:
    for name in as_text:
        if name not in kinds:
            raise Refusal(f"--text {name!r}: the table has no such column; see columns.csv")
    return pa.schema(
        (name, pa.string() if name in as_text else delta_type(kind, name in key))
        for name, kind in kinds.items()
    )


def refuse_any(field: pa.Field, texts: pa.ChunkedArray, bad: pa.ChunkedArray, cause: str) -> None:
    if pc.any(bad).as_py():
        raise Refusal(
            f"column {field.name!r}: {texts.filter(bad)[0].as_py()!r} {cause}; "
            f"publish the column as a string with --text {shlex.quote(field.name)}"
        )


def convert_column(field: pa.Field, texts: pa.ChunkedArray) -> pa.ChunkedArray:
    if field.type == TIMESTAMP:
        too_fine = pc.greater(pc.binary_length(texts), TIMESTAMP_LENGTH_MAX)
        refuse_any(field, texts, too_fine, "is finer than Delta Lake's microseconds")
        return texts.cast(pa.timestamp("us")).cast(TIMESTAMP)
    values = texts.cast(field.type)
    if field.type == pa.float64():
        refuse_any(field, texts, pc.is_inf(values), "is too large for Delta Lake's double")
    return values


def convert(texts: pa.Table, schema: pa.Schema) -> pa.Table:
    """Types columns of strings, which are those of `schema` in order."""
    columns = [convert_column(*pair) for pair in zip(schema, texts.columns, strict=True)]
    return pa.table(columns, schema=schema)
