"""The tests' side of disk_shim.c: traps to set, and the disk as a power cut would leave it."""

import collections
import enum
import mmap
import os
import shutil
import struct
import subprocess

from harness import REPOSITORY

ENTRY = struct.Struct("4Q")
TRAP = struct.Struct("2q")
PAGE = 4096

Kind = enum.IntEnum("Kind", "CREATE UNLINK RENAME WRITE WRITE_THROUGH RESIZE SYNC", start=0)

# `end` is the journal's size after the call. `path` is only a label: `file` is what was changed.
Call = collections.namedtuple("Call", "kind file path number data end")


class Shim:
    """Watches a store. Give `environment` to the daemon."""

    def __init__(self, store, keeps_journal=False):
        library, trap = store.with_name("shim.so"), store.with_name("trap")
        source = REPOSITORY / "tests/mount/disk_shim.c"
        flags = ["-D_GNU_SOURCE", "-shared", "-fPIC"]
        subprocess.run(["gcc", *flags, "-o", library, source], check=True)
        trap.write_bytes(TRAP.pack(0, 0))
        with open(trap, "r+b") as file:
            self.trap = mmap.mmap(file.fileno(), TRAP.size)
        self.environment = {"LD_PRELOAD": library, "SHIM_STORE": store, "SHIM_TRAP": trap}
        if keeps_journal:
            self.journal = Journal(store)
            self.environment["SHIM_JOURNAL"] = self.journal.path

    def fail_call(self, number, error):
        TRAP.pack_into(self.trap, 0, number, error)

    def kill_at_call(self, number):
        self.fail_call(number, 0)

    def has_sprung(self):
        calls_left, _ = TRAP.unpack(self.trap)
        return calls_left == 0

    def disarm(self):
        """Tells whether the trap had sprung."""
        has_sprung = self.has_sprung()
        self.fail_call(0, 0)
        return has_sprung


class Journal:
    """What is done to a store from now on. Files are numbered here, since inodes are reused."""

    def __init__(self, store):
        self.path = store.with_name("journal")
        self.path.write_bytes(b"")
        self.first_contents = []  # by file: its bytes, or for a directory its files by name
        self.first_inodes = {}
        self._take_in(store, ".")

    def _take_in(self, path, label):
        file = len(self.first_contents)
        self.first_inodes[path.stat().st_ino] = file, label
        self.first_contents.append({} if path.is_dir() else path.read_bytes())
        for child in path.iterdir() if path.is_dir() else []:
            child_label = os.path.normpath(f"{label}/{child.name}")
            self.first_contents[file][child.name] = self._take_in(child, child_label)
        return file

    def size(self):
        return self.path.stat().st_size

    def calls(self):
        journal = self.path.read_bytes()
        inodes = dict(self.first_inodes)
        file_count = len(self.first_contents)
        end = 0
        while end < len(journal):
            kind, inode, number, size = ENTRY.unpack_from(journal, end)
            end += ENTRY.size + size
            data = journal[end - size:end]
            file, label = inodes[inode]
            if kind == Kind.CREATE:
                inodes[number] = file_count, os.path.normpath(f"{label}/{data.decode()}")
                number = file_count
                file_count += 1
            yield Call(Kind(kind), file, label, number, data, end)


def carry_out(call, content):
    """Changes a file's bytes, or a directory's names."""
    if call.kind == Kind.CREATE:
        content[call.data.decode()] = call.number
    elif call.kind == Kind.UNLINK:
        content.pop(call.data.decode(), None)
    elif call.kind == Kind.RENAME:
        old, new = call.data.decode().split("\0")
        if old in content:
            content[new] = content.pop(old)
    else:
        content.extend(bytes(max(0, call.number - len(content))))
        end = None if call.kind == Kind.RESIZE else call.number + len(call.data)
        content[call.number:end] = call.data


def in_pages(call):
    """A write reaches the disk a page at a time."""
    if call.kind != Kind.WRITE:
        return [call]
    cuts = [0, *range(PAGE - call.number % PAGE, len(call.data), PAGE), len(call.data)]
    return [
        call._replace(number=call.number + start, data=call.data[start:end])
        for start, end in zip(cuts, cuts[1:])
    ]


class Disk:
    """Keeps bytes only once their file is synced, and names once their directory is."""

    def __init__(self, journal):
        self.durable = collections.defaultdict(bytearray)
        for file, content in enumerate(journal.first_contents):
            self.durable[file] = dict(content) if isinstance(content, dict) else bytearray(content)
        self.unsynced = collections.defaultdict(list)

    def take(self, call):
        if call.kind == Kind.SYNC:
            for change in self.unsynced.pop(call.file, []):
                carry_out(change, self.durable[call.file])
        elif call.kind == Kind.WRITE_THROUGH:
            carry_out(call, self.durable[call.file])
        else:
            self.unsynced[call.file] += in_pages(call)

    def save(self, path, survives, file=0):
        """Writes the store as a power cut leaves it. `survives()` decides each unsynced change."""
        content = self.durable[file].copy()
        for change in self.unsynced[file]:
            if survives():
                carry_out(change, content)
        if isinstance(content, dict):
            shutil.rmtree(path, ignore_errors=True)
            path.mkdir()
            for name, child in content.items():
                self.save(path / name, survives, child)
        else:
            path.write_bytes(content)


def cut_power(journal, calls, store, survives):
    """Leaves in `store` what a cut just before each sync would, and yields its journal size.

    Those are the worst moments: the most has been acknowledged, and the most is unsynced.
    """
    disk = Disk(journal)
    position = 0
    for call in calls:
        if call.kind in (Kind.SYNC, Kind.WRITE_THROUGH):
            disk.save(store, survives)
            yield position
        disk.take(call)
        position = call.end
    disk.save(store, survives)
    yield journal.size()
