"""The base class of all results.

A result holds numbers and sentences, and knows nothing of charts. It shows itself through the two
generic functions `plot_result` and `as_html`, which ``charts/display.py`` implements.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import singledispatch
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pdlime_widgets.core.notices import Notice
from pdlime_widgets.results.migrations import upgrade_result

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Z_95 = 1.959964
"""How many standard errors a 95% interval reaches on each side."""

Method = Literal["model", "trees", "linear"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(ABC):
    """What every result has in common.

    A result is immutable, and can be pickled. As the last line of a notebook's cell, it shows its
    summary, its chart and its notices.

    Attributes
    ----------
    method : {"model", "trees", "linear"}
        How it was computed: by calling the model, or on the fast path, from the model's trees or
        its linear terms.
    notices : tuple of Notice
        Reasons to read this result with care.
    """

    method: Method
    notices: tuple[Notice, ...]

    def __post_init__(self) -> None:
        # A read-only view protects the result, and leaves the caller's own array writeable.
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                view = value.view()
                view.flags.writeable = False
                object.__setattr__(self, name, view)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgrade_result(state))
        self.__post_init__()

    @property
    @abstractmethod
    def summary(self) -> str:
        """The result in a plain sentence or two."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """Return the numbers as a new DataFrame."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the result with Matplotlib, in the style that its ``rcParams`` ask for.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes drawn on.

        Examples
        --------
        >>> import numpy as np, pdlime_widgets as pw
        >>> X = np.random.default_rng(0).normal(size=(50, 2))
        >>> pw.PartialDependence(lambda X: X[:, 0] ** 2, X).curve(0).plot().get_xlabel()
        'x0'
        """
        return plot_result(self, ax)

    def _repr_html_(self) -> str:
        return as_html(self, exported=False)

    def __repr__(self) -> str:
        notices = "".join(f"\n  {notice.code}: {notice.message}" for notice in self.notices)
        return f"<{type(self).__name__}: {self.summary}{notices}>"


@singledispatch
def plot_result(result: object, ax: "Axes | None") -> "Axes":
    """Draw a result on Matplotlib axes, or in a new figure, and return the axes."""
    raise TypeError(f"A {type(result).__name__} cannot be plotted.")


@singledispatch
def as_html(result: object, *, exported: bool) -> str:
    """Return a result's summary, picture and notices as HTML.

    With ``exported``, the HTML is meant for a report. Its notices then give no advice about code,
    and its charts reveal no single row.
    """
    raise TypeError(f"A {type(result).__name__} cannot be shown as HTML.")


def with_quantity(frame: pd.DataFrame, quantity: str) -> pd.DataFrame:
    """Record in ``frame.attrs`` what its numbers describe, and return the frame."""
    frame.attrs.update(quantity=quantity, note=f"The numbers describe the {quantity}.")
    return frame
