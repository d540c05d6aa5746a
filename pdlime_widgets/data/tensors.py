"""Converts between PyTorch tensors and NumPy arrays, without ever importing PyTorch."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_array(value: Any) -> np.ndarray:
    """Do as `np.asarray`, also for a tensor that has a gradient, is on a GPU, or is bfloat16."""
    if not is_tensor(value):
        return np.asarray(value)
    return (value.float() if "bfloat" in str(value.dtype) else value).numpy(force=True)


def as_tensor(array: np.ndarray, like: Any) -> Any:
    """Return an array as a tensor on the same device as the tensor ``like``."""
    return sys.modules["torch"].as_tensor(array, device=like.device)


def has_channels_first(shape: Sequence[int]) -> bool:
    """Return whether one image's shape is in PyTorch's order: (channels, height, width)."""
    return len(shape) == 3 and shape[0] in (1, 3, 4) and shape[2] > 4
