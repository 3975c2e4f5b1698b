"""Files that come through a server which closes them often, late or never."""

import concurrent.futures
import errno
import json
import os
import subprocess
import time

import pytest
from harness import numbered, wait_until

SOON = "PRIMARY KEY id WITH (settle = '1s')"
NEVER = "PRIMARY KEY id WITH (settle = '1h')"


def statuses(table):
    """Of the batches after the definition."""
    return [batch["status"] for batch in table.dicts("audit.csv")][1:]


def settled(table, count=1):
    wait_until(lambda: len(statuses(table)) >= count)
    return statuses(table)


def write_at(path, offset, data):
    """From a process of its own, with an open and a close of its own."""
    subprocess.run(["dd", f"of={path}", "bs=1M", "oflag=seek_bytes", f"seek={offset}",
                    "conv=notrunc", "status=none"], input=data, check=True)


def open_to_write(path):
    return open(os.open(path, os.O_WRONLY | os.O_CREAT), "wb", buffering=0)


@pytest.mark.parametrize("rows", [10, 60_000], ids=["in memory", "in a file"])
def test_pieces_in_any_order_are_one_batch(mount, rows):
    table = mount.table(NEVER)
    data = ("id,v\n" + "".join(f"{key:06},x\n" for key in range(rows))).encode()
    step = len(data) // 7
    for piece in 3, 0, 7, 1, 6, 2, 5, 4:
        write_at(table / "staging/a.csv", piece * step, data[piece * step:][:step])
    assert (table / "staging/a.csv").read_bytes() == data
    assert statuses(table) == []
    (table / "staging/a.csv").rename(table / "staging/b.csv")
    assert statuses(table) == ["applied"]
    assert table.text().encode() == data


def test_a_file_that_is_never_closed_is_delivered_and_can_grow(mount):
    table = mount.table(SOON)
    with open_to_write(table / "staging/a.csv") as file:
        file.write(b"id\n1\n")
        assert settled(table) == ["applied"]
        wait_until(lambda: not json.loads(table.text("status.json"))["being_written"])
        file.write(b"2\n")
        assert settled(table, 2) == ["applied"] * 2
    assert table.text() == "id\n1\n2\n"
    assert statuses(table) == ["applied"] * 2


def test_each_change_starts_the_wait_again(mount):
    table = mount.table(SOON.replace("1s", "3s"))
    for line in "id", *"12345678":
        with open(table / "staging/a.csv", "a") as file:
            print(line, file=file)
        time.sleep(0.5)
    assert settled(table) == ["applied"]
    assert len(table.rows()) == 9


def test_files_are_delivered_in_the_order_that_they_were_last_changed(mount):
    table = mount.table(SOON)
    for name in "cab":
        table.write(f"staging/{name}.csv", f"id,v\n1,{name}\n")
    settled(table, 3)
    assert table.select("history.csv", "v") == ["c", "a", "b"]


def test_a_size_that_is_set_first(mount):
    table = mount.table(SOON.replace("1s", "2s"))
    with open_to_write(table / "staging/a.csv") as file:
        file.truncate(5)
    write_at(table / "staging/a.csv", 0, b"id\n1\n")
    assert settled(table) == ["applied"]


@pytest.mark.parametrize("is_retried", [False, True])
def test_a_killed_writer_has_its_file_held_unless_it_is_written_anew(mount, is_retried):
    table = mount.table(NEVER)
    subprocess.run(["sh", "-c", "exec >staging/a.csv; printf 'id\\n1\\n'; kill -9 $$"],
                   cwd=table / ".")
    if is_retried:
        table.write("staging/a.csv", "id\n2\n3\n")
        (table / "staging/a.csv").rename(table / "staging/b.csv")
        assert (statuses(table), table.text()) == (["applied"], "id\n2\n3\n")
    else:
        with pytest.raises(OSError) as refusal:
            (table / "staging/a.csv").rename(table / "staging/b.csv")
        assert (refusal.value.errno, statuses(table)) == (errno.EBADMSG, ["held"])


@pytest.mark.parametrize("old, new", [("a.tmp", "a.csv"), ("a.csv", "a.csv.sent")])
def test_a_rename_delivers_an_open_file_at_once(mount, old, new):
    table = mount.table(NEVER)
    with open_to_write(table / "staging" / old) as file:
        file.write(b"id\n1\n")
        (table / "staging" / old).rename(table / "staging" / new)
        assert table.text() == "id\n1\n"
    assert statuses(table) == ["applied"]


def test_a_marker_counts_once_however_late_it_is_closed(mount):
    table = mount.table(NEVER.replace(")", ", done_marker = '.done')"))
    with open_to_write(table / "staging/a.csv") as file:
        file.write(b"id\n1\n")
        with open_to_write(table / "staging/a.done"):
            assert settled(table) == ["applied"]
            table.write("staging/a.csv", "id\n2\n")  # half of the next upload
    assert table.text() == "id\n1\n"
    table.write("staging/a.done", "")
    assert table.text() == "id\n1\n2\n"


def test_a_file_that_needs_a_marker_is_not_delivered_without(mount):
    table = mount.table(SOON.replace(")", ", done_marker = '.done')"))
    table.write("staging/a.csv", "id\n1\n")
    table.write("review/later.csv", "id\n2\n")
    assert settled(table) == ["proposed"]
    table.write("staging/a.done", "")
    assert table.text() == "id\n1\n"


@pytest.mark.parametrize("directory", ["night", "_night"])
def test_a_directory_of_open_parts_is_one_batch(mount, directory):
    table = mount.table(NEVER.replace(")", ", directory_marker = '_SUCCESS')"))
    place = table / "staging" / directory
    place.mkdir()
    with open_to_write(place / "a.csv") as first, open_to_write(place / "b.csv") as second:
        first.write(b"id\n1\n")
        second.write(b"id\n2\n")
        (place / "_SUCCESS").touch()
        place.rename(table / "staging/night")
        assert (statuses(table), table.text()) == (["applied"], "id\n1\n2\n")


@pytest.mark.parametrize("sequence, status", [("", "held"), ("SEQUENCE BY n", "applied")])
def test_an_older_file_does_not_undo_one_that_overtook_it(mount, sequence, status):
    table = mount.table(f"PRIMARY KEY id {sequence} WITH (settle = '3s')")
    table.write("staging/monday.csv", "id,n\n1,1\n")
    table.write("staging/.part", "id,n\n1,2\n")
    (table / "staging/.part").rename(table / "staging/tuesday.csv")
    assert (settled(table, 2), table.text()) == (["applied", status], "id,n\n1,2\n")


def test_a_file_with_a_piece_that_never_came_is_held(mount):
    table = mount.table(SOON)
    data = ("id,v\n" + numbered(3000, "some value")).encode()
    with open_to_write(table / "staging/a.csv") as file:
        for start, end in (30000, len(data)), (0, 10000), (20000, 30000), (10000, 19990):
            os.pwrite(file.fileno(), data[start:end], start)
    assert settled(table) == ["held"]
    assert "never written" in table.last_batch()["message"]


@pytest.mark.parametrize("mode", ["wb", "ab"])
def test_an_approval_lets_in_no_change_that_has_yet_to_settle(mount, mode):
    table = mount.table(SOON.replace("1s", "2s"))
    table.write("review/a.csv", "id\n1\n")
    assert settled(table) == ["proposed"]
    table.write("review/a.csv", "id\n2\n" if mode == "wb" else "2\n", mode)
    table.write("control", "approve 2\n")
    assert (settled(table, 3), table.text()) == (["proposed", "applied", "held"], "id\n1\n")


def test_a_marker_delivers_a_stored_file_with_what_has_just_been_added(mount):
    table = mount.table(NEVER.replace(")", ", done_marker = '.done')"))
    table.write("staging/.part", "id\n1\n")
    (table / "staging/.part").rename(table / "staging/a.csv")
    table.write("staging/a.csv", "2\n", "ab")
    (table / "staging/a.done").touch()
    assert (statuses(table), table.text()) == (["applied"], "id\n1\n2\n")


@pytest.mark.parametrize("stop", ["stop", "kill"])
def test_what_has_not_settled_when_the_mount_ends_is_held(mount, stop):
    table = mount.table(NEVER)
    table.write("staging/a.csv", "id\n1\n")
    getattr(mount, stop)()
    mount.start()
    assert statuses(table) == ["held"]
    assert table.text("review/a.csv") == "id\n1\n"
    table.write("staging/b.csv", "id\n2\n")
    assert statuses(table) == ["held"]  # the option has lasted


def test_a_table_can_be_dropped_while_a_file_waits(mount):
    table = mount.table(NEVER)
    table.write("staging/a.csv", "id\n1\n")
    table.write("control", "drop t\n")
    mount.remount()
    assert os.listdir(mount.root) == []


def test_a_waiting_file_goes_before_one_that_no_longer_has_to_wait(mount):
    table = mount.table(NEVER)
    table.write("staging/a.csv", "id\n1\n")
    table.define("PRIMARY KEY id")
    table.write("staging/a.csv", "id\n2\n")
    assert table.text() == "id\n1\n2\n"


def test_a_file_that_was_open_before_the_option_came_settles_too(table):
    with open_to_write(table / "staging/a.csv") as earlier:
        earlier.write(b"id\n1\n")
        table.define(SOON)
        later = open_to_write(table / "staging/a.csv")
    later.close()
    assert (settled(table, 2), table.text()) == (["applied"] * 2, "id\n1\n")


@pytest.mark.threads
@pytest.mark.parametrize("schema", ["PRIMARY KEY id", SOON])
def test_threads_that_share_a_file_leave_no_piece_behind(mount, schema):
    table = mount.table(schema)
    path = table / "staging/a.txt"

    def write_piece(place):
        with open_to_write(path) as file:
            os.pwrite(file.fileno(), b"%03d\n" % place, 4 * place)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(write_piece, range(200)))
    mount.remount()
    assert path.read_bytes() == b"".join(b"%03d\n" % place for place in range(200))


@pytest.mark.parametrize("is_mounted", [True, False])
def test_the_load_command_does_not_wait(mount, tmp_path, is_mounted):
    table = mount.table(NEVER)
    (tmp_path / "a.csv").write_text("id\n1\n")
    if not is_mounted:
        mount.stop()
    done = mount.run("load", "t", tmp_path / "a.csv")
    assert done.returncode == 0, done.stderr
    if not is_mounted:
        mount.start()
    assert (table.text(), os.listdir(table / "staging")) == ("id\n1\n", ["a.csv"])


@pytest.mark.parametrize("value", ["30", "'0s'", "'1.5h'", "'3 weeks'", "'-1s'", "'s'"])
def test_a_duration_needs_a_whole_number_and_a_unit(mount, value):
    refusal = mount.table().define(f"PRIMARY KEY id WITH (settle = {value})", "failed")
    assert "like '30s'" in refusal["message"]


def test_one_process_can_open_again_what_it_is_writing(table):
    with open_to_write(table / "staging/a.csv") as first:
        first.write(b"id\n1\n")
        with open_to_write(table / "staging/a.csv") as second:
            os.pwrite(second.fileno(), b"2\n", 5)
            os.fsync(second.fileno())
        with pytest.raises(subprocess.CalledProcessError):
            write_at(table / "staging/a.csv", 0, b"no")
        assert statuses(table) == []
    assert (statuses(table), table.text()) == (["applied"], "id\n1\n2\n")


def test_the_last_descriptor_delivers_though_it_wrote_nothing(table):
    table.write("staging/a.csv", "")
    with open_to_write(table / "staging/a.csv"):
        table.write("staging/a.csv", "id\n3\n")
        assert statuses(table) == []
    assert (statuses(table), table.text()) == (["applied"], "id\n3\n")


def test_a_table_directory_has_a_new_time_after_each_batch(mount, table):
    times = [(table / ".").stat().st_mtime_ns]
    for key in range(3):
        table.deliver(f"id\n{key}\n")
        times.append((table / ".").stat().st_mtime_ns)
    assert times == sorted(set(times))
    mount.remount()
    assert (table / ".").stat().st_mtime_ns > times[-2]


def test_what_office_keeps_beside_a_file_is_no_data(table):
    table.write("staging/~$book.csv", "\x05owner")
    assert statuses(table) == []


@pytest.mark.parametrize("padding", [0, 300_000])
def test_a_refused_file_that_is_sent_again_waits_once(table, padding):
    for version in "aabba":
        table.deliver("nokey\n" + "x\n" * padding + f"{version}\n", "staging/a.csv", "failed")
    assert sorted(os.listdir(table / "review")) == ["a.4.csv", "a.csv"]
    assert [table.text(f"review/{name}")[-2] for name in ("a.csv", "a.4.csv")] == ["a", "b"]
