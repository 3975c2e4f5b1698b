"""Other engines read the views in place, with the manual's options, and get the same rows."""

import pytest
from harness import format_csv
from lake import bag, recipes, spell
from pyspark.sql import SparkSession

REGIONS = ["east", "New York", "a/b=c", "007", "é 50%", ""]
NOTES = ["007", "1.10", "NA", "NULL", "", " x ", 'a "b", c', "two\nlines", "back\\", "é€", "#", "'"]


@pytest.fixture
def table(mount):
    table = mount.table("PRIMARY KEY id PARTITIONED BY region")
    rows = [[f"{key:05}", REGIONS[key % 6], NOTES[key // 6 % 12]] for key in range(30000)]
    table.deliver(format_csv([["id", "region", "note"], *rows]))
    table.deliver("id,region,added\n00001,east,x\n")
    return table


@pytest.fixture
def spark(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    settings = {
        "spark.ui.enabled": "false",
        # The JVM ends before its optimising compiler would repay the time that it takes.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.warehouse.dir": str(tmp_path / "warehouse"),
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
        yield session


def run_recipe(heading, table, **names):
    names["table"] = str(table.path)
    exec(*recipes(heading), names)
    return names


def assert_same(table, columns, records):
    assert sorted(columns) == sorted(table.rows()[0])
    assert bag(dict(zip(columns, map(spell, record))) for record in records) == bag(table.dicts())


def test_duckdb(table):
    found = run_recipe("DuckDB", table)
    for view in (found["current"], found["partitions"]):
        assert_same(table, view.columns, view.fetchall())


def test_pandas(table):
    frame = run_recipe("pandas", table)["current"]
    assert_same(table, list(frame), frame.astype(object).where(frame.notna(), None).values)


def test_polars(table):
    found = run_recipe("Polars", table)
    for frame in (found["current"], found["partitions"]):
        assert_same(table, frame.columns, frame.rows())


def test_spark_reads_the_same_rows_and_prunes_partitions(table, spark):
    found = run_recipe("Spark", table, spark=spark)
    for frame in (found["current"], found["partitions"]):
        assert_same(table, frame.columns, frame.collect())

    chosen = found["partitions"].where("region = 'a/b=c'")
    assert [row.id for row in chosen.collect()] == [f"{key:05}" for key in range(2, 30000, 6)]
    scan = chosen._jdf.queryExecution().executedPlan().collectLeaves().head()
    assert scan.metrics().apply("numFiles").value() == 1
