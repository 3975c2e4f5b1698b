"""Opens every compressed part of a store's files, to see all the bytes that they hold."""

import bz2
import contextlib
import ctypes
import ctypes.util
import lzma
import re
import zlib

ZSTD = ctypes.CDLL(ctypes.util.find_library("zstd"))
ZSTD.ZSTD_findFrameCompressedSize.restype = ZSTD.ZSTD_decompress.restype = ctypes.c_ssize_t
ROOM = ctypes.create_string_buffer(4 << 20)


def unzstd(data):
    size = ZSTD.ZSTD_findFrameCompressedSize(data, ctypes.c_size_t(len(data)))
    got = ZSTD.ZSTD_decompress(ROOM, ctypes.c_size_t(len(ROOM)),
                               data, ctypes.c_size_t(max(size, 0)))
    return ctypes.string_at(ROOM, max(got, 0))


def unlz4(data):
    """As much of an LZ4 block as makes sense, since nothing marks its end."""
    out, at = bytearray(), 0

    def length(start):
        nonlocal at
        more = 255 if start == 15 else 0
        while more == 255:
            more, at = data[at], at + 1
            start += more
        return start

    with contextlib.suppress(IndexError):
        while len(out) < 1 << 16:
            token, at = data[at], at + 1
            literals = length(token >> 4)
            out += data[at:at + literals]
            at += literals + 2
            distance = int.from_bytes(data[at - 2:at], "little")
            if not 0 < distance <= len(out):
                break
            for _ in range(length(token & 15) + 4):
                out.append(out[-distance])
    return bytes(out)


def unzip_member(data):
    start = 30 + int.from_bytes(data[26:28], "little") + int.from_bytes(data[28:30], "little")
    return zlib.decompressobj(-15).decompress(data[start:])


OPENERS = {
    rb"(?=\x28\xb5\x2f\xfd)": unzstd,
    rb"(?=\x1f\x8b\x08)": lambda data: zlib.decompressobj(31).decompress(data),
    rb"(?=BZh\d1AY)": lambda data: bz2.BZ2Decompressor().decompress(data),
    rb"(?=\xfd7zXZ)": lambda data: lzma.LZMADecompressor().decompress(data),
    rb"(?=PK\x03\x04)": unzip_member,
    rb"\x01\x01[\x80-\xff]{1,2}[\x01-\x7f]": unlz4,  # a whole block's type, codec and size
}


def all_forms(data, depth=3):
    yield data
    for start, opener in OPENERS.items() if depth else []:
        for match in re.finditer(start, data):
            with contextlib.suppress(zlib.error, OSError, lzma.LZMAError, EOFError):
                yield from all_forms(opener(data[match.end():match.end() + (2 << 20)]), depth - 1)


def files_with(store, marker):
    """Packed rows need no opener: text with many letters is a zstd frame there too."""
    spellings = [marker.encode(encoding) for encoding in ("utf-8", "utf-16-le", "cp037")]
    spellings.append(marker.swapcase().encode())
    return [path.name for path in store.rglob("*") if path.is_file()
            and any(each in data for data in all_forms(path.read_bytes()) for each in spellings)]
