"""The "additive fit" on screen: how nearly the model is a sum of one effect for each feature.

The surrogate's R² cannot tell, because the values that replace a feature vary, and no single weight
can follow that. It is below 1 even for a linear model. Here each replacement in a sample is also
made alone, and the sum of those effects is compared with the effect of making them together. The
two agree exactly if the model is additive.
"""

import numpy as np

from pdlime_widgets.analyses.attribution.table import Row
from pdlime_widgets.analyses.lime.tables import (
    DEFAULT_WIDTH,
    TabularLimeMethod,
    draw_donors,
    drawing_rate,
    latin_hypercube,
    replacement_rate,
    with_instance_last,
)
from pdlime_widgets.data.containers import OWN

_SAMPLES = 96
_MOST_CELLS = 4_000_000
_PIECES = 8
"""If a sample makes more replacements than this, they are tried in this many groups, not alone."""


def additivity(lime: TabularLimeMethod, row: Row) -> np.ndarray:
    """Return, for each output, the R² between local samples and the sums of their single effects.

    It predicts no more rows than the user's ``n_samples``, roughly.
    """
    masker, d = lime.masker, len(lime.masker.features)
    width = lime.options.kernel_width if lime.sampling == "local" else DEFAULT_WIDTH
    # An interaction shows only in a sample that replaces at least two parts.
    rate = max(drawing_rate(replacement_rate(width), d), min(0.5, 1.5 / d))
    affordable = (lime.sampler.n_samples or _MOST_CELLS) // int(2 + min(rate * d, _PIECES))
    n = max(8, min(_SAMPLES, _MOST_CELLS // (_PIECES * d), affordable))
    donors = draw_donors(masker, latin_hypercube(n, d, masker.rng(4)), rate)

    piece_of_part = np.where(donors == OWN, -1, np.cumsum(donors != OWN, axis=1) % _PIECES)
    sample, piece = np.nonzero((piece_of_part[:, :, None] == np.arange(_PIECES)).any(axis=1))
    alone = np.where(piece_of_part[sample] == piece[:, None], donors[sample], OWN)
    outputs = masker.predict_mixed(row.table, with_instance_last(np.vstack([donors, alone])), False)
    together, single_effects = np.split(outputs[:-1] - outputs[-1], [n])
    summed = np.zeros_like(together)
    np.add.at(summed, sample, single_effects)

    together, summed = together - together.mean(axis=0), summed - summed.mean(axis=0)
    norms = np.sqrt((together**2).sum(axis=0) * (summed**2).sum(axis=0))
    correlation = (together * summed).sum(axis=0) / np.where(norms > 0, norms, np.inf)
    is_flat = np.abs(together).max(axis=0) <= 1e-12 * np.abs(outputs[-1])
    return np.where(is_flat, 1.0, np.clip(correlation, 0, 1) ** 2)
