"""Hugging Face pipelines that classify texts or images."""

from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.data.tensors import as_array, has_channels_first
from pdlime_widgets.models.libraries.base import Adapter, Library
from pdlime_widgets.models.outputs import Task

_PIPELINE_BATCH = 32


def _adapt(pipeline: Any, raw: bool) -> Adapter | None:
    if not hasattr(pipeline, "task"):
        return None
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
    is_exclusive = len(labels) > 1 and config.problem_type != "multi_label_classification"
    task: Task = "classifier" if is_exclusive else "multi-label classifier"
    return Adapter(call, "probability", task, labels, logits=logits)


def _text_scores(pipeline: Any, labels: list[str], raw: bool, texts: Any) -> list[list[float]]:
    """Return each text's score for each label, in the order of ``labels``."""
    # A tokenizer that cannot pad takes one text at a time.
    size = _PIPELINE_BATCH if pipeline.tokenizer.pad_token else 1
    options = {"function_to_apply": "none"} if raw else {}
    results = pipeline(list(texts), top_k=None, truncation=True, batch_size=size, **options)
    scores = ({entry["label"]: entry["score"] for entry in result} for result in results)
    return [[by_label[label] for label in labels] for by_label in scores]


def _image_logits(pipeline: Any, images: Any) -> Any:
    """Return the logits of the network inside the pipeline.

    The pipeline's own results go by label, which is ambiguous: ImageNet has two called "crane".
    """
    import torch

    images = as_array(images)
    images = np.moveaxis(images, 1, -1) if has_channels_first(images.shape[1:]) else images
    if images.dtype != np.uint8:
        images = np.rint(images * (255 if images.max() <= 1 else 1)).clip(0, 255).astype(np.uint8)
    pictures = [Image.fromarray(image.squeeze()).convert("RGB") for image in images]
    inputs = pipeline.image_processor(images=pictures, return_tensors="pt")
    with torch.no_grad():
        return pipeline.model(**inputs.to(pipeline.device, pipeline.model.dtype)).logits


LIBRARY = Library("transformers", title="Transformers", adapt=_adapt)
