"""The example converter reads the Parquet that DuckDB writes."""

import os
import pathlib
import subprocess

import duckdb

CONVERTERS = pathlib.Path(__file__).resolve().parents[2] / "tools/converters"


def test_parquet_loads_and_a_cut_file_fails(tmp_path):
    def upsertfs(*words):
        return subprocess.run([os.environ["UPSERTFS"], *words], cwd=tmp_path, capture_output=True,
                              text=True)

    def load():
        return upsertfs("load", "store", "t", "a.parquet", "--schema=schema.sql",
                        f"--converters={CONVERTERS}")

    (tmp_path / "schema.sql").write_text("""CREATE TABLE t (id int, seen timestamp) PRIMARY KEY id
        WITH (convert = 'parquet', files = '*.parquet')""")
    duckdb.sql("""SELECT range AS id, TIMESTAMPTZ '2026-03-05 12:00:00+02' AS seen, 'a,"b' AS v,
        1.50::DECIMAL(5,2) AS price FROM range(200000)
        """).write_parquet(str(tmp_path / "a.parquet"))
    assert load().returncode == 0
    lines = upsertfs("cat", "store", "t/current.csv").stdout.splitlines()
    assert (len(lines), lines[-1]) == (200001, '199999,2026-03-05 10:00:00,"a,""b",1.50')

    os.truncate(tmp_path / "a.parquet", 1000)
    failed = load()
    assert (failed.returncode, "exited with status" in failed.stdout + failed.stderr) == (1, True)
