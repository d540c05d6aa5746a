"""The LIME engine for texts and lists of tokens."""

from collections.abc import Sequence
from typing import Any

from pdlime_widgets.analyses.lime.text.explainer import TextExplainer
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.engines.lime import Lime


class TextLime(Lime[TextExplainer]):
    """Explains single predictions of a model on texts, by removing words.

    Parameters
    ----------
    model : fitted estimator, Pipeline, or function from a list of documents to numbers
        It gets strings, or lists where the document explained is a list of tokens.
    tokenizer : {"words", "ja"}, compiled regular expression or function, optional
        "words" needs no dictionary, and "ja" is Janome. By default, Janome for Japanese if it is
        installed, and else "words". A function takes a text and returns its tokens: strings,
        which may be stems or lemmas, or ``(start, end)``, or ``(token, start, end)``.
    bow : bool
        Whether a word goes with all its occurrences. If False, each has its own weight.
    mask_string : str, optional
        What takes a removed word's place, such as "[MASK]". By default, nothing.
    kernel : {"exponential", "shapley"}
        Weigh samples by their nearness; or so that the weights are Shapley values, which add up
        from the empty text to the prediction. That needs no ``kernel_width``,
        ``selection`` or ``ridge``.
    kernel_width : float, optional
        σ in exp(−D² / σ²), where D is 100 × the cosine distance. By default √2 × 25.
    n_samples : int, optional
        The most texts to score; by default 5,000. If that covers every variant, the weights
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

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> def liking(texts):
    ...     return [2 * ("good" in text) - ("slow" in text) for text in texts]
    >>> explanation = pw.TextLime(liking).explain("good food, slow staff", n_features=2)
    >>> explanation.features, explanation.weights.round(2)
    (('good', 'slow'), array([ 2., -1.]))
    """

    def __init__(
        self,
        model: Any,
        *,
        tokenizer: Any = None,
        bow: bool = True,
        mask_string: str | None = None,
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
        self.explainer = TextExplainer(
            model,
            tokenizer=tokenizer,
            bow=bow,
            mask_string=mask_string,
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
