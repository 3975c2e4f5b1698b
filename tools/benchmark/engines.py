"""The four ways to keep the table, each driven as a cron job would: a process for each file."""

import os
import shutil
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from .data import MARKER, SEQUENCE, Shape, sql_string
from .measure import Peak, disk_used, shell, wait_until_idle, watching_heap

# Compaction starts within two seconds of a large delivery. The peers rest as long, because a
# virtual machine hands back memory that has just been freed more quickly than any other.
REST_SECONDS = 2.2


class Engine(ABC):
    name: str

    def __init__(self, shape: Shape, directory: Path) -> None:
        self.shape = shape
        self.directory = directory
        self.names = [column.name for column in shape.columns]
        self.peak = Peak()
        directory.mkdir()

    @abstractmethod
    def load(self, file: Path) -> None:
        """Dedupes and upserts a file, durably."""

    @abstractmethod
    def export_command(self) -> list[str]:
        """A command that prints the table as CSV, in key order."""

    def load_large(self, file: Path) -> None:
        self.load(file)

    def count_lines(self) -> None:
        shell('"$@" | wc -l', *self.export_command())

    def export(self, file: Path) -> None:
        with file.open("wb") as out:
            subprocess.run(self.export_command(), check=True, stdout=out)

    def settle(self) -> None:
        """Lets work that is left over end, so that it slows nobody's next step."""
        os.sync()
        time.sleep(REST_SECONDS)

    def disk_used(self) -> int:
        return disk_used(self.directory)

    def close(self) -> None:
        shutil.rmtree(self.directory)


class Peer(Engine):
    @abstractmethod
    def load_command(self, file: Path) -> list[str]:
        ...

    def load(self, file: Path) -> None:
        subprocess.run(self.load_command(file), check=True, stdout=subprocess.DEVNULL)

    def load_large(self, file: Path) -> None:
        with subprocess.Popen(self.load_command(file), stdout=subprocess.DEVNULL) as process:
            with watching_heap(process.pid, self.peak):
                if process.wait():
                    raise RuntimeError(f"{self.name} could not load {file}")

    def differences(self, old: str, new: str, operator: str) -> str:
        return " OR ".join(f"{old}.{column.name} {operator} {new}.{column.name}"
                           for column in self.shape.values)


class DuckDB(Peer):
    """Typed columns and no index. After the first load, a join drops stale rows before a MERGE."""

    name = "DuckDB"

    def __init__(self, shape: Shape, directory: Path) -> None:
        super().__init__(shape, directory)
        self.command = ["duckdb", str(directory / "orders.duckdb"), "-c"]
        self.has_table = False

    def reader(self, file: Path) -> str:
        types = "".join(f"{column.name}: '{column.type}', " for column in self.shape.columns)
        reader, options = (
            ("read_json", "format = 'newline_delimited'") if file.suffix == ".jsonl" else
            ("read_csv", "header = true, auto_detect = false, quote = '\"', escape = '\"'"))
        return f"{reader}({sql_string(file)}, {options}, columns = {{{types} {MARKER}: 'int'}})"

    def load_command(self, file: Path) -> list[str]:
        key = self.shape.key_list
        newest = f"row_number() OVER (PARTITION BY {key} ORDER BY {SEQUENCE} DESC) = 1"
        had_table, self.has_table = self.has_table, True
        if not had_table:
            return [*self.command, f"""
                CREATE TABLE t AS SELECT * EXCLUDE {MARKER} FROM {self.reader(file)}
                QUALIFY {newest} AND {MARKER} = 0"""]
        changes = ", ".join(f"{name} = s.{name}" for name in self.names[len(self.shape.key):])
        same_key = " AND ".join(f"t.{each.name} = f.{each.name}" for each in self.shape.key)
        return [*self.command, f"""
            MERGE INTO t USING (
                FROM (SELECT f.* FROM {self.reader(file)} f LEFT JOIN t ON {same_key}
                      WHERE t.{SEQUENCE} IS NULL OR f.{SEQUENCE} > t.{SEQUENCE})
                QUALIFY {newest}) s
            USING ({key})
            WHEN MATCHED AND s.{MARKER} = 1 THEN DELETE
            WHEN MATCHED AND ({self.differences("t", "s", "IS DISTINCT FROM")})
                THEN UPDATE SET {changes}
            WHEN NOT MATCHED AND s.{MARKER} = 0
                THEN INSERT VALUES ({", ".join("s." + name for name in self.names)})"""]

    def export_command(self) -> list[str]:
        return [*self.command, f"COPY (FROM t ORDER BY {self.shape.key_list})"
                               " TO '/dev/stdout' (HEADER)"]


class Polars(Peer):
    """See polars_table.py."""

    name = "Polars"

    def export_command(self) -> list[str]:
        return [os.environ["PEERS_PYTHON"], "-P", str(Path(__file__).with_name("polars_table.py")),
                str(self.directory), self.shape.key_list.replace(" ", ""), SEQUENCE, MARKER]

    def load_command(self, file: Path) -> list[str]:
        columns = [f"{column.name}:{column.type}" for column in self.shape.columns]
        return [*self.export_command(), str(file), *columns, f"{MARKER}:int"]


class SQLite(Peer):
    """WITHOUT ROWID, WAL, synchronous=FULL, a 1 GB cache, and a sorted INSERT ... ON CONFLICT."""

    name = "SQLite"

    def __init__(self, shape: Shape, directory: Path) -> None:
        super().__init__(shape, directory)
        self.command = ["sqlite3", "-bail", str(directory / "orders.sqlite")]
        self.columns = ", ".join(f"{column.name} {'int' if column.type == 'bigint' else 'text'}"
                                 for column in shape.columns)
        subprocess.run([*self.command, "PRAGMA journal_mode = WAL",
                        f"CREATE TABLE t ({self.columns}, PRIMARY KEY ({shape.key_list}))"
                        " WITHOUT ROWID"], check=True, stdout=subprocess.DEVNULL)

    def load_command(self, file: Path) -> list[str]:
        key = self.shape.key_list
        changes = ", ".join(f"{name} = excluded.{name}"
                            for name in self.names[len(self.shape.key):])
        return [
            *self.command,
            "PRAGMA synchronous = FULL; PRAGMA cache_size = -1000000; PRAGMA temp_store = MEMORY",
            f"CREATE TEMP TABLE s ({self.columns}, {MARKER} int)",
            f'.import --csv --skip 1 --schema temp "{file}" s',
            f"""BEGIN;
                INSERT INTO t SELECT {", ".join(self.names)} FROM s WHERE {MARKER} = 0
                    ORDER BY {key}, {SEQUENCE}
                    ON CONFLICT DO UPDATE SET {changes} WHERE excluded.{SEQUENCE} >= t.{SEQUENCE}
                    AND ({self.differences("t", "excluded", "IS NOT")});
                DELETE FROM t WHERE ({key}) IN (SELECT {key} FROM s WHERE {MARKER} = 1);
                COMMIT""",
        ]

    def export_command(self) -> list[str]:
        return ["sqlite3", "-csv", "-header", self.command[-1], "SELECT * FROM t"]


class Upsertfs(Engine):
    """cp into staging/, through a mount."""

    name = "upsertfs"

    def __init__(self, shape: Shape, directory: Path, mount_options: str = "rw",
                 clauses: str = "", columns: str = "", launcher: Sequence[str] = ()) -> None:
        super().__init__(shape, directory)
        self.launcher = launcher  # the words before the daemon's command
        self.mount_options = mount_options
        self.store = directory / "store"
        self.mountpoint = directory / "tables"
        self.table = self.mountpoint / "orders"
        self.files = 0
        self.mountpoint.mkdir()
        self.mount()
        self.table.mkdir()
        columns = columns or ", ".join(f"{column.name} {column.type}" for column in shape.columns)
        (self.table / "schema.sql").write_text(
            (f"CREATE TABLE orders ({columns}) " if shape.is_declared else "")
            + f"PRIMARY KEY {shape.key_list} SEQUENCE BY {SEQUENCE} DELETE WHEN {MARKER} = 1"
            + f" {clauses}")

    def mount(self) -> None:
        self.daemon = subprocess.Popen([*self.launcher, os.environ["UPSERTFS"], "mount",
                                        self.store, self.mountpoint, "-f", "-o",
                                        self.mount_options])
        while not self.mountpoint.is_mount():
            if self.daemon.poll() is not None:
                raise RuntimeError("upsertfs could not mount")
            time.sleep(0.002)
        os.listdir(self.mountpoint)

    def unmount(self) -> None:
        subprocess.run([os.environ["UPSERTFS"], "unmount", self.mountpoint], check=True)
        self.daemon.wait()

    def next_name(self, suffix: str = ".csv") -> Path:
        self.files += 1
        return self.table / "staging" / f"{self.files}{suffix}"

    def load(self, file: Path) -> None:
        subprocess.run(["cp", file, self.next_name(file.suffix)], check=True)

    def load_large(self, file: Path) -> None:
        with watching_heap(self.daemon.pid, self.peak):
            self.load(file)

    def export_command(self) -> list[str]:
        return ["cat", str(self.table / "current.csv")]

    def settle(self) -> None:
        wait_until_idle(self.daemon.pid, REST_SECONDS if any(self.store.glob("sources/*")) else 0.1)

    def disk_used(self) -> int:
        return disk_used(self.store)

    def stored_files(self) -> list[Path]:
        """Those that have the table's rows."""
        return [self.store / "data.mdb", *self.store.glob("segment-*")]

    def close(self) -> None:
        if self.daemon.poll() is None:
            self.unmount()
        super().close()
