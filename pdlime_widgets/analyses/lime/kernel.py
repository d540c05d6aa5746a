"""The exponential kernel, and how many samples it leaves."""

import numpy as np
from scipy.special import expit

from pdlime_widgets.core.notices import Notice, with_advice

_FEWEST_EFFECTIVE = 30
_LEAST_RATE = 1e-8
"""Below this rate the weights equal their limit, each column's effect alone, to eight digits."""


def kernel(squared_distances: np.ndarray, width: float) -> np.ndarray:
    """π = exp(−D² / σ²), scaled so that the nearest sample weighs 1 and never underflows."""
    return np.exp(-(squared_distances - squared_distances.min()) / max(width * width, 1e-300))


def replacement_rate(width: float) -> float:
    """The chance 1 − p of replacing a part, for samples drawn straight from the kernel."""
    return max(float(expit(-1 / max(width * width, 1e-300))), _LEAST_RATE)


def effective_size(weights: np.ndarray, unsampled: np.ndarray | float = 1.0) -> float:
    """Kish's effective sample size. ``unsampled`` is the finite population correction."""
    noise = float((weights**2 * unsampled).sum())
    return float(weights.sum()) ** 2 / noise if noise else np.inf


def usable_kernel(
    squared_distances: np.ndarray, width: float
) -> tuple[np.ndarray, tuple[Notice, ...]]:
    """Return the kernel's weights, widening it, and saying so, if it leaves nothing to fit."""
    used, notices = usable_width(squared_distances, width)
    return kernel(squared_distances, used), notices


def usable_width(
    squared_distances: np.ndarray,
    width: float,
    masses: np.ndarray | float = 1.0,
    unsampled: np.ndarray | float = 1.0,
) -> tuple[float, tuple[Notice, ...]]:
    """Return the least width, from this one up, that leaves enough samples to fit."""

    def left_by(tried: float) -> float:
        return effective_size(masses * kernel(squared_distances, tried), unsampled)

    n = len(squared_distances)
    left, needed = left_by(width), min(_FEWEST_EFFECTIVE, n / 4, left_by(np.inf) / 2)
    if left >= needed:
        return width, ()
    used = max(width, 1e-6)
    while left_by(used) < needed:
        used *= 1.1
    finding = (
        f"A kernel width of {width:.3g} leaves about {left:.0f} of {n:,} samples with "
        f"any weight, so {used:.3g} was used instead"
    )
    return used, (with_advice("few_samples", finding, "raise kernel_width or n_samples"),)
