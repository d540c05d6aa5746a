"""What texts and images share: their parts are removed, with no other instance to fill them in.

A variant is the instance with some parts removed. Variants are described by a boolean matrix
``kept``, of shape (variants, parts).
"""

from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from pdlime_widgets.analyses.attribution.method import Instance, Masker, check_n_samples
from pdlime_widgets.core.options import check_optional_count, check_seed
from pdlime_widgets.core.progress import Progress, track
from pdlime_widgets.models.mean_model import read_model
from pdlime_widgets.models.model import Model

TRIAL_BATCH = 8
"""The size of the first batch, which shows quickly whether the model takes this kind of input."""


class MediaInstance(Instance):
    """A text or an image. Its length is its number of parts."""

    def __init__(self, model: Model, batch_size: int) -> None:
        self.model, self._batch_size = model, batch_size

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def build(self, kept: np.ndarray) -> Any:
        """Return a new batch for the model, with one variant for each row of ``kept``."""

    def predict_variants(self, kept: np.ndarray, progress: Progress) -> np.ndarray:
        """Return the model's outputs for the variants, which are built one batch at a time."""
        size = self._batch_size
        batches = np.split(kept, list(range(min(TRIAL_BATCH, size), len(kept), size)))
        outputs: list[np.ndarray] = []
        for batch in track(batches, len(batches), "Calling the model", progress):
            if outputs:
                outputs.append(self.model.predict(self.build(batch), len(batch)))
            else:
                outputs.append(self.model.probe(lambda rows: self.build(kept[rows]), len(batch)))
        return np.vstack(outputs)

    def _decide(self, prediction: np.ndarray) -> int:
        build_intact = partial(self.build, np.ones((1, len(self)), dtype=bool))
        return int(self.model.decide(prediction[None], build_intact)[0])


class MediaMasker(Masker):
    """Reads texts or images. ``n_samples`` is the most variants to predict for one explanation."""

    default_samples: ClassVar[int]

    def __init__(self, model: Any, options: Mapping[str, Any]) -> None:
        model_options = ("response", "class_names", "output", "threshold", "target")
        self.model = read_model(model, **{name: options[name] for name in model_options})
        self.seed = check_seed(options["random_state"])
        self.n_samples = check_n_samples(options["n_samples"]) or self.default_samples
        self.batch_size = check_optional_count("batch_size", options["batch_size"])
        # If the model lists its classes, an unknown target can be refused before any model call.
        if self.model.adapter.classes is not None and options["class_names"] is None:
            self.model.outputs.position(options["target"])

    @abstractmethod
    def read(self, item: Any) -> MediaInstance: ...

    @abstractmethod
    def describe(self, noun: str) -> str:
        """Say what happens to an absent part, in words for a report, such as "words removed"."""
