"""What deltalake leaves undone for a Delta table on a local path."""

import contextlib
import ctypes
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

import deltalake

LOG = "_delta_log"


def sync(directory: Path) -> None:
    """deltalake syncs nothing, and does not say which files it has written.

    Syncing the whole filesystem also covers the commits of a publisher that was killed before this.
    """
    descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor) != 0:
            cause = os.strerror(ctypes.get_errno())
            raise OSError(f"cannot sync {directory}: {cause}; its last commit may not be durable")
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def commit_with(
    directory: Path, version: int, transactions: list[deltalake.Transaction]
) -> Iterator[deltalake.DeltaTable]:
    """Lends a copy of the table at `version` for one commit, and then makes that commit for real.

    deltalake leaves application transactions out of a commit of files that it did not write, so
    they are added in between. Raises FileExistsError if another writer has come first.
    """
    name = f"{version + 1:020}.json"
    with tempfile.TemporaryDirectory() as copy:
        Path(copy, LOG).mkdir()
        for entry in (directory / LOG).glob("[0-9]*"):
            if entry.name[:20] < name[:20]:
                Path(copy, LOG, entry.name).symlink_to(entry.absolute())
        yield deltalake.DeltaTable(copy)
        actions = Path(copy, LOG, name).read_bytes().splitlines()
    for transaction in transactions:
        fields = {"appId": transaction.app_id, "version": transaction.version}
        actions.append(json.dumps({"txn": fields}).encode())

    draft = directory / LOG / f".{uuid.uuid4()}.tmp"
    try:
        draft.write_bytes(b"\n".join(actions))
        sync(directory)
        os.link(draft, directory / LOG / name)
    finally:
        draft.unlink(missing_ok=True)
