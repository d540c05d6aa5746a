"""Keras on JAX, which `make test-neural` chooses."""

import threading
from functools import partial

import keras
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import pdlime_widgets as pw
from pdlime_widgets.models.model import Model
from tests.definitions import ice_by_loop, weights_of
from tests.widgets.screens import errors, settle

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "c"])
Y = X.to_numpy().argmax(axis=1)
GRID = [-0.5, 0.5]


def network(outputs, activation, loss):
    keras.utils.set_random_seed(0)
    hidden = keras.layers.BatchNormalization(), keras.layers.Dropout(0.5)
    model = keras.Sequential([keras.Input((3,)), *hidden, keras.layers.Dense(outputs, activation)])
    model.compile(loss=loss)
    return model


def test_exploring_a_classifier_leaves_it_as_it_was():
    model, threads = network(3, "softmax", "sparse_categorical_crossentropy"), set()
    model.fit(X, Y, verbose=0)
    before, weights, call = model.predict(X, verbose=0), model.get_weights(), model.call
    model.call = lambda *a, **k: threads.add(threading.get_ident()) or call(*a, **k)
    explorer = pw.explore(model, X, Y)
    explorer.instance = 3
    settle(explorer)
    explorer.close()
    assert (errors(explorer), threads) == ([], {threading.get_ident()})
    lime = pw.TabularLime(model, X)
    assert [lime.explain(i).target for i in range(8)] == list(before[:8].argmax(axis=1))
    np.testing.assert_array_equal(model.predict(X, verbose=0), before)
    np.testing.assert_equal(model.get_weights(), weights)


@pytest.mark.parametrize(
    ("outputs", "activation", "loss", "last"),
    [
        (1, None, "mse", lambda out: out[:, 0]),
        (1, "sigmoid", "binary_crossentropy", lambda out: out[:, 0]),
        (1, None, keras.losses.BinaryCrossentropy(from_logits=True), lambda out: expit(out[:, 0])),
        (2, None, keras.losses.CategoricalCrossentropy(True), lambda out: softmax(out, 1)[:, 1]),
    ],
)
def test_the_loss_says_what_the_outputs_are(outputs, activation, loss, last):
    model = network(outputs, activation, loss)
    curve = pw.PartialDependence(model, X).curve("a", grid=GRID, ice=True)
    expected = ice_by_loop(lambda rows: last(np.asarray(model(rows.to_numpy()))), X, "a", GRID)
    np.testing.assert_allclose(curve.ice, expected, atol=1e-5)
    assert (curve.target, curve.notices) == (None if loss == "mse" else 1, ())


def check(model, last, **options):
    """Compare the ICE lines with a function of the network's own outputs."""
    curve = pw.PartialDependence(model, X, **options).curve("a", grid=GRID, ice=True)
    expected = ice_by_loop(
        lambda rows: last(np.asarray(keras.tree.flatten(model(rows.to_numpy()))[0])), X, "a", GRID
    )
    np.testing.assert_allclose(curve.ice, expected, atol=1e-5)
    return curve.quantity


SPARSE = keras.losses.SparseCategoricalCrossentropy


@pytest.mark.parametrize(
    "loss",
    [
        SPARSE(from_logits=True),
        SPARSE(from_logits=True, name="mse"),
        [SPARSE(from_logits=True)],
        {"grade": SPARSE(from_logits=True)},
        keras.losses.CategoricalFocalCrossentropy(from_logits=True),
        partial(keras.losses.sparse_categorical_crossentropy, from_logits=True),
    ],
)
def test_logits_of_several_classes_go_through_one_softmax(loss):
    quantity = check(network(3, None, loss), lambda out: softmax(out, 1)[:, 2], target=2)
    assert quantity == "probability of “2”"
    assert check(network(3, "softmax", loss), lambda out: out[:, 2], target=2) == quantity


@pytest.mark.parametrize(
    "loss",
    [
        *("bce", "BCE", "BinaryCrossentropy", "crossentropy", "binary_focal_crossentropy", "dice"),
        ["bce"],
        keras.losses.BinaryCrossentropy,
        keras.losses.BinaryCrossentropy(name="cost"),
        keras.losses.BinaryCrossentropy(from_logits=True),
        lambda true, predicted: (true - predicted) ** 4,
    ],
)
def test_a_sigmoid_gives_the_probability_however_the_loss_is_written(loss):
    assert check(network(1, "sigmoid", loss), lambda out: out[:, 0]) == "probability of “1”"


@pytest.mark.parametrize(
    "head",
    [
        keras.ops.sigmoid,
        keras.layers.Activation("sigmoid"),
        lambda x: keras.layers.Flatten()(keras.layers.Activation("sigmoid")(x)),
        lambda x: {"risk": keras.Sequential([keras.layers.Dense(1, "sigmoid")])(x)},
    ],
)
def test_a_sigmoid_is_found_wherever_it_ends_the_network(head):
    inputs = keras.Input((3,))
    model = keras.Model(inputs, head(keras.layers.Dense(1)(inputs)))
    model.compile(loss=keras.losses.BinaryCrossentropy(from_logits=True))
    assert check(model, lambda out: out[:, 0]) == "probability of “1”"


def test_a_hinge_loss_gives_a_decision_function():
    assert check(network(1, None, "hinge"), lambda out: out[:, 0]) == "decision function for “1”"


def test_every_loss_that_keras_lists_is_known():
    names = set(dir(keras.losses)) - {"Loss", "deserialize", "get", "serialize"}
    for name in sorted(name for name in names if not name.startswith("_")):
        model = network(3, None, getattr(keras.losses, name))
        assert Model(model).adapter.ambiguity is None, name


def test_a_custom_loss_is_refused_until_output_is_given():
    model = network(1, None, lambda true, predicted: (true - predicted) ** 4)
    with pytest.raises(pw.InputError, match=r"output='logits'.*output='values'"):
        pw.PartialDependence(model, X)
    check(model, lambda out: expit(out[:, 0]), output="logits")
    assert check(model, lambda out: out[:, 0], output="values") == "prediction"


def test_an_uncompiled_network_is_not_scored_as_a_regressor_of_labels():
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1, kernel_initializer="ones")])
    with pytest.raises(pw.InputError, match="output='logits'"):
        pw.PartialDependence(model, X, y=Y == 0)
    check(model, lambda out: expit(out[:, 0]), y=Y == 0, output="logits")


def test_several_output_tensors_are_refused_with_a_remedy():
    inputs = keras.Input((3,))
    model = keras.Model(inputs, [keras.layers.Dense(1)(inputs) for _ in range(2)])
    with pytest.raises(pw.InputError, match=r"keras\.Model\(model\.input, model\.outputs\[0\]\)"):
        pw.PartialDependence(model, X)
    check(keras.Model(model.input, model.outputs[0]), lambda out: out[:, 0])


def test_images_go_as_they_are():
    layers = keras.layers.Flatten(), keras.layers.Dense(1, kernel_initializer="ones")
    model = keras.Sequential([keras.Input((4, 4, 3)), *layers])
    image, halves = np.arange(48, dtype=np.uint8).reshape(4, 4, 3), np.arange(16).reshape(4, 4) // 8
    explanation = pw.ImageLime(model, segmenter=halves, hide=0).explain(image)
    assert weights_of(explanation) == pytest.approx({0: image[:2].sum(), 1: image[2:].sum()})
