"""However a table is spelled and cut into writes, it loads as the same table."""

import codecs
import gzip
import itertools
import os
import re

import pytest
from harness import counts, format_csv, numbered, zstd
from hypothesis import assume, given
from hypothesis import strategies as st

# Python's codec, the BOM, the `encoding` option, and letters that the encoding has.
ENCODINGS = [
    ("utf-8", b"", None, "é€語😀\ufeff"),
    ("utf-8", codecs.BOM_UTF8, None, "é€語😀"),
    ("utf-16-le", codecs.BOM_UTF16_LE, None, "é€語😀\u0a2c"),
    ("utf-16-be", codecs.BOM_UTF16_BE, None, "é€語😀\u2c0a"),
    ("cp1252", b"", "windows-1252", "é€ÿ"),
    ("cp932", b"", "CP932", "語表ポ"),  # the second bytes of the last two are \ and |
    ("cp037", b"", "IBM037", "é¢"),
]
TABLE_NAMES = (f"t{number}" for number in itertools.count())


def gzip_in_two_members(data):
    middle = len(data) // 2
    return gzip.compress(data[:middle]) + gzip.compress(data[middle:])


PACKINGS = [("", bytes), (".gz", gzip.compress), (".gz", gzip_in_two_members), (".zst", zstd)]


@st.composite
def tables(draw, letters):
    """A header and rows, in key order. Repeats take some values across any buffer's end."""
    text = st.text("ab 0,;\t|\"'\\\r\n#" + letters, max_size=8)
    value = st.builds(lambda part, repeats: part * repeats, text, st.sampled_from([1, 1, 9, 9000]))
    header = draw(st.permutations(["id", *(f"c{n}" for n in range(draw(st.integers(1, 4))))]))
    return [header] + [
        [f"k{key}" if name == "id" else draw(value) for name in header]
        for key in range(draw(st.integers(1, 8)))
    ]


def looks_like_rows(record, delimiter, width):
    """Such a record may be rows between two stray quotes, so its file is held."""
    lines = re.findall(r"[^\r\n]+", record)
    widths = {line.count(delimiter) + 1 for line in lines}
    return width >= 3 and len(lines) >= 3 and widths == {width}


@st.composite
def files(draw):
    """A table; and the options, the name and the bytes of one way to write it."""
    codec, bom, encoding, letters = draw(st.sampled_from(ENCODINGS))
    rows = draw(tables(letters))
    delimiter = draw(st.sampled_from(",;\t|"))
    quote = draw(st.sampled_from("\"\"'"))
    escape, always_quote, last_line_ends = draw(st.tuples(*[st.booleans()] * 3))
    line_end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    suffix, pack = draw(st.sampled_from(PACKINGS))

    def spell(field):
        if escape:
            field = field.replace("\\", "\\\\")
        if always_quote or set(field) & {delimiter, quote, "\r", "\n", "\ufeff"}:
            return quote + field.replace(quote, ("\\" if escape else quote) + quote) + quote
        return field

    records = [delimiter.join(map(spell, row)) for row in rows]
    assume(not any(looks_like_rows(record, delimiter, len(rows[0])) for record in records))
    text = line_end.join(records)
    text += line_end if last_line_ends else ""
    options = ["quote = '" + quote.replace("'", "''") + "'"]
    options += ["escape = '\\'"] if escape else []
    options += [f"encoding = '{encoding}'"] if encoding else []
    content = pack(bom + text.encode(codec))
    assume(last_line_ends or len(content) % 512)  # else it is held, as perhaps cut
    return rows, ", ".join(options), "a.csv" + suffix, content


@pytest.mark.parametrize("key", ["PRIMARY KEY id", "CREATE TABLE t (id text)"])
def test_any_dialect_and_encoding_cut_anywhere_gives_the_same_table(mount, key):
    @given(files(), st.data())
    def check(file, data):
        rows, options, name, content = file
        table = mount.table(f"{key} WITH ({options})", next(TABLE_NAMES))
        cuts = sorted(data.draw(st.lists(st.integers(0, len(content)), max_size=12)))
        with open(table / "staging" / name, "wb", buffering=0) as out:
            for start, end in itertools.pairwise([0, *cuts, len(content)]):
                assert out.write(content[start:end]) == end - start
        assert table.dicts() == [dict(zip(rows[0], row)) for row in rows[1:]]
        assert table.text() == format_csv(table.rows())
        assert (table / "staging" / name).read_bytes() == content

    check()


def test_current_csv_reproduces_itself(mount):
    schema = (
        "CREATE TABLE t (id text PRIMARY KEY, i bigint, d decimal, f double, b boolean,"
        " day date, at timestamp)"
    )
    typed = [
        st.integers(-(2**63), 2**63 - 1),
        st.decimals(allow_nan=False, allow_infinity=False, places=6).map("{:f}".format),
        st.floats(allow_nan=False, allow_infinity=False),
        st.booleans(),
        st.dates(),
        st.datetimes(),
    ]
    text = st.text(st.characters(min_codepoint=1, blacklist_categories=["Cs"]), max_size=20)
    key = text.map("k{}".format)
    rows = st.lists(st.tuples(key, *(kind | st.just("") for kind in typed), text), min_size=1)

    @given(rows)
    def check(rows):
        first, second = (mount.table(schema, next(TABLE_NAMES)) for _ in range(2))
        batch = first.deliver(format_csv(["id i d f b day at text".split(), *rows]))
        assert batch["rejected"] == "0", first.text("rejects.csv")
        second.deliver(first.text())
        assert second.text() == first.text()
        assert counts(first.deliver(first.text())).keys() == {"unchanged"}

    check()


@pytest.mark.parametrize(
    "data",
    [
        "sep=;\r\nid;v\r\n1;a\r\n",
        '#TYPE Demo.Item\r\n"id","v"\r\n"1","a"\r\n',
        "Monthly report,\n\nid,v\n1,a\n",
        "title\n" * 99 + "id,v\n1,a\n",
        "id,v\n\n1,a\n,\n\n",
        "id,v\nid,v\n1,a\n\ufeffid,v\n",
        "id,v,\n1,a,\n",
        "Report,,,,\nid,v,,,\n1,a,,,\nid,v,,,\n",
        "id,v,,,\n1,a\n",
        "id,v\n1,a\n\x1a",
        "id, v\n1, a\n",
        "I-D,V\n1,a\n",
    ],
    ids=lambda data: ascii(data[:24]),
)
def test_clutter_is_skipped(mount, data):
    table = mount.table("CREATE TABLE t (id text PRIMARY KEY, v text)")
    assert counts(table.deliver(data)) == {"inserted": 1}
    assert table.text() == "id,v\n1,a\n"


@pytest.mark.parametrize(
    "name, data, hint",
    [
        ("a.csv", b"2,b\nid,v\n1,a\n", "skip_lines"),
        ("a.csv", b"title\n" * 100 + b"id,v\n1,a\n", "id"),
        ("a.csv", b"id,total,total\n1,2,3\n", "total"),
        ("a.csv", b'id,v\n1,a\n2,"b\n3,c\n', "line 3"),
        ("a.csv", b"id,v\n1,a\n2,caf\xe9\n", "encoding"),
        ("a.csv", b"id,v\n1,a\n\x00\x00", "NUL"),
        ("a.csv.gz", gzip.compress(("id,v\n" + numbered(999)).encode())[:-9], "gzip"),
        ("a.csv", b"PK\x03\x04" + bytes(range(256)), "a.csv"),
    ],
    ids=["sunken", "no header", "name twice", "open quote", "latin-1", "NUL", "cut", "binary"],
)
def test_a_file_that_cannot_be_read_fails_whole(table, name, data, hint):
    assert hint in table.deliver(data, f"staging/{name}", "failed")["message"]
    assert table.dicts() == []
    assert (table / "review" / name).read_bytes() == data


def test_writes_may_come_out_of_order(table):
    data = ("id,v\n" + numbered(50000)).encode()
    with open(table / "staging/a.csv", "wb", buffering=0) as out:
        for offset in reversed(range(0, len(data), 7001)):
            os.pwrite(out.fileno(), data[offset:][:7001], offset)
    assert table.text() == data.decode()


@pytest.mark.parametrize(
    "schema, data, status, remedy",
    [
        ("CREATE TABLE t ()", "Report\na,b\n1,2\n", "held", "skip_lines"),
        ("PRIMARY KEY id", "id,v,\n1,a,x\n", "held", "name every column"),
        (
            "CREATE TABLE t (id int) PRIMARY KEY id SEQUENCE BY at WITH (header = false)",
            "1,5\n",
            "failed",
            'must list the sequence column "at"',
        ),
    ],
    ids=["title", "unnamed", "undeclared"],
)
def test_a_refusal_names_the_remedy_that_fits(mount, schema, data, status, remedy):
    assert remedy in mount.table(schema).deliver(data, status=status)["message"]


def test_a_key_may_be_spelled_like_its_column(mount):
    table = mount.table("PRIMARY KEY name")
    table.deliver("name,value\ncolour,red\nname,Bob\n")
    assert table.text() == "name,value\ncolour,red\nname,Bob\n"
