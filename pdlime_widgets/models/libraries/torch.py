"""Neural networks: PyTorch modules and Hugging Face pipelines."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from pdlime_widgets.core.tensors import has_channels_first
from pdlime_widgets.models.libraries.base import Adapter, Library, dense_batch

_MODES = threading.RLock()
"""Workers on threads share a network, and one must not put its mode back under another."""


class EvalMode:
    """Keeps the PyTorch modules behind a model in eval mode for each call, and no longer.

    In train mode, dropout makes answers random and BatchNorm learns from our made-up rows. The
    modules are found by watching the first call, so those inside a function count too.
    """

    def __init__(self) -> None:
        self._networks: list[Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return EvalMode, ()  # A copy of the model has modules of its own.

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._networks == [] or "torch.nn" not in sys.modules:
            return function(*arguments)
        with _MODES, ExitStack() as stack:
            if self._networks is not None:
                for network in self._networks:
                    stack.enter_context(_evaluating(network))
                return function(*arguments)
            found: list[Any] = []
            seen: set[int] = set()
            thread = threading.get_ident()

            def notice(module: Any, _: Any) -> None:
                if id(module) not in seen and threading.get_ident() == thread:
                    found.append(module)
                    seen.update(map(id, module.modules()))
                    stack.enter_context(_evaluating(module))

            hooks = sys.modules["torch.nn"].modules.module
            with hooks.register_module_forward_pre_hook(notice):
                answer = function(*arguments)
            self._networks = found
            return answer


@contextmanager
def _evaluating(network: Any) -> Iterator[None]:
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


class _ModuleCall:
    """Calls a module on a batch as it is or, if the module refuses that, on a tensor of floats.

    A module does not declare what it takes, so the first call that succeeds settles which.
    """

    def __init__(self, module: Any) -> None:
        self._module = module
        self._needs_tensor: bool | None = None

    def __call__(self, batch: Any) -> Any:
        if self._needs_tensor is None:
            with suppress(Exception):
                answer = self._forward(batch)
                self._needs_tensor = False
                return answer
        if self._needs_tensor is False:
            return self._forward(batch)
        answer = self._forward(self._as_tensor(batch))
        self._needs_tensor = True
        return answer

    def _forward(self, inputs: Any) -> Any:
        import torch

        with torch.no_grad():
            answer = self._module(inputs)
        return getattr(answer, "logits", answer)

    def _as_tensor(self, batch: Any) -> Any:
        """Return the batch in the module's float type, on its device.

        Images go as torchvision gives them: channels first, and with values from 0 to 1.
        """
        import torch

        weights = list(self._module.parameters())
        dtype = next((w.dtype for w in weights if w.is_floating_point()), torch.get_default_dtype())
        tensor = torch.tensor(dense_batch(batch), device=weights[0].device if weights else None)
        holds_bytes = tensor.ndim > 2 and tensor.dtype == torch.uint8
        tensor = tensor.to(dtype) / 255 if holds_bytes else tensor.to(dtype)
        if tensor.ndim == 3:  # Grayscale images
            return tensor[:, None]
        if tensor.ndim == 4 and not has_channels_first(tensor.shape[1:]):
            return tensor.permute(0, 3, 1, 2).contiguous()
        return tensor


def _adapt(module: Any, raw: bool) -> Adapter | None:
    if hasattr(module, "predict") or hasattr(module, "predict_proba"):
        return None  # Then that method is the way to call it.
    return Adapter(_ModuleCall(module), logits=None)


LIBRARY = Library("torch", title="PyTorch", adapt=_adapt)
