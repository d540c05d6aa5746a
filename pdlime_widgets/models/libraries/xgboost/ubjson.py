"""Decodes the part of Universal Binary JSON in which XGBoost saves a model.

Its arrays of numbers are read in place, which is several times quicker than parsing text.
"""

import struct
from typing import Any

import numpy as np

_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_SCALARS = {ord(mark): struct.Struct(f">{code}") for mark, code in _CODES.items()}
_DTYPES = {ord(mark): np.dtype(f">{code}") for mark, code in _CODES.items()}
_EMPTY = np.zeros(0, dtype=int)
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _OBJECT_END, _ARRAY, _STRING, _TYPED = b"{}[S$"
_length = struct.Struct(">q").unpack_from  # XGBoost writes every length as "L" and eight bytes.


def loads(data: bytes) -> Any:
    return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """Return the value that starts at an offset, and the offset after it."""
    mark = data[at]
    if mark == _ARRAY:
        return _array(data, at + 1)
    if mark == _STRING:
        return _string(data, at + 1)
    if mark == _OBJECT:
        return _object(data, at + 1)
    if mark in _CONSTANTS:
        return _CONSTANTS[mark], at + 1
    scalar = _SCALARS[mark]
    return scalar.unpack_from(data, at + 1)[0], at + 1 + scalar.size


def _string(data: bytes, at: int) -> tuple[str, int]:
    end = at + 9 + _length(data, at + 1)[0]
    return data[at + 9 : end].decode(), end


def _object(data: bytes, at: int) -> tuple[dict[str, Any], int]:
    members: dict[str, Any] = {}
    while data[at] != _OBJECT_END:
        start = at + 9
        at = start + _length(data, at + 1)[0]
        key = data[start:at].decode()
        # Nearly all members are arrays of numbers, so those are read without another call.
        if data[at] == _ARRAY and data[at + 1] == _TYPED:  # "[$", the type, "#", the length
            dtype, count = _DTYPES[data[at + 2]], _length(data, at + 5)[0]
            members[key] = np.frombuffer(data, dtype, count, at + 13) if count else _EMPTY
            at += 13 + count * dtype.itemsize
        else:
            members[key], at = _value(data, at)
    return members, at + 1


def _array(data: bytes, at: int) -> tuple[Any, int]:
    items = [None] * _length(data, at + 2)[0]
    at += 10
    for i in range(len(items)):
        items[i], at = _value(data, at)
    return items, at
