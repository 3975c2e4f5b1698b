"""Runs upsertfs-delta and the manual's recipes, and compares what they make with the table."""

import collections
import contextlib
import datetime
import decimal
import re
import subprocess

import pyarrow
from deltalake import DeltaTable, QueryBuilder
from deltalake.exceptions import TableNotFoundError
from harness import REPOSITORY, wait_until

PROGRAM = REPOSITORY / "tools/delta/upsertfs-delta"


def recipes(heading):
    """The blocks of code under a heading of the manual, but for those that name no language."""
    section = (REPOSITORY / "docs/lake.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    return re.findall(r"^```\w+\n(.*?)^```", section, re.MULTILINE | re.DOTALL)


def put_object(name, data):
    data = data.encode() if isinstance(data, str) else data
    subprocess.run(["rclone", "rcat", f"lake:landing/{name}"], input=data, check=True)


def fetch_objects(mount):
    """Runs the recipe for S3 in, and gives its exit status."""
    return subprocess.run(["sh", "-c", *recipes("S3 in")], cwd=mount.root).returncode


def spell(value):
    """A typed value as a view shows it."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{decimal.Decimal(repr(value)).normalize():f}"
        case decimal.Decimal():
            return f"{value:f}"
        case datetime.datetime():
            assert value.utcoffset() == datetime.timedelta(0)
            text = value.replace(tzinfo=None).isoformat(" ")
            return text.rstrip("0") if value.microsecond else text
    assert value != "", "an empty value must be null"
    return str(value)


def bag(rows):
    """Rows to be compared in any order, duplicates counted, and missing columns as empty."""
    return collections.Counter(
        frozenset((name, text) for name, text in row.items() if text) for row in rows
    )


class Delta:
    """A Delta table, and the publishers that write to it."""

    def __init__(self, uri, path=None):
        """`path` is where an S3 server keeps the table, for the test to read it there."""
        self.uri = str(uri)
        self.path = str(path or uri)

    def open(self, version=None):
        return DeltaTable(self.path, version=version)

    def version(self):
        with contextlib.suppress(TableNotFoundError):
            return self.open().version()

    def batch(self, application="upsertfs"):
        with contextlib.suppress(TableNotFoundError):
            return self.open().transaction_version(application)

    def read(self, version=None):
        query = QueryBuilder().register("t", self.open(version)).execute("SELECT * FROM t")
        rows = pyarrow.table(query.read_all()).to_pylist()
        return bag({name: spell(value) for name, value in row.items()} for row in rows)

    def types(self):
        return {field.name: field.type.type for field in self.open().schema().fields}

    def run(self, table, *options):
        command = [PROGRAM, table.path, self.uri, *options]
        return subprocess.run(command, capture_output=True, text=True)

    def publish(self, table, *options):
        """Publishes once, checks the outcome against the table, and gives what it said it did."""
        done = self.run(table, *options)
        assert done.returncode == 0, done.stderr
        if "--shard" not in options:
            self.assert_equals(table)
        return done.stdout.strip().partition(": ")[2]

    def refusal(self, table, *options):
        """Gives the one line of a publisher that must fail and commit nothing."""
        before = self.version()
        done = self.run(table, *options)
        assert (done.returncode, done.stdout, self.version()) == (1, "", before), done.stderr
        (line,) = done.stderr.splitlines()
        return line

    @contextlib.contextmanager
    def following(self, table, *options):
        """Runs a publisher with --follow, and in the end kills it."""
        command = [PROGRAM, table.path, self.uri, "--follow", "--interval=0.01", *options]
        with subprocess.Popen(command) as publisher:
            try:
                yield publisher
                assert publisher.poll() is None
            finally:
                publisher.kill()

    def wait_for(self, table, publisher, application="upsertfs"):
        newest = int(table.last_batch()["batch"])
        wait_until(lambda: publisher.poll() is not None or self.batch(application) == newest, 180)

    def assert_equals(self, table):
        assert self.read() == bag(table.dicts())
        assert sorted(self.types()) == sorted(table.rows()[0])
        assert self.batch() == int(table.last_batch()["batch"])

    def assert_holds(self, **shards):
        rows = [row | {"_shard": name} for name, table in shards.items() for row in table.dicts()]
        assert self.read() == bag(rows)

    def assert_every_version_is_a_batch(self, table):
        numbers = []
        for version in range(self.version() + 1):
            numbers.append(self.open(version).transaction_version("upsertfs"))
            assert self.read(version) == bag(table.dicts(f"batches/{numbers[-1]}/current.csv"))
        assert numbers == sorted(set(numbers))
