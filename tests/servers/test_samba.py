"""The steps that Windows and Office take. smbclient has no command for some; its library has."""

import contextlib
import ctypes
import os

import manual
import pytest
from harness import wait_until
from servers import HOST, succeed
from uploads import dump, expect_outcomes, make_table, outcomes

pytestmark = pytest.mark.parametrize("server", ["Samba"], indirect=True)

FILE = "orders/staging/book.csv"
CREATE = os.O_WRONLY | os.O_CREAT

smb = ctypes.CDLL("libsmbclient.so.0", use_errno=True)
smb.smbc_new_context.restype = ctypes.c_void_p


def call(function, *arguments):
    result = getattr(smb, function)(*arguments)
    assert result >= 0, f"{function}: {os.strerror(ctypes.get_errno())}"
    return result


def write(file, text):
    assert call("smbc_write", file, text.encode(), ctypes.c_size_t(len(text))) == len(text)


@pytest.fixture
def opened(server):
    """Opens files of the share, all over one connection."""
    context = ctypes.c_void_p(smb.smbc_new_context())
    call("smbc_setConfiguration", context, bytes(server.configuration))
    smb.smbc_init_context(context)
    smb.smbc_set_context(context)

    @contextlib.contextmanager
    def open_file(name, flags):
        url = f"smb://{manual.USER}:{server.password}@{HOST}:{server.port}/tables/{name}"
        file = call("smbc_open", url.encode(), flags, 0o644)
        yield file
        call("smbc_close", file)

    yield open_file
    smb.smbc_free_context(context, 1)


def test_the_owner_file_of_office_makes_no_batch(mount, server):
    table = make_table(mount, server)
    succeed(server.put("\x03Ada" + " " * 161, "orders/staging/~$book.csv"))
    succeed(server.put(dump(), "orders/staging/book.csv"))
    expect_outcomes(table, "applied")
    assert table.last_batch()["file"] == "staging/book.csv"
    assert table.names("staging") == ["book.csv", "~$book.csv"]


def test_a_size_that_is_set_and_closed_before_the_writes_loads_once(mount, server, opened):
    table = make_table(mount, server)
    data = dump()
    with opened(FILE, CREATE) as file:
        call("smbc_ftruncate", file, ctypes.c_int64(len(data)))
    assert (table / "staging/book.csv").stat().st_size == len(data)
    with opened(FILE, os.O_WRONLY) as file:
        write(file, data)
    expect_outcomes(table, "applied")
    assert table.text() == data


def test_a_copy_that_stops_short_of_its_size_changes_no_row(mount, server, opened):
    table = make_table(mount, server)
    data = dump()
    with opened(FILE, CREATE) as file:
        call("smbc_ftruncate", file, ctypes.c_int64(len(data)))
        write(file, data[: len(data) // 2])
    expect_outcomes(table, "failed")
    assert table.dicts() == []


def test_a_reader_that_stays_connected_sees_the_new_table(mount, server, opened):
    table = make_table(mount, server)
    buffer = ctypes.create_string_buffer(4096)
    for number, data in enumerate([dump("x", 9), dump("y", 9)], 1):
        with opened(FILE, CREATE | os.O_TRUNC) as file:
            write(file, data)
        wait_until(lambda: len(outcomes(table)) == number)
        with opened("orders/current.csv", os.O_RDONLY) as file:
            size = call("smbc_read", file, buffer, ctypes.c_size_t(len(buffer)))
        assert buffer[:size].decode() == data
