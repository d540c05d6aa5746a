"""The warnings that a result carries about its own reliability.

Pickled results name this module and `Notice`, so neither can be moved or renamed.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

Code = Literal[
    "correlated",
    "derived",
    "sparse",
    "weak_model",
    "low_fidelity",
    "few_samples",
    "sampled_rows",
    "small_group",
    "interpolated",
    "one_hot",
    "numbers_as_text",
    "miscalibrated",
    "unsteady",
    "unknown_output",
    "tokens",
    "not_found",
    "unusual",
    "empty_column",
    "unseen_level",
    "out_of_range",
    "ignored_option",
    "unstable",
]


@dataclass(frozen=True)
class Notice:
    """A reason to read a result with care.

    Attributes
    ----------
    code : str
        The kind of doubt, such as ``correlated`` or ``weak_model``. The manual lists them all.
    message : str
        What is the matter and what to do, in plain words.
    finding : str
        The message without its advice on what code to change. Widgets and reports show this.
    minor : bool
        Whether it is unlikely to change the conclusion. A widget lists it under Details.

    Examples
    --------
    >>> import numpy as np
    >>> import pdlime_widgets as pw
    >>> engine = pw.PartialDependence(np.ravel, np.arange(200.0)[:, None], max_rows=10)
    >>> (notice,) = engine.curve(0).notices
    >>> notice.code, notice.message
    ('sampled_rows', 'This averages a random 10 of 200 rows: raise max_rows to use more.')
    >>> notice.finding
    'This averages a random 10 of 200 rows.'
    """

    code: Code
    message: str
    finding: str = field(default="", compare=False, repr=False)
    minor: bool = field(default=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "finding", self.finding or self.message)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of format 1 have no finding.
        vars(self).update({"finding": state["message"], **state})

    @property
    def advice(self) -> str:
        """The part of the message that says what code to change, if there is one."""
        _, has_advice, advice = self.message.partition(f"{self.finding.removesuffix('.')}: ")
        return advice if has_advice else ""

    def __str__(self) -> str:
        return self.message


def with_advice(code: Code, finding: str, advice: str, *, minor: bool = False) -> Notice:
    """Return a notice that reads "finding: advice." Widgets show only the finding."""
    return Notice(code, f"{finding}: {advice}.", f"{finding}.", minor)
