"""upsertfs repair gives no wrong row, hides no loss, and brings back what it can."""

import os
import random
import re
import shutil

import pytest
import test_damage
from formats import tarred
from harness import EAGER, Mount, Table, numbered, parse_csv, thaw, upsertfs

PAGE = test_damage.PAGE
NAMES = [f"t{number}" for number in range(10)]
VIEWS = ["current.csv", "history.csv", "events.csv", "rejects.csv", "schema.sql", "staging/3.csv"]


def fill(mount, names):
    for index, name in enumerate(names):
        table = mount.table("PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone", name)
        table.deliver("id,n,gone,v\n" + numbered(700, f"1,0,{name} first"))
        for number in range(2, 8):
            rows = numbered(9, f"{number},{number % 3 == 0:d},{name}", number * 70) + ",1,0,\n"
            table.deliver("id,n,gone,v\n" + rows, f"staging/{number}.csv")
        table.command(["undo 5", "restore 6", "drop column v"][index % 3])


def read_views(store, names):
    def cat(path):
        done = upsertfs("cat", store, path)
        return done.stdout if done.returncode == 0 else None

    return {name: {view: cat(f"{name}/{view}") for view in VIEWS} for name in names}


def digest(store):
    return {path: path.read_bytes() for path in store.rglob("*") if path.is_file()}


def repair(store, wanted):
    """Gives what it printed, and the tables that came back whole."""
    repaired = store.with_name("repaired")
    shutil.rmtree(repaired, ignore_errors=True)
    before = digest(store)
    done = upsertfs("repair", store, repaired, timeout=120)
    said = done.stdout.decode()
    assert digest(store) == before
    if b"both of its meta pages" in done.stderr or b"not an upsertfs store" in done.stderr:
        return said, []
    assert done.returncode == ("lost: " in said), said + done.stderr.decode()
    assert upsertfs("check", repaired).returncode == 0, said + done.stderr.decode()
    with Mount(store.parent / "mounted") as mount:
        mount.stop()
        shutil.rmtree(mount.store)
        repaired.rename(mount.store)
        mount.start()
        found = {name: {view: (mount.root / name / view).read_bytes() for view in VIEWS
                        if (mount.root / name / view).exists()} for name in wanted}
    for name, views in found.items():
        is_told = re.search(f"^lost: ({name}: |perhaps|the name)", said, re.M)
        assert views == wanted[name] or is_told, said
        if "any batches after" not in said and "the last change" not in said:
            rows = views.get("current.csv", b"").splitlines()
            assert set(rows) <= set(wanted[name]["current.csv"].splitlines()), said
    return said, [name for name in wanted if found[name] == wanted[name]]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with Mount(tmp_path_factory.mktemp("original")) as mount:
        fill(mount, NAMES)
    return mount.store, read_views(mount.store, NAMES)


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "store")


def test_a_sound_store_comes_back_as_it_is(original, store):
    assert repair(store, original[1]) == ("ok: nothing is lost\n", NAMES)


@pytest.mark.slow
@pytest.mark.parametrize("third", range(3))
def test_any_one_lost_page_costs_at_most_one_table_in_ten(original, store, third):
    whole = (store / "data.mdb").read_bytes()
    pages = range(third, len(whole) // PAGE, 3)
    if "UPSERTFS_DAMAGES" not in os.environ:
        pages = [third, *random.Random(test_damage.SEED).sample(pages, 20)]
    for page in pages:
        start = page * PAGE
        (store / "data.mdb").write_bytes(whole[:start] + bytes(PAGE) + whole[start + PAGE:])
        said, names = repair(store, original[1])
        assert len(names) >= 9, (page, said)


@pytest.mark.slow
@pytest.mark.parametrize("is_old", [False, True], ids=["format 3", "format 2"])
@pytest.mark.parametrize("damage", test_damage.DAMAGES)
def test_no_damage_gives_a_wrong_row_or_a_silent_loss(tmp_path, damage, is_old):
    if is_old:
        thaw("format-2", tmp_path)
    with Mount(tmp_path) as mount:
        fill(mount, NAMES[:3])
    wanted, whole = read_views(mount.store, NAMES[:3]), (mount.store / "data.mdb").read_bytes()
    dice = random.Random(test_damage.SEED)
    for _ in range(test_damage.TRIALS // 5):
        data = bytearray(whole)
        for _ in range(1 if damage is test_damage.cut_short else dice.choice([1, 1, 12])):
            damage(data, dice.randrange(0, len(data), PAGE), dice)
        (mount.store / "data.mdb").write_bytes(data)
        repair(mount.store, wanted)


@pytest.fixture
def large(tmp_path):
    """A store whose blocks are in one segment, and whose first file is in sources/."""
    with Mount(tmp_path) as mount:
        table = mount.table("PRIMARY KEY id")
        table.deliver("id,v\n" + numbered(60000, "first"))
        table.deliver("id,v\n" + numbered(3, "later"), "staging/3.csv")
    mount.compact()
    return mount


def spoil_blocks(store):
    with open(max(store.glob("segment-*"), key=os.path.getsize), "r+b") as segment:
        segment.seek(segment.seek(0, 2) // 2)
        segment.write(bytes(100))


def test_lost_blocks_are_rebuilt_from_the_files(large):
    wanted = read_views(large.store, ["t"])
    for segment in large.store.glob("segment-*"):
        segment.unlink()
    said, names = repair(large.store, wanted)
    assert (names, "rebuilt" in said, "lost: " in said) == (["t"], True, False)


def test_without_the_files_the_lost_keys_are_listed(large):
    with large:
        Table(large.root / "t").command("expire 3")
    large.thresholds = EAGER
    large.compact()
    wanted = read_views(large.store, ["t"])
    spoil_blocks(large.store)
    said, _ = repair(large.store, wanted)
    loss = re.search(r'lost: t: ([\d,]+) rows, .* "(\d+)" to before "(\d+)"', said)
    count, first, end = loss.groups()
    repaired = large.store.parent / "mounted/store"
    left = parse_csv(upsertfs("cat", repaired, "t/current.csv").stdout.decode())
    assert [row[0] for row in left[1:]] == [
        f"{key:06}" for key in range(60000) if not int(first) <= key < int(end)]
    assert int(count.replace(",", "")) == int(end) - int(first)


def test_a_lost_source_costs_its_history_and_no_row(large):
    wanted = read_views(large.store, ["t"])
    for source in (large.store / "sources").iterdir():
        source.unlink()
    said, _ = repair(large.store, wanted)
    assert "the source of batch 2" in said and "the file staging/a.csv" in said
    assert "the history of batches 1 to 2" in said
    found = read_views(large.store.parent / "mounted/store", ["t"])["t"]
    assert found["current.csv"] == wanted["t"]["current.csv"]
    assert len(found["events.csv"].splitlines()) == 4


def test_check_goes_on_past_the_first_fault(large):
    spoil_blocks(large.store)
    for source in (large.store / "sources").iterdir():
        source.unlink()
    done = upsertfs("check", large.store)
    assert done.returncode == 1 and b"segment-" in done.stderr and b"sources/" in done.stderr


def test_a_mounted_store_and_a_place_that_is_taken_are_refused(mount, table, tmp_path):
    assert b"unmount" in mount.run("repair", tmp_path / "new").stderr
    mount.stop()
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/file").touch()
    for place in tmp_path / "taken", mount.store / "inside", "-":
        assert mount.run("repair", place).returncode == 1
    assert os.listdir(tmp_path / "taken") == ["file"]


def test_a_follower_takes_the_batches_that_get_the_numbers_of_lost_ones(tmp_path):
    with Mount(tmp_path) as mount:
        leader = mount.table("PRIMARY KEY id")
        follower = mount.table("PRIMARY KEY id FROM t", "follower")
        for key in range(120):
            leader.deliver(f"id\n{key}\n")
            if key >= 80:
                leader.write("control", "expire 1")
        assert len(follower.rows()) == 121
        mount.stop()
        whole = (mount.store / "data.mdb").read_bytes()
        pages = [whole[start:start + PAGE] for start in range(0, len(whole), PAGE)]
        (mount.store / "data.mdb").write_bytes(b"".join(
            bytes(PAGE) if b"expire 1" in page else page for page in pages))
        done = upsertfs("repair", mount.store, tmp_path / "repaired")
        assert b"lost: t: any batches after" in done.stdout
        shutil.rmtree(mount.store)
        (tmp_path / "repaired").rename(mount.store)
        mount.start()
        assert "read since/0 again" in leader.last_batch()["message"]
        leader.deliver("id\nnew\n")
        assert "new" in follower.select("current.csv", "id")


def test_a_lost_plan_that_has_no_lines_is_rebuilt_too(tmp_path):
    with Mount(tmp_path) as mount:
        table = mount.table("PRIMARY KEY id")
        table.deliver("id,v,w\n" + numbered(60000, "dropped,kept"), "staging/3.csv")
        table.command("drop column v")
    mount.compact()
    wanted = read_views(mount.store, ["t"])
    for segment in mount.store.glob("segment-*"):
        whole = segment.read_bytes()
        for start in range(0, len(whole), max(PAGE, len(whole) // 6)):
            segment.write_bytes(whole[:start] + bytes(64) + whole[start + 64:])
            assert repair(mount.store, wanted)[1] == ["t"]
        segment.write_bytes(whole)


def test_rows_are_rebuilt_though_a_later_part_brought_a_column(tmp_path):
    parts = {"1.csv": ("id,v\n" + numbered(60000)).encode(), "2.csv": b"id,v,w\nx,1,2\n"}
    with Mount(tmp_path) as mount:
        table = mount.table("PRIMARY KEY id WITH (files = '*.tar,*.csv')")
        table.write("staging/a.tar", tarred(parts))
        table.deliver("id,v,w\ny,1,2\n", "staging/3.csv")
    wanted = read_views(mount.store, ["t"])
    for segment in mount.store.glob("segment-*"):
        segment.unlink()
    said, names = repair(mount.store, wanted)
    assert (names, "rebuilt" in said, "lost: " in said) == (["t"], True, False)


@pytest.mark.parametrize("release", ["format-1", "format-2"])
def test_an_append_only_table_of_an_earlier_release_is_rebuilt_and_takes_more(tmp_path, release):
    thaw(release, tmp_path)
    mount = Mount(tmp_path)
    mount.upgrade()
    mount.compact()
    rows = mount.run("cat", "raw/current.csv").stdout.decode()
    for segment in mount.store.glob("segment-*"):
        segment.unlink()
    done = upsertfs("repair", mount.store, tmp_path / "repaired")
    assert (done.returncode, b"raw: its rows and plans were rebuilt" in done.stdout) == (0, True)
    shutil.rmtree(mount.store)
    (tmp_path / "repaired").rename(mount.store)
    with mount:
        table = Table(mount.root / "raw")
        table.write("staging/big.csv", "last,row\n", "ab")
        assert table.text() == rows + "last,row,\n"


def test_a_file_that_an_undo_delivered_again_expires_with_the_record_of_its_definition(tmp_path):
    thaw("format-2", tmp_path)  # which has no mirrors
    with Mount(tmp_path) as mount:
        table = mount.table("PRIMARY KEY id", "replayed")
        for number in range(2, 40):
            table.deliver(f"id\n{number}\n", f"staging/number-{number}.csv")
        table.command("undo 2")
    mount.compact()
    whole = (mount.store / "data.mdb").read_bytes()
    pages = [start for start in range(0, len(whole), PAGE)
             if b"staging/number-2.csv" in whole[start:start + PAGE]]
    wanted = read_views(mount.store, ["replayed"])
    reports = []
    for start in pages:
        (mount.store / "data.mdb").write_bytes(whole[:start] + bytes(PAGE) + whole[start + PAGE:])
        reports.append(repair(mount.store, wanted)[0])
    assert any("lost: replayed: batch 2's line" in said for said in reports)
