"""Scored samples around an instance, and the moments from which a surrogate is fitted."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from pdlime_widgets.analyses.lime.kernel import effective_size
from pdlime_widgets.core.limits import slices

_CHUNK_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Moments:
    """Weighted means and covariances of the parts z′ and the outputs f, for all classes at once.

    Attributes
    ----------
    mean_z, mean_f : ndarray of shapes (parts,) and (outputs,)
    gram : ndarray of shape (parts, parts), or (parts,) if the parts are independent
    cross : ndarray of shape (parts, outputs)
    total : float
        The samples' total weight, against which a ridge penalty is measured.
    """

    mean_z: np.ndarray
    mean_f: np.ndarray
    gram: np.ndarray
    cross: np.ndarray
    total: float

    @property
    def variances(self) -> np.ndarray:
        return self.gram if self.gram.ndim == 1 else self.gram.diagonal()


@dataclass(frozen=True, eq=False)
class Samples:
    """
    Attributes
    ----------
    design : ndarray of shape (samples, parts)
        z′: true where a part is kept. Real offsets under Gaussian sampling.
    outputs : ndarray of shape (samples, outputs)
    weights : ndarray of shape (samples,)
    block_starts : ndarray of int, or None
        Where each independent run of samples begins; None if every sample is independent.
    unsampled : ndarray of shape (samples,), or 1
        The finite population correction: the share of each sample's stratum that was not drawn.
    """

    design: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray
    block_starts: np.ndarray | None = None
    unsampled: np.ndarray | float = 1.0

    def moments(self) -> Moments:
        total = float(self.weights.sum())
        share = self.weights / total
        root = np.sqrt(share)[:, None]
        # Measuring from the heaviest sample keeps constants at exactly zero, and keeps the
        # digits that a narrow kernel needs.
        origin = int(share.argmax())
        f = self.outputs - self.outputs[origin]
        n, d = self.design.shape
        mean_z, gram, cross = np.zeros(d), np.zeros((d, d)), np.zeros((d, f.shape[1]))
        for rows in slices(n, max(1, _CHUNK_CELLS // max(d, 1))):
            z = np.subtract(self.design[rows], self.design[origin], dtype=float)
            mean_z += share[rows] @ z
            z *= root[rows]
            gram += z.T @ z
            cross += z.T @ (f[rows] * root[rows])
        mean_f = share @ f
        return Moments(
            mean_z=mean_z + self.design[origin],
            mean_f=mean_f + self.outputs[origin],
            gram=gram - np.outer(mean_z, mean_z),
            cross=cross - np.outer(mean_z, mean_f),
            total=total,
        )

    def spread(self, output: int) -> float:
        """The weighted standard deviation of one output."""
        f = self.outputs[:, output] - self.outputs[0, output]
        return math.sqrt(self.mean((f - self.mean(f)) ** 2))

    def mean(self, values: np.ndarray) -> float:
        return float((values * self.weights).sum() / self.weights.sum())

    def sandwich(
        self, chosen: np.ndarray, residuals: np.ndarray, inverse: np.ndarray
    ) -> np.ndarray:
        """Huber and White's standard errors, taking each independent block as one observation.

        Within a block the samples are balanced, so errors that took them as independent would
        be too wide. Student's correction makes ±1.96 errors a 95% interval with few blocks.
        """
        share = self.weights / self.weights.sum()
        z = self.design[:, chosen].astype(float)
        pulls = (z - share @ z) * (share * residuals * np.sqrt(self.unsampled))[:, None]
        if self.block_starts is not None:
            pulls = np.add.reduceat(pulls, self.block_starts)
        blocks, n = max(len(pulls), 2), min(effective_size(share, self.unsampled), 1e12)
        lost = blocks / (blocks - 1) * n / max(n - len(chosen), 1)
        student = stdtrit(blocks - 1, 0.975) / ndtri(0.975)
        return student * np.sqrt(lost * ((pulls @ inverse) ** 2).sum(axis=0))

    def thinnest_contrast(self, chosen: np.ndarray) -> float:
        """The fewest effective samples on either side of any chosen part that varies."""
        if self.design.dtype != bool:
            return float(len(self.weights))
        kept = self.design.T[chosen]
        sides = np.vstack([kept, ~kept]).astype(float)
        sums, squares = sides @ self.weights, sides @ (self.weights**2 * self.unsampled)
        return float(np.min(sums[squares > 0] ** 2 / squares[squares > 0], initial=np.inf))
