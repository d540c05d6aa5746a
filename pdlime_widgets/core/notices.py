"""What a result says about its own limits."""

from dataclasses import dataclass
from typing import Literal

Code = Literal["correlated", "sparse", "weak_model", "low_fidelity", "few_samples", "sampled_rows"]


@dataclass(frozen=True)
class Notice:
    """A reason to read a result with care.

    Attributes
    ----------
    code : str
        One of ``correlated``, ``sparse``, ``weak_model``, ``low_fidelity``, ``few_samples``
        and ``sampled_rows``.
    message : str
        What is the matter and what to do, in plain words.
    """

    code: Code
    message: str

    def __str__(self) -> str:
        return self.message
