"""Random operations from several processes at once, some of which are killed. None may hang."""

import errno
import multiprocessing
import os
import random
import re
import signal

import pytest
from harness import numbered, parse_csv

pytestmark = pytest.mark.threads

SEED = int(os.environ.get("UPSERTFS_SEED", 1))
PROCESSES, STEPS, KILLS = 6, 600, 10
STALL_SECONDS = 60  # with no step done by any process; it only ends a failing test

NAMES = [
    *(f"staging/{stem}{suffix}" for stem in "ab" for suffix in [".csv", ".done", ".csv.done"]),
    "staging/.part",
    "review/a.csv",
]

# What an operation may meet when others are at work on the same names.
EXPECTED = {errno.ENOENT, errno.EBUSY, errno.EBADMSG, errno.EAGAIN, errno.ESTALE}


class Worker:
    """Each method is one operation."""

    OPERATIONS = "create write write append append truncate rename unlink read hold".split()

    def __init__(self, table, seed):
        self.table = table
        self.dice = random.Random(seed)
        self.held = []

    def path(self):
        return self.table / self.dice.choice(NAMES)

    def rows(self):
        """A few of them are too many for a small batch."""
        return numbered(40_000 if self.dice.random() < 0.02 else 5).encode()

    def put(self, flags, data):
        fd = os.open(self.path(), os.O_WRONLY | os.O_CREAT | flags)
        try:
            os.write(fd, data)
            if self.dice.random() < 0.2:
                os.fsync(fd)
        finally:
            os.close(fd)

    def create(self):
        self.put(0, b"")

    def write(self):
        self.put(os.O_TRUNC, b"id,v\n" + self.rows())

    def append(self):
        self.put(os.O_APPEND, self.rows())

    def truncate(self):
        os.truncate(self.path(), self.dice.choice([0, len("id,v\n")]))

    def rename(self):
        os.rename(self.path(), self.path())

    def unlink(self):
        os.unlink(self.path())

    def read(self):
        self.path().read_bytes()
        parse_csv(self.table.text())

    def hold(self):
        """Opens a file and leaves it so, or closes one that was left."""
        if len(self.held) > 1:
            os.close(self.held.pop(0))
            return
        flags = self.dice.choice([os.O_RDONLY, os.O_RDONLY, os.O_RDWR, os.O_WRONLY | os.O_APPEND])
        self.held.append(os.open(self.path(), flags))
        if flags & os.O_APPEND:
            os.write(self.held[-1], self.rows())


def work(table, seed, steps_done, kill_after):
    worker = Worker(table, seed)
    if kill_after:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, kill_after)
    for _ in range(STEPS):
        try:
            getattr(worker, worker.dice.choice(Worker.OPERATIONS))()
        except OSError as error:
            if error.errno not in EXPECTED:
                raise
        steps_done.value += 1


def finishes(process, steps_done):
    before = None
    while process.is_alive() and before != steps_done.value:
        before = steps_done.value
        process.join(STALL_SECONDS)
    return not process.is_alive()


@pytest.mark.parametrize("options", ["", "WITH (done_marker = '.done')"])
def test_random_operations_from_several_processes(mount, options):
    print(f"UPSERTFS_SEED={SEED} repeats the operations, though not how they interleave")
    table = mount.table(f"PRIMARY KEY id {options}")
    table.deliver("id,v\n", "review/first.csv", "proposed")
    table.approve("first.csv")
    dice = random.Random(SEED)
    context = multiprocessing.get_context("fork")
    steps_done = context.RawValue("Q")
    lives = [0] * PROCESSES + [dice.uniform(0.01, 2) for _ in range(KILLS)]
    processes = [
        context.Process(target=work, args=(table, dice.random(), steps_done, life))
        for life in lives
    ]
    for process in processes:
        process.start()

    has_hung = not all(finishes(process, steps_done) for process in processes)
    if has_hung:
        mount.kill()  # which fails every request that is waiting
    for process in processes:
        process.kill()
        process.join()
    assert not has_hung, mount.output()
    assert {process.exitcode for process in processes} <= {0, -signal.SIGALRM}, mount.output()
    assert "applied" in table.select("audit.csv", "status")[3:]
    assert all(re.fullmatch(r"\d{6}|id", key) for key in table.select("current.csv", "id"))
