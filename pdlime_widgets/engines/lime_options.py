"""The options of the LIME engines, which their widgets take too."""

from typing import Any, TypedDict

from pdlime_widgets.core.signatures import option_group
from pdlime_widgets.models.options import ModelDataOptions, ModelOptions


@option_group(kernel="exponential", ridge=0.0)
class KernelOptions(TypedDict, total=False):
    """How samples are weighted and the surrogate is fitted, for any kind of instance.

    kernel : {"exponential", "shapley"}
        How the weights are found. "exponential" is LIME, in which samples count for more the nearer
        they are to the instance. "shapley" gives Shapley values, which add up from a baseline to
        the prediction. The baseline is the mean prediction over the background rows, or the
        prediction for the empty text or the fully hidden image. Shapley values do not use
        ``sampling``, ``distance``, ``kernel_width``, ``selection`` or ``ridge``. If you set one of
        those, they carry a notice with the code ``ignored_option``.
    ridge : float
        The L2 penalty on the weights. 0 is plain weighted least squares.
    """

    kernel: str
    ridge: float


@option_group(selection="lasso_path")
class _SelectionOption(TypedDict, total=False):
    """This one stands apart because the Explorer uses the name ``selection`` for its subgroup.

    selection : {"lasso_path", "forward", "largest"}
        How to choose the ``n_features`` features that get a weight: the first to enter the lasso
        path, one at a time by how much each improves the fit, or those with the largest weights in
        a fit of all the features. The ``lime`` package's names "forward_selection" and
        "highest_weights" work too.
    """

    selection: str


@option_group(sampling="local")
class RowSamplingOptions(TypedDict, total=False):
    """How synthetic rows are drawn around a row of a table.

    background : int or table, optional
        For the Shapley kernel, the rows whose values stand in for absent features: a number of
        random rows of X, or the rows themselves. By default all of X, so that the weights start
        from its mean prediction.
    sampling : {"local", "bins", "gaussian"}
        How synthetic rows are drawn. "local" keeps or replaces each of the instance's values.
        "bins" draws values from all of X and asks whether each falls in the instance's quartile, as
        the ``lime`` package does. "gaussian" measures the model's slopes near the instance.
    kernel_width : float, optional
        σ in the weight exp(−D² / σ²) of a sample at distance D. The default is 0.85, or √2 × 0.75 ×
        √columns with ``sampling="bins"``.
    n_samples : int, optional
        How many rows the model scores for one explanation. The default is 2,048 (5,000 for "bins"),
        or more for a wide table. The Shapley kernel scores every subset of features for every
        background row if that fits, and otherwise samples about 16,384 rows, or fewer if there are
        under eight features. With ``len(X) * 2**features`` samples, Shapley values are always
        exact.
    groups : "auto", list of lists of features, or dict of name → features, optional
        Features that are kept or replaced together, and share one weight. "auto" groups those that
        are strongly related. A group without a name appears in a result's ``features`` as a tuple.
    """

    background: Any
    sampling: str
    kernel_width: float | None
    n_samples: int | None
    groups: Any


@option_group(bow=True)
class _TextSamplingOptions(TypedDict, total=False):
    """How variants of a text are made and weighted.

    tokenizer : {"words", "ja"}, compiled regular expression or function, optional
        How a text is split into words. "words" needs no dictionary, and "ja" uses Janome. The
        default is Janome for Japanese if it is installed, and "words" otherwise. A function takes a
        text and returns its tokens: strings, which may be stems or lemmas, or ``(start, end)``, or
        ``(token, start, end)``. An object with a ``tokenize`` method works like a function.
    bow : bool
        Whether all the occurrences of a word are removed together, as in a bag of words. If False,
        each occurrence has its own weight.
    mask_string : str, optional
        What takes a removed word's place, such as "[MASK]". By default, nothing.
    kernel_width : float, optional
        σ in the weight exp(−D² / σ²) of a sample, where D is 100 × its cosine distance from the
        text. The default is √2 × 25.
    n_samples : int, optional
        The largest number of texts to score, by default 5,000. If that covers every subset of the
        words, the weights are exact.
    """

    tokenizer: Any
    bow: bool
    mask_string: str | None
    kernel_width: float | None
    n_samples: int | None


@option_group(n_segments=50, hide="grey", distance="cosine")
class _ImageSamplingOptions(TypedDict, total=False):
    """How variants of an image are made and weighted.

    segmenter : {"slic", "quickshift", "felzenszwalb", "grid"}, array or function, optional
        How an image is cut into segments. The default is "slic", and the first three need
        scikit-image. For your own segments, pass whole numbers of shape (H, W), or a function that
        returns those for an image.
    n_segments : int
        Roughly how many segments a named segmenter makes.
    hide : {"grey", "mean"}, number, or a number for each channel
        What a hidden segment shows: mid-grey, its own mean colour, or a colour given in the image's
        units. Grey is 128 for uint8, 0.5 for values from 0 to 1, and otherwise the middle of the
        image's range. Choose what means "nothing here" to your model: a segment that already has
        this colour can get no weight.
    distance : {"cosine", "l2"}
        The distance D between the 0/1 vectors that say which segments are kept.
    kernel_width : float, optional
        σ in the weight exp(−D² / σ²) of a sample. The default is √2 × 0.25, or 4 for the "l2"
        distance.
    n_samples : int, optional
        The largest number of images to score, by default 1,000. If that covers every subset of the
        segments, the weights are exact.
    """

    segmenter: Any
    n_segments: int
    hide: Any
    distance: str
    kernel_width: float | None
    n_samples: int | None


class TabularLimeOptions(
    KernelOptions, RowSamplingOptions, _SelectionOption, ModelDataOptions, total=False
):
    """Every option of `TabularLime`."""


class TextLimeOptions(
    _TextSamplingOptions, KernelOptions, _SelectionOption, ModelOptions, total=False
):
    """Every option of `TextLime`."""


class ImageLimeOptions(
    _ImageSamplingOptions, KernelOptions, _SelectionOption, ModelOptions, total=False
):
    """Every option of `ImageLime`."""
