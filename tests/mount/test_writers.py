"""Whatever program writes a file, and however, it is exactly one batch and never half of one."""

import errno
import os
import random
import subprocess
import sys

import pytest
from harness import numbered, raises_errno
from privileges import may_change_user

ROWS = 20_000
DATA = "id,v\n" + numbered(ROWS, "some value")
SHELLS = ["bash", "dash"]
SFTP_SERVER = "/usr/lib/openssh/sftp-server"

# Each writes the file $IN, which is called a.csv, to staging/a.csv.
WRITERS = {
    "cp": "cp $IN staging/",
    "cp -p": "cp -p $IN staging/",
    "mv from elsewhere": "mv $IN staging/",
    "install": "install -m 640 $IN staging/",
    "cat >": "cat $IN > staging/a.csv",
    "cat >>": "cat $IN >> staging/a.csv",
    "a pipe": "cat $IN | cat > staging/a.csv",
    "a group": "{ head -n 9 $IN; tail -n +10 $IN; } > staging/a.csv",
    "a group with builtins": "{ echo id,v; tail -n +2 $IN; printf ''; } > staging/a.csv",
    "a subshell": "(echo id,v; (tail -n +2 $IN)) > staging/a.csv",
    "a loop": 'head -n 99 $IN > $IN.head; { while read -r l; do echo "$l"; done < $IN.head;'
    " tail -n +100 $IN; } > staging/a.csv",
    "exec 3>": "exec 3> staging/a.csv; echo id,v >&3; /bin/true; tail -n +2 $IN >&3; exec 3>&-",
    "exec > until exit": "exec > staging/a.csv; echo id,v; tail -n +2 $IN",
    "a child that outlives the open": "mkfifo $IN.go; exec 3> staging/a.csv; echo id,v >&3;"
    " { read -r _ < $IN.go; tail -n +2 $IN >&3; } & exec 3>&-; echo > $IN.go; wait",
    "tee": "tee staging/a.csv < $IN > /dev/null",
    "sort -o": "sort -s -k 9 -o staging/a.csv $IN",
    "dd": "dd if=$IN of=staging/a.csv bs=4093 conv=fsync",
    "tar x": "tar -C ${IN%/*} -c a.csv | tar -C staging -x",
    "gunzip": "gzip -c $IN | gunzip > staging/a.csv",
    "gawk": "gawk '{ print > \"staging/a.csv\" }' $IN",
    "gawk with children": "gawk '{ print > \"staging/a.csv\" } NR == 9 { system(\"true\") }' $IN",
    "mawk": "mawk '{ print > \"staging/a.csv\" }' $IN",
    "rsync": "rsync -a $IN staging/",
    "rsync --inplace": "rsync --inplace $IN staging/",
    "rsync --append": "rsync --append $IN staging/",
    "rsync --preallocate": "rsync --preallocate $IN staging/",
    "sftp": f'echo "put -p $IN staging/a.csv" | sftp -b - -D {SFTP_SERVER}',
    "scp": f"scp -D {SFTP_SERVER} $IN host:$PWD/staging/a.csv",
    "vim": "vim -u NONE -i NONE -es -c 'write staging/a.csv' -c quit $IN",
    "sqlite3": "sqlite3 :memory: \".import --csv $IN t\" '.headers on' '.separator ,'"
    " '.output staging/a.csv' 'select * from t'",
    "shutil": "$PYTHON -c 'import shutil, sys; shutil.copy2(sys.argv[1], \"staging\")' $IN",
    "a temporary name": "cat $IN > staging/.part && mv staging/.part staging/a.csv",
    "a temporary suffix": "cp $IN staging/a.csv.tmp && mv staging/a.csv.tmp staging/a.csv",
    "a temporary directory": "mkdir staging/_tmp; cp $IN staging/_tmp; mv staging/_tmp/* staging",
}

# Each makes an applied staging/a.csv the same as $IN, in which the first row has changed.
EDITORS = {
    **{name: WRITERS[name] for name in ["cp", "cat >", "install", "tar x", "sftp", "scp"]},
    "rsync": "rsync -I $IN staging/",
    "rsync --inplace": "rsync -I --inplace --no-whole-file $IN staging/",
    "sed -i": "sed -i 2s/some/SOME/ staging/a.csv",
    "vim": "vim -u NONE -i NONE -N -es -c 2s/some/SOME/ -c wq staging/a.csv",
    "vim in place": "vim -u NONE -i NONE -N -es -c 'set backupcopy=yes' -c 2s/some/SOME/ -c wq"
    " staging/a.csv",
    "dd in place": "printf SOME | dd of=staging/a.csv bs=1 seek=12 conv=notrunc",
}

# Each adds to an applied staging/a.csv the two rows by which $IN is longer.
APPENDERS = {
    "tail >>": "tail -n 2 $IN >> staging/a.csv",
    "a group": "{ tail -n 2 $IN | head -n 1; tail -n 1 $IN; } >> staging/a.csv",
    "tee -a": "tail -n 2 $IN | tee -a staging/a.csv",
    "gawk": "tail -n 2 $IN | gawk '{ print >> \"staging/a.csv\" }'",
    "rsync --append": "rsync --append $IN staging/",
    "sftp reput": f'echo "reput $IN staging/a.csv" | sftp -b - -D {SFTP_SERVER}',
}

COBOL = """
IDENTIFICATION DIVISION. PROGRAM-ID. extract.
ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL.
    SELECT staged ASSIGN TO "staging/a.csv" ORGANIZATION IS LINE SEQUENTIAL.
DATA DIVISION.
FILE SECTION. FD staged. 01 staged-line PIC X(40).
WORKING-STORAGE SECTION. 01 row-line. 05 row-key PIC 9(6). 05 FILLER PIC XX VALUE ",x".
PROCEDURE DIVISION.
    OPEN OUTPUT staged
    WRITE staged-line FROM "id,v"
    PERFORM VARYING row-key FROM 0 BY 1 UNTIL row-key = 2000
        WRITE staged-line FROM row-line
    END-PERFORM
    CLOSE staged
    OPEN EXTEND staged
    WRITE staged-line FROM row-line
    CLOSE staged
    STOP RUN.
"""


@pytest.fixture
def run(table, tmp_path):
    """Runs a script, with $IN naming a file that holds `data`."""

    def run(script, data=DATA, shell="bash"):
        (tmp_path / "a.csv").write_text(data)
        return table.shell(f"IN={tmp_path}/a.csv PYTHON={sys.executable}\n{script}", shell)

    return run


def deliveries(table):
    return table.select("audit.csv", "status,file,rows")[1:]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_new_file_is_one_batch(table, run, writer, shell):
    run(WRITERS[writer], shell=shell)
    assert deliveries(table) == [f"applied,staging/a.csv,{ROWS}"]
    assert table.text() == table.text("staging/a.csv") == DATA


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("editor", EDITORS)
def test_a_changed_file_is_one_batch(table, run, editor, shell):
    changed = DATA.replace("some", "SOME", 1)
    table.deliver(DATA)
    run(EDITORS[editor], changed, shell)
    assert deliveries(table) == [f"applied,staging/a.csv,{ROWS}"] * 2
    assert table.text() == table.text("staging/a.csv") == changed
    assert table.names("staging") == ["a.csv"]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("appender", APPENDERS)
def test_an_append_is_one_batch_of_its_rows(table, run, appender, shell):
    longer = DATA + numbered(2, start=ROWS)
    table.deliver(DATA)
    run(APPENDERS[appender], longer, shell)
    assert deliveries(table)[1:] == ["applied,staging/a.csv,2"]
    assert table.text() == table.text("staging/a.csv") == longer


@pytest.mark.parametrize("writer", ["cp", "scp", "rsync --inplace"])
def test_a_shorter_file_leaves_nothing_of_the_old_one(table, run, writer):
    table.deliver(DATA)
    run(WRITERS[writer], "id,v\nnew,row\n")
    assert deliveries(table)[1:] == ["applied,staging/a.csv,1"]
    assert table.text("staging/a.csv") == "id,v\nnew,row\n"


@pytest.mark.parametrize("writer", ["cp", "mv from elsewhere", "rsync", "a temporary name"])
def test_a_writer_that_checks_is_told_of_a_refusal(table, run, writer):
    check_told_of_refusal(table, run, writer)


@may_change_user
def test_sftp_is_told_of_a_refusal_by_a_daemon_that_is_root(table, run):
    check_told_of_refusal(table, run, "sftp")


def check_told_of_refusal(table, run, writer):
    run(f"if {WRITERS[writer]}; then exit 1; fi", "no,key\n1,2\n")
    assert table.last_batch()["status"] == "failed"
    assert table.text("review/a.csv") == "no,key\n1,2\n"


@pytest.mark.parametrize("shell", SHELLS)
def test_a_cobol_program(table, tmp_path, shell):
    (tmp_path / "extract.cob").write_text(COBOL)
    subprocess.run(["cobc", "-x", "-free", "extract.cob"], cwd=tmp_path, check=True)
    table.shell(f"{tmp_path}/extract", shell)
    assert deliveries(table) == ["applied,staging/a.csv,2000", "applied,staging/a.csv,1"]
    assert table.text() == "id,v\n" + numbered(2001)


@pytest.mark.parametrize("close_fds", [True, False])
def test_children_that_come_and_go_do_not_end_a_file(table, close_fds):
    with open(table / "staging/a.csv", "w") as file:
        os.set_inheritable(file.fileno(), True)
        for part in "id,v\n", "1,a\n2,", "b\n":
            file.write(part)
            file.flush()
            subprocess.run(["false"], close_fds=close_fds)
            assert deliveries(table) == []
    assert deliveries(table) == ["applied,staging/a.csv,2"]


def allocate(descriptor, size):
    os.posix_fallocate(descriptor, 0, size)


@pytest.mark.parametrize("prepare", [None, os.ftruncate, allocate])
@pytest.mark.parametrize("rows", [100, 200_000])
def test_writes_out_of_order(table, rows, prepare):
    data = f"id,v\n{numbered(rows)}".encode()
    size = len(data) // 37
    offsets = list(range(0, len(data), size))
    random.Random(1).shuffle(offsets)
    with open(table / "staging/a.csv", "wb") as file:
        if prepare:
            prepare(file.fileno(), len(data))
        for offset in offsets:
            os.pwrite(file.fileno(), data[offset:offset + size], offset)
    assert deliveries(table) == [f"applied,staging/a.csv,{rows}"]
    assert table.text().encode() == data


def test_bytes_that_are_written_again_count_as_last_written(table):
    data = "id,v\n" + numbered(400_000)
    with open(table / "staging/a.csv", "w+") as file:
        file.write(data)
        file.seek(len("id,v\n000000,"))
        file.write("y")
        file.truncate(len(data) - len("399999,x\n"))
        file.seek(0)
        assert file.read(14) == "id,v\n000000,y\n"
    assert table.text() == "id,v\n000000,y\n" + numbered(399_998, start=1)


def test_a_file_that_is_renamed_while_open_is_delivered_at_its_close(table):
    with open(table / "staging/.part", "w", buffering=1) as file:
        file.write("id\n1\n")
        (table / "staging/.part").rename(table / "staging/a.csv")
        assert deliveries(table) == []
        file.write("2\n")
    assert deliveries(table) == ["applied,staging/a.csv,2"]


def test_renaming_an_applied_file_delivers_nothing(table):
    table.deliver("id\n1\n")
    table.shell("cd staging; mkdir old; mv a.csv b.csv; mv b.csv old/; mv old older")
    assert deliveries(table) == ["applied,staging/a.csv,1"]
    assert table.text("staging/older/b.csv") == "id\n1\n"


def test_a_directory_of_files_is_delivered_one_by_one(table):
    table.shell("mkdir -p staging/_new/03; cd $_/..; (echo id; echo 1) | tee a.csv 03/b.csv")
    with raises_errno(errno.EXDEV):
        (table / "staging/_new").rename(table / "staging/2026")
    assert deliveries(table) == []
    table.shell("mv staging/_new staging/2026")
    assert sorted(table.select("audit.csv", "file")[1:]) == [
        "staging/2026/03/b.csv",
        "staging/2026/a.csv",
    ]


@pytest.mark.parametrize("mark", ["touch a.done", ": > a.csv.done", "echo > x; mv x a.done"])
def test_a_marker_delivers_a_file_that_came_in_pieces(mount, mark):
    table = mount.table("PRIMARY KEY id WITH (done_marker = '.done')")
    table.shell("printf 'id,v\\n1,ha' > staging/a.csv; printf 'lf\\n' >> staging/a.csv")
    assert deliveries(table) == []
    table.shell(f"cd staging; {mark}")
    assert deliveries(table) == ["applied,staging/a.csv,1"]
    assert table.text() == "id,v\n1,half\n"


def test_a_marker_that_comes_before_the_close_waits_for_it(mount):
    table = mount.table("PRIMARY KEY id WITH (done_marker = '.done')")
    with open(table / "staging/a.csv", "w", buffering=1) as file:
        file.write("id\n1\n")
        (table / "staging/a.done").touch()
        assert deliveries(table) == []
        file.write("2\n")
    assert deliveries(table) == ["applied,staging/a.csv,2"]


@pytest.mark.parametrize("first, second", [("w", "w"), ("a", "w")])
def test_a_second_writer_is_refused(table, first, second):
    with open(table / "staging/a.csv", first, buffering=1) as file:
        file.write("id\n1\n")
        with raises_errno(errno.EBUSY):
            open(table / "staging/a.csv", second)
    assert table.text() == table.text("staging/a.csv") == "id\n1\n"


@pytest.mark.parametrize("shell", SHELLS)
def test_each_command_sees_the_one_before_and_applies_after_it(table, shell):
    script = """for n in $(seq 100); do
        { echo id,v; /bin/echo 1,$n; } > staging/$((n % 3)).csv
        [ $((n % 2)) = 1 ] || tail -n 1 current.csv
    done"""
    assert table.shell(script, shell).split() == [f"1,{n}" for n in range(2, 101, 2)]
