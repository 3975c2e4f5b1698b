"""A store whose files have been damaged gives a clear error, and never wrong rows."""

import errno
import itertools
import os
import random
import shutil
import struct

import pytest
from harness import Mount, numbered, raises_errno, upsertfs, wait_until

PAGE = os.sysconf("SC_PAGESIZE")
LEAF = 2
TRIALS = int(os.environ.get("UPSERTFS_DAMAGES", 30))
SEED = int(os.environ.get("UPSERTFS_SEED", 1))
VIEWS = ["current.csv", "history.csv", "audit.csv", "events.csv", "staging/7.csv"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A store of many small records and a few large ones, with the bytes of its views."""
    with Mount(tmp_path_factory.mktemp("original")) as mount:
        table = mount.table("PRIMARY KEY id")
        table.deliver("id,v\n" + numbered(5000, "first"))
        table.write("staging/.large", random.Random(1).randbytes(300_000))
        for number in range(60):
            table.deliver("id,v\n" + numbered(3, "later", number * 80), f"staging/{number}.csv")
        views = {view: (table / view).read_bytes() for view in [*VIEWS, "staging/.large"]}
    return mount.store, views


@pytest.fixture
def copy(original, tmp_path):
    mount = Mount(tmp_path)
    shutil.copytree(original[0], mount.store)
    return mount


def is_refused(*words):
    """The command either succeeds or says that the store is damaged; it never crashes."""
    done = upsertfs(*words, timeout=60)
    if done.returncode:
        assert (done.returncode, b"damaged" in done.stderr) == (1, True), done.stderr
    return done.returncode != 0, done.stdout


def is_found_damaged(store, views):
    """Whatever `check` passes must read as it did. What it faults may fail, but not mislead."""
    is_damaged, _ = is_refused("check", store)
    for view, data in views.items():
        failed, printed = is_refused("cat", store, f"t/{view}")
        assert (is_damaged and data.startswith(printed)) if failed else printed == data, view
    return is_damaged


def flip_bit(data, start, size, dice):
    data[start + dice.randrange(size)] ^= 1 << dice.randrange(8)


def flip_anywhere(data, page, dice):
    flip_bit(data, page, PAGE, dice)


def flip_in_page_header(data, page, dice):
    flip_bit(data, page, 24, dice)


def flip_in_node_header(data, page, dice):
    node = int.from_bytes(data[page + 16:page + 18], "little") % (PAGE - 12)
    flip_bit(data, page + node, 12, dice)


def keys_at_the_edges(data):
    """The places and sizes of the first and last keys of each kind, as told by their first byte."""
    for page in range(2 * PAGE, len(data), PAGE):
        number, kind, gap = struct.unpack_from("Q2xHH", data, page)
        if (number * PAGE, kind) == (page, LEAF):
            offsets = struct.iter_unpack("H", data[page + 16:page + gap])
            slots = [page + offset for (offset,) in offsets]
            for pair in itertools.pairwise(slots):
                if data[pair[0] + 8] != data[pair[1] + 8]:
                    yield from ((slot + 8, data[slot + 6]) for slot in pair)


def flip_in_a_key_at_an_edge(data, page, dice):
    """Such a key may stay in order, and yet leave the range in which it will be looked for."""
    flip_bit(data, *dice.choice(list(keys_at_the_edges(data))), dice)


def flip_in_meta_page(data, page, dice):
    flip_bit(data, dice.choice([0, PAGE]), 152, dice)


def zero_page(data, page, dice):
    data[page:page + PAGE] = bytes(PAGE)


def scramble_page(data, page, dice):
    data[page + 16:page + PAGE] = dice.randbytes(PAGE - 16)


def misplace_page(data, page, dice):
    other = dice.randrange(0, len(data), PAGE)
    data[page:page + PAGE] = data[other:other + PAGE]


def cut_short(data, page, dice):
    del data[page + dice.choice([0, 100]):]


DAMAGES = [flip_anywhere, flip_in_page_header, flip_in_node_header, flip_in_a_key_at_an_edge,
           flip_in_meta_page, zero_page, scramble_page, misplace_page, cut_short]


@pytest.mark.slow
@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_to_the_database(original, copy, tmp_path, damage):
    store, views = original
    (tmp_path / "more.csv").write_text("id,v\nmore,rows\n")
    dice = random.Random(SEED)
    found = 0
    for _ in range(TRIALS):
        data = bytearray((store / "data.mdb").read_bytes())
        damage(data, dice.randrange(0, len(data), PAGE), dice)
        (copy.store / "data.mdb").write_bytes(data)
        is_damaged = is_found_damaged(copy.store, views)
        found += is_damaged
        failed, _ = is_refused("load", copy.store, "t", tmp_path / "more.csv")
        if not is_damaged:
            assert not failed
            copy.check()
    assert found


@pytest.mark.parametrize(
    "damage",
    [
        os.unlink,
        lambda path: os.truncate(path, 0),
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: path.write_bytes(path.read_bytes()[::-1]),
    ],
    ids=["missing", "empty", "cut short", "scrambled"],
)
@pytest.mark.parametrize("pattern", ["data.mdb", "sources/*"])
def test_check_names_the_damaged_file(original, copy, pattern, damage):
    (path,) = copy.store.glob(pattern)
    damage(path)
    assert is_found_damaged(copy.store, original[1])
    assert str(path.relative_to(copy.store)).encode() in upsertfs("check", copy.store).stderr


@pytest.mark.parametrize("pattern", ["data.mdb", "sources/*"])
def test_a_backup_of_a_damaged_store_says_so(copy, tmp_path, pattern):
    (path,) = copy.store.glob(pattern)
    data = path.read_bytes()
    path.write_bytes(data.replace(b"first", b"wrong") if path.suffix else data[::-1])
    assert is_refused("backup", copy.store, tmp_path / "backup")[0]


def test_a_damaged_row_fails_its_read_and_spares_other_tables(mount, table):
    other = mount.table("PRIMARY KEY id", "other")
    other.deliver("id\n1\n")
    # A value that compression leaves as it is.
    table.deliver("id,v\n" + numbered(1000, "v").replace("000500,v", "000500,Rightly Spelt"))
    mount.stop()
    database = mount.store / "data.mdb"
    database.write_bytes(database.read_bytes().replace(b"Rightly Spelt", b"Wrongly Spelt"))
    assert b"table t: " in upsertfs("check", mount.store).stderr

    mount.allowed_output.append("the store is damaged")
    mount.start()
    with raises_errno(errno.EIO, errno.EUCLEAN):
        table.text()
    with raises_errno(errno.EIO, errno.EUCLEAN):
        table.write("staging/b.csv", "id,v\n000501,new\n")
    other.append("2\n")
    assert other.text() == "id\n1\n2\n"
    table.write("control", "drop t\n")
    wait_until(lambda: upsertfs("check", mount.store).returncode == 0)


def test_a_store_that_is_cut_short_does_not_mount(copy):
    os.truncate(copy.store / "data.mdb", 3 * PAGE)
    assert is_refused("mount", copy.store, copy.root)[0]
    assert not os.path.ismount(copy.root)
