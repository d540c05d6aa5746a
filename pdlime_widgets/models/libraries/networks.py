"""Neural networks: PyTorch modules and Hugging Face pipelines."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from PIL import Image

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.tensors import as_array, has_channels_first
from pdlime_widgets.models.libraries.base import Adapter
from pdlime_widgets.models.outputs import Task

_PIPELINE_BATCH = 32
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


class ModuleCall:
    """Calls a ``torch.nn.Module`` on a batch, in the first form that it has been found to take."""

    def __init__(self, module: Any) -> None:
        self._module = module
        self._form: int | None = None

    def __call__(self, batch: Any) -> Any:
        import torch

        forms, errors = (lambda batch: batch, self._floats, self._flat, self._own_type), []
        for k in range(len(forms)) if self._form is None else [self._form]:
            try:
                with torch.no_grad():
                    answer = self._module(forms[k](batch))
            except Exception as error:
                errors.append(error)
                continue
            self._form = k
            return getattr(answer, "logits", answer)
        raise errors[min(1, len(errors) - 1)]  # Most modules mean to take floats.

    def _floats(self, batch: Any) -> Any:
        """Images go as torchvision gives them: channels first, and from 0 to 1."""
        numbers = self._flat(batch)
        if numbers.ndim == 3:
            return numbers[:, None]
        is_last = numbers.ndim == 4 and not has_channels_first(numbers.shape[1:])
        return numbers.permute(0, 3, 1, 2).contiguous() if is_last else numbers

    def _flat(self, batch: Any) -> Any:
        import torch

        numbers, weights = self._own_type(batch), self._module.parameters()
        dtype = next((w.dtype for w in weights if w.is_floating_point()), torch.get_default_dtype())
        is_picture = numbers.ndim > 2 and numbers.dtype == torch.uint8
        return numbers.to(dtype) / 255 if is_picture else numbers.to(dtype)

    def _own_type(self, batch: Any) -> Any:
        import torch

        device = next((weight.device for weight in self._module.parameters()), None)
        return torch.tensor(dense_batch(batch), device=device)


def dense_batch(batch: Any) -> np.ndarray:
    numbers = batch.toarray() if sp.issparse(batch) else as_array(batch)
    return numbers.astype(float) if numbers.dtype == object else numbers


def hugging_face_pipeline(pipeline: Any, raw: bool) -> Adapter:
    config = pipeline.model.config
    labels = [config.id2label[k] for k in range(config.num_labels)]
    logits = raw
    if pipeline.task in ("text-classification", "sentiment-analysis"):
        call = partial(_text_scores, pipeline, labels, raw)
    elif pipeline.task == "image-classification":
        call, logits = partial(_image_logits, pipeline), True
    else:
        raise InputError(
            f"The pipeline's task is {pipeline.task!r}. Pass one for text or image "
            "classification, or a function from a batch of inputs to numbers."
        )
    if config.problem_type == "regression":
        return Adapter(call, "prediction", "regressor")
    rivals = len(labels) > 1 and config.problem_type != "multi_label_classification"
    task: Task = "classifier" if rivals else "multi-label classifier"
    return Adapter(call, "probability", task, labels, logits=logits)


def _text_scores(pipeline: Any, labels: list[str], raw: bool, texts: Any) -> list[list[float]]:
    size = _PIPELINE_BATCH if pipeline.tokenizer.pad_token else 1
    options = {"function_to_apply": "none"} if raw else {}
    answers = pipeline(list(texts), top_k=None, truncation=True, batch_size=size, **options)
    scores = ({entry["label"]: entry["score"] for entry in answer} for answer in answers)
    return [[by_label[label] for label in labels] for by_label in scores]


def _image_logits(pipeline: Any, images: Any) -> Any:
    """The pipeline's own answers go by label, and ImageNet has two classes called "crane"."""
    import torch

    images = as_array(images)
    images = np.moveaxis(images, 1, -1) if has_channels_first(images.shape[1:]) else images
    if images.dtype != np.uint8:
        images = np.rint(images * (255 if images.max() <= 1 else 1)).clip(0, 255).astype(np.uint8)
    pictures = [Image.fromarray(image.squeeze()).convert("RGB") for image in images]
    inputs = pipeline.image_processor(images=pictures, return_tensors="pt")
    with torch.no_grad():
        return pipeline.model(**inputs.to(pipeline.device, pipeline.model.dtype)).logits
