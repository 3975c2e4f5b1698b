"""Formats: an upgrade is all or nothing, and a store that this release cannot read is refused."""

import errno
import itertools
import os
import random
import shutil

import pytest
import workload
from disk_shim import Shim, cut_power
from harness import Mount, counts, numbered, thaw, upsertfs


@pytest.fixture(params=["format-1", "format-2"])
def old(request, tmp_path):
    """An unmounted store of an earlier format. Its upgrade takes several transactions."""
    thaw(request.param, tmp_path)
    return Mount(tmp_path, "spill=100000")


def observe(mount):
    with mount:
        return workload.observe(mount.root)


def version(mount):
    return int((mount.store / "format").read_text().split()[3])


def upgrade_under(shim, mount):
    tuning = {"UPSERTFS_THRESHOLDS": mount.thresholds}
    return upsertfs("upgrade", mount.store, env=os.environ | tuning | shim.environment)


def test_it_says_what_it_did_and_a_second_does_nothing(old):
    said = b"upgraded from format %d to format 3\n" % version(old)
    assert upsertfs("upgrade", old.store).stdout == said
    records = (old.store / "data.mdb").read_bytes()
    again = upsertfs("upgrade", old.store)
    assert (again.returncode, again.stdout) == (0, b"the store has format 3 already\n")
    assert (old.store / "data.mdb").read_bytes() == records


def test_a_mounted_store_is_refused(old):
    with old:
        done = upsertfs("upgrade", old.store)
    assert (done.returncode, f"unmount {old.root} first" in done.stderr.decode()) == (1, True)


def test_large_tables_deltas_and_proposals_come_through(old):
    with old:
        table = old.table("PRIMARY KEY id")
        table.deliver("id,v\n" + numbered(60_000, "the same long value in each row"))
        table.append("id,v\n" + "".join(numbered(1, "new", key) for key in range(0, 60_000, 500)))
        table.propose("id,v\n000001,proposed\n")
        before = workload.observe(old.root)
    old.upgrade()
    with old:
        assert workload.observe(old.root) == before
        assert counts(table.approve()) == {"updated": 1}
        table.command("undo 2")
        assert len(table.dicts()) == 121


def test_a_plan_is_still_good_once_its_definition_is_back(old):
    with old:
        table = old.table("PRIMARY KEY id")
        table.propose("id,v\n1,a\n")
    old.upgrade()
    with old:
        table.define("PRIMARY KEY id WITH (trim = true)")
        table.define("PRIMARY KEY id")
        assert counts(table.approve()) == {"inserted": 1}


@pytest.mark.slow
@pytest.mark.parametrize("error", [0, errno.EIO], ids=["killed", "failing"])
def test_whichever_call_it_stops_at_the_store_is_whole(old, tmp_path, error):
    before = observe(old)
    shutil.copytree(old.store, tmp_path / "original")
    first, versions = version(old), set()
    shim = Shim(old.store)
    for call in itertools.count(1):
        shutil.rmtree(old.store)
        shutil.copytree(tmp_path / "original", old.store)
        shim.fail_call(call, error)
        done = upgrade_under(shim, old)
        if not shim.disarm():
            break
        old.check()  # which may not write, and so cannot finish anything
        assert observe(old) == before
        assert not (old.store / "data.mdb.new").exists()
        if done.returncode == 0 or b"nothing was upgraded" in done.stderr:
            assert version(old) == (first if done.returncode else 3)
        versions.add(version(old))
        old.upgrade()
    assert versions == {first, 3}


@pytest.mark.slow
@pytest.mark.parametrize("share", [0, 0.5], ids=["none survives", "half survives"])
def test_a_power_cut_leaves_the_store_whole(old, share):
    before = observe(old)
    shim = Shim(old.store, keeps_journal=True)
    assert upgrade_under(shim, old).returncode == 0
    dice = random.Random(1)
    for _ in cut_power(shim.journal, shim.journal.calls(), old.store,
                       lambda: dice.random() < share):
        assert observe(old) == before
    assert version(old) == 3


def test_a_damaged_store_stays_as_it_is(old):
    (source,) = (old.store / "sources").iterdir()
    source.write_bytes(source.read_bytes()[::-1])
    before = version(old)
    done = upsertfs("upgrade", old.store)
    assert done.returncode == 1
    assert b"nothing was upgraded: the store is damaged: sources/" in done.stderr
    assert (version(old), list(old.store.glob("*.new"))) == (before, [])


@pytest.mark.parametrize(
    "text, cause",
    [
        ("format 4\n", "has format version 4, and this upsertfs knows"),
        ("format 3\nincompatible features 0x8\n", "features that this upsertfs does not know"),
        ("format 3\nincompatible features 0x1\n", 'the file "format" is another store'),
    ],
)
def test_a_store_that_cannot_be_read_is_refused_and_left_alone(mount, text, cause):
    mount.stop()
    marker = mount.store / "format"
    line = marker.read_text()
    before = (mount.store / "data.mdb").read_bytes()
    marker.write_text("upsertfs store, " + text)
    for verb in "status", "compact", "upgrade":
        done = upsertfs(verb, mount.store)
        assert (done.returncode, cause in done.stderr.decode()) == (1, True)
    assert (mount.store / "data.mdb").read_bytes() == before
    marker.write_text(line)


def test_an_unknown_compatible_feature_is_ignored_and_kept(mount, table, tmp_path):
    mount.stop()
    text = "upsertfs store, format 3\ncompatible features 0x8\n"
    (mount.store / "format").write_text(text)
    mount.start()
    table.deliver("id,v\n1,a\n")
    assert upsertfs("backup", mount.store, tmp_path / "copy").returncode == 0
    assert (tmp_path / "copy/format").read_text() == text
