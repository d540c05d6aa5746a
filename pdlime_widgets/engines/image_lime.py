"""The LIME engine for images."""

from typing import Any, Unpack

from pdlime_widgets.analyses.attribution.image import ImageMasker
from pdlime_widgets.analyses.lime.media import ImageLimeMethod
from pdlime_widgets.core.signatures import expand_options
from pdlime_widgets.engines.explainer import MediaExplainer, fit_options
from pdlime_widgets.engines.lime import Lime
from pdlime_widgets.engines.lime_options import ImageLimeOptions


@expand_options()
class ImageLime(Lime[MediaExplainer]):
    """Explains single predictions of a model on images, by hiding segments.

    An image is a PIL image, or an array or tensor of shape (H, W), (H, W, channels) or
    (channels, H, W). A segment's weight says how much higher the model's output is when the
    segment is shown than when it is hidden.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of images to numbers
        The model to explain. A batch is one array that holds several images, each with the shape
        and dtype of the image that is being explained.
        A list of fold models acts as their mean.
    **options

    Notes
    -----
    A segment's id means nothing in another image. So `pick` treats two segments as the same
    feature if they have the same colour, lie in the same ninth of their images, and are weighted
    for the same class. That gives a varied set of images, but does not recognise objects.

    Examples
    --------
    >>> import numpy as np
    >>> import pdlime_widgets as pw
    >>> def top_left(images):
    ...     return images[:, :4, :4].mean(axis=(1, 2))
    >>> engine = pw.ImageLime(top_left, segmenter="grid", n_segments=4, hide=0)
    >>> explanation = engine.explain(np.ones((8, 8)), n_features=1)
    >>> explanation.features, explanation.weights.round(2), explanation.segments.shape
    ((0,), array([1.]), (8, 8))
    """

    def __init__(self, model: Any, **options: Unpack[ImageLimeOptions]) -> None:
        masker = ImageMasker(model, options)
        lime = ImageLimeMethod(masker, distance=options["distance"], **fit_options(options))
        self.explainer = MediaExplainer(lime, options)
