"""The LIME engine for texts and lists of tokens."""

from typing import Any, Unpack

from pdlime_widgets.analyses.attribution.text import TextMasker
from pdlime_widgets.analyses.lime.media import TextLimeMethod
from pdlime_widgets.core.signatures import expand_options
from pdlime_widgets.engines.explainer import MediaExplainer, fit_options
from pdlime_widgets.engines.lime import Lime
from pdlime_widgets.engines.lime_options import TextLimeOptions


@expand_options()
class TextLime(Lime[MediaExplainer]):
    """Explains single predictions of a model on texts, by removing words.

    A word's weight says how much higher the model's output is with the word than without it.
    Only words that occur in the text can have a weight. A text may have up to 100,000 tokens, and
    by default the model gets at most 256 texts in one call.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a list of documents to numbers
        The model to explain. It is given strings if the instance is a string, and lists of tokens
        if the instance is a list of strings or whole numbers.
        A list of fold models acts as their mean.
    **options

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> def liking(texts):
    ...     return [2 * ("good" in text) - ("slow" in text) for text in texts]
    >>> explanation = pw.TextLime(liking).explain("good food, slow staff", n_features=2)
    >>> explanation.features, explanation.weights.round(2)
    (('good', 'slow'), array([ 2., -1.]))
    """

    def __init__(self, model: Any, **options: Unpack[TextLimeOptions]) -> None:
        lime = TextLimeMethod(TextMasker(model, options), **fit_options(options))
        self.explainer = MediaExplainer(lime, options)
