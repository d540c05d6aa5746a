"""The public methods that `TabularLime`, `TextLime` and `ImageLime` have in common."""

from math import ceil
from typing import Any, Generic, TypeVar

from joblib import effective_n_jobs

from pdlime_widgets.analyses.attribution.method import AttributionMethod
from pdlime_widgets.analyses.attribution.pick import pick_explanations
from pdlime_widgets.core.errors import InputError, SeveralInstancesError
from pdlime_widgets.core.limits import slices
from pdlime_widgets.core.options import check_count, check_optional_count
from pdlime_widgets.core.workers import Workers
from pdlime_widgets.engines.explainer import Explainer
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.pick import Pick

E = TypeVar("E", bound=Explainer)


class Lime(Generic[E]):
    """The base of the engines that explain single predictions."""

    explainer: E
    """The engine's two methods and its options, which widgets work with. It is not public."""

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
            The largest number of weights in an explanation, called K in the LIME paper. With
            None, every feature, word or segment gets a weight.
        target : class label or output position, optional
            The class or output to explain. The default is the engine's ``target``. If that was
            left out too, it is the second of two classes, or the predicted one of three or more.

        Returns
        -------
        Explanation
            Its ``features``, ``weights`` and ``stderr`` are sorted by absolute weight, largest
            first. For a text it also has ``spans``, the positions of each word. For an image it
            also has ``segments``, the segment id of each pixel.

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
        explainer = self.explainer
        explainer.check_for_refit()
        n_features = check_optional_count("n_features", n_features)
        try:
            evidence = explainer.method.examine(instance, n_features, explainer.progress)
        except SeveralInstancesError as error:
            raise InputError(f"{error} For several, use explain_many.") from None
        return evidence.explain(n_features, explainer.target if target is None else target)

    def explain_many(
        self, instances: Any, *, n_features: int | None = 10, target: Any = None
    ) -> list[Explanation]:
        """Explain several instances. The engine's ``n_jobs`` share the work.

        Parameters
        ----------
        instances : list
            Positions in X or new rows (or a table of them), texts, or images.
        n_features : int or None
            The largest number of weights in an explanation, called K in the LIME paper. With
            None, every feature, word or segment gets a weight.
        target : class label or output position, optional
            The class or output to explain. The default is the engine's ``target``. If that was
            left out too, it is the second of two classes, or the predicted one of three or more.

        Returns
        -------
        list of Explanation
            One for each instance, in order. Each is the same as `explain` would give.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdlime_widgets as pw
        >>> X = pd.DataFrame({"area": [40, 60, 80, 60], "age": [30, 10, 20, 20]})
        >>> engine = pw.TabularLime(lambda X: 3 * X.area - X.age, X)
        >>> [explanation.labels[0] for explanation in engine.explain_many([0, 1])]
        ['area = 40', 'age = 10']
        """
        explainer, method = self.explainer, self.explainer.method
        items = explainer.masker.split(instances)
        explainer.check_for_refit()
        n_features = check_optional_count("n_features", n_features)
        target = explainer.target if target is None else target

        # About four tasks for each worker keep them all busy until the end.
        n_workers = effective_n_jobs(explainer.n_jobs)
        task_size = 1 if n_workers == 1 else min(32, ceil(len(items) / (4 * n_workers)))
        tasks = [items[at] for at in slices(len(items), max(task_size, method.instances_at_once))]
        # Progress counts the instances, or the batches of samples if there is only one instance.
        progress_within = explainer.progress if len(items) == 1 else False
        if len(items) > 1:
            method.prepare(explainer.progress)

        def explain_each(method: AttributionMethod, items: list[Any]) -> list[Explanation]:
            examined = method.examine_each(items, n_features, progress_within)
            return [evidence.explain(n_features, target) for evidence in examined]

        with Workers(method, explainer.n_jobs) as workers:
            by_task = workers.run(explain_each, tasks, label="LIME", progress=explainer.progress)
            return [explanation for explanations in by_task for explanation in explanations]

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
            The largest number of weights in an explanation, called K in the LIME paper. With
            None, every feature, word or segment gets a weight.
        target : class label or output position, optional
            The class or output to explain. The default is the engine's ``target``. If that was
            left out too, it is the second of two classes, or the predicted one of three or more.

        Returns
        -------
        Pick
            Its ``positions`` are positions in X if the candidates were, and otherwise positions
            in ``instances``. ``explanations`` has one explanation for each. ``coverage``, from 0
            to 1, is the share of the features' importance that they cover. It reaches 1 quickly
            if ``n_features`` is near the number of features, so pass a small one.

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
        n = check_count("n", n)
        items, positions, notices = self.explainer.masker.candidates(instances)
        if not items:
            raise InputError("There is nothing to pick from. Pass at least one instance.")
        explanations = self.explain_many(items, n_features=n_features, target=target)
        return pick_explanations(n, explanations, positions, notices)
