"""The LIME widgets: each lists rows, texts or images, and explains the one that is selected."""

from typing import Any, Unpack

from pdlime_widgets.analyses.attribution.instance_sets import Images, Texts
from pdlime_widgets.core.signatures import expand_options, options_in
from pdlime_widgets.engines.image_lime import ImageLime
from pdlime_widgets.engines.lime_options import (
    ImageLimeOptions,
    TabularLimeOptions,
    TextLimeOptions,
)
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.engines.text_lime import TextLime
from pdlime_widgets.models.instance_set import Rows
from pdlime_widgets.ui.lime import TableView
from pdlime_widgets.ui.media import ImageView, TextView
from pdlime_widgets.widgets.base import Field, LiveWidget
from pdlime_widgets.widgets.options import (
    TABLE_WIDGET_DEFAULTS,
    ImageLimeWidgetOptions,
    LimeWidgetOptions,
    TextLimeWidgetOptions,
)


class _ListWidget(LiveWidget):
    """The traits that the three LIME widgets share."""

    instance = Field(help="The position of the instance to explain, or a new one.")
    target = Field(
        help="The class or output; with three or more classes, None is the predicted one."
    )
    n_features = Field(help="The largest number of weights to fit; None fits them all.")
    kernel = Field(help="'exponential', or 'shapley' for Shapley values.")
    kernel_width = Field(help="The width σ of the kernel; assigning None restores the original.")
    result = Field(read_only=True, help="The Explanation on the screen.")


@expand_options(**TABLE_WIDGET_DEFAULTS)
class LimeWidget(_ListWidget):
    """A table of rows with the model's predictions; selecting one draws its LIME weights.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of rows to numbers
        The model to explain. It is never changed. A list of fold models acts as their mean.
    X : pandas or Polars frame, array or sparse matrix
        The rows, exactly as the model takes them.
    y : array of shape (rows,), optional
        The true labels. With them, the model is scored and its mistakes can be listed.
    instance : int or row
        The position in X to explain first, or a new row.
    n_features : int or None
        The largest number of weights to fit. None fits them all.
    **options

    Attributes
    ----------
    instance, target, n_features, kernel, kernel_width
        Traits to set and observe.
    result : Explanation
        A read-only trait: the explanation on the screen.
    settings : dict
        A trait that holds the screen's other choices, where they differ from their defaults.
        Assigning a dict resets the choices that it leaves out. The keys are ``grouped`` (give
        related features one weight), ``derived`` (recompute derived columns), ``search`` (the text
        in the search box), ``mistakes`` (list only the model's mistakes), ``sort`` (a column's
        position, and whether it descends) and ``page``.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> pw.LimeWidget(lambda X: X[:, 1], X, instance=[0, 3]).result.features
    (1, 0)
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        y: Any = None,
        *,
        instance: Any = 0,
        n_features: int | None = 10,
        **options: Unpack[LimeWidgetOptions],
    ) -> None:
        explainer = TabularLime(model, X, y=y, **options_in(TabularLimeOptions, options)).explainer
        explainer.data.fast_path.compiler.eager = False
        rows = Rows(explainer.data)
        view = TableView(rows, explainer, instance=instance, n_features=n_features)
        super().__init__(view, options["renderer"])


@expand_options()
class TextLimeWidget(_ListWidget):
    """A list of texts with the model's predictions; selecting one highlights its weighted words.

    Clicking a word removes it and shows the new prediction.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a list of documents to numbers
        The model to explain. It is never changed. A list of fold models acts as their mean.
    texts : list, array or Series of strings, or of lists of tokens
        The texts to choose from.
    y : array of shape (texts,), optional
        The true labels. With them, the model is scored and its mistakes can be listed.
    instance : int, string or list of tokens, optional
        The position to explain first, or a new text. By default, the first text with any words.
    n_features : int or None
        The largest number of weights to fit. None fits them all.
    **options

    Attributes
    ----------
    instance, target, n_features, kernel, kernel_width
        Traits to set and observe. Only a change of ``instance`` or ``kernel`` calls the model.
    result : Explanation
        A read-only trait: the explanation on the screen.
    settings : dict
        A trait that holds the screen's other choices, where they differ from their defaults.
        Assigning a dict resets the choices that it leaves out. The keys are ``removed`` (the
        positions of the words that were clicked away), ``search`` (the text in the search box),
        ``mistakes`` (list only the model's mistakes), ``sort`` (a column's position, and whether it
        descends) and ``page``.

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> widget = pw.TextLimeWidget(lambda texts: ["good" in t for t in texts], ["a good meal"])
    >>> widget.result.features[0]
    'good'
    """

    def __init__(
        self,
        model: Any,
        texts: Any,
        y: Any = None,
        *,
        instance: Any = None,
        n_features: int | None = 10,
        **options: Unpack[TextLimeWidgetOptions],
    ) -> None:
        explainer = TextLime(model, **options_in(TextLimeOptions, options)).explainer
        listed = Texts(explainer.masker, texts, y)
        if instance is None:
            instance = next(filter(listed.has_words, range(len(listed))), 0)
        view = TextView(listed, explainer, instance=instance, n_features=n_features)
        super().__init__(view, options["renderer"])


@expand_options()
class ImageLimeWidget(_ListWidget):
    """Thumbnails with the model's predictions; selecting one shows its segments for and against.

    Clicking a segment hides it and shows the new prediction.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of images to numbers
        The model to explain. It is never changed. A list of fold models acts as their mean.
    images : list of images, or array of shape (images, H, W) or (images, H, W, channels)
        The images to choose from.
    y : array of shape (images,), optional
        The true labels. With them, the model is scored and its mistakes can be listed.
    instance : int or image
        The position to explain first, or a new image.
    n_features : int or None
        The largest number of weights to fit. None fits them all.
    **options

    Attributes
    ----------
    instance, target, n_features, kernel, kernel_width
        Traits to set and observe. Only a change of ``instance`` or ``kernel`` calls the model.
    result : Explanation
        A read-only trait: the explanation on the screen.
    settings : dict
        A trait that holds the screen's other choices, where they differ from their defaults.
        Assigning a dict resets the choices that it leaves out. The keys are ``removed`` (the
        positions of the segments that were clicked away), ``search`` (the text in the search box),
        ``mistakes`` (list only the model's mistakes), ``sort`` (a column's position, and whether it
        descends) and ``page``.

    Examples
    --------
    >>> import numpy as np, pdlime_widgets as pw
    >>> images = np.ones((1, 8, 8))
    >>> widget = pw.ImageLimeWidget(lambda x: x[:, 0, 7], images, segmenter="grid", n_segments=4)
    >>> widget.result.features[0]
    1
    """

    def __init__(
        self,
        model: Any,
        images: Any,
        y: Any = None,
        *,
        instance: Any = 0,
        n_features: int | None = 10,
        **options: Unpack[ImageLimeWidgetOptions],
    ) -> None:
        explainer = ImageLime(model, **options_in(ImageLimeOptions, options)).explainer
        listed = Images(explainer.masker, images, y)
        view = ImageView(listed, explainer, instance=instance, n_features=n_features)
        super().__init__(view, options["renderer"])
