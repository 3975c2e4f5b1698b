"""Inputs at each limit, which load, and just past it, which are refused."""

import pytest
from harness import counts, numbered, zstd

MIB = 1 << 20


def wide(columns):
    return ",".join(["id", *(f"c{n}" for n in range(1, columns))]) + "\n1" + ",x" * (columns - 1)


def test_a_key_of_480_bytes(table):
    table.deliver(f"id\n{'a' * 480}\n{'b' * 481}\n{'é' * 241}\n")
    assert table.text() == f"id\n{'a' * 480}\n"
    assert table.rejects() == ["3,too_long", "4,too_long"]


def test_a_field_of_15_mib(table):
    for letter in "ab":
        data = f"id,v\n1,a\n2,{letter * 15 * MIB}\n3,c\n"
        table.deliver(data)
        assert table.text() == data
    assert [len(row["v"]) for row in table.dicts("keys/2/history.csv")] == [15 * MIB] * 2


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_record_over_16_mib_fails_the_file(table, quote):
    data = f"id,v\n1,a\n2,{quote}{'x' * 16 * MIB}{quote}\n"
    message = table.deliver(data, status="failed")["message"]
    assert "line 3" in message and "16 MiB" in message


def test_4096_columns(table):
    assert "4096" in table.deliver(wide(4097), status="failed")["message"].replace(",", "")
    table.deliver(wide(4096))
    assert table.text() == wide(4096) + "\n"
    table.deliver("id,one_more\n1,x\n", status="failed")


def test_a_definition_of_1_mib(table):
    schema = "PRIMARY KEY code --".ljust(MIB, "x")
    assert "1 MiB" in table.define(schema + "x", "failed")["message"]
    table.define(schema)
    assert table.text("schema.sql") == schema


def test_an_archive_that_grows_past_1_gib_and_1000_times_fails(table):
    bomb = zstd(b"id,v\n") + zstd(b"1,x\n" * 4 * MIB) * 65
    assert "1 GiB" in table.deliver(bomb, "staging/a.csv.zst", "failed")["message"]


def test_a_million_quotes(table):
    data = 'id,v\n1,"' + '""' * 1_000_000 + '"\n'
    table.deliver(data)
    assert table.text() == data


@pytest.mark.threads
def test_a_million_rejected_rows(table):
    batch = table.deliver("id,v\n1,a\n" + ",x\n" * 1_000_000, status="held")
    assert counts(batch) == {"inserted": 1, "rejected": 1_000_000}
    assert table.shell("wc -l < batches/latest/rejects.csv") == "1000001\n"


@pytest.mark.threads
def test_a_file_larger_than_the_memory_budget(mount, table):
    mount.remount("memory=16M")
    lines = numbered(300_000, "x" * 100).splitlines(keepends=True)
    scattered = [lines[index * 7919 % len(lines)] for index in range(len(lines))]
    batch = table.deliver("id,v\n" + numbered(1000, "superseded") + "".join(scattered))
    assert counts(batch) == {"inserted": 300_000, "duplicates": 1000}
    assert table.text() == "id,v\n" + "".join(lines)
