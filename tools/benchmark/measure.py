"""Clocks and gauges."""

import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def shell(script: str, *arguments: object) -> None:
    """Runs a fixed script; whatever varies comes in as $1, $2 and so on."""
    subprocess.run(["bash", "-eo", "pipefail", "-c", script, "bench", *map(str, arguments)],
                   check=True, stdout=subprocess.DEVNULL)


def warm(*files: Path) -> None:
    """Brings files into the page cache, so that no engine pays for being the first to read them."""
    shell('cat /dev/null "$@"', *files)


def disk_used(directory: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in directory.rglob("*"))


def process_figure(pid: int, file: str, name: str) -> int:
    """A number from /proc/PID/status or /proc/PID/io; 0 once the process has gone."""
    try:
        lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    except OSError:
        return 0
    return next((int(line.split()[1]) for line in lines if line.startswith(name + ":")), 0)


def processor_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def filesystem_used(path: Path) -> int:
    """Unlike disk_used, this counts scratch files, which have no name."""
    return shutil.disk_usage(path).used


@dataclass
class Peak:
    bytes: int = 0


@contextmanager
def watching(gauge: Callable[[], int], peak: Peak) -> Iterator[None]:
    """Raises `peak` to the most that the gauge is seen to show."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak.bytes = max(peak.bytes, gauge())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def watching_heap(pid: int, peak: Peak) -> AbstractContextManager[None]:
    return watching(lambda: process_figure(pid, "status", "RssAnon") * 1024, peak)


def wait_until_idle(pid: int, patience: float) -> None:
    """Returns once a process has done next to nothing for `patience` seconds, and all is synced."""
    while True:
        written, used = process_figure(pid, "io", "wchar"), processor_seconds(pid)
        time.sleep(patience)
        if process_figure(pid, "io", "wchar") == written and processor_seconds(pid) < used + 0.03:
            break
    os.sync()


@contextmanager
def memory_capped(size: int) -> Iterator[list[str]]:
    """Gives the words that run a command with that much memory, its page cache included."""
    groups = dict(line.split(":", 2)[1:]
                  for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" not in groups:
        yield ["systemd-run", "--quiet", "--scope", f"--property=MemoryMax={size}"]
        return
    group = Path(tempfile.mkdtemp(dir=f"/sys/fs/cgroup/memory{groups['memory']}"))
    try:
        (group / "memory.limit_in_bytes").write_text(str(size))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()
