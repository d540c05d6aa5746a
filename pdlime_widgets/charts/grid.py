"""The public function `plot`, which draws any results as the panels of one figure."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from pdlime_widgets.charts.description import Chart
from pdlime_widgets.charts.display import charts_of
from pdlime_widgets.charts.panels import with_shared_scales
from pdlime_widgets.charts.weights import importance_chart
from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.formatting import format_label
from pdlime_widgets.core.options import check_flag, check_optional_count
from pdlime_widgets.results.base import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 100
_ACCEPTED = "results, such as engine.curve(...), and the tables from importance()"


def plot(results: Any, *, ncols: int | None = None, sharey: bool = True) -> "Figure":
    """Draw results as the panels of one Matplotlib figure, with one legend.

    The figure follows ``rcParams`` and style sheets. If you have set ``figure.figsize``, it keeps
    that width, and grows taller if its panels need the room.

    Parameters
    ----------
    results : result, list of results, or dict of title → result
        Results of any kinds, and tables from ``importance()``. ``curve_set.curves`` gives a panel
        to each of a `CurveSet`'s curves.
    ncols : int, optional
        The number of panels in a row. By default, as many as suit their number and the width.
    sharey : bool
        Whether panels that measure the same quantity get the same scale: the y-axis of curves,
        the x-axis of bars, and the colors of surfaces. Different quantities never share one.

    Returns
    -------
    matplotlib.figure.Figure
        Its ``savefig`` writes PDF and SVG with text as text.

    Examples
    --------
    >>> import pandas as pd, pdlime_widgets as pw
    >>> X = pd.DataFrame({"area": [40, 60, 80], "age": [30, 10, 20]})
    >>> engine = pw.PartialDependence(lambda X: 3 * X.area - X.age, X)
    >>> [ax.get_xlabel() for ax in pw.plot(engine.curves()).axes]
    ['area', 'age']
    """
    from pdlime_widgets.charts.matplotlib import grid  # Matplotlib is slow to import.

    ncols, sharey = check_optional_count("ncols", ncols), check_flag("sharey", sharey)
    charts = [chart for item in _items(results) for chart in _panels(*item)]
    return grid(with_shared_scales(charts) if sharey else charts, ncols, share=sharey)


def _items(results: Any) -> list[tuple[str, Any, str]]:
    """Return each result with what an error calls it before it, and its title after it."""
    if isinstance(results, Mapping):
        items = [(f"results[{key!r}]", one, format_label(key)) for key, one in results.items()]
    elif isinstance(results, Result | pd.DataFrame | str) or not isinstance(results, Iterable):
        items = [("results", results, "")]
    else:
        items = [(f"results[{k}]", one, "") for k, one in enumerate(results)]
    if not items:
        raise InputError(f"results is empty, so there is nothing to draw. Pass {_ACCEPTED}.")
    if len(items) > _MOST_PANELS:
        raise InputError(
            f"One figure holds at most {_MOST_PANELS} results, not {len(items):,}. "
            "Choose the important ones, or draw several figures."
        )
    return items


def _panels(name: str, result: Any, title: str) -> list[Chart]:
    if isinstance(result, pd.DataFrame) and {"feature", "importance"} <= set(result.columns):
        if not len(result) or not pd.api.types.is_numeric_dtype(result["importance"]):
            raise InputError(f"{name} has no numbers under importance. Pass {_ACCEPTED}.")
        charts = [importance_chart(result)]
    elif isinstance(result, Result):
        charts = charts_of(result)
    else:
        remedy = (
            "A widget has its own plot()." if hasattr(result, "to_code") else f"Pass {_ACCEPTED}."
        )
        if isinstance(result, Mapping | list | tuple):
            remedy = "Put all the results in one flat list or dict."
        raise InputError(f"{name} is a {type(result).__name__}, which plot cannot draw. {remedy}")
    # The keys of `curves()` only repeat what the x-axes say.
    if hasattr(result, "feature") and title == format_label(result.feature):
        title = ""
    return [replace(one, title=": ".join(filter(None, [title, one.title]))) for one in charts]
