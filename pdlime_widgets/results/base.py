"""What every result shares: it cannot change, and it shows itself as a picture."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pdlime_widgets.charts import html
from pdlime_widgets.charts.description import Chart
from pdlime_widgets.core.notices import Notice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Method = Literal["model", "trees", "linear"]


def _current_name(field: str) -> str:
    """Pickles of format 1 have an underscore before each field that only charts need."""
    return {"_support": "axis", "_supports": "axes"}.get(field, field.removeprefix("_"))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(ABC):
    """
    Attributes
    ----------
    method : {"model", "trees", "linear"}
        Whether the model was called or its trees or coefficients were read.
    notices : tuple of Notice
        Reasons to read this result with care.
    """

    method: Method
    notices: tuple[Notice, ...]

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                view = value.view()
                view.flags.writeable = False
                object.__setattr__(self, name, view)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({_current_name(name): value for name, value in state.items()})
        self.__post_init__()

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """Return the numbers as a new DataFrame."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the result with Matplotlib.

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
        from pdlime_widgets.charts.matplotlib import plot

        return plot(self._charts(), ax)

    @abstractmethod
    def _charts(self) -> list[Chart]:
        """Return its chart, or several that stand side by side."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """One plain sentence stating the result."""

    def _picture_html(self) -> str:
        return html.picture(self._charts(), self.summary)

    def _repr_html_(self) -> str:
        return as_html(self, exported=False)

    def __repr__(self) -> str:
        notices = "".join(f"\n  {notice.code}: {notice.message}" for notice in self.notices)
        return f"<{type(self).__name__}: {self.summary}{notices}>"


def as_html(result: Result, *, exported: bool) -> str:
    """Return its sentence, picture and notices.

    An ``exported`` page has no advice about code, and no line of a single row.
    """
    notices = (html.notice(one.finding if exported else one.message) for one in result.notices)
    charts = result._charts() if exported else []  # noqa: SLF001
    if any(mark.stand_in for chart in charts for mark in chart.marks):
        picture = html.picture(list(map(html.with_stand_ins, charts)), result.summary)
    else:
        picture = result._picture_html()  # noqa: SLF001
    return html.document(html.paragraph(result.summary), picture, *notices)
