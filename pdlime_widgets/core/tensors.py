"""MOVED"""

from pdlime_widgets.data.tensors import as_array, as_tensor, has_channels_first, is_tensor  # noqa: F401
