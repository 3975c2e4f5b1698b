"""A Delta table on a path: its names have a limit, and its commits have to be synced."""

import subprocess

import pytest
from harness import format_csv
from lake import Delta

LONG = "東京都" * 10  # 270 bytes once it is escaped
TOO_LONG = "a partition value is too long to name a directory"
FAILING_SYNC = "#include <errno.h>\nint syncfs(int fd) { errno = EIO; return -1; }\n"


@pytest.mark.parametrize("value", [LONG, "x" * 300], ids=["escaped", "plain"])
@pytest.mark.parametrize("first", ["LONG", "short"])
def test_a_partition_value_too_long_for_a_directory(mount, delta, first, value):
    table = mount.table("PRIMARY KEY id DELETE WHEN gone PARTITIONED BY p")
    table.deliver(f"id,p,v,gone\n1,{first},a,0\n2,,a,0\n".replace("LONG", value))
    delta.publish(table)
    table.append(f"3,{value},a,0\n4,short,a,0\n")
    assert TOO_LONG in delta.publish(table)
    table.append("4,short,b,0\n")
    assert delta.publish(table) == "merged 1 keys"
    for line in f"3,{value},b,0", f"4,{value}2,b,0", "3,,,1", "5,short,a,0":
        table.append(line + "\n")
        delta.publish(table)
    table.deliver(f"id,p,v,gone,new\n6,{value},a,0,x\n")
    delta.publish(table)
    table.command("drop column v")
    delta.publish(table)
    assert delta.open().metadata().partition_columns == ["p"]
    delta.assert_every_version_is_a_batch(table)


@pytest.mark.parametrize(
    "kind, values",
    [
        ("text", ["a b/c=%41", 'é"#\n']),
        ("bigint", ["-9223372036854775808", "7"]),
        ("boolean", ["true", "false"]),
        ("double", ["0.1", "-1e30"]),
        ("date", ["0001-01-01", "9999-12-31"]),
        ("timestamp", ["1969-12-31 23:59:59.000001", "2026-03-05 10:00:00"]),
    ],
)
def test_other_partition_columns_keep_their_values_beside_a_long_one(mount, delta, kind, values):
    columns = f"id int, q {kind}, p text, v {kind}, d decimal(5,2)"
    table = mount.table(f"CREATE TABLE t ({columns}) PRIMARY KEY id PARTITIONED BY q, p")
    rows = [[key, value, LONG, value, "-1.50"] for key, value in enumerate([*values, ""])]
    table.deliver(format_csv([["id", "q", "p", "v", "d"], *rows]))
    delta.publish(table)


def test_a_long_partition_value_leaves_other_shards_alone(mount, delta):
    east = mount.table("PRIMARY KEY id PARTITIONED BY p", "east")
    west = mount.table("PRIMARY KEY id PARTITIONED BY p", "west")
    east.deliver("id,p,only_east\n")
    west.deliver("id,p,only_west\n")
    for key in range(2):
        for name, table in ("east", east), ("west", west):
            table.append(f"{key},{LONG},x\n")
            delta.publish(table, "--shard", name)
            assert delta.batch(f"upsertfs/{name}") == int(table.last_batch()["batch"])
        delta.assert_holds(east=east, west=west)


def test_racing_publishers_of_a_long_partition_value_repeat_no_batch(mount, delta):
    table = mount.table("CREATE TABLE t (p text, n int) PARTITIONED BY p")
    table.deliver("p,n\nshort,0\n")
    with delta.following(table) as first, delta.following(table):
        for number in range(1, 8):
            table.append(f"{LONG if number % 2 else 'short'},{number}\n")
            delta.wait_for(table, first)
    delta.assert_equals(table)
    delta.assert_every_version_is_a_batch(table)


@pytest.mark.parametrize("as_url", [False, True], ids=["path", "url"])
def test_a_commit_is_reported_only_once_it_is_synced(mount, tmp_path, monkeypatch, as_url):
    library, path = tmp_path / "failing_sync.so", tmp_path / "my delta"
    build = ["gcc", "-shared", "-fPIC", "-o", library, "-xc", "-"]
    subprocess.run(build, input=FAILING_SYNC, text=True, check=True)
    delta = Delta(path.as_uri() if as_url else path, path)
    table = mount.table("PRIMARY KEY id")
    table.deliver("id\n1\n")
    with monkeypatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(library))
        for _ in range(2):  # the second run finds the first one's commit
            done = delta.run(table)
            assert (done.returncode, done.stdout, delta.version()) == (1, "", 0)
            assert f"cannot sync {path}: Input/output error" in done.stderr
    assert delta.publish(table) == "already published"
