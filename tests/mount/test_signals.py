"""Signals to a process that is waiting for the daemon."""

import contextlib
import pathlib
import signal
import subprocess
import sys
import time

import pytest
from harness import REPOSITORY, wait_until

pytestmark = pytest.mark.threads

# Runs its first argument, waits for a line, and runs its second. Calls go straight to the kernel,
# since Python would hide an EINTR by trying again.
CLIENT = """
import ctypes, os, resource, signal, sys
libc = ctypes.CDLL(None, use_errno=True)
def call(name, *arguments):
    assert getattr(libc, name)(*arguments) >= 0, os.strerror(ctypes.get_errno())
def written(name, data, flags=os.O_TRUNC):
    fd = os.open(name, os.O_WRONLY | os.O_CREAT | flags)
    os.write(fd, data)
    return fd
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for number in signal.SIGINT, signal.SIGQUIT:
    signal.signal(number, signal.SIG_DFL)
for number in signal.SIGALRM, signal.SIGCHLD, signal.SIGUSR1:
    signal.signal(number, lambda *_: None)
signal.siginterrupt(signal.SIGUSR1, False)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
exec(sys.argv[1])
print(flush=True)
sys.stdin.readline()
print(flush=True)
exec(sys.argv[2])
"""

ROWS = b"id,v\n1,new\n"

# What to prepare, the call that then waits for its own commit, and the table's rows after it.
CHANGES = {
    "close": (f"fd = written('staging/b.csv', {ROWS})", "call('close', fd)", ["1,new"]),
    "fsync": (
        "fd = written('staging/a.csv', b'1,new\\n', os.O_APPEND)",
        "call('fsync', fd)",
        ["1,new"],
    ),
    "rename": (
        f"os.close(written('staging/.part', {ROWS}))",
        "call('rename', b'staging/.part', b'staging/b.csv')",
        ["1,new"],
    ),
    "command": ("fd = written('control', b'')", "call('write', fd, b'restore 1\\n', 10)", []),
}

# What to prepare, and a call that then waits for the delivery of staging/a.csv.
WAITS = {
    "lookup": ("", "os.stat('current.csv')"),
    "getattr": ("fd = os.open('audit.csv', os.O_RDONLY)", "os.fstat(fd)"),
    "readdir": ("fd = os.open('staging', os.O_RDONLY)", "os.listdir(fd)"),
    "read": ("fd = os.open('staging/a.csv', os.O_RDONLY)", "os.read(fd, 9)"),
    "open": (
        "fd = os.open('staging/.kept', os.O_RDONLY)",
        "os.open(f'/proc/self/fd/{fd}', os.O_WRONLY | os.O_TRUNC)",
    ),
    "truncate": ("fd = os.open('staging/.kept', os.O_WRONLY)", "os.ftruncate(fd, 0)"),
    "command": ("fd = written('control', b'')", "os.write(fd, b'restore 1\\n')"),
    "rmdir": ("os.chdir('..')", "os.rmdir('t')"),
}


class Client:
    def __init__(self, table, preparation, action):
        self.process = subprocess.Popen(
            [sys.executable, "-Ic", CLIENT, preparation, action],
            cwd=table.path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        assert self.process.stdout.readline()

    def act(self):
        """Returns once it is asleep in its action, and the daemon has had time to read that."""
        self.process.stdin.write(b"\n")
        assert self.process.stdout.readline()
        status = pathlib.Path(f"/proc/{self.process.pid}/status")
        wait_until(lambda: "\nState:\tR" not in status.read_text())
        time.sleep(0.1)

    def kill(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        assert self.process.wait(timeout=30) == -number

    def pester(self):
        """Sends harmless signals, for long enough that the daemon looks at them several times."""
        for _ in range(10):
            for number in "SIGALRM SIGCHLD SIGUSR1 SIGUSR2 SIGWINCH SIGPIPE".split():
                self.process.send_signal(getattr(signal, number))
            time.sleep(0.08)
        assert self.process.poll() is None


class Stall:
    """As a context, holds up the daemon's commits, like a load that takes as long as need be."""

    def __init__(self, path):
        self.path = path

    def __enter__(self):
        self.path.touch()

    def __exit__(self, *exception):
        self.path.unlink()

    def wait_for_commit(self):
        wait_until(lambda: self.path.stat().st_size)


@pytest.fixture(scope="module")
def stall_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("stall") / "stall.so"
    source = REPOSITORY / "tests/mount/stall.c"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    return library


@pytest.fixture
def stall(mount, table, stall_library, tmp_path):
    table.deliver("id,v\n1,old\n")
    table.write("staging/.kept", "kept")
    mount.remount(environment={"LD_PRELOAD": stall_library, "STALL": tmp_path / "stall"})
    return Stall(tmp_path / "stall")


@pytest.fixture
def client(table, stall):
    """Starts clients, and afterwards ends those that are left."""
    with contextlib.ExitStack() as stack:

        def start(preparation, action):
            started = Client(table, preparation, action)
            stack.enter_context(started.process)
            stack.callback(started.process.kill)
            return started

        yield start


@contextlib.contextmanager
def behind_a_delivery(table, stall):
    """Within it, staging/a.csv has had its last close and is being delivered."""
    with open(table / "staging/a.csv", "wb") as file:
        subprocess.run(["printf", ROWS], stdout=file, check=True)
        with stall:
            file.close()
            stall.wait_for_commit()
            yield


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_has_begun_outlives_its_process(table, stall, client, change):
    preparation, action, rows = CHANGES[change]
    victim = client(preparation, action)
    with stall:
        victim.act()
        stall.wait_for_commit()
        victim.kill()
    assert table.select("current.csv", "id,v") == rows
    assert table.select("audit.csv", "status") == ["applied"] * 3


@pytest.mark.parametrize("wait", WAITS)
def test_a_process_can_be_killed_behind_a_delivery_and_changes_nothing(table, stall, client, wait):
    victim = client(*WAITS[wait])
    with behind_a_delivery(table, stall):
        victim.act()
        victim.kill()
    assert (table.text(), table.text("staging/.kept")) == (ROWS.decode(), "kept")
    assert table.select("audit.csv", "status") == ["applied"] * 3


@pytest.mark.parametrize("action", ["signal.pause()", "os.close(os.dup(fd))"])
def test_a_writer_can_be_killed_behind_a_delivery_and_is_held(table, stall, client, action):
    victim = client("fd = written('staging/b.csv', b'id,v\\n2,ha')", action)
    with behind_a_delivery(table, stall):
        victim.act()
        victim.kill()
    assert table.select("audit.csv", "file,status")[3:] == ["staging/b.csv,held"]
    assert (table.text(), table.text("review/b.csv")) == (ROWS.decode(), "id,v\n2,ha")


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM", "SIGINT", "SIGQUIT"])
def test_a_fatal_signal_works_after_a_harmless_one(table, stall, client, name):
    """The kernel tells the daemon only of the first."""
    victim = client(*WAITS["getattr"])
    with behind_a_delivery(table, stall):
        victim.act()
        victim.pester()
        victim.kill(getattr(signal, name))


@pytest.mark.parametrize("change", CHANGES)
def test_harmless_signals_change_no_outcome(table, stall, client, change):
    preparation, action, rows = CHANGES[change]
    survivor = client(preparation, action)
    with stall:
        survivor.act()
        stall.wait_for_commit()
        survivor.pester()
    assert survivor.process.wait() == 0
    assert table.select("current.csv", "id,v") == rows
    assert table.select("audit.csv", "status") == ["applied"] * 3


@pytest.mark.parametrize(
    "action, names", [("os.rmdir('../u')", ["t"]), ("os.rename('../u', '../v')", ["t", "v"])]
)
def test_a_table_that_a_killed_process_moved_loses_its_name(mount, stall, client, action, names):
    mount.table(name="u")
    victim = client("", action)
    with stall:
        victim.act()
        stall.wait_for_commit()
        victim.kill()
    wait_until(lambda: not (mount.root / "u").exists())
    assert sorted(path.name for path in mount.root.iterdir()) == names
