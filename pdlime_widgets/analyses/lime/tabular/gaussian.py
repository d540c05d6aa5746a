"""Slopes near the instance: numbers get Gaussian noise, and the rest are kept or replaced."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from pdlime_widgets.analyses.lime.kernel import replacement_rate
from pdlime_widgets.analyses.lime.samples import Samples
from pdlime_widgets.analyses.lime.surrogate import Part
from pdlime_widgets.analyses.lime.tabular.local import (
    LocalSampler,
    drawing_rate,
    importance_weights,
)
from pdlime_widgets.analyses.lime.tabular.sampler import (
    RowNeighborhood,
    block_starts,
    latin_hypercube,
)
from pdlime_widgets.core.formatting import format_value
from pdlime_widgets.core.limits import WEIGHTS
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.data.containers import OWN, Fill
from pdlime_widgets.data.table import Table

_NARROWEST = 0.1


def noise_scale(width: float) -> float:
    """The standard deviation of a unit Gaussian times the kernel, so samples weigh the same."""
    return width / np.sqrt(width**2 + 2)


class GaussianSampler(LocalSampler):
    """A number's weight is the slope times its standard deviation, so that weights compare."""

    def neighborhood(
        self, instance: Table, width: float, n: int | None, k: int | None, progress: Progress
    ) -> RowNeighborhood:
        self.fast_path.decline("Gaussian sampling has no exact form")
        d = len(self.features)
        WEIGHTS.check(d)
        n, (width, notices) = self.sample_count(n, d), _usable_width(width)
        deviations = np.array([self._deviation(instance, part) for part in range(d)])
        sloped = deviations > 0
        quantiles = latin_hypercube(n, d, self.rng(0))
        rate = replacement_rate(width)
        drawn_at = drawing_rate(rate, int((~sloped).sum()))
        donors = self.draw(np.where(sloped, 1.0, quantiles), drawn_at)
        weights = importance_weights(donors == OWN, rate, drawn_at)

        design, values = (donors == OWN).astype(float), {}
        for part in range(d):
            j = self.features[part].columns[0]
            if sloped[part]:
                own = self.own_place(instance, j)
                places = self._scatter(
                    j, own, deviations[part] * noise_scale(width), quantiles[:, part]
                )
                design[:, part] = (places - own) / deviations[part]
                values[j] = self.table.column(j).from_axis(places)
            elif self.is_fixed(instance, part):
                design[:, part] = 1.0

        def build(rows: slice) -> object:
            mixed = self.table.like(self.mix(instance, donors[rows]))
            return mixed.batch(fills={j: Fill(column[rows]) for j, column in values.items()})

        ensemble = self.fast_path.ensemble()
        own_outputs = (
            self.data.predict(instance) if ensemble is None else ensemble.predict(instance)
        )
        outputs = self.predict(instance, build, n, progress, ensemble)
        return RowNeighborhood(
            sampler=self,
            instance=instance,
            parts=range(d),
            samples=Samples(design, outputs, weights, block_starts(n)),
            prediction=own_outputs[0],
            own=(~sloped).astype(float),
            notices=notices,
        )

    def _deviation(self, instance: Table, part: int) -> float:
        """Return the part's standard deviation, or 0 if it has no slope to measure."""
        j, *others = self.features[part].columns
        column = self.table.column(j)
        if others or column.kind == "category" or not np.isfinite(self.own_place(instance, j)):
            return 0.0
        weights = self.table.weights
        known = np.isfinite(column.axis) & (True if weights is None else weights > 0)
        if not known.any() or not np.ptp(observed := column.axis[known]):
            return 0.0
        return float(
            np.cov(observed, ddof=0, aweights=None if weights is None else weights[known]) ** 0.5
        )

    def _scatter(self, j: int, own: float, scale: float, quantiles: np.ndarray) -> np.ndarray:
        """Return values around ``own`` that the column could hold: whole, and within its range."""
        column = self.table.column(j)
        # Noise much finer than a count's step would round away to nothing.
        places = column.snap(own + max(scale, 0.6 * column.step) * ndtri(quantiles))
        return places.clip(min(np.nanmin(column.axis), own), max(np.nanmax(column.axis), own))

    def describe(self, instance: Table, part: int) -> Part:
        described, deviation = super().describe(instance, part), self._deviation(instance, part)
        if not deviation:
            return described
        is_number = self.table.column(self.features[part].columns[0]).kind == "number"
        unit = format_value(deviation if is_number else np.timedelta64(round(deviation), "s"), 3)
        return replace(
            described,
            label=f"a rise of {unit} in {described.name}",
            value=f"{described.value} (per +{unit})",
        )


def _usable_width(width: float) -> tuple[float, tuple[Notice, ...]]:
    if width >= _NARROWEST:
        return width, ()
    finding = (
        f"A kernel width of {width:.3g} makes every sample all but a copy of the instance, "
        f"so {_NARROWEST} was used instead"
    )
    return _NARROWEST, (with_advice("few_samples", finding, "raise kernel_width"),)
