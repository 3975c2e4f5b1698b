"""The daemon is killed, stopped, or started twice."""

import contextlib
import errno
import os
import random
import shutil
import signal
import threading

import pytest
import workload
from disk_shim import Shim
from harness import EAGER, Mount, counts, numbered, raises_errno, upsertfs, wait_until

KILLS = int(os.environ.get("UPSERTFS_KILLS", 200))
SEED = int(os.environ.get("UPSERTFS_SEED", 1))
SHARES = 2


def run_until_killed(mount, done):
    """Goes on with the workload, and gives the number of steps that have been acknowledged."""
    for step in workload.STEPS[done:]:
        try:
            step(mount.root)
        except OSError as error:
            assert error.errno in (errno.ENOTCONN, errno.ECONNABORTED)
            break
        done += 1
    return done


def crash(mount, shim, done, dice):
    """Kills the daemon, at one of its calls to the disk or else at some moment."""
    timer = threading.Timer(dice.expovariate(1 / 0.02), mount.daemon.kill)
    if dice.random() < 0.7:
        shim.kill_at_call(dice.randint(1, 25))
    else:
        timer.start()
    done = run_until_killed(mount, done)
    timer.cancel()
    daemon = mount.daemon
    mount.kill()
    shim.disarm()
    assert daemon.returncode == -signal.SIGKILL, mount.output()
    return done


def crash_in_recovery(mount, shim, dice):
    shim.kill_at_call(dice.randint(1, 20))
    with contextlib.suppress(pytest.fail.Exception):
        mount.start(environment=shim.environment)
        mount.kill()
    shim.disarm()
    assert mount.output() == ""


@pytest.mark.slow
@pytest.mark.parametrize("share", range(SHARES))
def test_a_kill_leaves_the_last_acknowledged_state_or_the_next(tmp_path, share):
    with Mount(tmp_path / "rehearsal") as rehearsal:
        states = workload.rehearse(rehearsal.root)
    dice = random.Random(SEED * SHARES + share)
    mount = Mount(tmp_path, EAGER if share else "")
    shim = Shim(mount.store)
    done = 0
    with mount:
        mount.remount(environment=shim.environment)
        for _ in range(KILLS // SHARES):
            done = crash(mount, shim, done, dice)
            mount.check()
            if dice.random() < 0.25:
                crash_in_recovery(mount, shim, dice)
            mount.start(environment=shim.environment)
            done = workload.steps_done(workload.observe(mount.root), states, done)
            if done == len(workload.STEPS):
                mount.stop()
                mount.check()
                shutil.rmtree(mount.store)
                mount.start(environment=shim.environment)
                done = 0


def close_dead(descriptor):
    with raises_errno(errno.ENOTCONN):
        os.close(descriptor)


@pytest.mark.parametrize("count", [3, 100_000])
@pytest.mark.parametrize("keep", [os.fsync, lambda fd: os.close(os.dup(fd))], ids=["sync", "close"])
def test_an_unfinished_file_that_was_synced_or_closed_is_held(mount, table, keep, count):
    data = "id,v\n" + numbered(count)
    descriptor = os.open(table / "staging/a.csv", os.O_WRONLY | os.O_CREAT)
    os.write(descriptor, data.encode())
    keep(descriptor)
    mount.kill()
    close_dead(descriptor)
    mount.start()
    assert table.last_batch()["status"] == "held"
    assert (table.names("staging"), table.text("review/a.csv")) == ([], data)
    mount.remount()
    assert table.names("review") == ["a.csv"]
    assert counts(table.approve()) == {"inserted": count}


def test_an_unfinished_append_is_held_under_its_header(mount, table):
    table.deliver("id,v\n1,a\n")
    descriptor = os.open(table / "staging/a.csv", os.O_WRONLY | os.O_APPEND)
    os.write(descriptor, b"2,b\n3,unfini")
    os.fsync(descriptor)
    mount.kill()
    close_dead(descriptor)
    mount.start()
    assert table.text() == table.text("staging/a.csv") == "id,v\n1,a\n2,b\n"
    assert table.text("review/a.csv") == "id,v\n3,unfini"


def test_an_overwrite_that_was_never_synced_leaves_no_trace(mount, table):
    table.deliver("id,v\n1,a\n")
    descriptor = os.open(table / "staging/a.csv", os.O_WRONLY | os.O_TRUNC)
    os.write(descriptor, f"id,v\n{numbered(100_000)}".encode())
    mount.kill()
    close_dead(descriptor)
    mount.start()
    assert table.text() == table.text("staging/a.csv") == "id,v\n1,a\n"
    assert table.names("review") == os.listdir(mount.store / "sources") == []


def test_mounting_over_a_dead_mount_recovers(mount, table):
    table.deliver("id\n1\n")
    mount.daemon.kill()
    mount.daemon.wait()
    with raises_errno(errno.ENOTCONN):
        os.listdir(table.path)
    Mount.running.discard(mount.daemon)
    mount.start()
    assert table.text() == "id\n1\n"


def test_a_second_mount_is_refused(mount, table, tmp_path):
    second = upsertfs("mount", mount.store, tmp_path / "second")
    assert second.returncode == 1
    assert str(mount.root).encode() in second.stderr
    table.deliver("id\n1\n")


def test_sigterm_finishes_the_batch_in_hand_and_unmounts(mount, table):
    with open(table / "staging/a.csv", "w") as file:
        file.write("id,v\n" + numbered(200_000))
        file.flush()
        mount.daemon.terminate()
    assert mount.daemon.wait() == 0
    wait_until(lambda: not os.path.ismount(mount.root))
    mount.kill()
    mount.start()
    assert counts(table.last_batch()) == {"inserted": 200_000}
    assert table.last_batch()["status"] == "applied"
