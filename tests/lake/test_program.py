"""upsertfs-delta as code, and as something installed."""

import pathlib
import subprocess

from harness import BINARY, REPOSITORY
from lake import PROGRAM


def test_it_is_strictly_typed(monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    command = ["mypy", "--strict", "--cache-dir=build-lake/mypy", PROGRAM]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_installed_program_finds_its_modules(tmp_path, mount, delta, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")  # so that it also runs once with numpy and pandas
    build = pathlib.Path(BINARY).parents[1]
    root = tmp_path / "installed"
    install = ["meson", "install", "--quiet", "--no-rebuild", "-C", build, "--destdir", root]
    subprocess.run(install, check=True)
    (link,) = root.rglob("bin/upsertfs-delta")
    table = mount.table("PRIMARY KEY id")
    table.deliver("id\n1\n")
    subprocess.run([link, table.path, delta.uri], check=True)
    delta.assert_equals(table)
