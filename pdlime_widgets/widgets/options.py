"""The options that a widget passes on to its engines, for type checkers."""

from collections.abc import Sequence
from typing import Any, TypedDict

from pdlime_widgets.core.progress import Progress


class _ModelOptions(TypedDict, total=False):
    target: Any
    response: str
    output: str | None
    threshold: float | None
    class_names: Sequence[str] | None
    batch_size: int | None
    n_jobs: int | None
    progress: Progress
    random_state: Any


class PDOptions(_ModelOptions, total=False):
    method: str
    categorical: Any
    feature_names: Sequence[str] | None
    sample_weight: Any
    exposure: Any
    offset: Any


class _LimeOptions(_ModelOptions, total=False):
    kernel: str
    kernel_width: float | None
    n_samples: int | None
    ridge: float


class _RowOptions(PDOptions, _LimeOptions, total=False):
    background: Any
    sampling: str
    groups: Any


class ExplorerOptions(_RowOptions, total=False):
    """Its ``selection`` is the subgroup, and not LIME's way to choose features."""


class TabularOptions(_RowOptions, total=False):
    selection: str


class TextOptions(_LimeOptions, total=False):
    selection: str
    tokenizer: Any
    bow: bool
    mask_string: str | None


class ImageOptions(_LimeOptions, total=False):
    selection: str
    segmenter: Any
    n_segments: int
    hide: Any
    distance: str
