"""Values and names arrive exactly, or not at all."""

import pytest
from harness import format_csv

EXTREMES = {
    "bigint": ("long", "-9223372036854775808", "9223372036854775807"),
    "decimal(38,10)": ("decimal(38,10)", "-0.0000000001", "9" * 28 + "." + "9" * 10),
    "decimal(39,0)": ("string", "-1", "9" * 39),
    "decimal": ("string", "0.1", "1." + "0" * 60 + "1"),
    "double": ("double", "0.0000001", "-123456.789"),
    "boolean": ("boolean", "true", "false"),
    "date": ("date", "0001-01-01", "9999-12-31"),
    "timestamp": ("timestamp", "0001-01-01 00:00:00.1", "9999-12-31 23:59:59.999999"),
    "text": ("string", "007", '\ufeffNA, "é"\r\n\\N'),
}


@pytest.mark.parametrize("kind", EXTREMES)
def test_extreme_values_as_keys_partitions_and_plain_columns(mount, delta, monkeypatch, kind):
    monkeypatch.setenv("TZ", "Asia/Kathmandu")
    expected, low, high = EXTREMES[kind]
    table = mount.table(
        f"CREATE TABLE t (k {kind}, p {kind}, v {kind}) PRIMARY KEY k PARTITIONED BY p"
    )
    table.deliver(format_csv(["kpv", [low, low, high], [high, high, ""]]))
    delta.publish(table)
    table.append(format_csv([[low, "", low], [high, low, high]]))
    delta.publish(table)
    assert table.last_batch()["updated"] == "2"
    assert delta.types()["v"] == expected


def test_keys_that_a_double_cannot_tell_apart(mount, delta):
    table = mount.table("CREATE TABLE t (k double) PRIMARY KEY k")
    table.deliver("k,v\n1,a\n1.00000000000000000001,b\n")
    delta.publish(table)
    table.append("1,c\n")
    assert delta.publish(table) == "merged 1 keys"


@pytest.mark.parametrize(
    "kind, fine, value",
    [("timestamp", "2026-03-05", "2026-03-05 10:00:00.1234567"), ("double", "1", "9" * 309)],
)
def test_a_value_that_does_not_fit_is_refused_until_it_goes_as_text(
    mount, delta, kind, fine, value
):
    table = mount.table(f"CREATE TABLE t (id int, v {kind}) PRIMARY KEY id")
    table.deliver(f"id,v\n1,{fine}\n")
    delta.publish(table)
    for key in (2, 1):  # an append, then a merge
        table.append(f"{key},{value}\n")
        message = delta.refusal(table)
        assert message.startswith(f"upsertfs-delta: column 'v': '{value}' is ")
        assert message.endswith("--text v")
    assert delta.refusal(table, "--text", "v").endswith("--replace")
    delta.publish(table, "--text", "v", "--replace")
    assert delta.types()["v"] == "string"


def test_any_name_will_do(mount, delta):
    names = ["Order Id", "a.b", 'q"x', "b`t", "select", "é\n;", "_change_type", "0", "line"]
    table = mount.table('PRIMARY KEY "Order Id" PARTITIONED BY "a.b"')
    table.deliver(format_csv([names, ["1"] * 9]))
    delta.publish(table)
    table.deliver(format_csv([[*names, "New.One"], ["1"] + ["2"] * 9]))
    assert delta.publish(table) == "merged 1 keys"


def test_a_very_long_value(mount, delta):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id,v\n" + "".join(f"{key},{'x' * 15_000_000}\n" for key in range(3)))
    assert delta.publish(table) == "snapshot of 3 rows (the first commit)"


@pytest.mark.parametrize(
    "clauses, partitioning",
    [
        ("PARTITIONED BY $event_date, a", ["a"]),
        ("MAP_COLUMNS_BY_NAME $event_date AS day PARTITIONED BY day, a", ["day", "a"]),
        ("PARTITIONED BY a, b", ["a"]),
    ],
)
def test_partitioning_is_kept_as_far_as_delta_allows(mount, delta, clauses, partitioning):
    table = mount.table(f"CREATE TABLE t () {clauses}")
    table.deliver("a,b\n1,2\n")
    delta.publish(table)
    assert delta.open().metadata().partition_columns == partitioning
