"""Sequences of the types time and pg_lsn, and keys of the type uuid."""

import pytest
from harness import counts

LOWER = "0a1b2c3d-0000-4000-8000-00000000abcd"
UPPER = LOWER.upper()
MIXED = LOWER[:8].upper() + LOWER[8:]
UUIDS = "CREATE TABLE t (id uuid PRIMARY KEY, v text) DELETE WHEN gone"


def sequenced(kind):
    return f"CREATE TABLE t (id int, at {kind}, v text) PRIMARY KEY id SEQUENCE BY at"


@pytest.mark.parametrize(
    "kind, older, newer, shown",
    [
        ("pg_lsn", "0/FFFFF28", "0/10000060", "0/FFFFF28"),
        ("pg_lsn", "f/ffffffff", "10/0", "F/FFFFFFFF"),
        ("time", "9:59", "10:00", "09:59:00"),
        ("TIME(3)", "9:00:00.25", "09:00:00.3", "09:00:00.25"),
        ("time without time zone", "11:00 AM", "1:00 PM", "11:00:00"),
        ("time", "23:59:59", "24:00:00", "23:59:59"),
        ("timetz", "12:00:00+02", "11:00:00+00", "10:00:00"),
    ],
)
def test_a_sequence_keeps_its_text_and_compares_by_value(mount, kind, older, newer, shown):
    table = mount.table(sequenced(kind))
    assert "bytes" not in table.last_batch()["message"]
    table.deliver(f"id,at,v\n1,{newer},new\n1,{older},old\n2,{older},old\n")
    table.define(sequenced("text"))
    mount.remount()
    assert counts(table.append(f"1,{older},old\n2,{newer},new\n")) == {"late": 1, "updated": 1}
    assert table.text() == f"id,at,v\n1,{newer},new\n2,{newer},new\n"
    assert f"its sequence {shown} is older" in table.text("plan.csv")


@pytest.mark.parametrize(
    "kind, good, bad",
    [
        ("time", "9:00", ["25:00", "noon", "900", "2026-03-05 09:00"]),
        ("pg_lsn", "0/1", ["1", "0/", "/1", "0/123456789", "0/1/2", "0/G"]),
    ],
)
def test_a_sequence_that_has_no_such_value_is_rejected(mount, kind, good, bad):
    table = mount.table(sequenced(kind))
    table.deliver("id,at\n" + "".join(f"1,{at}\n" for at in [good, *bad]))
    assert table.select("rejects.csv", "error") == ["bad_sequence"] * len(bad)


def test_a_table_that_has_held_rows_goes_on_comparing_bytes_and_says_so(mount):
    table = mount.table(sequenced("text").replace("int", "text"))
    assert 'the sequence "at" compares as bytes' in table.last_batch()["message"]
    table.deliver(f"id,at\n{LOWER},9:00\n")
    table.command("restore 1")
    message = table.define(sequenced("time").replace("int", "uuid"))["message"]
    assert 'the sequence "at" compares as bytes' in message and "letter case matters" in message
    table.deliver(f"id,at\n{LOWER},9:00\n{LOWER},10:00\n{UPPER},10:00\n")
    assert table.select("current.csv", "id,at") == [f"{UPPER},10:00", f"{LOWER},9:00"]


def test_a_uuid_key_keeps_its_first_spelling_and_matches_in_any_case(mount):
    table = mount.table(UUIDS)
    first = table.deliver(f"id,v,gone\n{MIXED},a,0\n{UPPER},b,0\n{LOWER},c,0\n")
    assert counts(first) == {"inserted": 1, "duplicates": 2}
    mount.remount()
    assert counts(table.append(f"{UPPER},c,0\n")) == {"unchanged": 1}
    table.append(f"{LOWER},d,0\n")
    assert table.select("plan.csv", "id,changed_columns") == [f"{MIXED},v"]
    for name in LOWER, UPPER:
        assert table.text(f"keys/{name}/current.csv") == table.text() == f"id,v\n{MIXED},d\n"
    assert counts(table.append(f"{UPPER},,1\n")) == {"deleted": 1}
    table.command("undo 3")
    assert set(table.select(f"keys/{UPPER}/plan.csv", "id")) == {MIXED}


def test_only_uuids_in_the_key_match_in_any_case(mount):
    table = mount.table(
        "CREATE TABLE t (other uuid, n int, id uniqueidentifier, shop text) PRIMARY KEY shop, n, id"
    )
    rows = [f"a,0,{UPPER},{LOWER}", f"A,0,{LOWER},", "a,0,abc,", "a,0,ABC,", f"a,0,{LOWER},{UPPER}"]
    table.deliver("shop,n,id,other\n" + "\n".join(rows) + "\n")
    assert table.select("current.csv", "shop,id,other") == [
        *[f"A,{LOWER},", f"a,{UPPER},{UPPER}", "a,ABC,", "a,abc,"]
    ]
    assert table.select(f"keys/a,0,{MIXED}/plan.csv", "id") == [UPPER]


@pytest.mark.parametrize("options", [None, "memory=16M"], ids=["in memory", "spilled"])
def test_a_large_file_of_uuids_keeps_each_first_spelling(mount, options):
    mount.remount(options)
    table = mount.table(UUIDS + " WITH (load = 'snapshot')")
    keys = sorted(f"{key * 2654435761 % 2**32:08x}{LOWER[8:]}" for key in range(60000))
    spellings = [(str.upper, "a"), (str.lower, "b"), (str.title, "c")]
    rows = (f"{spell(key)},{v}\n" for spell, v in spellings for key in keys)
    table.deliver("id,v\n" + "".join(rows))
    assert table.text() == "id,v\n" + "".join(f"{key.upper()},c\n" for key in keys)
    again = table.deliver("id,v\n" + "".join(f"{key},c\n" for key in keys))
    assert counts(again) == {"unchanged": len(keys)}
