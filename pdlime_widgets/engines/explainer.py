"""Pairs LIME with Shapley values for one model, and says which of the two is in use.

An engine makes one explainer from its options. A widget derives others from that one as the user
switches the kernel or groups the features, so an explainer is never changed, only copied.
"""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pdlime_widgets.analyses.attribution.media import MediaMasker
from pdlime_widgets.analyses.attribution.method import (
    AttributionMethod,
    Masker,
    check_n_samples,
)
from pdlime_widgets.analyses.attribution.table import TableMasker, TableMethod
from pdlime_widgets.analyses.lime.media import MediaLimeMethod
from pdlime_widgets.analyses.lime.surrogate import LimeMethod
from pdlime_widgets.analyses.lime.tables import TabularLimeMethod
from pdlime_widgets.analyses.shapley.background import Background, read_background
from pdlime_widgets.analyses.shapley.tables import TabularShapleyMethod
from pdlime_widgets.analyses.shapley.values import MediaShapleyMethod
from pdlime_widgets.core.copying import copy_with
from pdlime_widgets.core.formatting import join_words
from pdlime_widgets.core.notices import Notice, with_advice
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.core.progress import Progress
from pdlime_widgets.core.workers import check_n_jobs
from pdlime_widgets.data.derivations import DerivedColumns
from pdlime_widgets.data.groups import read_groups
from pdlime_widgets.data.table import Feature
from pdlime_widgets.models.model_data import ModelData

KERNELS = ("exponential", "shapley")

_LIME_ONLY_DEFAULTS = {
    "sampling": "local",
    "distance": "cosine",
    "kernel_width": None,
    "selection": "lasso_path",
    "ridge": 0,
}
"""The options that Shapley values do not use, with their defaults."""


def fit_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of an engine's options that every `LimeMethod` takes."""
    return {name: options[name] for name in ("kernel_width", "selection", "ridge")}


def _ignored_option_notice(options: Mapping[str, Any]) -> tuple[Notice, ...]:
    """Return a notice for Shapley results, if the user has set options that only LIME uses."""
    defaults = _LIME_ONLY_DEFAULTS.items()
    ignored = [name for name, default in defaults if options.get(name, default) != default]
    if not ignored:
        return ()
    noun, pronoun = ("option", "it") if len(ignored) == 1 else ("options", "them")
    finding = f"Shapley weights ignore the {noun} {join_words(ignored)}, which only LIME uses"
    advice = f"leave {pronoun} out, or use kernel='exponential'"
    return (with_advice("ignored_option", finding, advice),)


class Explainer:
    """Both methods for one model and one kind of instance. ``kernel`` selects the `method`."""

    masker: Masker
    lime: LimeMethod
    shapley: AttributionMethod

    def __init__(self, masker: Masker, options: Mapping[str, Any]) -> None:
        self.masker = masker
        self.kernel = check_choice("kernel", options["kernel"], KERNELS)
        self.target = options["target"]
        self.n_jobs = check_n_jobs(options["n_jobs"])
        self.progress: Progress = options["progress"]

    @property
    def method(self) -> AttributionMethod:
        return self.shapley if self.kernel == "shapley" else self.lime

    @property
    def kernel_width(self) -> float:
        return self.lime.options.kernel_width

    def with_kernel(self, kernel: str) -> Self:
        return copy_with(self, kernel=check_choice("kernel", kernel, KERNELS))

    def with_kernel_width(self, width: float) -> Self:
        return copy_with(self, lime=self.lime.with_kernel_width(width))

    def check_for_refit(self) -> None:
        """Drop whatever is cached from the model, if that has been refitted since."""
        self.masker.model.reread()


class MediaExplainer(Explainer):
    """The explainer for texts or images."""

    masker: MediaMasker

    def __init__(self, lime: MediaLimeMethod, options: Mapping[str, Any]) -> None:
        super().__init__(lime.masker, options)
        self.lime = lime
        self.shapley = MediaShapleyMethod(lime.masker, _ignored_option_notice(options))


class TabularExplainer(Explainer):
    """The explainer for the rows of a table."""

    masker: TableMasker
    lime: TabularLimeMethod
    shapley: TabularShapleyMethod

    def __init__(self, data: ModelData, options: Mapping[str, Any]) -> None:
        groups = options["groups"]
        self._groups = list(groups) if isinstance(groups, Iterator) else groups
        masker = _table_masker(data, self._groups)
        super().__init__(masker, options)
        n_samples = check_n_samples(options["n_samples"])
        self.lime = TabularLimeMethod(
            masker, options["sampling"], n_samples, **fit_options(options)
        )
        given_rows = read_background(data.table, options["background"], data.seed)
        self.shapley = TabularShapleyMethod(
            masker, Background(masker, given_rows), n_samples, _ignored_option_notice(options)
        )

    @property
    def method(self) -> TableMethod:
        return self.shapley if self.kernel == "shapley" else self.lime

    @property
    def data(self) -> ModelData:
        return self.masker.data

    @property
    def features(self) -> list[Feature]:
        """What can have a weight: each group of columns, and each column outside the groups."""
        return self.masker.features

    def check_for_refit(self) -> None:
        if self.lime.sampler.caches_predictions or self.shapley.background.caches_predictions:
            self.data.refresh()
        else:
            self.data.revalidate()

    def with_default_shapley_samples(self, n_samples: int) -> Self:
        """Return this explainer with that budget for Shapley values, unless the user set one."""
        old, budget = self.shapley, self.shapley.n_samples or n_samples
        new = TabularShapleyMethod(self.masker, old.background, budget, old.notices)
        return copy_with(self, shapley=new)

    def grouped(self) -> Self:
        """Return this explainer with strongly related columns grouped."""
        return self._with_masker(_table_masker(self.data, "auto"), self.shapley.background)

    def without_derived(self) -> Self:
        """Return this explainer with no derived columns, so that each column is replaced alone."""
        masker = _table_masker(self.data.with_derived(DerivedColumns()), self._groups)
        return self._with_masker(masker, self.shapley.background.with_masker(masker))

    def _with_masker(self, masker: TableMasker, background: Background) -> Self:
        old = self.shapley
        shapley = TabularShapleyMethod(masker, background, old.n_samples, old.notices)
        return copy_with(self, masker=masker, lime=self.lime.with_masker(masker), shapley=shapley)


def _table_masker(data: ModelData, groups: Any) -> TableMasker:
    return TableMasker(data, read_groups(data.table, groups, lambda: data.relations))
