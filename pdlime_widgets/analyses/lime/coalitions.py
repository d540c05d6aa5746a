"""Which parts to remove: distinct samples, stratified by how many parts each one lacks.

A shell is all the samples that lack the same number of parts. The kernel is constant on a shell,
so the draw does not depend on its width, and a small shell can be taken whole.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import comb


@dataclass(frozen=True, eq=False)
class Draw:
    """Samples in order of the number of parts removed, and so the instance itself first.

    Attributes
    ----------
    kept : ndarray of bool, shape (samples, parts)
    removed : ndarray of int, shape (samples,)
    masses : ndarray of shape (samples,)
        How many of n independent draws each sample stands for.
    unsampled : ndarray of shape (samples,)
        The share of each sample's shell that was not drawn.
    """

    kept: np.ndarray
    removed: np.ndarray
    masses: np.ndarray
    unsampled: np.ndarray

    @property
    def is_complete(self) -> bool:
        return len(self.kept) == 2 ** self.kept.shape[1]


def draw(chances: np.ndarray, n: int, rng: np.random.Generator, *, singles: bool = False) -> Draw:
    """Return the instance and up to n − 1 others, where ``chances[k]`` is that of removing k parts.

    With ``singles``, each part is also removed alone, if that takes at most a quarter of n.
    """
    d = len(chances) - 1
    sizes = comb(d, np.arange(d + 1)).round()
    whole = np.full(d + 1, 2**d <= n)
    whole[0] = True
    whole[1] |= singles and 4 * d <= n
    quotas = _quotas(chances, sizes, whole, n)
    # Systematic rounding gives each shell its quota on average, even a quota under one.
    counts = np.diff(np.floor(np.cumsum(quotas) + rng.uniform(1e-6, 1 - 1e-6)), prepend=0)
    kept = _fill(counts.astype(int), sizes, rng)
    removed = d - kept.sum(axis=1)
    drawn = np.bincount(removed, minlength=d + 1)[removed]
    masses = (n - 1) * chances[removed] / np.where(quotas[removed] < 1, quotas[removed], drawn)
    masses[0] += 1
    return Draw(kept, removed, masses, 1 - drawn / sizes[removed])


def _quotas(chances: np.ndarray, sizes: np.ndarray, whole: np.ndarray, n: int) -> np.ndarray:
    """Share n among the shells by their chances. What a small one cannot hold goes to the rest."""
    while not whole.all():
        spare = n - sizes[whole].sum()
        quotas = np.where(whole, sizes, spare * chances / chances[~whole].sum())
        if (quotas <= sizes).all():
            return quotas
        whole = whole | (quotas > sizes)
    return sizes


def _fill(counts: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return distinct random members of each shell."""
    d = len(counts) - 1
    removed = np.repeat(np.arange(d + 1), counts)
    kept = _selection_sampling(removed, d, rng)
    # Independent draws would often repeat in a small shell, so it is listed and then sampled.
    for k in np.flatnonzero((counts > 0) & (sizes <= 16 * counts)).tolist():
        members = np.array(list(combinations(range(d), min(k, d - k))), dtype=int)
        marked = np.zeros((counts[k], d), dtype=bool)
        np.put_along_axis(marked, rng.permutation(members)[: counts[k]], True, axis=1)
        kept[removed == k] = ~marked if k <= d - k else marked
    packed = np.packbits(kept, axis=1)
    keys = packed.view(f"V{packed.shape[1]}").ravel().tolist()
    return kept[list({key: at for at, key in enumerate(keys)}.values())]


def _selection_sampling(removed: np.ndarray, d: int, rng: np.random.Generator) -> np.ndarray:
    """Knuth's Algorithm S, for all rows at once: each lacks its given number of random parts."""
    gone, left = np.empty((d, len(removed)), dtype=bool), removed.astype(float)
    for part in range(d):
        gone[part] = rng.random(len(left)) * (d - part) < left
        left -= gone[part]
    return np.ascontiguousarray(~gone.T)
