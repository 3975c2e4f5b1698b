"""A fresh mount and a fresh server for each test. tests/servers/run says where they run."""

import pathlib
import shutil
import socket
import tempfile

import pytest

pytest.register_assert_rewrite("harness", "servers", "uploads")

import manual  # noqa: E402
from harness import Mount  # noqa: E402
from servers import SERVERS  # noqa: E402


def pytest_sessionstart():
    first_process = pathlib.Path("/proc/1/cmdline").read_text()
    if "tests/servers/run" not in first_process or len(socket.if_nameindex()) != 1:
        pytest.exit("these tests need namespaces of their own: use `tools/test servers`")


@pytest.fixture
def mount(tmp_path):
    mounted = Mount(tmp_path, options=manual.mount_options())
    mounted.root = pathlib.Path(manual.MOUNTPOINT)
    mounted.root.mkdir(exist_ok=True)
    with mounted:
        yield mounted
    shutil.rmtree(mounted.store)


@pytest.fixture(params=SERVERS)
def server(request, mount):
    """Each server in turn, unless the test names some."""
    with tempfile.TemporaryDirectory(dir="/run") as name:
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        with SERVERS[request.param](folder) as started:
            yield started
