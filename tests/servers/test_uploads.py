"""What holds behind every server: whole uploads, killed ones, refused ones, and readers."""

import manual
import pytest
from harness import wait_until
from servers import run, succeed
from uploads import dump, expect_outcomes, kill_an_upload, make_table, outcomes

# Without a key, a row that is loaded twice shows twice.
APPEND_ONLY = "CREATE TABLE orders ()"
FILE = "orders/staging/a.csv"
PART = "orders/staging/.a.part"
MARKER = "orders/staging/a.done"
LACKS_THE_KEY = "name\nAda\n"


def guard(name):
    return manual.options_in(manual.row("Uploads that are cut off", name)["Table option"])


def test_a_whole_upload_is_one_batch(mount, server):
    table = make_table(mount, server)
    succeed(server.put(dump(), FILE))
    expect_outcomes(table, "applied")
    assert table.text() == dump()
    assert table.last_batch()["user"] == manual.USER


def test_a_reader_of_the_old_table_then_sees_the_new(mount, server):
    table = make_table(mount, server)
    # The second has the size of the first, so that only its time and inode tell them apart.
    for number, data in enumerate([dump("x", 9), dump("y", 9), dump("z", 5000)], 1):
        succeed(server.put(data, FILE))
        wait_until(lambda: outcomes(table) == ["applied"] * number)
        assert server.get("orders/current.csv") == data
        assert server.get("orders/audit.csv") == table.text("audit.csv")


def test_killed_at_a_line_end_with_no_guard_is_applied(mount, server):
    """The limit that the manual states, and the reason why the next three tests prove something."""
    table = make_table(mount, server)
    kill_an_upload(server, table, dump(), "staging/a.csv")
    wait_until(lambda: outcomes(table) == ["applied"])
    assert dump().startswith(table.text()) and table.text() != dump()


def test_killed_under_a_temporary_name(mount, server):
    table = make_table(mount, server, *guard("rename"), definition=APPEND_ONLY)
    kill_an_upload(server, table, dump(), "staging/.a.part")
    expect_outcomes(table)

    succeed(server.put(dump(), PART))
    succeed(server.rename(PART, FILE))
    assert table.text() == dump()
    expect_outcomes(table, "applied")


@pytest.mark.parametrize("server", ["OpenSSH"], indirect=True)
def test_the_plain_rename_of_sftp_delivers(mount, server):
    """Clients without OpenSSH's extension send this one, and the server tries link() first."""
    table = make_table(mount, server)
    succeed(server.put(dump(), PART))
    succeed(run(*server.sftp(f"rename -l {PART} {FILE}")))
    expect_outcomes(table, "applied")
    assert table.names("staging") == ["a.csv"]


def test_killed_before_its_marker(mount, server):
    table = make_table(mount, server, *guard("marker"), definition=APPEND_ONLY)
    kill_an_upload(server, table, dump(), "staging/a.csv")
    expect_outcomes(table)

    succeed(server.put(dump(), FILE))
    succeed(server.put("", MARKER))
    expect_outcomes(table, "applied")
    assert table.text() == dump()


def test_killed_before_its_trailer(mount, server):
    table = make_table(mount, server, *guard("trailer"), definition=APPEND_ONLY)
    data = dump() + f"TRL,{len(dump().splitlines()) - 1}\n"
    kill_an_upload(server, table, data, "staging/a.csv")
    wait_until(lambda: outcomes(table) == ["failed"])
    assert table.dicts() == []

    succeed(server.put(data, FILE))
    expect_outcomes(table, "failed", "applied")
    assert table.text() == dump()


def test_killed_within_a_line(mount, server):
    table = make_table(mount, server, *guard("last line end"), definition=APPEND_ONLY)
    data = "x" + dump()
    kill_an_upload(server, table, data, "staging/a.csv")
    wait_until(lambda: outcomes(table) == ["held"])
    assert table.dicts() == []

    succeed(server.put(data, FILE))
    expect_outcomes(table, "held", "applied")
    assert table.text() == data


@pytest.mark.parametrize("step", ["Upload", "Rename", "Marker"])
def test_a_client_is_told_of_a_refusal_what_the_manual_says(mount, server, step):
    table = make_table(mount, server, *(guard("marker") if step == "Marker" else []))
    done = server.put(LACKS_THE_KEY, PART if step == "Rename" else FILE)
    if step != "Upload":
        succeed(done)
        done = server.rename(PART, FILE) if step == "Rename" else server.put("", MARKER)
    wait_until(lambda: outcomes(table) == ["failed"])

    told = manual.row("What a client is told", server.label)[step]
    assert (done.returncode == 0) == told.startswith("success")
    for quoted in told.split("`")[1::2]:
        assert quoted in done.stdout
    assert server.get("orders/review/a.csv") == LACKS_THE_KEY
    assert "review/a.csv: failed" in server.get("orders/status.txt")
    assert mount.run("status").returncode == 1
