"""PyTorch: how a module is called, and how it is kept in eval mode meanwhile."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from pdlime_widgets.data.tensors import has_channels_first
from pdlime_widgets.models.libraries.base import Adapter, Library, dense_batch

_MODE_LOCK = threading.RLock()
"""Threads share a network, and one must not restore train mode while another is using it."""


def _adapt(module: Any, raw: bool) -> Adapter | None:
    if hasattr(module, "predict") or hasattr(module, "predict_proba"):
        return None  # Then that method is the way to call it.
    return Adapter(partial(_call, module), logits=None)


def _call(module: Any, batch: Any) -> Any:
    """Call a module on one tensor or, for texts, on their list."""
    import torch

    is_text = isinstance(batch, list) and isinstance(batch[0], str)
    with torch.no_grad():
        result = module(batch if is_text else _as_tensor(module, batch))
    return getattr(result, "logits", result)


def _as_tensor(module: Any, batch: Any) -> Any:
    """Return the batch on the module's device, in the module's float type.

    Whole numbers stay whole for a module with an embedding, which looks them up. Images go as
    torchvision gives them: with their channels first, and with bytes scaled to run from 0 to 1.
    """
    import torch

    weights = list(module.parameters())
    tensor = torch.tensor(dense_batch(batch), device=weights[0].device if weights else None)
    is_image, embeddings = tensor.ndim > 2, (torch.nn.Embedding, torch.nn.EmbeddingBag)
    has_embedding = any(isinstance(layer, embeddings) for layer in module.modules())
    if has_embedding and not is_image and not tensor.is_floating_point():
        return tensor.long()
    dtype = next((w.dtype for w in weights if w.is_floating_point()), torch.get_default_dtype())
    tensor = (
        tensor.to(dtype) / 255 if is_image and tensor.dtype == torch.uint8 else tensor.to(dtype)
    )
    if tensor.ndim == 3:  # Grayscale images
        return tensor[:, None]
    if tensor.ndim == 4 and not has_channels_first(tensor.shape[1:]):
        return tensor.permute(0, 3, 1, 2).contiguous()
    return tensor


class EvalMode:
    """Puts the PyTorch modules behind a model in eval mode for each call, and then restores them.

    In train mode, dropout makes predictions random, and BatchNorm learns from our synthetic rows.
    The modules are found by watching the first call, so those inside a user's function count too.
    """

    def __init__(self) -> None:
        self._networks: list[Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return EvalMode, ()  # A copy of the model has its own modules, which must be found again.

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._networks == [] or "torch.nn" not in sys.modules:
            return function(*arguments)
        with _MODE_LOCK, ExitStack() as stack:
            if self._networks is not None:
                for network in self._networks:
                    stack.enter_context(_in_eval_mode(network))
                return function(*arguments)
            networks: list[Any] = []
            seen_ids: set[int] = set()
            thread = threading.get_ident()

            def before_forward(module: Any, _: Any) -> None:
                if id(module) not in seen_ids and threading.get_ident() == thread:
                    networks.append(module)
                    seen_ids.update(map(id, module.modules()))
                    stack.enter_context(_in_eval_mode(module))

            hooks = sys.modules["torch.nn"].modules.module
            with hooks.register_module_forward_pre_hook(before_forward):
                result = function(*arguments)
            self._networks = networks
            return result


@contextmanager
def _in_eval_mode(network: Any) -> Iterator[None]:
    modes = [(module, module.training) for module in network.modules()]
    if not any(training for _, training in modes):
        yield
        return
    try:
        network.eval()
        yield
    finally:
        for module, training in modes:  # Parents come first, so a frozen layer stays frozen.
            module.train(training)


LIBRARY = Library("torch", title="PyTorch", adapt=_adapt)
