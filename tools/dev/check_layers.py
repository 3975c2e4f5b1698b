"""Checks that the C code depends only downwards, and has no cycle among its modules.

usage: check_layers.py BUILD_DIRECTORY

A module is a .c file and the header of its name. A dependency is an #include, or a symbol that one
object file of the build takes from another, so a shared header cannot hide one.
"""

import graphlib
import json
import pathlib
import re
import subprocess
import sys
from collections.abc import Iterator

# From the bottom up. A module belongs to the longest of these that its path starts with.
LAYERS = [
    "store/base/",
    "store/api/",
    "store/value/",
    "store/format/",
    "store/format/csv/",
    "store/format/edited_",
    "store/format/framed_reader",
    "store/format/fixed/",
    "store/format/json/",
    "store/format/xlsx/",
    "store/format/file_reader",
    "store/expr/",
    "store/schema/",
    "store/storage/kv/",
    "store/storage/blob/",
    "store/storage/block/",
    "store/storage/table/",
    "store/storage/",
    "store/gc/",
    "store/review/",
    "store/load/bind/",
    "store/load/dedupe/",
    "store/load/clean/",
    "store/load/read/",
    "store/load/classify",
    "store/load/commit/",
    "store/load/apply/",
    "store/load/request",
    "store/load/convert/",
    "store/load/state",
    "store/load/guards/",
    "store/load/",
    "store/suggest/",
    "store/view/",
    "store/command/",
    "store/files/",
    "store/",
    "store/maintain/",
    "fs/",
    "tools/cli/",
]

# All that the engine's clients may include of it.
PUBLIC = {
    "fs/": ("store/api/", "store/base/"),
    "tools/cli/": ("store/api/", "store/base/", "store/maintain/", "store/format/csv/writer.h"),
}

# The only folders that may include a library's header.
OWNERS = {
    "archive.h": "store/format/archive.c",
    "csv.h": "store/format/csv/",
    "expat.h": "store/format/xlsx/",
    "fuse_lowlevel.h": "fs/",
    "gmp.h": "store/expr/",
    "lmdb.h": "store/storage/kv/",
    "pcre2.h": "store/expr/",
    "utf8proc.h": "store/expr/",
    "yajl/yajl_parse.h": "store/format/json/",
}

Dependency = tuple[str, str, str]  # the file that has it, the file that it is on, and how


def layer_of(path: str) -> int:
    return LAYERS.index(max((layer for layer in LAYERS if path.startswith(layer)), key=len))


def module_of(path: str) -> str:
    return path.rpartition(".")[0]


def includes(source: pathlib.Path) -> Iterator[Dependency]:
    for name in re.findall(r'^#include "(.*)"', source.read_text(), re.MULTILINE):
        places = [pathlib.Path(folder, name) for folder in (str(source.parent), "store", ".")]
        yield str(source), str(next(place for place in places if place.exists())), "includes"


def symbols(build: pathlib.Path, sources: list[pathlib.Path]) -> Iterator[Dependency]:
    defined: dict[str, str] = {}
    used: list[tuple[str, str]] = []
    for unit in json.loads((build / "compile_commands.json").read_text()):
        source = (build / unit["file"]).resolve().relative_to(pathlib.Path.cwd())
        if source not in sources:
            continue
        command = ["nm", "--extern-only", "--portability", build / unit["output"]]
        for line in subprocess.check_output(command, text=True).splitlines():
            name, kind = line.split()[:2]
            if kind == "U":
                used.append((str(source), name))
            elif kind in "TDRB":
                defined[name] = str(source)
    for user, name in used:
        if name in defined:
            yield user, defined[name], f"uses {name} of"


def library_faults(source: pathlib.Path) -> Iterator[str]:
    for name, owner in OWNERS.items():
        if f"#include <{name}>" in source.read_text() and not str(source).startswith(owner):
            yield f"{source} includes {name}, which is for {owner} alone"


def layer_faults(dependencies: list[Dependency]) -> Iterator[str]:
    for user, used, how in dependencies:
        public = PUBLIC.get(LAYERS[layer_of(user)])
        if layer_of(used) > layer_of(user):
            yield f"{user} {how} {used}, which is in a higher layer"
        elif how == "includes" and public and used.startswith("store/"):
            if not used.startswith(public):
                yield f"{user} includes {used}, which is not public"


def cycle_faults(dependencies: list[Dependency]) -> Iterator[str]:
    graph: dict[str, set[str]] = {}
    for user, used, _ in dependencies:
        if module_of(user) != module_of(used):
            graph.setdefault(module_of(user), set()).add(module_of(used))
    while True:
        try:
            graphlib.TopologicalSorter(graph).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            graph[cycle[0]].remove(cycle[1])
            yield "a cycle: " + " -> ".join(cycle)


def main() -> int:
    folders = map(pathlib.Path, ["store", "fs", "tools/cli"])
    sources = sorted(source for folder in folders for source in folder.rglob("*.[ch]"))
    dependencies = [dependency for source in sources for dependency in includes(source)]
    dependencies += symbols(pathlib.Path(sys.argv[1]), sources)
    faults = [fault for source in sources for fault in library_faults(source)]
    faults += [*layer_faults(dependencies), *cycle_faults(dependencies)]
    for fault in faults:
        print(fault)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
