"""The model file: a fixed prefix, a JSON header, raw arrays and a checksum."""

from __future__ import annotations

import errno
import json
import os
import shutil
import struct
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hornbeam._storage.errors import VERSION, Damaged, check_version, require
from hornbeam._storage.values import ALIGNMENT, Unpacker, pack

MAGIC = b"HORNBEAM"
# The magic, the version, the checksum of all that follows, and the sizes of header and arrays.
PREFIX = struct.Struct("<8sIIQQ")
_CHUNK = 2**20


def write_file(target: str | BinaryIO, content: dict[str, Any]) -> None:
    """Write the content to an open file, or to a path, which holds its old file until it is whole.

    Only a file whose owner or group cannot be given to a new one is overwritten in place.
    """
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
    if isinstance(target, str):
        _replace(target, [prefix, *pieces])
    else:
        target.write(b"".join([prefix, *pieces]))


def _replace(path: str, pieces: Iterable[Any]) -> None:
    target = os.path.realpath(path)  # A symbolic link stays one.
    if os.path.exists(target) and not os.path.isfile(target):
        raise ValueError(f"path must name a file, but {path!r} is a directory or a device.")
    draft = os.path.join(os.path.dirname(target), f".hornbeam-{os.urandom(8).hex()}.tmp")
    try:
        old = os.stat(target) if os.path.exists(target) else None
        # Renaming asks only the folder's permission, and the superuser has access to any file.
        if old and not (old.st_mode & 0o222 and os.access(target, os.W_OK)):
            raise OSError(
                errno.EACCES, "The file is read-only; make it writable, or save elsewhere"
            )
        with open(draft, "xb") as file:
            is_alike = old is None or _take_after(draft, target, old)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        (os.replace if is_alike else shutil.copyfile)(draft, target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def _take_after(draft: str, target: str, old: os.stat_result) -> bool:
    """Give a draft the permissions, owner and group of a file. Return whether all could be."""
    shutil.copystat(target, draft)
    new = os.stat(draft)
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError:
            os.chmod(draft, 0o600)  # Its group is not the one that those permissions were for.
            return False
    return True


def read_file(file: BinaryIO) -> Any:
    """Return the content of the rest of a file, which need not be able to seek.

    Nothing is allocated on the word of the file alone.
    """
    prefix = b""
    while len(prefix) < PREFIX.size and (part := file.read(PREFIX.size - len(prefix))):
        prefix += part
    if not prefix:
        raise ValueError(
            "This is not a hornbeam model file: it is empty. If it is open and was just written, "
            "rewind it with seek(0)."
        )
    if not prefix.startswith(MAGIC):
        raise ValueError(
            f"This is not a hornbeam model file: it starts with {prefix[:8]!r}, not {MAGIC!r}. "
            "Pass a file that save wrote; a pickle is read by pickle.load."
        )
    require(len(prefix) == PREFIX.size, "the file is cut short")
    _, version, checksum, n_header, n_arrays = PREFIX.unpack(prefix)
    check_version(version)
    rest = bytearray()
    for part in iter(partial(file.read, _CHUNK), b""):
        rest += part
    size, expected = PREFIX.size + len(rest), PREFIX.size + n_header + n_arrays
    require(size == expected, f"the file has {size:,} bytes in place of {expected:,}")
    is_intact = zlib.crc32(rest) == checksum
    require(is_intact, "its checksum is wrong, so the file was changed after it was saved")
    header = rest[:n_header]
    data = np.require(np.frombuffer(rest, np.uint8)[n_header:], requirements="O")  # Aligned.
    try:
        parsed = json.loads(header.decode())
    except (ValueError, RecursionError):
        raise Damaged("its header is not JSON") from None
    unpacker = Unpacker(data)
    content = unpacker.unpack(parsed)
    require(unpacker.position == n_arrays, "it has bytes that belong to no array")
    return content
