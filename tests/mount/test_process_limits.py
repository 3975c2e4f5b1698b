"""Commands under `ulimit`: they work or name the limit, and never call a sound store damaged."""

import itertools
import os
import re
import resource
import shutil
import subprocess

import pytest
from harness import REPOSITORY, numbered, upsertfs


@pytest.fixture
def folder(tmp_path, mount, table):
    """Has an unmounted store, and a large file to load into it."""
    (tmp_path / "b.csv").write_text("id,v\n" + numbered(30_000, "y" * 40))
    table.deliver("id,v\n" + numbered(30_000, "x" * 40))
    mount.stop()
    return tmp_path


@pytest.mark.parametrize("mebibytes", [1024 + 30, 4096 + 30])
def test_the_map_leaves_address_space_for_a_load(folder, mebibytes):
    library, source = folder / "address_limit.so", REPOSITORY / "tests/mount/address_limit.c"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    environment = os.environ | {"LD_PRELOAD": library, "MEBIBYTES_LEFT": str(mebibytes)}
    done = upsertfs("load", "store", "t", "b.csv", cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("command", ["check store", "backup store copy", "compact store"])
def test_too_few_descriptors_are_named_as_the_cause(folder, command):
    def set_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

    for limit in itertools.count(5):
        shutil.rmtree(folder / "copy", ignore_errors=True)
        done = upsertfs(*command.split(), cwd=folder, preexec_fn=set_limit, text=True)
        if done.returncode == 0:
            break
        assert "Too many open files" in done.stderr
        assert not re.search("damaged|fails its check", done.stderr)
