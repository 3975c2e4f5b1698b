"""Tables that are set up as the manual says, and files to upload to them."""

import contextlib
import re
import subprocess
import time

import manual
from harness import wait_until
from servers import processes

SETTLE_SECONDS = 1


def dump(value="x", rows=2**14 - 1):
    """512 KiB in lines of 32 bytes. Any block ends with a line, so a cut file does not look cut."""
    return f"id,{'n' * 28}\n" + "".join(f"{key:06},{value * 24}\n" for key in range(rows))


def needed_options(server):
    return manual.options_in(manual.row("Table options", server.label)["A table needs"])


def make_table(mount, server, *options, definition="PRIMARY KEY id"):
    """The table `orders`, with the options that its server needs, but with less to wait for."""
    listed = ", ".join(sorted({*needed_options(server), *options}))
    listed = re.sub("settle = '.*?'", f"settle = '{SETTLE_SECONDS}s'", listed)
    table = mount.table(f"{definition} WITH ({listed})" if listed else definition, "orders")
    subprocess.run(["sh", "-ec", manual.block("The mount", "sh")], check=True)
    return table


def outcomes(table):
    """The status of each batch since the definition."""
    return table.select("audit.csv", "status")[1:]


def let_settle(table):
    """Waits until any batch that the table's `settle` would still make has been made."""
    if "settle" in table.text("schema.sql"):
        time.sleep(SETTLE_SECONDS * 1.5)


def expect_outcomes(table, *expected):
    """These batches come, and no more."""
    wait_until(lambda: len(outcomes(table)) >= len(expected))
    let_settle(table)
    assert outcomes(table) == list(expected), table.text("audit.csv")


def size_of(path):
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


def kill_an_upload(server, table, data, name):
    """Kills the client once a quarter of the data is in the file, and lets its session end."""
    without_session = processes()
    with server.start_put(data, f"orders/{name}") as client:
        try:
            wait_until(lambda: size_of(table / name) >= len(data) // 4)
        finally:
            client.kill()
            client.wait()
    wait_until(lambda: processes() <= without_session)
