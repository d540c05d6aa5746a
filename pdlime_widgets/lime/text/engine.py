"""The LIME engine for texts and lists of tokens."""

from collections.abc import Sequence
from typing import Any

from pdlime_widgets.core.progress import Progress
from pdlime_widgets.lime.engine import Lime
from pdlime_widgets.lime.text.explainer import TextExplainer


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
    kernel_width : float, optional
        σ in exp(−D² / σ²), where D is 100 × the cosine distance. By default √2 × 25.
    n_samples : int, optional
        The most texts to score; by default 5,000. If that covers every variant, the weights
        are exact.
    selection, ridge, target, response, class_names, batch_size, n_jobs, progress, random_state
        As for `TabularLime`.
    """

    def __init__(
        self,
        model: Any,
        *,
        tokenizer: Any = None,
        bow: bool = True,
        mask_string: str | None = None,
        kernel_width: float | None = None,
        n_samples: int | None = None,
        selection: str = "lasso_path",
        ridge: float = 0.0,
        target: Any = None,
        response: str = "auto",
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
            kernel_width=kernel_width,
            n_samples=n_samples,
            selection=selection,
            ridge=ridge,
            target=target,
            response=response,
            class_names=class_names,
            batch_size=batch_size,
            n_jobs=n_jobs,
            progress=progress,
            random_state=random_state,
        )
