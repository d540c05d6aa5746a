"""What every result shares: it cannot change, and it shows itself as a picture."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pdlime_widgets.core.notices import Notice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Method = Literal["model", "trees"]


def _current_name(field: str) -> str:
    """Pickles of format 1 have an underscore before each field that only charts need."""
    return {"_support": "axis", "_supports": "axes"}.get(field, field.removeprefix("_"))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(ABC):
    """
    Attributes
    ----------
    method : {"model", "trees"}
        Whether the model was called or its trees were read.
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

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw with Matplotlib, on new axes unless given some, and return the axes."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """One plain sentence stating the result."""

    def _figure_size(self) -> tuple[float, float]:
        return 7.0, 3.6

    def _axes(self, ax: "Axes | None") -> "Axes":
        from pdlime_widgets.plots.canvas import new_axes

        return new_axes(self._figure_size()) if ax is None else ax

    def _picture_html(self) -> str:
        from pdlime_widgets.plots.canvas import image_tag

        return image_tag(self.plot, self._figure_size(), alt=self.summary)

    def _repr_html_(self) -> str:
        notices = "".join(
            '<p class="pdlime-saved-notice" style="border-left:3px solid #c98a00;'
            f'padding-left:8px;margin:6px 0">{escape(notice.message)}</p>'
            for notice in self.notices
        )
        # The classes keep MathJax away from users' dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="max-width:760px">'
            f'<p style="margin:6px 0">{escape(self.summary)}</p>'
            f"{self._picture_html()}{notices}</div>"
        ).replace("$", "<span>$</span>")

    def __repr__(self) -> str:
        notices = "".join(f"\n  {notice.code}: {notice.message}" for notice in self.notices)
        return f"<{type(self).__name__}: {self.summary}{notices}>"
