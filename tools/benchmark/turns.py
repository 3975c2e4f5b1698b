"""Times first loads that take turns, so that the machine's drift is the same for all."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

from . import data
from .engines import Engine
from .measure import seconds, warm

Load = tuple[Callable[[Path], Engine], Path]


def summarize(runs: list[tuple[float, int]]) -> tuple[float, int]:
    """The median time and the peak heap."""
    return median(took for took, _ in runs), max(heap for _, heap in runs)


def time_loads(loads: list[Load], runs: int, work: Path,
               unchecked: int = 0) -> list[tuple[float, int]]:
    """Each one's median time and peak heap. All but the first `unchecked` must give equal rows."""
    figures: list[list[tuple[float, int]]] = [[] for _ in loads]
    prints = []
    for run in range(runs):
        for (start, file), results in zip(loads, figures):
            with closing(start(work / "engine")) as engine:
                engine.settle()
                warm(*(file.iterdir() if file.is_dir() else [file]))
                results.append((seconds(lambda: engine.load_large(file)), engine.peak.bytes))
                if run == 0:
                    engine.export(work / "export.csv")
                    prints.append(data.fingerprint(work / "export.csv"))
    if len(set(prints[unchecked:])) != 1:
        raise RuntimeError(f"the loads give different rows: {prints}")
    return [summarize(each) for each in figures]
