"""A text key is held as its bare text, and within its row where that starts with it."""

import random

import pytest
from harness import counts, format_csv

FILL = "x" * 40


def nested_keys():
    """Keys that start with one another, across each length at which the sort looks deeper."""
    return [stem + "a" * size + end for stem in ("", "shared-by-many/") for size in range(1, 27)
            for end in ("", "\x01", "!", "b")]


@pytest.mark.parametrize("copies, memory", [(1, "1G"), (40, "1G"), (1500, "1G"), (1500, "32M")])
@pytest.mark.parametrize("columns", ["id,n,v", "n,id,v"])
def test_a_key_is_not_mistaken_for_one_that_starts_with_it(mount, columns, copies, memory):
    mount.remount(f"memory={memory}")
    table = mount.table("PRIMARY KEY id")
    keys = nested_keys() * copies
    random.Random(copies).shuffle(keys)
    line = columns.replace("id", "{0}").replace("n", "{1}").replace("v", FILL) + "\n"
    data = columns + "\n" + "".join(line.format(key, n) for n, key in enumerate(keys))
    last = {key: n for n, key in enumerate(keys)}

    assert table.deliver(data)["inserted"] == str(len(last))
    assert table.select("current.csv", "id,n") == [f"{key},{last[key]}" for key in sorted(last)]
    assert table.deliver(data)["unchanged"] == str(len(last))
    assert set(table.select("plan.csv", "duplicates")) == {str(copies - 1)}
    for key in nested_keys()[:104]:
        assert table.select(f"keys/{key}/plan.csv", "load_action") == ["insert", "unchanged"]


@pytest.mark.parametrize("count", [8, 30_000])
def test_a_key_outlasts_whatever_happens_to_its_row(mount, count):
    spellings = ["k{}", "k,{}", 'k"{}', "k\n{}"]
    keys = sorted(spellings[n % 4].format(n) for n in range(count))
    table = mount.table("PRIMARY KEY id DELETE WHEN gone = 1")

    def deliver(value, gone=0, pad=""):
        return counts(table.deliver(format_csv(
            [["id", "v", "gone"], *([pad + key + pad, value, gone] for key in keys)])))

    assert deliver(FILL, pad=" ") == {"inserted": count}
    assert deliver("changed") == {"updated": count}
    assert deliver("", gone=1) == {"deleted": count}
    assert [row[0] for row in table.rows("plan.csv")[1:]] == keys
    assert deliver(FILL) == {"inserted": count}
    table.define("CREATE TABLE t (v text, id text) PRIMARY KEY id DELETE WHEN gone = 1")
    assert table.rows()[1:] == [[FILL, key] for key in keys]
    assert deliver(FILL) == {"unchanged": count}
    table.command("restore 3")
    assert [(row["id"], row["v"]) for row in table.dicts()] == [(key, "changed") for key in keys]


def test_a_row_that_only_looks_as_if_it_started_with_its_key(mount):
    table = mount.table("PRIMARY KEY id")
    table.deliver('v,id\nab,a\nb,"b,"\n')
    table.deliver("v,id\nzz,a\n")
    assert table.text() == 'v,id\nzz,a\nb,"b,"\n'
    assert table.select("keys/b%2C/current.csv", "v") == ["b"]
    assert not (table / "keys/ ").exists()
