"""The public methods of the table, text and image engines. An `Explainer` does their work."""

from typing import Any, Generic, TypeVar

from pdlime_widgets.analyses.lime.explainer import Explainer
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
        instance : position, row, text or image
            For a table, a position in X (not an index label), or a new row: a one-row table, a
            Series, a dict or a list. For text, a string or a list of tokens. For images, a PIL
            image or an array of shape (H, W) or (H, W, channels).
        n_features : int or None
            K, the most weights in an explanation. None keeps every part.
        target : class label or output position, optional
            By default the engine's; else the second class of two, or the predicted class of more.

        Returns
        -------
        Explanation
            ``weights`` and ``stderr`` have shape (K,), largest weight first. A text's also has
            ``spans``, and an image's ``segments``, of shape (H, W).

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X)
        >>> explanation = engine.explain(0, n_features=1)
        >>> explanation.labels, explanation.weights.round(-1), explanation.prediction
        (('area = 40',), array([-60.]), 90.0)
        """
        return self.explainer.explain(instance, n_features=n_features, target=target)

    def explain_many(
        self, instances: Any, *, n_features: int | None = 10, target: Any = None
    ) -> list[Explanation]:
        """Explain several instances, spread over ``n_jobs`` workers.

        Parameters
        ----------
        instances : list
            Positions in X or new rows (or a table of them), texts, or images.
        n_features : int or None
            K, the most weights in an explanation. None keeps every part.
        target : class label or output position, optional
            By default the engine's; else the second class of two, or the predicted class of more.

        Returns
        -------
        list of Explanation
            One for each instance, in order: the same as `explain` gives.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X)
        >>> [explanation.labels[0] for explanation in engine.explain_many([0, 1])]
        ['area = 40', 'age = 10']
        """
        return self.explainer.explain_many(instances, n_features=n_features, target=target)

    def pick(
        self, n: int, instances: Any = None, *, n_features: int | None = 10, target: Any = None
    ) -> Pick:
        """Pick a few instances whose explanations together cover the important features (SP-LIME).

        Parameters
        ----------
        n : int
            How many to pick.
        instances : list, optional
            The candidates: positions in X or new rows, texts, or images. Only a table has a
            default: up to 500 of its rows.
        n_features : int or None
            K, the most weights in an explanation. None keeps every part.
        target : class label or output position, optional
            By default the engine's; else the second class of two, or the predicted class of more.

        Returns
        -------
        Pick
            ``positions``, of shape (n,), count in X if the instances are positions in X, and else
            in ``instances``. ``explanations`` goes with them, and ``coverage`` is from 0 to 1.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X)
        >>> pick = engine.pick(2, [0, 1], n_features=1)
        >>> pick.positions, pick.coverage
        (array([0, 1]), 1.0)
        """
        return self.explainer.pick(n, instances, n_features=n_features, target=target)
