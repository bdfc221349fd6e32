"""Model files taken apart and put together by docs/file-format.md, without hornbeam's code."""

import json
import struct
import zlib


def split_file(data):
    """Return the header's bytes and the arrays' bytes."""
    (n_header,) = struct.unpack_from("<Q", data, 16)
    return data[32 : 32 + n_header], data[32 + n_header :]


def join_file(header, arrays, version=1):
    """Return a file with the right sizes and checksum, whatever it holds."""
    sizes = struct.pack("<IIQQ", version, zlib.crc32(header + arrays), len(header), len(arrays))
    return b"HORNBEAM" + sizes + header + arrays


def with_entry(data, keys, value):
    """Return a file with one entry of the header replaced."""
    header, arrays = split_file(data)
    entry = content = json.loads(header)
    for key in keys[:-1]:
        entry = entry[key]
    entry[keys[-1]] = value
    return join_file(json.dumps(content).encode(), arrays)
