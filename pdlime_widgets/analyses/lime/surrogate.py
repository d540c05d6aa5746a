"""The one surrogate: weighted least squares on K chosen parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pdlime_widgets.analyses.lime.samples import Moments, Samples
from pdlime_widgets.analyses.lime.selection import invert, select
from pdlime_widgets.core.formatting import format_prediction, probability_scale
from pdlime_widgets.core.limits import WEIGHTS
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.models.outputs import Outputs
from pdlime_widgets.results.base import Method
from pdlime_widgets.results.explanation import Explanation

_FEWEST_CONTRASTS = 8
_WIDEST_GAP = 0.1
"""For probabilities. Other outputs may be off by most of the samples' standard deviation."""


@dataclass(frozen=True)
class Part:
    """A column, group, word or segment, as an explanation shows it."""

    feature: Any
    label: str
    name: str
    value: str = ""


def named(parts: Sequence[Part]) -> dict[str, tuple[Any, ...]]:
    """Return the fields of an explanation that say what its weights belong to."""
    return {
        "features": tuple(part.feature for part in parts),
        "labels": tuple(part.label for part in parts),
        "names": tuple(part.name for part in parts),
        "values": tuple(part.value for part in parts),
    }


@dataclass(kw_only=True, eq=False)
class Neighborhood:
    """All that was learnt from the model around one instance. Any class and K follow from it.

    Subclasses name the parts, and may add to the explanation.

    Attributes
    ----------
    prediction : ndarray of shape (outputs,)
    own : ndarray of shape (parts,), or 1
        The instance's own z′.
    exact : bool
        Whether the weights are free of sampling noise: all samples were enumerated, or
        ``known`` holds the moments of unlimited samples.
    decision : int or None
        The class that is decided on, once `Explainer.decision` has asked.
    additivity : ndarray of shape (outputs,), or None
        For a table, once a screen has asked: see `tabular.additivity`.
    """

    samples: Samples
    prediction: np.ndarray
    own: np.ndarray | float = 1.0
    exact: bool = False
    known: Moments | None = None
    method: Method = "model"
    notices: tuple[Notice, ...] = ()
    decision: int | None = None
    additivity: np.ndarray | None = None

    @cached_property
    def moments(self) -> Moments:
        if self.known is None:
            WEIGHTS.check(self.samples.design.shape[1])
        return self.known or self.samples.moments()

    def part(self, index: int) -> Part:
        raise NotImplementedError

    def finish(self, chosen: np.ndarray, fields: dict[str, Any]) -> Explanation:
        """Build the result. ``chosen`` holds the parts, in the explanation's order."""
        return Explanation(**fields)


def least_squares(
    moments: Moments, chosen: np.ndarray, output: int, ridge: float
) -> tuple[np.ndarray, float, np.ndarray | None]:
    """Return the weights, the intercept and, for a full Gram matrix, its inverse."""
    penalty, cross, inverse = ridge / moments.total, moments.cross[chosen, output], None
    if moments.gram.ndim == 1:
        variances = moments.gram[chosen]
        weights = cross / np.where(variances > 0, variances + penalty, np.inf)
    else:
        inverse = invert(moments.gram[np.ix_(chosen, chosen)] + penalty * np.eye(len(chosen)))
        weights = inverse @ cross
    return weights + 0.0, float(moments.mean_f[output] - moments.mean_z[chosen] @ weights), inverse


def explain(
    neighborhood: Neighborhood,
    outputs: Outputs,
    output: int,
    k: int | None,
    selection: str,
    ridge: float,
) -> Explanation:
    moments, samples = neighborhood.moments, neighborhood.samples
    chosen = select(moments.gram, moments.cross[:, output], k or len(moments.cross), selection)
    weights, intercept, inverse = least_squares(moments, chosen, output, ridge)
    residuals = samples.outputs[:, output] - intercept - samples.design[:, chosen] @ weights
    noiseless, stderr = True, np.zeros(len(chosen))
    if not neighborhood.exact and inverse is not None:
        noiseless, stderr = False, samples.sandwich(chosen, residuals, inverse)

    prediction, spread = float(neighborhood.prediction[output]), samples.spread(output)
    local = intercept + float(
        np.broadcast_to(neighborhood.own, len(moments.cross))[chosen] @ weights
    )
    flat = spread <= 1e-12 * abs(prediction)
    score = 1.0 if flat else 1 - samples.mean(residuals**2) / spread**2
    scale = max(3 * spread, abs(prediction) / 100)
    if outputs.bounded:
        scale = probability_scale(max(prediction, abs(local), *np.abs(weights)))
    allowed = _WIDEST_GAP if outputs.bounded else 0.75 * spread + 1e-6 * abs(prediction)

    notices = list(neighborhood.notices)
    if abs(local - prediction) > allowed:
        notices.append(_low_fidelity(local, prediction, scale))
    if not noiseless and not any(notice.code == "few_samples" for notice in notices):
        notices.extend(_few_samples(samples, chosen))

    order = np.argsort(-np.abs(weights), kind="stable")
    fields = {
        **named([neighborhood.part(int(index)) for index in chosen[order]]),
        "rest": _rest(moments, chosen, weights, output, ridge),
        "weights": weights[order],
        "stderr": stderr[order],
        "intercept": intercept,
        "prediction": prediction,
        "local_prediction": local,
        "score": float(score),
        "target": outputs.target(output),
        "method": neighborhood.method,
        "notices": tuple(notices),
        "quantity": outputs.quantity(output),
        "scale": scale,
        "n_samples": 0 if noiseless else len(residuals),
    }
    return neighborhood.finish(chosen[order], fields)


def _rest(
    moments: Moments, chosen: np.ndarray, weights: np.ndarray, output: int, ridge: float
) -> float:
    """Sum the weights that the parts left out would have, each in a fit of what is unexplained."""
    cross = moments.cross[:, output]
    if moments.gram.ndim == 2:
        cross = cross - moments.gram[:, chosen] @ weights
    variances = np.where(moments.variances > 0, moments.variances + ridge / moments.total, np.inf)
    return float(np.delete(cross / variances, chosen).sum())


def _low_fidelity(local: float, prediction: float, scale: float) -> Notice:
    return Notice(
        "low_fidelity",
        f"The weights add up to {format_prediction(local, scale)} where the model predicts "
        f"{format_prediction(prediction, scale)}, so read them as a rough guide, or try more "
        "features or a narrower kernel.",
    )


def _few_samples(samples: Samples, chosen: np.ndarray) -> list[Notice]:
    fewest = min(samples.thinnest_contrast(chosen), len(samples.weights) / max(len(chosen), 1) * 2)
    if fewest >= _FEWEST_CONTRASTS:
        return []
    finding = (
        f"Some weights rest on only about {max(fewest, 1):.0f} samples and may change with the seed"
    )
    return [with_advice("few_samples", finding, "raise n_samples, or widen the kernel")]
