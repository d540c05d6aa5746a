"""Reads tables in the FlatBuffers format, in which CatBoost saves its models."""

from struct import unpack_from
from typing import Any

import numpy as np


class FlatTable:
    """The table that the four bytes at ``pointer`` refer to.

    A field is named by its position in the schema. A field that is absent has its default value.
    """

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data, self._start = data, pointer + unpack_from("<I", data, pointer)[0]
        vtable = self._start - unpack_from("<i", data, self._start)[0]  # It locates the fields.
        n_fields = unpack_from("<H", data, vtable)[0] // 2 - 2
        self._offsets = unpack_from(f"<{n_fields}H", data, vtable + 4)

    def number(self, field: int, code: str = "i", default: float = 0) -> Any:
        """Return a scalar field. ``code`` gives its type, as in the `struct` module."""
        address = self._address(field)
        return unpack_from(f"<{code}", self._data, address)[0] if address else default

    def table(self, field: int) -> "FlatTable":
        return FlatTable(self._data, self._address(field))

    def array(self, field: int, dtype: Any) -> np.ndarray:
        start, count = self._vector(field)
        return np.frombuffer(self._data, dtype, count, start)

    def tables(self, field: int) -> list["FlatTable"]:
        start, count = self._vector(field)
        return [FlatTable(self._data, start + 4 * i) for i in range(count)]

    def _address(self, field: int) -> int:
        """Return where a field lies in the data, or 0 if it is absent."""
        offset = self._offsets[field] if field < len(self._offsets) else 0
        return offset and self._start + offset

    def _vector(self, field: int) -> tuple[int, int]:
        """Return where a vector's items start, and how many there are."""
        if not (pointer := self._address(field)):
            return 0, 0
        address = pointer + unpack_from("<I", self._data, pointer)[0]
        return address + 4, unpack_from("<I", self._data, address)[0]
