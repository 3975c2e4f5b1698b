"""Descriptors that stay open for appending: loggers, many at once, and under logrotate."""

import itertools
import os
import subprocess
import sys

import pytest
from harness import numbered, wait_until

ROTATIONS = [
    "create",
    "nocreate",
    "copytruncate",
    "create\ncompress\ndelaycompress",
    "copytruncate\ncompress",
    "create\nextension .csv",
    "create\nextension .csv\ncompress\ndelaycompress",
]


@pytest.fixture
def log(mount):
    log = mount.table("CREATE TABLE log ()")
    log.deliver("id,v\n")
    return log


def open_log(table):
    return open(table / "staging/a.csv", "ab", buffering=0)


def write_and_sync(file, text):
    file.write(text.encode())
    os.fsync(file.fileno())


@pytest.mark.threads
def test_whole_records_apply_after_a_pause(log):
    with open_log(log) as file:
        file.write(b"1,a\n2,ha")
        wait_until(lambda: log.dicts())
        assert log.text() == "id,v\n1,a\n"
        file.write(b"lf")
    assert log.text() == "id,v\n1,a\n2,half\n"


@pytest.mark.threads
def test_a_logger_that_never_pauses_streams_too(log):
    keys = itertools.count()
    with open_log(log) as file:
        wait_until(lambda: file.write(numbered(1, start=next(keys)).encode()) and log.dicts())
    assert log.text() == log.text("staging/a.csv") == "id,v\n" + numbered(next(keys))


def test_fsync_applies_whole_records_only(log):
    with open_log(log) as file:
        write_and_sync(file, '1,a\n2,"two\n')
        assert log.text() == "id,v\n1,a\n"
        write_and_sync(file, 'lines"\n')
        assert log.text() == 'id,v\n1,a\n2,"two\nlines"\n'
    assert log.select("audit.csv", "rows")[2:] == ["1", "1"]


def test_a_stream_may_bring_its_own_header_in_pieces(table):
    with open_log(table) as file:
        for part in "id,", "v\n", "1,a\n":
            write_and_sync(file, part)
        assert table.text() == table.text("staging/a.csv") == "id,v\n1,a\n"


def test_rejected_rows_do_not_hold_a_stream(log):
    with open_log(log) as file:
        write_and_sync(file, "too,many,fields\n" * 20)
        write_and_sync(file, "1,a\n")
    assert log.select("audit.csv", "status,rejected")[2:] == ["applied,20", "applied,0"]


def test_what_has_streamed_stays_when_the_writer_dies(log):
    script = "import os; os.write(1, b'1,a\\n2,ha'); os.fsync(1); os.kill(os.getpid(), 9)"
    log.shell(f'{sys.executable} -c "{script}" >> staging/a.csv || true')
    assert log.text() == log.text("staging/a.csv") == "id,v\n1,a\n"
    assert log.text("review/a.csv") == "id,v\n2,ha"


def test_nothing_streams_into_a_snapshot(mount):
    table = mount.table("PRIMARY KEY id WITH (load = 'snapshot')")
    table.deliver("id\n1\n")
    with open_log(table) as file:
        write_and_sync(file, "2\n")
        assert table.text() == "id\n1\n"
    assert (table.text(), table.last_batch()["rows"]) == ("id\n1\n2\n", "2")


@pytest.mark.parametrize("away", ["mv a.csv a.csv.1", "mv a.csv b.csv", "rm a.csv"])
def test_a_descriptor_delivers_after_its_name_has_gone(log, away):
    with open_log(log) as file:
        write_and_sync(file, "1,a\n")
        log.shell(f"cd staging; {away}")
        write_and_sync(file, "2,b\n")
        log.append("3,c\n")
        file.write(b"4,d\n")
    assert log.text() == "id,v\n1,a\n2,b\n3,c\n4,d\n"


@pytest.mark.parametrize("rotation", ROTATIONS)
def test_logrotate_loses_no_row_and_repeats_none(log, tmp_path, rotation):
    configuration = tmp_path / "logrotate.conf"
    configuration.write_text(f"{log / 'staging/a.csv'} {{\nrotate 2\n{rotation}\n}}\n")
    configuration.chmod(0o644)
    logrotate = ["/usr/sbin/logrotate", "--force", "--state", tmp_path / "state", configuration]
    file = open_log(log)
    for first in range(0, 12, 3):
        write_and_sync(file, numbered(1, start=first))
        file.write(numbered(1, start=first + 1).encode())
        subprocess.run(logrotate, check=True)
        write_and_sync(file, numbered(1, start=first + 2))
        if "copytruncate" not in rotation:
            file.close()
            file = open_log(log)
    file.close()
    assert log.names("review") == []
    assert log.text() == "id,v\n" + numbered(12)


@pytest.mark.threads
@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_the_records_of_many_appenders_never_mix(log, shell):
    """They also race to create the file, and write each record in two pieces."""
    log.shell(
        """for writer in $(seq 8); do
            for n in $(seq 25); do { printf $writer,; echo $n; } >> staging/b.csv; done &
        done; wait""",
        shell,
    )
    lines = log.text().splitlines()[1:]
    assert log.text("staging/b.csv").splitlines() == lines
    assert len(lines) == 8 * 25
    for writer in range(1, 9):
        own = [line for line in lines if line.startswith(f"{writer},")]
        assert own == [f"{writer},{n}" for n in range(1, 26)]


def test_streams_that_share_a_file_never_mix(log):
    with open_log(log) as one, open_log(log) as other:
        write_and_sync(one, "1,o")
        write_and_sync(other, "2,other\n3,ot")
        write_and_sync(one, "ne\n")
        other.write(b"her")
    assert log.text() == "id,v\n2,other\n1,one\n3,other\n"
