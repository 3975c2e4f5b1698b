"""Mounts, and an S3 server on loopback."""

import contextlib
import os
import socket
import subprocess

import pytest

pytest.register_assert_rewrite("harness", "lake")

from harness import Mount, wait_until  # noqa: E402
from lake import Delta  # noqa: E402

KEY, SECRET = "made-up-key", "made-up-secret"


@pytest.fixture(autouse=True)
def no_real_cloud(monkeypatch):
    """Whatever accounts and proxies the developer has, no test can reach them."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "RCLONE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "RCLONE_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="session")
def hidden_packages(tmp_path_factory):
    """A directory whose modules take the place of numpy and pandas, and cannot be imported."""
    directory = tmp_path_factory.mktemp("hidden")
    for name in ("numpy", "pandas"):
        (directory / f"{name}.py").write_text("raise ModuleNotFoundError(name=__name__)\n")
    return directory


@pytest.fixture(autouse=True)
def only_required_packages(hidden_packages, monkeypatch):
    """upsertfs-delta needs neither. pyarrow would import both, which doubles the time of a run."""
    monkeypatch.setenv("PYTHONPATH", str(hidden_packages))


@pytest.fixture
def mounts(tmp_path):
    """Gives a function that mounts one more store."""
    with contextlib.ExitStack() as stack:
        yield lambda name: stack.enter_context(Mount(tmp_path / name))


@pytest.fixture
def mount(mounts):
    return mounts("first")


@pytest.fixture
def delta(tmp_path):
    return Delta(tmp_path / "delta")


@pytest.fixture
def endpoint(no_real_cloud, monkeypatch):
    """Points deltalake, and rclone's remote `lake`, at a port that is ours but does not listen."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        host, port = holder.getsockname()
        settings = {
            "AWS_ENDPOINT_URL": f"http://{host}:{port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "RCLONE_CONFIG_LAKE_TYPE": "s3",
            "RCLONE_CONFIG_LAKE_PROVIDER": "Rclone",
            "RCLONE_CONFIG_LAKE_ENDPOINT": f"http://{host}:{port}",
            "RCLONE_CONFIG_LAKE_ACCESS_KEY_ID": KEY,
            "RCLONE_CONFIG_LAKE_SECRET_ACCESS_KEY": SECRET,
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield host, port


@pytest.fixture
def s3(endpoint, tmp_path):
    """Serves the buckets `landing` and `lake` at the endpoint."""
    for bucket in ("landing", "lake"):
        (tmp_path / "s3" / bucket).mkdir(parents=True)
    options = ["--addr", "{}:{}".format(*endpoint), "--auth-key", f"{KEY},{SECRET}"]

    def is_up():
        assert server.poll() is None
        with socket.socket() as client:
            return client.connect_ex(endpoint) == 0

    with subprocess.Popen(["rclone", "serve", "s3", tmp_path / "s3", *options]) as server:
        try:
            wait_until(is_up)
            yield
        finally:
            server.kill()
