"""The public methods of the table, text and image engines. An `Explainer` does their work."""

from typing import Any, Generic, TypeVar

from pdlime_widgets.lime.explainer import Explainer
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.pick import Pick

E = TypeVar("E", bound=Explainer)


class Lime(Generic[E]):
    explainer: E
    """For the package's own use."""

    def explain(
        self, instance: Any, *, n_features: int | None = 10, target: Any = None
    ) -> Explanation:
        """Explain the model's output for one instance.

        Parameters
        ----------
        instance
            A position in X or a new row; a text or a list of tokens; an image.
        n_features : int or None
            K, the most weights to fit. None keeps every part.
        target : class label or output position, optional
            By default the engine's; else the second class of two, or the predicted class of more.
        """
        return self.explainer.explain(instance, n_features=n_features, target=target)

    def explain_many(
        self, instances: Any, *, n_features: int | None = 10, target: Any = None
    ) -> list[Explanation]:
        """Return what `explain` gives for each instance, spread over ``n_jobs`` workers."""
        return self.explainer.explain_many(instances, n_features=n_features, target=target)

    def pick(
        self, n: int, instances: Any = None, *, n_features: int | None = 10, target: Any = None
    ) -> Pick:
        """Pick ``n`` instances whose explanations together cover the important features.

        ``positions`` count in X if ``instances`` are positions in X, and else in ``instances``.
        """
        return self.explainer.pick(n, instances, n_features=n_features, target=target)
