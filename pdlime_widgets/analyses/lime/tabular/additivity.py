"""How nearly a model is a sum of one effect for each feature, around one instance.

The surrogate's R² cannot say: it counts the scatter among replacement values, which no weight could
follow. Here each replacement is also made alone, so that this scatter is on both sides.
"""

import numpy as np

from pdlime_widgets.analyses.lime.tabular.local import LocalSampler, drawing_rate
from pdlime_widgets.analyses.lime.tabular.sampler import latin_hypercube
from pdlime_widgets.data.containers import OWN
from pdlime_widgets.data.table import Table

_SAMPLES = 96
_CELLS = 4_000_000
_PIECES = 8
"""A sample that replaces more parts than this is taken apart into this many sets of them."""


def additivity(sampler: LocalSampler, instance: Table, rate: float, most: int | None) -> np.ndarray:
    """Return, for each output, the R² between samples and the sums of their replacements' effects.

    ``rate`` is the chance that a part is replaced. At ``most`` that many rows are scored, roughly.
    """
    d = len(sampler.features)
    rate = max(drawing_rate(rate, d), min(0.5, 1.5 / d))
    n = min(_SAMPLES, _CELLS // (_PIECES * d), (most or _CELLS) // int(2 + min(rate * d, _PIECES)))
    donors = sampler.draw(latin_hypercube(max(n, 8), d, sampler.rng(4)), rate)
    piece = np.where(donors == OWN, -1, np.cumsum(donors != OWN, axis=1) % _PIECES)
    sample, which = np.nonzero((piece[:, :, None] == np.arange(_PIECES)).any(axis=1))
    alone = np.where(piece[sample] == which[:, None], donors[sample], OWN)
    outputs = sampler.predict_mixed(
        instance, sampler.with_instance(np.vstack([donors, alone])), False
    )
    together, effects = np.split(outputs[:-1] - outputs[-1], [len(donors)])
    summed = np.zeros_like(together)
    np.add.at(summed, sample, effects)
    together, summed = together - together.mean(axis=0), summed - summed.mean(axis=0)
    spreads = np.sqrt((together**2).sum(axis=0) * (summed**2).sum(axis=0))
    is_flat = np.abs(together).max(axis=0) <= 1e-12 * np.abs(outputs[-1])
    agreement = (together * summed).sum(axis=0) / np.where(spreads > 0, spreads, np.inf)
    return np.where(is_flat, 1.0, np.clip(agreement, 0, 1) ** 2)
