"""What libnfs-utils cannot do, through their library: replace a file from a pipe, and rename.

usage: nfs_client.py URL put NAME | rename OLD NEW
"""

import ctypes
import os
import sys

libnfs = ctypes.CDLL("libnfs.so.13")
libnfs.nfs_init_context.restype = ctypes.c_void_p
libnfs.nfs_get_error.restype = ctypes.c_char_p


class Url(ctypes.Structure):
    _fields_ = [(name, ctypes.c_char_p) for name in ("server", "path", "file")]


libnfs.nfs_parse_url_dir.restype = ctypes.POINTER(Url)
context = ctypes.c_void_p(libnfs.nfs_init_context())


def call(function, *arguments):
    if getattr(libnfs, function)(context, *arguments) < 0:
        sys.exit(f"{function}: {libnfs.nfs_get_error(context).decode()}")


def put(name):
    file = ctypes.c_void_p()
    flags = os.O_WRONLY | os.O_TRUNC
    if libnfs.nfs_open(context, name, flags, ctypes.byref(file)) < 0:
        call("nfs_create", name, flags, 0o644, ctypes.byref(file))
    # libnfs 4.0 cannot encode an NFSv4 request of 4 KiB.
    while data := sys.stdin.buffer.read(2048):
        call("nfs_write", file, ctypes.c_uint64(len(data)), data)
    call("nfs_close", file)


def main(address, verb, *names):
    url = libnfs.nfs_parse_url_dir(context, address).contents
    call("nfs_mount", url.server, url.path)
    if verb == b"put":
        put(*names)
    else:
        call("nfs_rename", *names)


if __name__ == "__main__":
    main(*map(os.fsencode, sys.argv[1:]))
