"""Lesson 4: LIME's sampling noise, and a model that is not to be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pdlime_widgets.charts.description import Axis, Chart, Dots, Line, Mark, rules
from pdlime_widgets.core.formatting import count_of
from pdlime_widgets.core.options import check_choice, check_count
from pdlime_widgets.engines.tabular_lime import TabularLime
from pdlime_widgets.lessons import worlds
from pdlime_widgets.results.explanation import Explanation
from pdlime_widgets.results.sentences import prediction_sentence, reasons_sentence
from pdlime_widgets.ui import controls
from pdlime_widgets.ui.lesson import LessonState, Page, Panel, Sheet, Slider, steps
from pdlime_widgets.ui.parsing import choose
from pdlime_widgets.widgets.base import Field, Lesson

_SAMPLE_COUNTS = tuple(2**k for k in range(5, 13))
_REFERENCE_SAMPLES = 100_000
"""Enough samples for weights with hardly any noise, with which each draw is compared."""

_KEPT_DRAWS = 20
_HANDOUT_DRAWS, _DRAWS_AFTER_SAVED = 8, 2
_EXPLAINED = 20
_SAMPLES = Slider("n_samples", "Samples in each draw", _SAMPLE_COUNTS, "{:,}")
_CUSTOMER = Slider("instance", "Customer", steps(0, _EXPLAINED - 1, 1))
_DROPS = (None, *worlds.CUSTOMER_COLUMNS)


@lru_cache(maxsize=2 * _KEPT_DRAWS * len(_SAMPLE_COUNTS))
def _draw(n_samples: int, seed: int) -> Explanation:
    """Explain the first applicant with this seed."""
    X = worlds.applicants()
    engine = TabularLime(worlds.default_risk, X, n_samples=n_samples, random_state=seed)
    return engine.explain(0, n_features=None)


class _Audit(NamedTuple):
    """A model's explanations, and three accuracies.

    ``tested`` is on past customers, ``in_use`` is on customers who have had no refund yet, and
    ``baseline`` is that of always predicting "stays".
    """

    explanations: list[Explanation]
    tested: float
    in_use: float
    baseline: float


@cache
def _audit(dropped: str | None) -> _Audit:
    """Fit the churn model without one column, if any, then explain and score it."""
    kept = [column for column in worlds.CUSTOMER_COLUMNS if column != dropped]
    (X, y), (held_out, truth) = worlds.customers(0), worlds.customers(1)
    model = worlds.churn_model(X[kept], y)
    engine = TabularLime(model, held_out[kept], target="leaves", progress=False)
    before_leaving = held_out.assign(**{worlds.LEAK: False})
    return _Audit(
        engine.explain_many(range(_EXPLAINED), n_features=None),
        model.score(held_out[kept], truth),
        model.score(before_leaving[kept], truth),
        float(np.mean(truth == "stays")),
    )


def _weights(explanations: Sequence[Explanation], features: Sequence[str]) -> np.ndarray:
    """Return the weights, shape (explanations, features). NaN where the model lacks a feature."""
    named = (dict(zip(e.features, e.weights, strict=True)) for e in explanations)
    return np.array([[weights.get(name, np.nan) for name in features] for weights in named])


def _signed_dots(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[Mark]:
    up, down = weights > 0, weights <= 0
    return [
        Dots(x[up], y[up], tone="raises", label="raises it", area=45, opacity=0.65),
        Dots(x[down], y[down], tone="lowers", label="lowers it", area=45, opacity=0.65),
    ]


def _strips(weights: np.ndarray, features: Sequence[str], x_axis: Axis, *over: Mark) -> Chart:
    """Return a chart with a strip of dots for each feature, the first at the bottom."""
    rows = np.broadcast_to(np.arange(len(features)), weights.shape)
    zero = Line([0, 0], [-1, len(features)], tone="soft", width=1)
    up = Axis.names("", features)
    return Chart(x_axis, up, [zero, *_signed_dots(weights, rows, weights), *over])


@dataclass(frozen=True)
class Doubts(LessonState):
    """The lesson's state. ``tried`` holds the sample counts that the slider has visited so far."""

    scene: str = "noise"
    n_samples: int = _SAMPLE_COUNTS[0]
    draws: int = 1
    tried: tuple[float, ...] = _SAMPLE_COUNTS[:1]
    instance: int = 0
    dropped: str | None = None

    title = "When to doubt LIME"
    scenes: ClassVar = {"noise": "1. Sampling noise", "leak": "2. A leak"}
    settings = ("tried",)
    actions: ClassVar = {
        "draw": lambda state, _: {"draws": state.draws + 1},
        "restart": lambda *_: {"draws": 1, "n_samples": _SAMPLE_COUNTS[0], "tried": ()},
        "drop": lambda _, sent: {"dropped": choose(_DROPS, sent)},
    }
    tour: ClassVar = {
        "Few samples": {"draws": 8},
        "Many samples": {"draws": 8, "n_samples": _SAMPLE_COUNTS[-1], "tried": _SAMPLE_COUNTS},
        "A leak": {"scene": "leak"},
        "The leak removed": {"scene": "leak", "dropped": worlds.LEAK},
    }

    @property
    def dials(self) -> tuple[Slider, ...]:
        return _SAMPLES, _CUSTOMER

    @property
    def result(self) -> Explanation:
        if self.scene == "noise":
            return self._drawn(self.n_samples)[-1]
        return _audit(self.dropped).explanations[self.instance]

    def changed(self, changes: Mapping[str, Any]) -> Self:
        check_count("draws", changes.get("draws", 1))
        if changes.get("dropped") is not None:
            check_choice("dropped", changes["dropped"], worlds.CUSTOMER_COLUMNS)
        state = super().changed(changes)
        return replace(state, tried=_SAMPLES.visited(state.tried, state.n_samples))

    def for_handout(self, saved: Self) -> Self:
        if self.scene == "leak":
            return replace(saved, scene="leak", instance=self.instance, dropped=self.dropped)
        # A handout holds the first few draws and a few after the saved one, and then starts again.
        is_held = (
            self.draws <= _HANDOUT_DRAWS or 0 <= self.draws - saved.draws <= _DRAWS_AFTER_SAVED
        )
        draws = self.draws if is_held else 1
        tried = _SAMPLE_COUNTS[: _SAMPLE_COUNTS.index(self.n_samples) + 1]
        return replace(saved, scene="noise", n_samples=self.n_samples, draws=draws, tried=tried)

    def describe(self) -> Page:
        return self._noise_page() if self.scene == "noise" else self._leak_page()

    def _drawn(self, n_samples: int) -> list[Explanation]:
        """Return the latest draws. The n-th draw has the seed n."""
        return [_draw(n_samples, seed) for seed in range(1, self.draws + 1)[-_KEPT_DRAWS:]]

    def _noise_page(self) -> Page:
        reference, drawn = _draw(_REFERENCE_SAMPLES, 0), self._drawn(self.n_samples)
        features = reference.features[::-1]
        weights, rows = _weights(drawn, features), np.arange(len(features))
        reach = max(0.4, 1.1 * np.abs(weights).max())
        x, reference_label = reference.weights[::-1], f"{_REFERENCE_SAMPLES:,} samples"
        reference_mark = rules(x, rows - 0.3, x, rows + 0.3, tone="ink", label=reference_label)
        latest = self.result
        misses = np.abs(latest.weights - _weights([reference], latest.features)[0])
        hits = int((misses <= latest.margins).sum())
        outcome = f"One draw of {self.n_samples:,} samples gave these weights. Would another agree?"
        if len(drawn) > 1:
            agree = sum(e.features[0] == reference.features[0] for e in drawn)
            outcome = (
                f"Over {len(drawn)} draws of {self.n_samples:,} samples, a weight varies by up to "
                f"{np.ptp(weights, axis=0).max():.3f}, though only the random seed changes. "
                f"{reference.features[0]} comes first in {agree} of them."
            )
        return Page(
            prompt="Draw again a few times, then change the samples, and watch the scatter.",
            controls=[
                controls.button("draw", "Draw again"),
                controls.button("restart", "Start again"),
            ],
            dials=[_SAMPLES],
            outcome=outcome,
            panels=[
                Panel(
                    "Every draw’s weights",
                    _strips(
                        weights, features, Axis.numbers("weight", -reach, reach), reference_mark
                    ),
                    "The model never looks at shoe_size, so any weight there is noise.",
                ),
                self._scatter_panel(reference),
                Panel(
                    "The latest draw",
                    self.result,
                    f"{hits} of its {len(features)} intervals reach{'es' * (hits == 1)} "
                    f"the weight from {reference_label}.",
                    tab="The latest draw",
                ),
            ],
            notices=self.result.notices,
            source="One synthetic loan applicant, and a formula for the risk of default.",
        )

    def _scatter_panel(self, reference: Explanation) -> Panel:
        """Show how the top weight's scatter shrinks as the number of samples grows."""
        counts, top = [int(n) for n in self.tried], reference.features[0]
        weights = np.hstack([_weights(self._drawn(n), [top]) for n in counts])
        positions = np.broadcast_to([_SAMPLE_COUNTS.index(n) for n in counts], weights.shape)
        x_axis = Axis.names(
            "samples", [str(n) if n < 1000 else f"{n // 1000}k" for n in _SAMPLE_COUNTS]
        )
        ends = min(0, weights.min() - 0.03), max(0.4, weights.max() + 0.03)
        up = Axis.numbers(f"weight of {top}", *ends)
        reference_mark = Line(
            [x_axis.start, x_axis.end], reference.weights[[0, 0]], tone="ink", width=1.5
        )
        scatter, caption = np.ptp(weights, axis=0), "One draw cannot show the scatter. Draw again."
        if len(weights) > 1:
            caption = f"The draws span {scatter[0]:.3f} at {counts[0]:,} samples"
            caption += f", and {scatter[-1]:.3f} at {counts[-1]:,}." if len(counts) > 1 else "."
        return Panel(
            "The top weight, at each count tried",
            Chart(x_axis, up, [reference_mark, *_signed_dots(positions, weights, weights)]),
            caption,
            tab="By sample count",
        )

    def _leak_page(self) -> Page:
        audit = _audit(self.dropped)
        features = worlds.CUSTOMER_COLUMNS[::-1]
        weights = _weights(audit.explanations, features)
        leaders = [explanation.features[0] for explanation in audit.explanations]
        leader = max(features, key=leaders.count)
        verdict = (
            f"Without the leak the model tests at only {audit.tested:.0%}, but keeps that in use."
            if self.dropped == worlds.LEAK
            else "A refund comes only after a customer has left, so the model has learned a leak: "
            f"it tests at {audit.tested:.0%}, and gets {audit.in_use:.0%} in use."
        )
        scores = [
            ("Tested on past customers that it never saw", audit.tested),
            ("In use, before any refund is issued", audit.in_use),
            ("Always predicting “stays”", audit.baseline),
        ]
        rows = np.flatnonzero(~np.isnan(selected := weights[self.instance]))
        chosen = Dots(selected[rows], rows, tone="ink", label="this customer", area=24)
        x_axis = Axis.changes(self.result.quantity, -0.6, 0.6, "weight")
        strips = _strips(weights, features, x_axis, chosen)
        sheet = Sheet(["when", "accuracy"], [(when, f"{score:.0%}") for when, score in scores])
        reasons = f"{prediction_sentence(self.result)} {reasons_sentence(self.result)}"
        options = ["(nothing)", *worlds.CUSTOMER_COLUMNS]
        return Page(
            prompt="See which column the model leans on, and train it again without that column.",
            controls=[
                controls.select("drop", "Train without", options, _DROPS.index(self.dropped))
            ],
            dials=[_CUSTOMER],
            outcome=f"{leader} leads {leaders.count(leader)} of "
            f"{count_of(len(leaders), 'explanation')}. {verdict}",
            panels=[
                Panel("This customer’s explanation", self.result, reasons),
                Panel(f"The weights of all {len(leaders)} customers", strips, tab="All customers"),
                Panel("How often the model is right", sheet, tab="Accuracy"),
            ],
            notices=self.result.notices,
            source="Synthetic customers, and a logistic regression that predicts who leaves.",
        )


class WhenToDoubtLime(Lesson):
    scene = Field(help="'noise' or 'leak'.")
    n_samples = Field(help="The samples in each draw.")
    draws = Field(help="How many times LIME has been run.")
    instance = Field(help="The customer to explain.")
    dropped = Field(help="The column to train without, or None.")
    result = Field(read_only=True, help="The scene's Explanation.")


def when_to_doubt_lime(*, renderer: str = "auto") -> WhenToDoubtLime:
    """Return a lesson on LIME's sampling noise, and on how its weights reveal a leaked label.

    Parameters
    ----------
    renderer : "auto", "bqplot" or "svg"
        What draws the live charts. "auto" takes bqplot wherever the notebook can show it.

    Returns
    -------
    widget
        Set ``scene`` to "noise", whose traits are ``n_samples`` and ``draws``, or to "leak", with
        ``instance`` and ``dropped``, the column to train without. Read ``result``, the scene's
        Explanation. Its ``settings`` hold ``tried``, the sample counts visited so far.

    Examples
    --------
    >>> from pdlime_widgets import lessons
    >>> lesson = lessons.when_to_doubt_lime()
    >>> lesson.scene = "leak"
    >>> lesson.result.features[0]
    'refund_issued'
    """
    return WhenToDoubtLime(Doubts(), renderer)
