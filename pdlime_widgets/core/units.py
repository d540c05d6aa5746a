"""What a model predicts, and how its predictions and their changes are written for people."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

MINUS = "−"


class Quantity(str):
    """What a model predicts, in words, such as ``probability of “yes”``.

    It also knows whether its values lie from 0 to 1, so that they can be written as percentages.
    Text that is made from it, such as the name of a ratio, is a plain ``str`` again. Pickled
    results name this class, so it cannot be moved or renamed.
    """

    is_share: bool

    def __new__(cls, words: str, *, is_share: bool = False) -> Self:
        quantity = super().__new__(cls, words)
        quantity.is_share = is_share
        return quantity


@dataclass(frozen=True)
class Units:
    """Writes predictions as a person would: probabilities as percentages, their changes as points.

    Other numbers are rounded at the third digit of ``scale``, the size of a typical difference
    between two predictions.
    """

    percent: bool
    scale: float = 1.0

    @classmethod
    def of(cls, quantity: str, scale: float = 1.0) -> Self:
        """Return the units of a result, given its ``quantity`` and its ``scale``."""
        is_usable = math.isfinite(scale) and scale > 0
        return cls(isinstance(quantity, Quantity) and quantity.is_share, scale if is_usable else 1)

    def value(self, value: float, extra_digits: int = 0) -> str:
        """Write a prediction: 55%, 0.2%, 99.7% or 1,520. Only 0 and 1 become 0% and 100%."""
        if not self.percent or not math.isfinite(value):
            return _write(value, self._decimals(value) + extra_digits)
        margin = 100 * min(abs(value), abs(1 - value))
        if 1e-12 < margin < 0.001 and not extra_digits:
            return "<0.001%" if value < 0.5 else ">99.999%"
        return f"{_write(100 * value, _percent_decimals(margin) + extra_digits, trim=True)}%"

    def distinct(self, values: Iterable[float]) -> list[str]:
        """Write predictions with enough digits to tell the unequal ones apart."""
        values = list(values)
        for extra_digits in range(4):
            texts = [self.value(value, extra_digits) for value in values]
            if len(set(texts)) == len(set(values)):
                return texts
        return [self.value(value) for value in values]

    def signed(self, change: float) -> str:
        """Write a change to stand beside a bar, with a sign but no unit: +41, −0.3 or 0."""
        size = self._size(abs(change))
        return size if size in ("0", "nan") else f"{'+' if change > 0 else MINUS}{size}"

    def amount(self, change: float) -> str:
        """Write the size of a change for a sentence: 41 points, 1 point or 1,520."""
        size = self._size(abs(change))
        return f"{size} point{'s' * (size != '1')}" if self.percent else size

    def change(self, change: float) -> str:
        """Write a change with its sign and its unit: +41 points or −1,520."""
        amount = self.amount(change)
        return amount if self.signed(change) == "0" else self.signed(change)[0] + amount

    def ticks(self, values: Iterable[float], *, changes: bool = False) -> list[str]:
        """Write the round numbers along an axis. With ``changes``, percentages are points."""
        factor, unit = (100, "" if changes else "%") if self.percent else (1, "")
        scaled = [factor * value for value in values]
        largest = max(map(abs, scaled), default=0) or 1
        decimals = 9 - math.floor(math.log10(largest))
        return [_write(value, decimals, trim=True) + unit for value in scaled]

    def _size(self, size: float) -> str:
        if not math.isfinite(size):
            return str(size)
        if size < self.scale * 5e-5:
            return "0"
        if self.percent:
            return _write(100 * size, _percent_decimals(100 * size), trim=True)
        return _write(size, self._decimals(size), trim=True)

    def _decimals(self, value: float) -> int:
        """Return the decimals to keep, which are negative for a number rounded to tens or more."""
        decimals = 2 - math.floor(math.log10(self.scale) + 1e-9)
        if math.isfinite(value) and abs(value) >= self.scale * 5e-5:
            return max(decimals, -math.floor(math.log10(abs(value))))  # One digit always remains.
        return decimals


def _percent_decimals(size: float) -> int:
    """Return the decimals for a percentage: none from 3 up, and more the smaller it is."""
    if size >= 3 or size <= 1e-12:
        return 0
    return max(1, -math.floor(math.log10(size)))


def _write(value: float, decimals: int, *, trim: bool = False) -> str:
    if not math.isfinite(value):
        return str(value)
    rounded = round(float(value), decimals)
    if not rounded:
        return "0"
    text = f"{rounded:,.{max(decimals, 0)}f}"
    if not 1e-7 <= abs(rounded) < 1e15:
        text = f"{rounded:.6g}"
    elif trim and "." in text:
        text = text.rstrip("0").rstrip(".")
    return text.replace("-", MINUS, rounded < 0)
