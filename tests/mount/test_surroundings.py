"""Unusual disks under the store, and other mounts on the mountpoint."""

import os
import subprocess

from harness import Mount
from privileges import may_mount


@may_mount
def test_a_daemon_that_was_detached_leaves_its_successor_mounted(tmp_path):
    first, second = Mount(tmp_path / "first"), Mount(tmp_path / "second")
    second.root = first.root
    first.start()
    user = os.open(first.root, os.O_PATH)
    try:
        subprocess.run(["umount", "--lazy", first.root], check=True)
        with second:
            table = second.table("PRIMARY KEY id")
            first.daemon.terminate()
            assert first.daemon.wait() == 0, first.output()
            table.deliver("id\n1\n")
    finally:
        os.close(user)
        first.kill()
    first.check()


@may_mount
def test_a_disk_that_tells_no_size_is_not_taken_for_full(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "ramfs", "ramfs", disk], check=True)
    try:
        assert os.statvfs(disk).f_blocks == 0
        mount = Mount(tmp_path)
        mount.store = disk / "store"
        with mount:
            table = mount.table("PRIMARY KEY id")
            table.shell("fallocate -l 20M staging/.part; truncate -s 40M staging/.part")
            assert (table / "staging/.part").stat().st_size == 40 << 20
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
