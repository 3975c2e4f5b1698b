"""A file that is read again gives the records that it gave when it was loaded, or is refused."""

import errno
import gzip
import os
import random

import pytest
from harness import Mount, raises_errno, thaw, upsertfs


def with_encoding(folder, meaning):
    """An environment in which iconv takes the name OURS for another encoding."""
    (folder / "gconv-modules").write_text(f"alias OURS// {meaning}//\n")
    return {"GCONV_PATH": str(folder)}


def load_two_files(mount):
    table = mount.table("PRIMARY KEY id WITH (encoding = 'ours')")
    table.deliver(b"id,v\n1,a\n")
    table.deliver(b"id,v\n2,caf\xe9\n", "staging/b.csv")
    return table


def test_an_encoding_that_has_changed_is_refused_and_changes_no_row(tmp_path):
    mount = Mount(tmp_path)
    mount.allowed_output.append("the file of batch 3")
    mount.start(environment=with_encoding(tmp_path, "ISO-8859-1"))
    table = load_two_files(mount)

    changed = with_encoding(tmp_path, "KOI8-R")
    mount.remount(environment=changed)
    with raises_errno(errno.EINVAL):
        table.command("undo 2")
    assert "batch 3 cannot be read as it was then: it gives other" in table.last_batch()["message"]
    with raises_errno(errno.EIO, errno.EUCLEAN):
        table.text("events.csv")
    assert table.text() == "id,v\n1,a\n2,café\n"
    checked = upsertfs("check", mount.store, env=os.environ | changed)
    assert b"the file of batch 3 can no longer be read" in checked.stdout + checked.stderr

    mount.remount(environment=with_encoding(tmp_path, "ISO-8859-1"))
    table.command("undo 2")
    assert table.text() == "id,v\n2,café\n"
    mount.stop()


@pytest.mark.parametrize("is_upgraded", [False, True], ids=["new", "upgraded"])
def test_a_table_is_usable_when_its_encoding_is_gone(tmp_path, monkeypatch, is_upgraded):
    mount = Mount(tmp_path)
    if is_upgraded:
        thaw("format-2", tmp_path)
    with monkeypatch.context() as patch:
        patch.setenv("GCONV_PATH", with_encoding(tmp_path, "ISO-8859-1")["GCONV_PATH"])
        with mount:
            table = load_two_files(mount)
        mount.upgrade()

    mount.start()
    assert table.text() == "id,v\n1,a\n2,café\n"
    table.command("restore 2")
    table.define("PRIMARY KEY id WITH (encoding = 'latin1')")
    table.deliver(b"id,v\n3,\xe9\n")
    assert table.text() == "id,v\n1,a\n3,é\n"
    mount.stop()


@pytest.mark.threads
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("footer", [0, 1])
def test_lines_that_were_not_data_stay_out(tmp_path, pack, footer):
    dice = random.Random(footer)
    lines, events = ["A title", "id,v", "--,--"], ["_batch,_file,_line,id,v"]
    for key in range(40_000):
        lines += dice.choices([[], [""], [","], ["id,v", "--,-"], ["sep=,"]], [60, 1, 1, 1, 1])[0]
        lines.append(f"{key:06},value")
        events.append(f"3,staging/b.csv,{len(lines)},{lines[-1]}")
    lines += [",", "total", ","] * footer

    with Mount(tmp_path, "small=1,sample=2,chunk=5000") as mount:
        table = mount.table(f"PRIMARY KEY id WITH (skip_footer = {footer})")
        table.deliver("id,v\n" + "total\n" * footer)
        loaded = table.deliver(pack("\n".join(lines).encode() + b"\n"), "staging/b.csv")
        rows, wanted = table.text(), "\n".join(events).encode() + b"\n"
        assert (table / "events.csv").read_bytes() == wanted

        # Going back makes the view resume in the middle of the file, with a part of its digest.
        with open(table / "events.csv", "rb", buffering=0) as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            for offset in range(len(wanted) - 1, 0, -300_000):
                file.seek(offset)
                assert file.read() == wanted[offset:]

        mount.paths_taken()
        replayed = table.command("undo 2")
        assert "chunk" in mount.paths_taken()
        assert table.text() == rows
        assert replayed["message"].endswith(loaded["message"])
