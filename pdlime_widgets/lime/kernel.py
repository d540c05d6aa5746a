"""The exponential kernel, and how many samples it leaves."""

import numpy as np
from scipy.special import expit

from pdlime_widgets.core.notices import Notice

_FEWEST_EFFECTIVE = 30


def kernel(squared_distances: np.ndarray, width: float) -> np.ndarray:
    """π = exp(−D² / σ²), scaled so that the nearest sample weighs 1 and never underflows."""
    return np.exp(-(squared_distances - squared_distances.min()) / max(width**2, 1e-300))


def replacement_rate(width: float) -> float:
    """The chance 1 − p of replacing a part, for samples drawn straight from the kernel."""
    return float(expit(-1 / max(width**2, 1e-300)))


def effective_size(weights: np.ndarray) -> float:
    """Kish's effective sample size."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def usable_kernel(
    squared_distances: np.ndarray, width: float
) -> tuple[np.ndarray, tuple[Notice, ...]]:
    """Return the kernel's weights, widening it, and saying so, if it leaves nothing to fit."""
    weights = kernel(squared_distances, width)
    left, needed = effective_size(weights), min(_FEWEST_EFFECTIVE, len(weights) / 4)
    if left >= needed:
        return weights, ()
    used = max(width, 1e-6)
    while effective_size(weights) < needed:
        used *= 1.1
        weights = kernel(squared_distances, used)
    message = (
        f"A kernel width of {width:.3g} leaves about {left:.0f} of {len(weights):,} samples with "
        f"any weight, so {used:.3g} was used instead: raise kernel_width or n_samples."
    )
    return weights, (Notice("few_samples", message),)
