"""What a result says about its own limits."""

from dataclasses import dataclass, field
from typing import Any, Literal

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
    finding : str
        The message without its advice about code, for readers who have controls instead.
    """

    code: Code
    message: str
    finding: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "finding", self.finding or self.message)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"finding": state["message"], **state})

    def __str__(self) -> str:
        return self.message


def with_advice(code: Code, finding: str, advice: str) -> Notice:
    """Return the notice "finding: advice.", where the advice names code or arguments."""
    return Notice(code, f"{finding}: {advice}.", f"{finding}.")
