"""Drives upsertfs as its users do: through a real mount, with ordinary files and commands."""

import contextlib
import csv
import errno
import io
import os
import pathlib
import re
import subprocess
import time

import pytest

REPOSITORY = pathlib.Path(__file__).resolve().parents[2]
BINARY = os.path.abspath(os.environ.get("UPSERTFS", REPOSITORY / "build/tools/upsertfs"))

# The counts of audit.csv that add up to a delivery's `rows`.
ROW_COUNTS = "inserted updated unchanged deleted delete_noops late duplicates rejected".split()

# Thresholds with which compaction runs all the time, and takes on the smallest batches.
EAGER = "segment=600,delta=1,trim=8,pause=20000"

csv.field_size_limit(1 << 30)


def upsertfs(*words, **options):
    """Runs the command to its end. The caller judges its status and its output, as bytes."""
    return subprocess.run([BINARY, *map(str, words)], capture_output=True, **options)


def parse_csv(text):
    return list(csv.reader(io.StringIO(text, newline=""), strict=True))


def format_csv(rows):
    """Spells rows as a view does: LF, and quotes only where they are needed."""

    def spell(field):
        return '"' + field.replace('"', '""') + '"' if re.search('[",\r\n]', field) else field

    return "".join((",".join(spell(str(field)) for field in row) or '""') + "\n" for row in rows)


def numbered(count, rest="x", start=0):
    """Data lines whose keys sort alike as text and as numbers: "000000,x", "000001,x" ..."""
    return "".join(f"{key:06},{rest}\n" for key in range(start, start + count))


def zstd(data):
    return subprocess.run(["zstd"], input=data, stdout=subprocess.PIPE, check=True).stdout


def counts(batch):
    """The counts of an audit line that are not zero."""
    names = [*ROW_COUNTS, "snapshot_deletes"]
    return {name: int(batch[name]) for name in names if int(batch[name])}


def wait_until(condition, seconds=60):
    """Polls for something that is due to happen by itself. The limit only ends a failing test."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "what the test waited for did not happen"
        time.sleep(0.005)


@contextlib.contextmanager
def raises_errno(*codes):
    with pytest.raises(OSError) as caught:
        yield
    assert errno.errorcode[caught.value.errno] in [errno.errorcode[code] for code in codes]


def thaw(name, folder):
    """Unpacks a store of tests/frozen as folder/store, and what it showed as folder/shown."""
    archive = REPOSITORY / f"tests/frozen/{name}.tar.zst"
    subprocess.run(["tar", "--extract", "--no-same-owner", "--file", archive], cwd=folder,
                   check=True)


def add_converter(folder, name, script):
    """Puts a shell script in a folder of converters, and gives the mount option for that."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return f"converters={folder}"


class Table:
    """A table's directory. Names are relative to it; `table / name` gives the full path."""

    def __init__(self, path):
        self.path = path

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, data, mode="wb"):
        """Opens, writes and closes from this process, so that the outcome raises OSError."""
        with open(self / name, mode) as file:
            file.write(data.encode() if isinstance(data, str) else data)

    def deliver(self, data, name="staging/a.csv", status="applied", mode="wb"):
        """Writes a file, checks that close and audit.csv both tell `status`, gives the batch."""
        refused = status in ("held", "failed")
        code = 0
        try:
            self.write(name, data, mode)
        except OSError as error:
            code = error.errno
        batch = self.last_batch()
        assert batch["status"] == status, batch["message"]
        assert code == (errno.EBADMSG if refused else 0)
        return batch

    def append(self, data, name="staging/a.csv", status="applied"):
        return self.deliver(data, name, status, "ab")

    def propose(self, data, name="review/a.csv"):
        return self.deliver(data, name, "proposed")

    def approve(self, name="a.csv"):
        (self / "review" / name).rename(self / "staging" / name)
        batch = self.last_batch()
        assert batch["status"] == "applied", batch["message"]
        return batch

    def define(self, schema, status="applied"):
        return self.deliver(schema, "schema.sql", status)

    def command(self, line):
        self.write("control", line + "\n")
        return self.last_batch()

    def shell(self, script, shell="bash"):
        """Runs a script in the table's directory. It must succeed; gives what it printed."""
        done = subprocess.run([shell, "-ec", script], cwd=self.path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def text(self, view="current.csv"):
        """Reads a whole file, and checks that its size was told exactly."""
        with open(self / view, "rb") as file:
            size_before = os.fstat(file.fileno()).st_size
            data = file.read()
            assert size_before <= len(data) <= os.fstat(file.fileno()).st_size, view
        return data.decode()

    def rows(self, view="current.csv"):
        """The view's records, header first."""
        return parse_csv(self.text(view))

    def dicts(self, view="current.csv"):
        header, *rows = self.rows(view) or [[]]
        return [dict(zip(header, row, strict=True)) for row in rows]

    def select(self, view, columns):
        """Some columns of a view: select("plan.csv", "id,load_action") is like ["1,insert"]."""
        return [",".join(row[name] for name in columns.split(",")) for row in self.dicts(view)]

    def last_batch(self):
        return self.dicts("audit.csv")[-1]

    def rejects(self):
        """The newest batch's rejected rows, like ["3,null_key"]."""
        return self.select("batches/latest/rejects.csv", "line,error")

    def reject_messages(self):
        return self.select("batches/latest/rejects.csv", "message")

    def names(self, directory="."):
        return sorted(os.listdir(self / directory))


class Mount:
    """A store and its daemon, in `folder`. As a context it starts, and then stops and checks."""

    running = set()

    def __init__(self, folder, thresholds="", options=None):
        self.thresholds = thresholds
        self.options = options
        self.trace = folder / "paths.log"
        self.store = folder / "store"
        self.root = folder / "tables"
        self.log = folder / "daemon.log"
        self.daemon = None
        # Patterns for the lines that the daemon may print. It logs each batch that it refuses.
        self.allowed_output = [r"^upsertfs: .*: batch \d+ (held|failed): "]
        self.root.mkdir(parents=True, exist_ok=True)
        self.trace.touch()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        if self.daemon:
            self.stop()
        self.check()

    def start(self, options=None, environment=None):
        """Mounts, with `options` for -o and with `environment` added to the daemon's."""
        options = options or self.options
        flags = ["-f", "-o", options] if options else ["-f"]
        tuning = {"UPSERTFS_THRESHOLDS": self.thresholds, "UPSERTFS_TRACE": str(self.trace)}
        with open(self.log, "wb") as log:
            self.daemon = subprocess.Popen(
                [BINARY, "mount", self.store, self.root, *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=os.environ | tuning | (environment or {}),
            )
        Mount.running.add(self.daemon)
        wait_until(lambda: self.daemon.poll() is not None or self.is_served())
        if self.daemon.poll() is not None:
            self.kill()
            pytest.fail(self.output())

    def is_served(self):
        """A dead mount is still a mount, and stat may be answered for it from a cache."""
        with contextlib.suppress(OSError):
            os.statvfs(self.root)
            return os.path.ismount(self.root)
        return False

    def stop(self):
        """Unmounts. The daemon must exit with 0, having printed nothing unexpected."""
        try:
            unmounted = upsertfs("unmount", self.root, timeout=120)
            assert unmounted.returncode == 0, unmounted.stderr.decode() + self.output()
            assert self.daemon.wait(timeout=120) == 0, self.output()
        finally:
            self.kill()
        unexpected = [
            line
            for line in self.output().splitlines()
            if not any(re.search(pattern, line) for pattern in self.allowed_output)
        ]
        assert not unexpected, self.output()

    def kill(self):
        """Ends the daemon as a crash would, and clears the dead mount."""
        self.daemon.kill()
        self.daemon.wait()
        Mount.running.discard(self.daemon)
        self.daemon = None
        subprocess.run(["fusermount3", "-uqz", self.root], stderr=subprocess.DEVNULL)

    def remount(self, options=None, environment=None):
        self.stop()
        self.start(options, environment)

    def run(self, verb, *words, environment=None):
        """Runs a command on the store, under the mount's thresholds."""
        tuning = {"UPSERTFS_THRESHOLDS": self.thresholds, "UPSERTFS_TRACE": str(self.trace)}
        return upsertfs(verb, self.store, *words, env=os.environ | tuning | (environment or {}))

    def upgrade(self):
        upgraded = self.run("upgrade")
        assert upgraded.returncode == 0, upgraded.stderr.decode()

    def compact(self):
        compacted = self.run("compact")
        assert compacted.returncode == 0, compacted.stderr.decode()

    def check(self):
        checked = upsertfs("check", self.store)
        assert checked.returncode == 0, (checked.stdout + checked.stderr).decode()

    def disk_used(self):
        sizes = []
        for path in self.store.rglob("*"):
            with contextlib.suppress(FileNotFoundError):
                sizes.append(path.stat().st_blocks * 512)
        return sum(sizes)

    def output(self):
        return self.log.read_text(errors="replace")

    def paths_taken(self):
        """Which paths of large loads and of compaction have run since this was last asked."""
        paths = set(self.trace.read_text().splitlines())
        self.trace.write_text("")
        return paths

    def table(self, schema=None, name="t"):
        """Makes a table. Defining it is its batch 1."""
        table = Table(self.root / name)
        table.path.mkdir()
        if schema is not None:
            table.define(schema)
        return table
