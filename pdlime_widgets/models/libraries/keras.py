"""Keras. A model's loss and its last activation tell what its outputs are."""

import functools
from typing import Any, Literal

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.models.libraries.base import Adapter, Library, custom_loss, dense_batch

LossKind = Literal["binary", "categorical", "hinge", "poisson", "regression", "custom", "none"]

_LOSSES: dict[LossKind, str] = {
    "binary": "BinaryCrossentropy BinaryFocalCrossentropy Dice Tversky",
    "categorical": (
        "CategoricalCrossentropy CategoricalFocalCrossentropy CategoricalGeneralizedCrossEntropy "
        "SparseCategoricalCrossentropy SparseCategoricalFocalCrossentropy KLDivergence"
    ),
    "hinge": "CategoricalHinge Hinge SquaredHinge",
    "poisson": "Poisson",
    "regression": (
        "Circle CosineSimilarity CTC Huber LogCosh MeanAbsoluteError MeanAbsolutePercentageError "
        "MeanSquaredError MeanSquaredLogarithmicError"
    ),
}
_LOSS_KINDS = {name.lower(): kind for kind, names in _LOSSES.items() for name in names.split()}
"""The keys are in lower case with no underscores, so that a class and its function share one."""

_VALUE_PRESERVING_LAYERS = ("Dropout", "Flatten", "Identity", "Reshape", "Squeeze")


def _adapt(model: Any, raw: bool) -> Adapter:
    call, last = functools.partial(_call, model), _last_operation(model)
    activation = getattr(getattr(last, "activation", None), "__name__", type(last).__name__).lower()
    outputs = getattr(model, "outputs", None)
    shape = outputs[0].shape if outputs else (None, getattr(last, "units", 1))
    has_one_output = len(shape) == 1 or shape[-1] == 1
    kind, from_logits = _loss(model, has_one_output)

    if kind in ("regression", "poisson"):
        power = 1.0 if kind == "poisson" else None
        return Adapter(call, default_measure="prediction", tweedie_power=power)
    # After a softmax or a sigmoid the outputs are probabilities, even with from_logits=True.
    if activation == "softmax":
        return Adapter(call, "probability", is_guess=True)
    is_sigmoid = activation == "sigmoid"
    logits = from_logits and not is_sigmoid
    if kind == "categorical":
        return Adapter(call, "probability", logits=True) if logits else Adapter(call)
    if kind == "binary" or is_sigmoid:
        if has_one_output:
            return Adapter(call, "probability", "classifier", (0, 1), logits=logits, is_guess=True)
        return Adapter(call, "probability", "multi-label classifier", logits=logits, is_guess=True)
    if kind == "hinge":
        classes = (0, 1) if has_one_output else None
        return Adapter(call, "decision function", "classifier", classes, is_guess=True)
    ambiguity = custom_loss("The Keras model") if kind == "custom" else None
    return Adapter(call, default_measure="prediction", logits=None, ambiguity=ambiguity)


def _call(model: Any, batch: Any) -> Any:
    # We avoid `predict`. It compiles anew for each size of batch, and on JAX an interrupt in it
    # loses the model's weights.
    first, *others = _flatten(model(dense_batch(batch), training=False))
    if others:
        raise InputError(
            f"The Keras model has {1 + len(others)} output tensors. Pass a model of the one to "
            "explain, such as: keras.Model(model.input, model.outputs[0])"
        )
    return first


def _flatten(structure: Any) -> list[Any]:
    """Return a flat list of losses or outputs, which Keras may nest in lists and dicts."""
    if isinstance(structure, dict):
        structure = list(structure.values())
    if isinstance(structure, list | tuple):
        return [leaf for part in structure for leaf in _flatten(part)]
    return [] if structure is None else [structure]


def _last_operation(model: Any) -> Any:
    """Return the last layer or operation that changes values, looking inside nested models."""
    operations = getattr(model, "operations", None) or getattr(model, "layers", ())
    changing = [op for op in operations if type(op).__name__ not in _VALUE_PRESERVING_LAYERS]
    return _last_operation(changing[-1]) if changing else model


def _loss(model: Any, has_one_output: bool) -> tuple[LossKind, bool]:
    """Return the kind of loss that the model was compiled with, and whether that takes logits."""
    import keras

    losses = _flatten(getattr(model, "loss", None))
    if not losses:
        return "none", False
    if losses[0] in ("crossentropy", "ce"):  # Keras chooses by the shape of the output.
        return "binary" if has_one_output else "categorical", False
    loss: Any = keras.losses.get(losses[0])
    settings = {}
    if isinstance(loss, functools.partial):
        settings = loss.keywords
        loss = loss.func
    definitions = [loss]
    if isinstance(loss, keras.losses.Loss):
        definitions, settings = list(type(loss).__mro__), loss.get_config()
    # The user may name a loss anything, so only the names of Keras's own definitions count.
    built_in = (one for one in definitions if getattr(one, "__module__", "").startswith("keras."))
    names = (getattr(one, "__name__", "").lower().replace("_", "") for one in built_in)
    kind = next((_LOSS_KINDS[name] for name in names if name in _LOSS_KINDS), None)
    return kind or "custom", bool(settings.get("from_logits"))


LIBRARY = Library("keras", title="Keras", adapt=_adapt)
