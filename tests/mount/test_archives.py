"""zip and tar archives, xz and bzip2, as their own commands write them."""

import itertools
import resource
import subprocess
import zipfile

import pytest
from formats import tarred, workbook_parts, zipped
from harness import BINARY, numbered, upsertfs

ROWS = "id,v\n" + numbered(2000)
SCHEMA = "PRIMARY KEY id WITH (files = '*.zip,*.tar*,*.tgz,*.xz,*.bz2,*.xlsx,*.json')"


@pytest.fixture
def table(mount):
    return mount.table(SCHEMA)


@pytest.mark.parametrize("command", [
    "zip -qr $OUT/a.zip in", "zip -q0 - in/* | cat > $OUT/a.zip", "zip -qr -fz $OUT/a.zip in",
    "tar cf $OUT/a.tar in", "tar czf $OUT/a.tgz in", "tar cJf $OUT/a.tar.xz in",
    "tar --zstd --format=pax -cf $OUT/a.tar.zst in", "gzip in/a.csv; tar cjf $OUT/a.tar.bz2 in",
    "xz < in/a.csv > $OUT/a.csv.xz", "bzip2 < in/a.csv > $OUT/a.csv.bz2",
    "head -9 in/a.csv | xz > $OUT/a.xz; tail -n +10 in/a.csv | xz >> $OUT/a.xz",
])
def test_real_writers(table, tmp_path, command):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text(ROWS)
    (tmp_path / "in/._a.csv").write_text("what a Mac adds")
    (tmp_path / "in/README").write_text("no data")
    subprocess.run(["bash", "-ec", f"OUT={table / 'staging'}; {command}"], cwd=tmp_path, check=True)
    assert table.text() == ROWS


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


@pytest.mark.parametrize("name, data, says", [
    ("a.zip", zipped({"a.pdf": "x"}), "no data file"),
    ("a.zip", zipped({"a.csv": ROWS, "b.csv": "v\n1\n"}), "a.zip/b.csv"),
    ("a.zip", flipped(zipped({"a.csv": ROWS}, zipfile.ZIP_STORED), 900), "damaged"),
    ("a.zip", zipped({"a.csv": ROWS}) + b"9,appended\n", "after"),
    ("a.zip", zipped({"a.csv": ROWS}) * 2, "after"),
    ("a.zip", zipped({"inner.zip": zipped({"a.csv": ROWS})}), "zip"),
    ("a.tar", tarred({"a.csv": ROWS.encode()})[:9 * 512], "cut short"),
    ("a.tar", tarred({"a.csv": b"id\n1\n", "b.csv": b"id\n2\n"})[:1024], "cut short"),
    ("a.tar", tarred({"a.csv": ROWS.encode()}) * 2, "after"),
    ("a.tgz", flipped(tarred({"a.csv": ROWS.encode()}, "gz"), -6), "damaged"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_it_fails_whole_with_its_cause(table, name, data, says):
    assert says in table.deliver(data, f"staging/{name}", "failed")["message"]
    assert (table.text(), (table / "review" / name).read_bytes()) == ("", data)


def test_an_encrypted_zip_is_refused_by_name(table, tmp_path):
    (tmp_path / "a.csv").write_text(ROWS)
    subprocess.run(["zip", "-qP", "secret", "a.zip", "a.csv"], cwd=tmp_path, check=True)
    data = (tmp_path / "a.zip").read_bytes()
    assert "encrypted" in table.deliver(data, "staging/a.zip", "failed")["message"]


def endless(start, piece=b"1,a\n", mebibytes=1100):
    return itertools.chain([start], itertools.repeat(piece * ((1 << 20) // len(piece)), mebibytes))


def workbook_bomb():
    parts = workbook_parts("")
    return zipped(parts | {"xl/sheet.xml": endless(b"<worksheet><sheetData>", b" ")})


@pytest.mark.slow
@pytest.mark.parametrize("name, make, says", [
    ("a.zip", lambda: zipped({"a.csv": endless(b"id,v\n", b"\n")}), "1 GiB"),
    ("a.xlsx", workbook_bomb, "1 GiB"),
    ("a.json", lambda: b'{"id":1,"a":' + b"[" * 5_000_000 + b"\n", "nested"),
    ("a.json", lambda: b"[" + b'{"a":' * 2_000_000 + b"1" + b"}" * 2_000_000 + b"]", "nested"),
], ids=["zip", "workbook", "lines", "array"])
def test_a_bomb_is_refused_in_little_time_and_memory(tmp_path, name, make, says):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        if b"__asan_init" not in binary and b"__tsan_init" not in binary:
            resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))

    with open(BINARY, "rb") as file:
        binary = file.read()
    (tmp_path / name).write_bytes(make())
    (tmp_path / "schema.sql").write_text(SCHEMA)
    done = upsertfs("load", "store", "t", name, "--schema", "schema.sql", cwd=tmp_path,
                    preexec_fn=limit)
    assert done.returncode == 1
    assert says in (done.stdout + done.stderr).decode()
