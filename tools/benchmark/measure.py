"""Clocks and gauges."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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


@dataclass
class Peak:
    bytes: int = 0


@contextmanager
def watching_heap(pid: int, peak: Peak) -> Iterator[None]:
    """Raises `peak` to the most anonymous memory that the process is seen to have."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            peak.bytes = max(peak.bytes, process_figure(pid, "status", "RssAnon") * 1024)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def wait_until_idle(pid: int, patience: float) -> None:
    """Returns once a process has written nothing for `patience` seconds, and all is on disk."""
    written = -1
    while written != (written := process_figure(pid, "io", "wchar")):
        time.sleep(patience)
    os.sync()
