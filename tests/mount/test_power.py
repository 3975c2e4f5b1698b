"""Power cuts: the daemon's calls to the disk are recorded, and replayed without the unsynced."""

import bisect
import os
import random
import re

import pytest
import workload
from disk_shim import Kind, Shim, cut_power
from harness import Mount, numbered, upsertfs, wait_until

pytestmark = pytest.mark.slow

SEED = int(os.environ.get("UPSERTFS_SEED", 1))


class Recording:
    """A run of the workload, with the journal's size at each acknowledgement."""

    def __init__(self, folder):
        self.acknowledgements = []
        with Mount(folder, "segment=40000") as mount:
            self.journal = start_recording(mount)
            self.states = workload.rehearse(mount.root, self.acknowledge)
            wait_for_compression(mount)
        self.calls = list(self.journal.calls())

    def acknowledge(self):
        self.acknowledgements.append(self.journal.size())

    def replay(self, folder, calls, survives):
        mount = Mount(folder)
        for position in cut_power(self.journal, calls, mount.store, survives):
            acknowledged = bisect.bisect_right(self.acknowledgements, position)
            with mount:
                workload.steps_done(workload.observe(mount.root), self.states, acknowledged)


def start_recording(mount):
    mount.stop()
    shim = Shim(mount.store, keeps_journal=True)
    mount.start(environment=shim.environment)
    return shim.journal


def wait_for_compression(mount):
    """Until then, some file of the store starts with the header that was delivered."""

    def is_raw(path):
        try:
            return path.read_bytes().startswith(b"id,")
        except FileNotFoundError:
            return True

    wait_until(lambda: not any(map(is_raw, (mount.store / "sources").iterdir())))


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("recording"))


@pytest.mark.parametrize("share", [0, 0.5], ids=["none survives", "half survives"])
def test_a_power_cut_leaves_the_last_acknowledged_state_or_the_next(recording, tmp_path, share):
    dice = random.Random(SEED)
    recording.replay(tmp_path, recording.calls, lambda: dice.random() < share)


@pytest.mark.parametrize(
    "kind, path",
    [
        (Kind.SYNC, "data.mdb"),
        (Kind.WRITE_THROUGH, "data.mdb"),
        (Kind.SYNC, r"sources/\d+"),
        (Kind.SYNC, "sources"),
        (Kind.SYNC, r"segment-\d+"),
        (Kind.SYNC, r"\."),
    ],
    ids=["pages", "meta page", "delivered file", "its name", "segment", "segment's name"],
)
def test_the_replay_fails_when_a_sync_is_dropped(recording, tmp_path, kind, path):
    def weaken(call):
        if call.kind != kind or not re.fullmatch(path, call.path):
            return call
        return call._replace(kind=Kind.WRITE)  # which, for a sync, writes nothing

    calls = [weaken(call) for call in recording.calls]
    calls = [call for call in calls if call.kind != Kind.WRITE or call.data]
    assert calls != recording.calls
    with pytest.raises((AssertionError, pytest.fail.Exception), match="damaged|acknowledged steps"):
        recording.replay(tmp_path, calls, lambda: False)


@pytest.mark.parametrize("count", [3, 100_000])
def test_a_file_is_applied_or_in_review_once_any_close_has_succeeded(mount, table, count):
    data = "id,v\n" + numbered(count)
    journal = start_recording(mount)
    with open(table / "staging/a.csv", "w") as file:
        file.write(data)
        file.flush()
        os.close(os.dup(file.fileno()))
        acknowledgement = journal.size()
    mount.stop()

    places = set()
    for position in cut_power(journal, journal.calls(), mount.store, lambda: False):
        if position >= acknowledgement:
            with mount:
                place = "review" if table.names("review") else "staging"
                assert table.text(f"{place}/a.csv") == data
                assert (table.text() == data) == (place == "staging")
                places.add(place)
    assert places == {"review", "staging"}


def test_a_power_cut_while_compacting_loses_nothing(mount, table):
    table.deliver("id,v\n" + numbered(50_000, "old"))
    table.deliver("id,v\n" + numbered(50_000, "new"))
    table.command("expire 3")
    before = workload.observe(mount.root)
    mount.stop()
    shim = Shim(mount.store, keeps_journal=True)
    assert upsertfs("compact", mount.store, env=os.environ | shim.environment).returncode == 0
    dice = random.Random(SEED)
    journal = shim.journal
    for _ in cut_power(journal, journal.calls(), mount.store, lambda: dice.random() < 0.5):
        with mount:
            assert workload.observe(mount.root) == before
