"""The fixtures that all mount tests share."""

import glob
import os
import secrets
import shutil
import subprocess
import tempfile
import threading

import hypothesis
import pytest

pytest.register_assert_rewrite("harness")

from harness import REPOSITORY, Mount  # noqa: E402

WATCHDOG = pytest.StashKey()

hypothesis.settings.register_profile(
    "mount",
    max_examples=int(os.environ.get("UPSERTFS_EXAMPLES", 40)),
    deadline=None,
    database=None,
    suppress_health_check=hypothesis.HealthCheck.all(),
)
hypothesis.settings.load_profile("mount")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    """An ordinary run repeats. A long one searches somewhere new, unless it is given a seed."""
    if os.environ.keys() & {"UPSERTFS_EXAMPLES", "UPSERTFS_KILLS"}:
        os.environ.setdefault("UPSERTFS_SEED", str(secrets.randbelow(10**9)))
    if config.option.hypothesis_seed is None:
        config.option.hypothesis_seed = os.environ.get("UPSERTFS_SEED", "1")


def pytest_sessionstart(session):
    if "UPSERTFS_SEED" in os.environ and not hasattr(session.config, "workerinput"):
        print(f"To repeat this run, set UPSERTFS_SEED={os.environ['UPSERTFS_SEED']}", flush=True)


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


@pytest.fixture(scope="session")
def days_ago(tmp_path_factory):
    """Gives the environment for a daemon whose calendar is some days behind."""
    library = tmp_path_factory.mktemp("past") / "past.so"
    source = REPOSITORY / "tests/mount/past.c"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    return lambda days: {"LD_PRELOAD": str(library), "DAYS_AGO": str(days)}


@pytest.fixture(scope="module")
def postgres():
    """Runs a client program against a cluster of its own, which has only a Unix socket."""
    programs = sorted(glob.glob("/usr/lib/postgresql/*/bin"))[-1]
    # The server refuses to run as root.
    owner = {"user": "nobody", "group": "nogroup"} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="upsertfs-") as folder:
        if owner:
            shutil.chown(folder, **owner)
        environment = {"PGHOST": folder, "PGDATA": f"{folder}/data", "PGTZ": "Asia/Kolkata"}
        environment |= {"PGUSER": "test", "PGDATABASE": "postgres"}

        def run(program, *words, **options):
            return subprocess.run([f"{programs}/{program}", *words], env=environment, cwd="/",
                                  check=True, stdout=subprocess.PIPE, **options).stdout

        run("initdb", "--username=test", "--auth=trust", "--locale=C.UTF-8", "--no-sync", **owner)
        settings = f"-c listen_addresses='' -c unix_socket_directories={folder} -c fsync=off"
        run("pg_ctl", "start", "--log", f"{folder}/log", "--options", settings, **owner)
        try:
            yield run
        finally:
            run("pg_ctl", "stop", "--mode=immediate", **owner)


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
