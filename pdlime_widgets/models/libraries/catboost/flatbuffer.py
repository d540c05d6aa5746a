"""Reads tables in the FlatBuffers format, in which CatBoost saves its models."""

from struct import unpack_from
from typing import Any

import numpy as np


class FlatTable:
    """Fields go by their position in the schema. One that is absent has its default."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self._data, self._at = data, pointer + unpack_from("<I", data, pointer)[0]
        layout = self._at - unpack_from("<i", data, self._at)[0]
        count = unpack_from("<H", data, layout)[0] // 2 - 2
        self._offsets = unpack_from(f"<{count}H", data, layout + 4)

    def number(self, field: int, code: str = "i", default: float = 0) -> Any:
        at = self._place(field)
        return unpack_from(f"<{code}", self._data, at)[0] if at else default

    def table(self, field: int) -> "FlatTable":
        return FlatTable(self._data, self._place(field))

    def array(self, field: int, dtype: Any) -> np.ndarray:
        start, count = self._vector(field)
        return np.frombuffer(self._data, dtype, count, start)

    def tables(self, field: int) -> list["FlatTable"]:
        start, count = self._vector(field)
        return [FlatTable(self._data, start + 4 * i) for i in range(count)]

    def _place(self, field: int) -> int:
        offset = self._offsets[field] if field < len(self._offsets) else 0
        return offset and self._at + offset

    def _vector(self, field: int) -> tuple[int, int]:
        if not (pointer := self._place(field)):
            return 0, 0
        at = pointer + unpack_from("<I", self._data, pointer)[0]
        return at + 4, unpack_from("<I", self._data, at)[0]
