"""Several files as one batch: a directory with its marker, an archive, and load --together."""

import errno
import io
import os
import tarfile

import pytest
from formats import tarred, zipped
from harness import counts, numbered, raises_errno, upsertfs

OPTIONS = "directory_marker = '_SUCCESS', files = '*.csv,*.zip,*.tar'"


@pytest.fixture
def table(mount):
    return mount.table(f"PRIMARY KEY id WITH (load = 'snapshot', {OPTIONS})")


def write_parts(table, directory, parts):
    for name, data in parts.items():
        (table / directory / name).parent.mkdir(parents=True, exist_ok=True)
        table.write(f"{directory}/{name}", data)


def deliver(table, directory, parts, status="applied"):
    write_parts(table, directory, parts)
    return table.deliver("", f"{directory}/_SUCCESS", status)


def test_parts_wait_for_the_marker_and_are_then_one_batch(table):
    parts = {"b.csv": "v;id\nlater;1\nx;\n", "a.csv": "id,v\n1,first\n2,y", "empty.csv": "",
             "day=1/c.csv": "id,w\n3,z\n", "_temporary/d.csv": "id\n9\n", "notes.txt": "no"}
    write_parts(table, "staging/d", parts)
    assert table.text() == "" and "directory_marker" in table.text("status.txt")

    batch = table.deliver("", "staging/d/_SUCCESS")
    assert (batch["batch"], batch["file"]) == ("2", "staging/d")
    assert counts(batch) == {"inserted": 3, "duplicates": 1, "rejected": 1}
    assert table.text() == "id,v,w\n1,later,\n2,y,\n3,,z\n"
    assert table.select("rejects.csv", "file,line") == ["staging/d/b.csv,3"]
    assert table.select("events.csv", "_file,_line")[-1] == "staging/d/day=1/c.csv,2"
    with tarfile.open(fileobj=io.BytesIO((table / "batches/2/source").read_bytes())) as source:
        assert source.extractfile("b.csv").read().decode() == parts["b.csv"]


def test_a_directory_that_is_renamed_into_place_is_delivered(table, tmp_path):
    write_parts(table, "staging/.in", {"_SUCCESS": "", "a.csv": "id\n1\n", "b.csv": "id\n2\n"})
    assert table.text() == ""
    (table / "staging/.in").rename(table / "staging/d")
    assert table.text() == "id\n1\n2\n"


@pytest.mark.parametrize("load, rows", [("snapshot", "3"), ("upsert", "1")])
def test_a_later_part_waits_for_a_new_marker(mount, load, rows):
    table = mount.table(f"PRIMARY KEY id WITH (load = '{load}', {OPTIONS})")
    deliver(table, "staging/d", {"a.csv": "id\n1\n2\n"})
    table.write("staging/d/b.csv", "id\n3\n")
    assert table.text() == "id\n1\n2\n"
    assert table.deliver("", "staging/d/_SUCCESS")["rows"] == rows
    assert table.text() == "id\n1\n2\n3\n"


@pytest.mark.parametrize("parts, says", [
    ({"a.csv": "id\n1\n", "b.csv": "other\n2\n"}, "d/b.csv"),
    ({"notes.txt": "x"}, "no data file"),
])
def test_one_bad_part_fails_them_all(table, parts, says):
    assert says in deliver(table, "staging/d", parts, "failed")["message"]
    assert (table.text(), table.names("staging")) == ("", [])
    assert table.names("review/d") == sorted([*parts, "_SUCCESS"])


def test_a_part_that_is_still_open_stops_the_batch(table):
    write_parts(table, "staging/d", {"a.csv": "id\n1\n"})
    descriptor = os.open(table / "staging/d/b.csv", os.O_WRONLY | os.O_CREAT)
    try:
        os.write(descriptor, b"id\n2\n")
        with raises_errno(errno.EBADMSG):
            table.write("staging/d/_SUCCESS", "")
    finally:
        os.close(descriptor)
    assert table.text() == "" and table.names("review") == ["d"]


def test_a_directory_is_held_approved_and_undone_as_a_file_is(table):
    whole = {f"{n}.csv": "id,v\n" + numbered(50, start=50 * n) for n in range(4)}
    deliver(table, "staging/d1", whole)
    before = table.text()
    held = deliver(table, "staging/d2", {"0.csv": whole["0.csv"]}, "held")
    assert table.text() == before and "review/d2" in table.text("status.txt")

    applied = table.command(f"approve {held['batch']}")
    assert counts(applied) == {"unchanged": 50, "snapshot_deletes": 150}
    assert table.names("staging") == ["d1", "d2"]
    table.command(f"undo {applied['batch']}")
    assert table.text() == before


def test_a_held_directory_can_be_moved_back_at_once_and_stays_a_working_directory(table):
    deliver(table, "staging/d1", {"a.csv": "id,v\n" + numbered(100)})
    write_parts(table, "staging/d2", {"a.csv": "id,v\n1,x\n"})
    with raises_errno(errno.EBADMSG):
        table.write("staging/d2/_SUCCESS", "")
    table.approve("d2")
    moved = table.shell("cd staging/d2; mv ../d2 ../d1/in; ls ../../d1/in > /dev/null; pwd -P")
    assert moved == f"{table / 'staging/d1/in'}\n"


def test_a_plan_does_not_cover_a_part_that_changed_since(table):
    deliver(table, "review/d", {"a.csv": "id\n1\n"}, "proposed")
    table.write("review/d/b.csv", "id\n2\n")
    with raises_errno(errno.EAGAIN):
        table.approve("d")
    assert table.text() == ""
    assert counts(table.approve("d")) == {"inserted": 2}


def test_the_parts_outlive_their_directory(mount, table):
    deliver(table, "staging/d1", {"a.csv": "id\n1\n"})
    deliver(table, "staging/d2", {"a.csv": "id\n2\n", "b.csv": "id,v\n" + numbered(30000)})
    wanted = table.text()
    table.shell("rm -r staging/*")
    table.command("undo 2")
    table.command("expire 4")
    mount.remount()
    assert table.text() == wanted
    assert len(table.rows("events.csv")) == 1 + 30001


def test_a_follower_gets_them_as_one_batch(mount, table):
    deliver(table, "staging/d", {"a.csv": "id\n1\n", "b.csv": "id\n2\n"})
    follower = mount.table(name="copy")
    follower.write("schema.sql", "PRIMARY KEY id WITH (load = 'snapshot') FROM t")
    assert follower.text() == "id\n1\n2\n"


@pytest.mark.parametrize("name, pack", [("a.zip", zipped), ("a.tar", tarred)])
def test_an_archive_of_several_files_is_one_batch(table, name, pack):
    data = pack({"z.csv": b"id,v\n1,last\n", "in/a.csv": b"v,id\nfirst,1\nx,2\n"})
    assert counts(table.deliver(data, f"staging/{name}")) == {"inserted": 2, "duplicates": 1}
    assert table.select("current.csv", "id,v") == ["1,last", "2,x"]
    assert table.select("events.csv", "_file")[0] == f"staging/{name}/in/a.csv"
    assert (table / "batches/latest/source").read_bytes() == data


@pytest.mark.parametrize("is_mounted", [True, False])
def test_load_together(mount, tmp_path, is_mounted):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot')")
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    files[0].write_text("id,v\n1,x\n")
    files[1].write_text("id,v\n2,y\n,z\n")
    if not is_mounted:
        mount.stop()
    done = upsertfs("load", "--together", "--name", "d", mount.store, "t", *files, text=True)
    again = upsertfs("load", "--together", "--name", "d", mount.store, "t", *files, text=True)
    planned = upsertfs("load", "--together", "--plan", mount.store, "t", files[0], text=True)
    if not is_mounted:
        mount.start()
    assert (done.returncode, again.returncode, planned.returncode) == (0, 1, 0), done.stderr
    assert "2 inserted" in done.stdout and "b.csv" in done.stdout + done.stderr
    assert table.select("audit.csv", "status")[1:] == ["applied", "proposed"]
    assert table.text() == "id,v\n1,x\n2,y\n"


def test_approve_keeps_a_directory_that_has_the_same_name(table):
    deliver(table, "staging/d", {"a.csv": "id\n1\n"})
    planned = deliver(table, "review/d", {"b.csv": "id\n2\n"}, "proposed")
    table.command(f"approve {planned['batch']}")
    assert table.text() == "id\n2\n"
    assert sorted(path.name for path in (table / "staging").rglob("*.csv")) == ["a.csv", "b.csv"]


def test_load_together_tells_why_it_was_refused_and_its_parts_stay_together(mount, tmp_path):
    table = mount.table("PRIMARY KEY id")
    (tmp_path / "a.csv").write_text("id\n1\n")
    (tmp_path / "b.csv").write_text("other\n2\n")
    done = upsertfs("load", "--together", "--name", "d", mount.store, "t", *tmp_path.glob("*.csv"),
                    text=True)
    assert done.returncode == 1 and "lacks the key" in done.stdout + done.stderr
    table.shell("sed -i s/other/id/ review/d/b.csv")
    assert table.approve("d")["batch"] == "3" and table.text() == "id\n1\n2\n"


def test_a_part_that_looks_cut_holds_them_all(table):
    parts = {"a.csv": ("id,v\n" + numbered(2000, "long"))[:8192 + 1024], "b.csv": "id,v\nz,1\n"}
    assert "a.csv: its last line" in deliver(table, "staging/d", parts, "held")["message"]


def test_a_part_is_not_added_twice_to_a_table_without_a_key(mount):
    table = mount.table(f"CREATE TABLE t () WITH ({OPTIONS})")
    deliver(table, "staging/d", {"a.csv": "v\n1\n", "b.csv": "v\n2\n"})
    assert "twice" in deliver(table, "staging/d", {"b.csv": "v\n2\n3\n"}, "held")["message"]
    assert table.text() == "v\n1\n2\n"


def test_the_parts_of_an_undone_batch_do_not_come_back(table):
    deliver(table, "staging/d", {"a.csv": "id\n1\n"})
    deliver(table, "staging/d", {"b.csv": "id\nbad\n"})
    deliver(table, "staging/d", {"c.csv": "id\n3\n"})
    with raises_errno(errno.EINVAL):
        table.command("undo 3")
    table.command("undo 4")
    table.command("undo 3")
    assert "undone" in deliver(table, "staging/d", {"e.csv": "id\n4\n"}, "held")["message"]
    assert table.text() == "id\n1\n"


def test_a_snapshot_follower_does_not_take_a_later_part_for_the_whole(mount):
    leader = mount.table(f"PRIMARY KEY id WITH ({OPTIONS})")
    follower = mount.table("PRIMARY KEY id WITH (load = 'snapshot') FROM t", "copy")
    deliver(leader, "staging/d", {"a.csv": "id\n1\n"})
    deliver(leader, "staging/d", {"b.csv": "id\n2\n"})
    assert (follower.text(), follower.last_batch()["status"]) == ("id\n1\n", "held")


@pytest.mark.parametrize("script, says", [
    ("ln -s a.csv b.csv; tar cf x.tar a.csv b.csv", "only a link"),
    ("ln a.csv b.csv; tar cf x.tar a.csv b.csv", "only a link"),
    ("tar cf x.tar a.csv; tar rf x.tar a.csv", "twice"),
    ("mkdir _temporary .o; echo x | tee _temporary/b.csv .o/b.csv; tar cf x.tar ./*v _t* .o", ""),
])
def test_an_archive_gives_what_unpacking_it_would_or_fails(table, tmp_path, script, says):
    table.shell(f"cd {tmp_path}; printf 'id\\n1\\n' > a.csv; {script}")
    data = (tmp_path / "x.tar").read_bytes()
    assert says in table.deliver(data, "staging/x.tar", "failed" if says else "applied")["message"]
