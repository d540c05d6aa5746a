"""The options that several widgets share, and the full set that each widget takes."""

from collections.abc import Mapping
from typing import Any, TypedDict

from pdlime_widgets.core.signatures import option_group
from pdlime_widgets.engines.lime_options import (
    ImageLimeOptions,
    KernelOptions,
    RowSamplingOptions,
    TabularLimeOptions,
    TextLimeOptions,
)
from pdlime_widgets.engines.partial_dependence import PartialDependenceOptions

TABLE_WIDGET_DEFAULTS: dict[str, Any] = {"one_hot": "auto", "derived": "auto", "max_rows": 2_000}
"""Where a widget's defaults differ from its engine's.

An engine keeps to the textbook definition unless it is told otherwise. A widget avoids impossible
rows without being asked, and averages few enough rows to respond at once.
"""


@option_group(renderer="auto")
class _RendererOption(TypedDict, total=False):
    """The option that every widget takes.

    renderer : {"auto", "bqplot", "svg"}
        What draws the live charts. "auto" uses bqplot wherever the notebook can show it.
    """

    renderer: str


@option_group()
class CurveOptions(TypedDict, total=False):
    """How the curve of a single model is computed and marked when the widget opens.

    move_with : "auto" or list of features, optional
        Features that shift along with the curve's feature, as they do in the data. "auto" takes
        those that are strongly related to it.
    split_by : feature, or array of shape (rows,), optional
        Draw one curve for each group of rows. The groups come from a feature, or from one label for
        each row, which need not be in X.
    monotone : dict of feature → "up" or "down", optional
        The direction in which the prediction should move as each feature grows. Rows whose ICE
        lines go the other way are marked.
    """

    move_with: Any
    split_by: Any
    monotone: Mapping[Any, str] | None


@option_group()
class ExplorerStartOptions(TypedDict, total=False):
    """What the Explorer shows when it opens, for one model or for several.

    feature : feature, optional
        The feature whose curve is open. By default, the most important one.
    value : number, date or level, optional
        The feature's value at which the slider stands. By default its median, or its most common
        level.
    selection : list of positions, or mask, optional
        A subgroup of rows to compare with the others.
    edits : dict of feature → value, optional
        What-if changes to the selected row.
    """

    feature: Any
    value: Any
    selection: Any
    edits: Mapping[Any, Any] | None


@option_group(n_features=10, locked=())
class SingleModelOptions(CurveOptions, total=False):
    """The options of the Explorer that `compare` lacks, or gives other defaults.

    instance : int, optional
        The position in X of the row to explain. By default, a typical row of the target class, or
        for a regression a row with a high prediction.
    n_features : int or None
        The largest number of weights to fit. None fits them all.
    cohorts : feature, or array of shape (rows,), optional
        The groups of rows that the Cohorts view compares. They come from a feature, or from one
        label for each row, which need not be in X.
    locked : list of features
        Features that "What would change this?" may not change.
    limits : dict, optional
        How "What would change this?" may change each feature: "up", "down", a range ``(low,
        high)``, or a list of the values allowed.
    """

    instance: int | None
    n_features: int | None
    cohorts: Any
    locked: Any
    limits: Any


class CompareOptions(
    ExplorerStartOptions,
    _RendererOption,
    KernelOptions,
    RowSamplingOptions,
    PartialDependenceOptions,
    total=False,
):
    """The options of `compare`."""


class ExplorerOptions(SingleModelOptions, CompareOptions, total=False):
    """The options of `Explorer` and `explore`."""


class PDWidgetOptions(CurveOptions, _RendererOption, PartialDependenceOptions, total=False):
    """The options of `PDWidget`."""


class LimeWidgetOptions(_RendererOption, TabularLimeOptions, total=False):
    """The options of `LimeWidget`."""


class TextLimeWidgetOptions(_RendererOption, TextLimeOptions, total=False):
    """The options of `TextLimeWidget`."""


class ImageLimeWidgetOptions(_RendererOption, ImageLimeOptions, total=False):
    """The options of `ImageLimeWidget`."""
