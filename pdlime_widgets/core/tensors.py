"""PyTorch's tensors, and its order of an image's axes."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np


def is_tensor(thing: Any) -> bool:
    return isinstance(thing, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_array(thing: Any) -> np.ndarray:
    """`np.asarray`, also for a tensor that has a gradient, or is on a GPU, or is bfloat16."""
    if not is_tensor(thing):
        return np.asarray(thing)
    return (thing.float() if "bfloat" in str(thing.dtype) else thing).numpy(force=True)


def as_tensor(array: np.ndarray, like: Any) -> Any:
    """Return the array on the device of another tensor."""
    return sys.modules["torch"].as_tensor(array, device=like.device)


def has_channels_first(shape: Sequence[int]) -> bool:
    """Whether one image's shape is (channels, height, width)."""
    return len(shape) == 3 and shape[0] in (1, 3, 4) and shape[2] > 4
