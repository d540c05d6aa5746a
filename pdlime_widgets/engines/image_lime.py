"""The LIME engine for images."""

from collections.abc import Sequence
from typing import Any

from pdlime_widgets.analyses.lime.image.explainer import ImageExplainer
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.engines.lime import Lime


class ImageLime(Lime[ImageExplainer]):
    """Explains single predictions of a model on images, by hiding segments.

    An image is a PIL image, or an array of shape (H, W) or (H, W, channels).

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a batch of images to numbers
        A batch is one array: several images, each with the instance's shape and dtype.
    segmenter : {"slic", "quickshift", "felzenszwalb", "grid"}, array or function, optional
        By default "slic". The first three need scikit-image. Your own segments are whole numbers
        of shape (H, W), or a function from an image to those.
    n_segments : int
        Roughly how many segments a named segmenter makes.
    hide : {"grey", "mean"}, number, or a number for each channel
        What a hidden segment shows: mid-grey, its mean colour, or this colour in the image's units.
    distance : {"cosine", "l2"}
        D, between the vectors that say which segments are kept.
    kernel : {"exponential", "shapley"}
        Weigh samples by their nearness; or so that the weights are Shapley values, which add up
        from the hidden image to the prediction. That needs no ``kernel_width``,
        ``selection`` or ``ridge``.
    kernel_width : float, optional
        σ in exp(−D² / σ²). By default √2 × 0.25, or 4 for "l2".
    n_samples : int, optional
        The most images to score; by default 1,000. If that covers every variant, the weights
        are exact.
    selection : {"lasso_path", "forward", "largest"}
        How to choose the K parts that get a weight: the first to enter the lasso path, greedily
        by fit, or by their weights in a fit of all.
    ridge : float
        The L2 penalty on the weights. 0 is plain weighted least squares.
    target : class label or output position, optional
        What to explain. By default the second class of two; of more, each instance's predicted
        class; and of several outputs, the first.
    response : {"auto", "raw"}
        "auto" is the probability, else the decision function, else the share predicted as the
        class. "raw" is the decision function or margin. A regressor gives its prediction for both.
    output : {"logits", "values"}, optional
        What a function or a network returns: logits, to which the sigmoid or softmax is applied,
        or numbers that are no classes' scores.
    threshold : float, optional
        The probability from which the target class is the decision. By default the model's own
        ``predict`` decides.
    class_names : list of str, optional
        Names for the classes, in the model's order. Two of them make a function's one column the
        probability of the second.
    batch_size : int, optional
        The most inputs in one model call. By default, as many as fit a memory budget.
    n_jobs : int, optional
        How many workers share the instances of `explain_many` and `pick`, as in joblib:
        -1 is all cores.
    progress : bool or function, optional
        Always or never show a progress bar; by default one appears after two seconds. A function
        is called with (done, total) instead.
    random_state : int, NumPy generator or None
        The seed. The same call gives the same answer, whatever came before.

    Notes
    -----
    Segment ids mean nothing across images, so `pick` covers kinds of evidence instead: the class
    explained, a segment's colour, and the ninth of the image where it lies.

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

    def __init__(
        self,
        model: Any,
        *,
        segmenter: Any = None,
        n_segments: int = 50,
        hide: Any = "grey",
        distance: str = "cosine",
        kernel: str = "exponential",
        kernel_width: float | None = None,
        n_samples: int | None = None,
        selection: str = "lasso_path",
        ridge: float = 0.0,
        target: Any = None,
        response: str = "auto",
        output: str | None = None,
        threshold: float | None = None,
        class_names: Sequence[str] | None = None,
        batch_size: int | None = None,
        n_jobs: int | None = None,
        progress: Progress = None,
        random_state: Any = 0,
    ) -> None:
        self.explainer = ImageExplainer(
            model,
            segmenter=segmenter,
            n_segments=n_segments,
            hide=hide,
            distance=distance,
            kernel=kernel,
            kernel_width=kernel_width,
            n_samples=n_samples,
            selection=selection,
            ridge=ridge,
            target=target,
            response=response,
            output=output,
            threshold=threshold,
            class_names=class_names,
            batch_size=batch_size,
            n_jobs=n_jobs,
            progress=progress,
            random_state=random_state,
        )
