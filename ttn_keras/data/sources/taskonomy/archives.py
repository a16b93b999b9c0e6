"""Reads the members of a tar archive where they lie.

`tarfile` takes over twice as long over each header, and reads an extended header of any size.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple, cast

from etils import epath

from ttn_keras.errors import FileError

MAX_MEMBERS = 250_000
MAX_MEMBER_BYTES = 64_000_000
_MAX_NAME_BYTES = 65_536  # of a header that holds the next member's name
_MAX_PADDING = 2**20
_BLOCK = 512
_FILES, _LONG_NAME, _PAX = b"0\x007", ord("L"), ord("x")
_WITHOUT_DATA = b"123456"  # links, devices, folders and pipes
_PAX_PATH = re.compile(rb"^[0-9]{1,9} path=(.*)$", re.MULTILINE)
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"PK\x03\x04")
COMPRESSED_CAUSE = "is compressed, so it cannot be read in place; unpack it, or make it a plain tar"


class _Stat(NamedTuple):
    length: int


@dataclass(frozen=True)
class Member:
    """Stands in for a path. Each read opens the archive, so threads share nothing."""

    archive: epath.Path
    name: str
    offset: int
    length: int

    @property
    def suffix(self) -> str:
        return "." + self.name.rpartition(".")[2]

    def stat(self) -> _Stat:
        return _Stat(self.length)

    def read_bytes(self) -> bytes:
        if self.length > MAX_MEMBER_BYTES:
            raise FileError(self, f"is larger than the limit of {MAX_MEMBER_BYTES // 10**6} MB")
        with self.archive.open("rb") as file:
            file.seek(self.offset)
            content = cast(bytes, file.read(self.length))
        if len(content) < self.length:
            raise FileError(self, "the archive ends within this file")
        return content

    def __str__(self) -> str:
        return f"{self.archive}:{self.name}"


@dataclass
class Index:
    """
    Attributes:
        spans: The offset and length of each ordinary file, by its name in the archive.
        damage: Why the rest of the archive cannot be read, or nothing.
    """

    spans: dict[str, tuple[int, int]] = field(default_factory=dict)
    damage: str = ""


class _DamageError(Exception):
    pass


def index_archive(path: epath.Path) -> Index:
    """Raises `FileError` only for an archive with too many members."""
    index = Index()
    try:
        with path.open("rb") as file:
            for count, (name, span) in enumerate(_members(file, path.stat().length)):
                if count == MAX_MEMBERS:
                    raise FileError(path, f"has more than the limit of {MAX_MEMBERS:,} members")
                if name:
                    index.spans[name] = span
    except _DamageError as error:
        index.damage = str(error)
    except OSError as error:
        index.damage = f"cannot be read ({error.strerror})"
    return index


def _members(file: IO[Any], length: int) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each member's name and span. The name is empty unless it is an ordinary file."""
    offset, long_name, extensions = 0, b"", 0
    while (header := _read(file, offset, _BLOCK)) != bytes(_BLOCK):
        kind, size = _kind_and_size(header, offset)
        offset += _BLOCK
        if kind in (_LONG_NAME, _PAX):
            if size > _MAX_NAME_BYTES or (extensions := extensions + 1) > 2:
                raise _DamageError(f"has an oversized header at byte {offset - _BLOCK:,}")
            content = _read(file, offset, size)
            names = _PAX_PATH.findall(content) if kind == _PAX else [_text(content)]
            long_name = names[-1] if names else long_name
        else:
            name = (long_name or _name(header)) if kind in _FILES else b""
            yield name.decode(errors="replace"), (offset, size)
            long_name, extensions = b"", 0
        offset += size + -size % _BLOCK
    # An interrupted download can leave zeros in the middle, which look like the end.
    if length - offset > _MAX_PADDING or _read(file, offset, _MAX_PADDING).strip(b"\0"):
        raise _DamageError(f"has a gap at byte {offset:,}")


def _kind_and_size(header: bytes, offset: int) -> tuple[int, int]:
    size, checksum = _octal(header[124:136]), header[148:156]
    # The checksum counts its own field as spaces.
    if (
        len(header) == _BLOCK
        and size >= 0
        and _octal(checksum) == sum(header) - sum(checksum) + 256
    ):
        return header[156], 0 if header[156] in _WITHOUT_DATA else size
    if offset == 0 and header.startswith(_COMPRESSED):
        raise _DamageError(COMPRESSED_CAUSE)
    if len(header) < _BLOCK:
        raise _DamageError("is cut short")
    raise _DamageError(f"has a bad header at byte {offset:,}" if offset else "is not a tar archive")


def _name(header: bytes) -> bytes:
    folder = _text(header[345:500]) if header[257:263] == b"ustar\0" else b""
    return folder + b"/" * bool(folder) + _text(header[:100])


def _octal(digits: bytes) -> int:
    try:
        return int(_text(digits), 8)
    except ValueError:
        return -1


def _text(padded: bytes) -> bytes:
    return padded.partition(b"\0")[0]


def _read(file: IO[Any], offset: int, size: int) -> bytes:
    file.seek(offset)
    return cast(bytes, file.read(size))
