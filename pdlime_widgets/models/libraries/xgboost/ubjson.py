"""Decodes the part of Universal Binary JSON in which XGBoost saves a model.

Its arrays of numbers are read in place, which is several times quicker than parsing text.
"""

import struct
from typing import Any

import numpy as np

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_SCALARS = {ord(marker): struct.Struct(f">{code}") for marker, code in _CODES.items()}
_DTYPES = {ord(marker): np.dtype(f">{code}") for marker, code in _CODES.items()}
_EMPTY = np.zeros(0, dtype=int)
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _OBJECT_END, _ARRAY, _STRING, _TYPED = b"{}[S$"
_read_length = struct.Struct(">q").unpack_from
"""XGBoost writes every length in nine bytes: the marker "L", and then a 64-bit integer."""


def loads(data: bytes) -> Any:
    """Decode a document into dicts, lists, scalars and read-only NumPy arrays."""
    return _value(data, 0)[0]


def _value(data: bytes, offset: int) -> tuple[Any, int]:
    """Return the value that starts at an offset, and the offset after it."""
    marker = data[offset]
    if marker == _ARRAY:
        return _array(data, offset + 1)
    if marker == _STRING:
        return _string(data, offset + 1)
    if marker == _OBJECT:
        return _object(data, offset + 1)
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], offset + 1
    scalar = _SCALARS[marker]
    return scalar.unpack_from(data, offset + 1)[0], offset + 1 + scalar.size


def _string(data: bytes, offset: int) -> tuple[str, int]:
    end = offset + 9 + _read_length(data, offset + 1)[0]
    return data[offset + 9 : end].decode(), end


def _object(data: bytes, offset: int) -> tuple[dict[str, Any], int]:
    members: dict[str, Any] = {}
    while data[offset] != _OBJECT_END:
        start = offset + 9
        offset = start + _read_length(data, offset + 1)[0]
        key = data[start:offset].decode()
        # Nearly all members are arrays of numbers, so those are read without another call.
        # Such an array begins with 13 bytes: "[$", the type, "#", and the length.
        if data[offset] == _ARRAY and data[offset + 1] == _TYPED:
            dtype, count = _DTYPES[data[offset + 2]], _read_length(data, offset + 5)[0]
            members[key] = np.frombuffer(data, dtype, count, offset + 13) if count else _EMPTY
            offset += 13 + count * dtype.itemsize
        else:
            members[key], offset = _value(data, offset)
    return members, offset + 1


def _array(data: bytes, offset: int) -> tuple[Any, int]:
    items = [None] * _read_length(data, offset + 2)[0]
    offset += 10
    for i in range(len(items)):
        items[i], offset = _value(data, offset)
    return items, offset
