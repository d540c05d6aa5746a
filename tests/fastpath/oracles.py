"""The definitions, as plain loops that call the model."""

from itertools import product

import numpy as np

from pdlime_widgets.data.containers import OWN, Fill
from pdlime_widgets.models.fast_path import FastPath
from pdlime_widgets.models.libraries import final_step, library_of
from pdlime_widgets.models.model_data import ModelData


def data_of(model, X, response="auto"):
    unset = dict.fromkeys(["class_names", "feature_names", "categorical", "batch_size"])
    data = ModelData(model, X, response=response, random_state=0, **unset)
    data.check(None)
    return data


def read(model, X, response="auto", method="trees"):
    data = data_of(model, X, response)
    return data, FastPath(data.model, data.table, data.refits, method).ensemble()


def ice(data, values):
    """Return every output for every row at every point: shape (rows, points, outputs)."""
    n, g = data.table.n_rows, len(next(iter(values.values())))
    fills = {j: Fill(column, np.tile(np.arange(g), n)) for j, column in values.items()}
    batch = data.table.batch(np.repeat(np.arange(n), g), fills)
    return data.model.predict(batch, n * g).reshape(n, g, -1)


def observed(data, j, count, rng):
    """Return values that column j has, missing ones among them, in no order."""
    column = data.table.column(j)
    return column.array([column.value(i) for i in rng.integers(data.table.n_rows, size=count)])


def enumerated_lime(data, instance, keep, bins=None):
    """Return E[f] and E[f | z=1] − E[f | z=0] from every way of drawing every column."""
    table = data.table
    rows, d = np.arange(table.n_rows), table.n_columns
    options = np.append(rows, OWN)
    donors = np.array(list(product(options, repeat=d)))
    outputs = data.model.predict(table.mix(instance, donors), len(donors))
    kept, replaced = [], []
    for j in range(d):
        own_value = bins is None or bins[1][j] == -1
        inside = options == OWN if own_value else np.append(bins[0][:, j] == bins[1][j], False)
        outside = ~inside & (options != OWN)
        kept.append(inside / inside.sum())
        replaced.append(outside / outside.sum() if outside.any() else kept[-1])

    def mean(keep):
        chances = [p * a + (1 - p) * b for p, a, b in zip(keep, kept, replaced, strict=True)]
        return np.prod([chances[j][donors[:, j]] for j in range(d)], axis=0) @ outputs

    given = [[mean(np.where(np.arange(d) == j, z, keep)) for j in range(d)] for z in (0, 1)]
    return mean(keep), np.subtract(given[1], given[0])


def assert_close(found, expected, tolerance, scale=None):
    scale = np.abs(expected if scale is None else scale).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * max(scale, 1))


def assert_exact(model, X, *, response="auto", method="trees", tolerance=1e-9, seed=0, points=12):
    """Check curves, pairs, surfaces, followers and mixed rows, for every output."""
    rng = np.random.default_rng(seed)
    data, trees = read(model, X, response, method)
    table, d = data.table, data.table.n_columns
    a, b = rng.permutation(d)[:2].tolist()
    settings = [{j: observed(data, j, points, rng)} for j in range(d)]
    settings.append({j: observed(data, j, points, rng) for j in (a, b)})
    expected = [ice(data, values) for values in settings]
    down, across = observed(data, a, 4, rng), observed(data, b, 3, rng)
    crossed = ice(data, {a: np.repeat(down, 3), b: np.tile(across, 4)})
    weights = rng.dirichlet(np.ones(table.n_rows))
    n, pool = table.n_rows, observed(data, b, 20, rng)
    fills = {a: Fill(down, np.tile(np.arange(4), n)), b: Fill(pool, rng.integers(20, size=4 * n))}
    moved = data.model.predict(table.batch(np.repeat(np.arange(n), 4), fills), 4 * n)
    for k in range(len(data.model.outputs)):
        assert_close(
            trees.ice_moving(table, {a: down}, {b: fills[b]}, k).ravel(), moved[:, k], tolerance
        )
        for found, lines in zip(trees.ice(table, settings, k), expected, strict=True):
            assert_close(found, lines[:, :, k], tolerance)
        surface = trees.surface(table, weights, {a: down}, {b: across}, k)
        assert_close(surface.ravel(), weights @ crossed[:, :, k], tolerance)
    instance, donors = table.take([0]), rng.integers(OWN, table.n_rows, size=(40, d))
    mixed = data.model.predict(table.mix(instance, donors), len(donors))
    assert_close(trees.predict_mixed(instance, donors), mixed, tolerance)
    assert np.ptp(mixed) > 0, "a constant model proves nothing"


def assert_exact_lime(model, X, *, response="auto", method="trees", tolerance=1e-9, seed=0, rows=6):
    """Check both kinds of exact LIME on a few rows, around a row that is not among them."""
    rng = np.random.default_rng(seed)
    everything = data_of(model, X, response).table
    chosen = rng.permutation(everything.n_rows)
    data, trees = read(model, everything.batch(chosen[:rows]), response, method)
    instance, d = everything.take(chosen[-1:]), everything.n_columns
    row_bins = rng.integers(rng.integers(1, 4, size=d), size=(rows, d))
    for bins in (None, (row_bins, np.where(rng.random(d) < 0.25, -1, row_bins[0]))):
        keep = rng.choice([0.05, 0.5, 0.8, 1 - 1e-12, 1], size=d)
        mean, effects = enumerated_lime(data, instance, keep, bins)
        found = trees.lime(instance, keep, bins)
        assert_close(found[0], mean, tolerance)
        assert_close(found[1], effects, tolerance, scale=mean)


def tolerance(model):
    return 1e-5 if library_of(final_step(model)).package == "xgboost" else 1e-9


def responses(model):
    has_raw = hasattr(model, "decision_function") or library_of(model).describe_booster
    return ("auto", "raw") if has_raw else ("auto",)


def assert_all_exact(model, X, seed=0, method="trees", allowed=None):
    for response in responses(model):
        options = {"response": response, "tolerance": allowed or tolerance(model), "seed": seed}
        assert_exact(model, X, method=method, **options)
        data, ensemble = read(model, X, response, method)
        # Behind a link, the formula for LIME needs a dense X.
        if ensemble.additive or (ensemble.has_exact_lime and not data.table.is_sparse):
            assert_exact_lime(model, X, method=method, **options)
