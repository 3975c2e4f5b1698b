"""The fixtures that all mount tests share."""

import shutil
import threading

import pytest

pytest.register_assert_rewrite("harness")

from harness import Mount  # noqa: E402

WATCHDOG = pytest.StashKey()


@pytest.fixture
def mount(tmp_path):
    """A fresh store, mounted. Afterwards it must unmount quietly and pass `upsertfs check`."""
    with Mount(tmp_path) as mounted:
        yield mounted
    shutil.rmtree(mounted.store)


@pytest.fixture
def table(mount):
    """An empty table whose key is the text column `id`."""
    return mount.table("PRIMARY KEY id")


def pytest_timeout_set_timer(item, settings):
    """A call that waits for a stuck daemon ignores pytest's alarm, until that daemon is gone."""

    def kill_daemons():
        for daemon in list(Mount.running):
            daemon.kill()

    item.stash[WATCHDOG] = threading.Timer(settings.timeout + 1, kill_daemons)
    item.stash[WATCHDOG].daemon = True
    item.stash[WATCHDOG].start()


def pytest_timeout_cancel_timer(item):
    if WATCHDOG in item.stash:
        item.stash[WATCHDOG].cancel()
