"""Reads MATLAB 5 files. SciPy's reader can crash the process on a damaged one, so it is vetted."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.io

from ttn_keras.data.sources.files import MAX_FILE_BYTES, File, blaming, read_bytes

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _STRUCT = 1, 2
_PLAIN_CLASSES = {4, *range(6, 16)}  # text and numbers
_COMPLEX = 0x800


def read_variable(path: File, name: str) -> Any:
    """One variable made of real numbers, text, cells and structs."""
    with blaming(path, "a MATLAB file"):
        content = read_bytes(path)
        if content[_HEADER_BYTES - 4 : _HEADER_BYTES] != b"\0\1IM" or 0 in content[:4]:
            raise ValueError("it is not in the format of save -v7")
        for type_, body in _elements(memoryview(content)[_HEADER_BYTES:]):
            for inner in _elements(_inflated(body)) if type_ == _COMPRESSED else [(type_, body)]:
                _require_sound_matrix(*inner)
        return scipy.io.loadmat(io.BytesIO(content), variable_names=[name])[name]


def _inflated(body: memoryview) -> memoryview:
    stream = zlib.decompressobj()
    content = stream.decompress(body, MAX_FILE_BYTES)
    if not stream.eof:
        raise ValueError("it is cut short, or unpacks past the limit on a file's size")
    return memoryview(content)


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Each has a type and a length. One of up to four bytes packs both into a single word."""
    while data:
        type_, length = struct.unpack_from("<II", data)
        start, stop = 8, 8 + length + (0 if type_ == _COMPRESSED else -length % 8)
        if type_ >> 16:
            type_, length, start, stop = type_ & 0xFFFF, type_ >> 16, 4, 8
        if start + length > min(stop, len(data)):
            raise ValueError("it is cut short")
        yield type_, data[start : start + length]
        data = data[stop:]


def _require_sound_matrix(type_: int, body: memoryview) -> None:
    if type_ != _MATRIX:
        raise ValueError("a variable is not a matrix")
    if not body:
        return
    (_, flags), (_, sides), _, *parts = _elements(body)
    kind, shape = struct.unpack("<II", flags)[0], np.frombuffer(sides, "<u4").tolist()
    count, class_ = math.prod(shape), kind & 0xFF
    if class_ == _STRUCT:
        (_, name_length), (_, names), *parts = parts
        sound = len(parts) == count * (len(names) // max(1, *struct.unpack("<I", name_length)))
    elif class_ == _CELL:
        sound = len(parts) == count
    else:
        sound = class_ in _PLAIN_CLASSES and len(parts) == 1 and parts[0][0] in _VALUE_TYPES
        parts = []
    if not sound or kind & _COMPLEX or len(shape) < 2 or count > len(body):
        raise ValueError("a matrix is damaged, or is not of real numbers, text, cells or structs")
    for part in parts:
        _require_sound_matrix(*part)
