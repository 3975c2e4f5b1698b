"""A real sftp client is killed during an upload, which is then resumed or sent again."""

import collections
import contextlib
import os
import random
import subprocess

import pytest
from harness import wait_until

SERVER = "/usr/lib/openssh/sftp-server"
SCHEMAS = {
    "keyed": "PRIMARY KEY id",
    "snapshot": "PRIMARY KEY id WITH (load = 'snapshot')",
    "append-only": "CREATE TABLE t ()",
}
KILLS = 20


def dump(rng):
    """About 3 MB. Rows differ in length, so a block may end anywhere in one."""
    keys = range(10**5)
    rows = (f"{key:07},{'n' * rng.randrange(25)},{rng.randrange(10**6)}.50\n" for key in keys)
    return "id,name,amount\n" + "".join(rows)


def start_sftp(command, *options):
    """The server has a session of its own, as it has a machine: it outlives its client."""
    client = subprocess.Popen(
        ["sftp", "-q", "-b", "-", *options, "-D", f"setsid {SERVER}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    client.stdin.write(command.encode())
    client.stdin.close()
    return client


def size_of(path):
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def kill_an_upload(table, source, target, size):
    """Gives the batch of what arrived."""
    batches = len(table.dicts("audit.csv"))
    client = start_sftp(f"put {source} {target}\n", "-l", "200000", "-B", "32768", "-R", "2")
    try:
        wait_until(lambda: size_of(target) >= size or client.poll() is not None)
    finally:
        client.kill()
        client.wait()
    wait_until(lambda: len(table.dicts("audit.csv")) > batches)
    return table.last_batch()


@pytest.mark.slow
@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_killed_upload_ends_with_the_right_table(mount, tmp_path, kind):
    mount.allowed_output.append("finishing a file")
    rng = random.Random(os.environ.get("UPSERTFS_SEED", "1") + kind)
    source = tmp_path / "dump.csv"
    yesterday, today = dump(rng), dump(rng)
    source.write_text(today)
    outcomes = collections.Counter()
    for number in range(KILLS):
        table = mount.table(SCHEMAS[kind], f"t{number}")
        table.deliver(yesterday, "staging/yesterday.csv")
        target = table / "staging/today.csv"

        cut = kill_an_upload(table, source, target, rng.randrange(1, len(today) * 9 // 10))
        arrived = table.text(f"batches/{cut['batch']}/source")
        assert today.startswith(arrived)
        if cut["status"] == "applied":
            assert arrived.endswith("\n")
        else:
            assert table.text() == yesterday
        outcomes[cut["status"] if arrived != today else "complete"] += 1

        # A held file leaves nothing to resume. The client then fails, and starts over.
        if number % 2 or start_sftp(f"reput {source} {target}\n").wait() != 0:
            assert start_sftp(f"put {source} {target}\n").wait() == 0
        kept = yesterday + today.partition("\n")[2] if kind == "append-only" else today
        assert table.text() == kept
        table.write("control", f"drop t{number}\n")
    print(kind, dict(outcomes))
    assert outcomes["held"] > KILLS // 2


@pytest.mark.parametrize("kind", SCHEMAS)
@pytest.mark.parametrize("cut", ["0000020,", "\n"], ids=["within a row", "after a row"])
def test_reput_goes_on_from_a_cut_that_was_applied(mount, tmp_path, kind, cut):
    table = mount.table(SCHEMAS[kind])
    source = tmp_path / "dump.csv"
    source.write_text(data := dump(random.Random(1)))
    table.deliver(data[: data.index(cut, 100) + len(cut)])
    assert start_sftp(f"reput {source} {table / 'staging/a.csv'}\n").wait() == 0
    assert table.text() == table.text("staging/a.csv") == data
