"""A store of each released format version opens whole, and goes on from where it was."""

import os

import pytest

from harness import Mount, Table, counts, thaw, upsertfs


@pytest.fixture(params=["as it is", "upgraded"])
def is_upgraded(request):
    return request.param == "upgraded"


@pytest.fixture(params=["format-1", "format-1-lz4", "format-2", "format-3"])
def frozen(request, tmp_path, is_upgraded):
    thaw(request.param, tmp_path)
    mount = Mount(tmp_path)
    if is_upgraded:
        mount.upgrade()
    with mount:
        yield mount
    version = "3" if is_upgraded else request.param.split("-")[1]
    assert (mount.store / "format").read_text().startswith(f"upsertfs store, format {version}\n")


def test_every_view_and_file_reads_as_it_did(frozen, tmp_path):
    shown = tmp_path / "shown"
    names = sorted(path.relative_to(shown) for path in shown.rglob("*") if path.is_file())
    assert len(names) > 200
    for name in names:
        assert (frozen.root / name).read_bytes() == (shown / name).read_bytes(), name
    assert sorted(os.listdir(frozen.root)) == sorted(os.listdir(shown))


def test_what_the_tables_remember_still_counts(frozen):
    orders, raw, keyed, dump = (Table(frozen.root / name)
                                for name in ("orders", "raw", "keyed", "dump"))
    orders.command("approve 12")
    assert counts(orders.last_batch()) == {"updated": 1}
    late = orders.deliver("shop,id,total,at,op\na,9,1,2026-03-05,u\n")
    assert counts(late) == {"late": 1}
    orders.command("restore 3")
    assert orders.select("current.csv", "shop,id,total,note") == orders.select(
        "batches/3/current.csv", "shop,id,total,note")

    retry = raw.deliver(raw.text("staging/big.csv") + "00009,again\n", "staging/big.csv")
    assert counts(retry) == {"inserted": 1}
    assert keyed.select("keys/00009/current.csv", "v") == ["again"]
    dump.deliver("id,day,name\n9,2026-03-01,old\nEND,1\n", status="held")


def test_an_old_file_can_be_appended_to_undone_and_followed(frozen):
    raw, keyed = Table(frozen.root / "raw"), Table(frozen.root / "keyed")
    lines = raw.text().splitlines()
    raw.append("00007,newer\n", "staging/big.csv")
    assert keyed.select("keys/00007/current.csv", "v") == ["newer"]
    raw.command("undo 3")
    assert raw.text().splitlines() == [*(line for line in lines if "changed" not in line),
                                       "00007,newer,"]
    follower = frozen.table(name="follower")
    follower.write("schema.sql", "PRIMARY KEY id FROM raw")
    assert follower.text() == keyed.text()


def test_a_full_file_finds_every_key(frozen):
    keyed = Table(frozen.root / "keyed")
    rows = keyed.text()
    keyed.define("PRIMARY KEY id")
    assert counts(keyed.deliver(rows + rows * 4))["unchanged"] == rows.count("\n") - 1
    assert keyed.text() == rows


def test_a_backup_keeps_the_format(frozen, tmp_path):
    copy = Mount(tmp_path / "copy")
    assert upsertfs("backup", frozen.store, copy.store).returncode == 0
    assert (copy.store / "format").read_text() == (frozen.store / "format").read_text()
    with copy:
        assert Table(copy.root / "keyed").select("keys/00007/current.csv", "v") == ["changed"]


def test_a_store_is_not_read_as_one_of_another_format(frozen):
    frozen.stop()
    marker = frozen.store / "format"
    line = marker.read_text()
    marker.write_text("upsertfs store, format %d\n" % (1 if "format 2" in line else 2))
    for command in (["compact", frozen.store], ["check", frozen.store]):
        done = upsertfs(*command)
        assert done.returncode == 1
        assert 'the file "format" is another store' in (done.stdout + done.stderr).decode()
    marker.write_text(line)


def test_an_undo_keeps_the_reading_that_an_earlier_release_s_undo_gave(tmp_path, is_upgraded):
    """Format 2 read a file again under the newest definition. This store had three files, of which
    the last was "id,v\\n3, c \\n", then got trim = true, and then the first file was undone."""
    thaw("format-2-undone", tmp_path)
    mount = Mount(tmp_path)
    if is_upgraded:
        mount.upgrade()
    with mount:
        table = Table(mount.root / "t")
        assert table.text() == "id,v\n2,b\n3,c\n"
        table.command("undo 3")
        assert table.text() == "id,v\n3,c\n"
        assert table.select("events.csv", "v")[-1] == " c "


def test_what_only_format_3_remembers_still_counts(tmp_path):
    thaw("format-3", tmp_path)
    with Mount(tmp_path) as mount:
        people, regions = Table(mount.root / "people"), Table(mount.root / "regions")
        resent = people.deliver("id,n,pay,email\n2,1,6,Erased@x\n4,2,1.5,Cy@x\n", "staging/c.csv")
        assert counts(resent) == {"late": 1, "updated": 1}
        people.command("undo 3")
        assert people.select("current.csv", "id,wage,login") == [
            "1,5.000,ada@x", "4,1.500,cy@x", "30,,near@x"]
        regions.write("staging/a.csv", "id,region\n3,north\n")
        assert regions.select("current.csv", "id") == ["1", "2"]
        (regions / "staging/a.csv").rename(regions / "staging/b.csv")
        assert regions.select("current.csv", "id") == ["2", "3"]
