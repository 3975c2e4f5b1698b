"""An NFS client keeps file handles for longer than the server's kernel remembers their files."""

import ctypes
import errno
import os
import subprocess

import pytest
from servers import succeed
from uploads import dump, expect_outcomes, make_table

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD = -100
HANDLE_BYTES_MAX = 128


def forget_unused_files(mount):
    """A remount does to this mount alone what a shortage of memory does to all."""
    subprocess.run(["mount", "--internal-only", "--options", "remount", mount.root], check=True)


def handle_of(path):
    """A struct file_handle, as nfs-ganesha gives to its clients."""
    handle = ctypes.create_string_buffer(bytes(ctypes.c_uint(HANDLE_BYTES_MAX)),
                                         8 + HANDLE_BYTES_MAX)
    assert libc.name_to_handle_at(AT_FDCWD, bytes(path), handle, ctypes.byref(ctypes.c_int()),
                                  0) == 0
    return handle


def read_by_handle(mount, handle):
    """Gives None if the handle is stale."""
    root = os.open(mount.root, os.O_RDONLY)
    descriptor = libc.open_by_handle_at(root, handle, os.O_RDONLY)
    os.close(root)
    if descriptor < 0:
        assert ctypes.get_errno() == errno.ESTALE
        return None
    with open(descriptor) as file:
        return file.read()


def test_an_old_handle_never_opens_another_file(mount):
    table = mount.table("PRIMARY KEY id")
    old, new = ([f"staging/{word}{number}.txt" for number in range(200)] for word in ("old", "new"))
    for name in old + new:
        table.write(name, name)
    handles = {name: handle_of(table / name) for name in old}
    assert read_by_handle(mount, handles[old[0]]) == old[0]

    forget_unused_files(mount)
    for name in new:
        (table / name).stat()
    for name, handle in handles.items():
        assert read_by_handle(mount, handle) in (name, None)


@pytest.mark.parametrize("server", ["NFSv3", "NFSv4"], indirect=True)
def test_paths_work_after_their_handles_have_gone_stale(mount, server):
    table = make_table(mount, server)
    assert server.get("orders/schema.sql") == table.text("schema.sql")
    forget_unused_files(mount)
    succeed(server.put(dump(rows=9), "orders/staging/a.csv"))
    expect_outcomes(table, "applied")
    assert server.get("orders/current.csv") == dump(rows=9)
