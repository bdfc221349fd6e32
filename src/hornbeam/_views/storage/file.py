"""The model file: a fixed prefix, a JSON header, raw arrays and a checksum."""

from __future__ import annotations

import json
import os
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hornbeam._views.storage.errors import VERSION, Damaged, check_version, require
from hornbeam._views.storage.values import ALIGNMENT, Unpacker, pack

MAGIC = b"HORNBEAM"
# The magic, the version, the checksum of all that follows, and the sizes of header and arrays.
PREFIX = struct.Struct("<8sIIQQ")


def write_file(path: str, content: dict[str, Any]) -> None:
    """Write the content so that ``path`` holds, at every moment, its old file or the new one."""
    arrays: list[NDArray[Any]] = []
    header = json.dumps(pack(content, arrays), allow_nan=False, separators=(",", ":")).encode()
    header += b" " * (-len(header) % ALIGNMENT)
    pieces: list[Any] = [header]
    for array in arrays:
        pieces += array.reshape(-1).view(np.uint8), bytes(-array.nbytes % ALIGNMENT)
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    prefix = PREFIX.pack(MAGIC, VERSION, checksum, len(header), sum(map(len, pieces[1:])))
    _replace(path, [prefix, *pieces])


def _replace(path: str, pieces: Iterable[Any]) -> None:
    target = os.path.realpath(path)  # A symbolic link stays one.
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"path must name a file, but {path!r} is a directory or a device.")
    draft = os.path.join(os.path.dirname(target), f".hornbeam-{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):  # A private file stays private.
                os.chmod(draft, os.stat(target).st_mode & 0o777)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def read_file(file: BinaryIO) -> Any:
    """Return a file's content. Nothing is allocated on the word of the file alone."""
    prefix = file.read(PREFIX.size)
    if not prefix.startswith(MAGIC):
        raise ValueError(
            f"This is not a hornbeam model file: it starts with {prefix[:8]!r}, not {MAGIC!r}. "
            "Pass a file that save wrote; a pickle is read by pickle.load."
        )
    require(len(prefix) == PREFIX.size, "the file is cut short")
    _, version, checksum, n_header, n_arrays = PREFIX.unpack(prefix)
    check_version(version)
    size, expected = file.seek(0, os.SEEK_END), PREFIX.size + n_header + n_arrays
    require(size == expected, f"the file has {size:,} bytes in place of {expected:,}")
    file.seek(PREFIX.size)
    header, data = file.read(n_header), np.empty(n_arrays, np.uint8)
    n_read = file.readinto(data)  # type: ignore[attr-defined]
    is_intact = n_read == n_arrays and zlib.crc32(data.data, zlib.crc32(header)) == checksum
    require(is_intact, "its checksum is wrong, so the file was changed after it was saved")
    try:
        parsed = json.loads(header.decode())
    except (ValueError, RecursionError):
        raise Damaged("its header is not JSON") from None
    unpacker = Unpacker(data)
    content = unpacker.unpack(parsed)
    require(unpacker.position == n_arrays, "it has bytes that belong to no array")
    return content
