"""Keras on JAX, which `make test-neural` chooses."""

import threading

import keras
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import pdlime_widgets as pw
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


def test_images_go_as_they_are():
    layers = keras.layers.Flatten(), keras.layers.Dense(1, kernel_initializer="ones")
    model = keras.Sequential([keras.Input((4, 4, 3)), *layers])
    image, halves = np.arange(48, dtype=np.uint8).reshape(4, 4, 3), np.arange(16).reshape(4, 4) // 8
    explanation = pw.ImageLime(model, segmenter=halves, hide=0).explain(image)
    assert weights_of(explanation) == pytest.approx({0: image[:2].sum(), 1: image[2:].sum()})
