"""Keras models. The loss and the last activation say what the outputs are."""

import functools
from typing import Any, Literal

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.models.libraries.base import Adapter, Library, dense_batch, unknown_loss

LossKind = Literal["binary", "categorical", "hinge", "poisson", "numbers", "custom", "none"]

_LOSSES: dict[LossKind, str] = {
    "binary": "BinaryCrossentropy BinaryFocalCrossentropy Dice Tversky",
    "categorical": (
        "CategoricalCrossentropy CategoricalFocalCrossentropy CategoricalGeneralizedCrossEntropy "
        "SparseCategoricalCrossentropy SparseCategoricalFocalCrossentropy KLDivergence"
    ),
    "hinge": "CategoricalHinge Hinge SquaredHinge",
    "poisson": "Poisson",
    "numbers": (
        "Circle CosineSimilarity CTC Huber LogCosh MeanAbsoluteError MeanAbsolutePercentageError "
        "MeanSquaredError MeanSquaredLogarithmicError"
    ),
}
_KINDS = {name.lower(): kind for kind, names in _LOSSES.items() for name in names.split()}
"""By a loss's name in lower case with no underscores, which its class and its function share."""

_KEEP_VALUES = ("Dropout", "Flatten", "Identity", "Reshape", "Squeeze")


def _adapt(model: Any, raw: bool) -> Adapter:
    call, last = functools.partial(_call, model), _last_operation(model)
    activation = getattr(getattr(last, "activation", None), "__name__", type(last).__name__).lower()
    outputs = getattr(model, "outputs", None)
    shape = outputs[0].shape if outputs else (None, getattr(last, "units", 1))
    is_single = len(shape) == 1 or shape[-1] == 1
    kind, from_logits = _loss(model, is_single)

    if kind in ("numbers", "poisson"):
        return Adapter(call, otherwise="prediction", power=1.0 if kind == "poisson" else None)
    # After a softmax or a sigmoid the outputs are probabilities, whatever the loss was told.
    if activation == "softmax":
        return Adapter(call, "probability", presumed=True)
    is_sigmoid = activation == "sigmoid"
    logits = from_logits and not is_sigmoid
    if kind == "categorical":
        return Adapter(call, "probability", logits=True) if logits else Adapter(call)
    if kind == "binary" or is_sigmoid:
        if is_single:
            return Adapter(call, "probability", "classifier", (0, 1), logits=logits, presumed=True)
        return Adapter(call, "probability", "multi-label classifier", logits=logits, presumed=True)
    if kind == "hinge":
        classes = (0, 1) if is_single else None
        return Adapter(call, "decision function", "classifier", classes, presumed=True)
    unknown = unknown_loss("The Keras model") if kind == "custom" else None
    return Adapter(call, otherwise="prediction", logits=None, unknown=unknown)


def _call(model: Any, batch: Any) -> Any:
    # `predict` compiles anew for each size of batch, and on JAX an interrupt in it loses the
    # model's weights.
    first, *others = _flattened(model(dense_batch(batch), training=False))
    if others:
        raise InputError(
            f"The Keras model has {1 + len(others)} output tensors. Pass a model of the one to "
            "explain, such as: keras.Model(model.input, model.outputs[0])"
        )
    return first


def _flattened(structure: Any) -> list[Any]:
    """Keras takes losses, and gives outputs, alone or in lists and dicts."""
    if isinstance(structure, dict):
        structure = list(structure.values())
    if isinstance(structure, list | tuple):
        return [leaf for part in structure for leaf in _flattened(part)]
    return [] if structure is None else [structure]


def _last_operation(model: Any) -> Any:
    """Return the last layer or operation that changes values, looking inside nested models."""
    operations = getattr(model, "operations", None) or getattr(model, "layers", ())
    changing = [one for one in operations if type(one).__name__ not in _KEEP_VALUES]
    return _last_operation(changing[-1]) if changing else model


def _loss(model: Any, is_single: bool) -> tuple[LossKind, bool]:
    """Return the kind of loss that the model was compiled with, and whether that takes logits."""
    import keras

    losses = _flattened(getattr(model, "loss", None))
    if not losses:
        return "none", False
    if losses[0] in ("crossentropy", "ce"):  # Keras chooses by the shape of the output.
        return "binary" if is_single else "categorical", False
    loss: Any = keras.losses.get(losses[0])
    settings = {}
    if isinstance(loss, functools.partial):
        settings = loss.keywords
        loss = loss.func
    definitions = [loss]
    if isinstance(loss, keras.losses.Loss):
        definitions, settings = list(type(loss).__mro__), loss.get_config()
    # The user may name a loss anything, so only the names of Keras's own definitions count.
    own = (one for one in definitions if getattr(one, "__module__", "").startswith("keras."))
    names = (getattr(one, "__name__", "").lower().replace("_", "") for one in own)
    kind = next((_KINDS[name] for name in names if name in _KINDS), None)
    return kind or "custom", bool(settings.get("from_logits"))


LIBRARY = Library("keras", title="Keras", adapt=_adapt)
