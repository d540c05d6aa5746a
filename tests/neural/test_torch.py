import copy

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import pdlime_widgets as pw
from tests.definitions import codes, ice_by_loop, shapley_of_row, weights_of
from tests.widgets.screens import errors, settle

X = np.random.default_rng(0).normal(size=(60, 3))
GRID = [-0.5, 0.5]
HALVES = np.arange(64).reshape(8, 8) // 32


def network(outputs=2):
    torch.manual_seed(0)
    layers = nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(0.5), nn.Tanh(), nn.Linear(8, outputs)
    return nn.Sequential(*layers)


def at_rest(module):
    resting = copy.deepcopy(module).eval()
    return lambda rows: resting(torch.tensor(rows, dtype=torch.float32)).detach()


@pytest.mark.parametrize(
    "table", [X, pd.DataFrame(X), torch.tensor(X), torch.tensor(X).float().requires_grad_()]
)
def test_a_module_takes_any_table_and_gives_logits(table):
    module = network()
    logits = at_rest(module)
    for response, predict in [
        ("auto", lambda rows: logits(rows).softmax(1)[:, 1]),
        ("raw", lambda rows: logits(rows).diff()[:, 0]),
    ]:
        engine = pw.PartialDependence(module, table, output="logits", response=response)
        curve = engine.curve(0, grid=GRID, ice=True)
        np.testing.assert_allclose(curve.ice, ice_by_loop(predict, X, 0, GRID), atol=1e-5)
        assert codes(curve) == []
    lime = pw.TabularLime(module, table, output="logits")
    row = table.iloc[3] if isinstance(table, pd.DataFrame) else table[3]
    assert lime.explain(row).prediction == pytest.approx(logits(X).softmax(1)[3, 1].item(), 1e-5)


@pytest.mark.parametrize("n_columns", [3, 10])
def test_shapley_weights_of_a_tensor_match_the_definition(n_columns):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(n_columns, 8), nn.Tanh(), nn.Linear(8, 1))
    table = torch.randn(60, n_columns)
    frame = pd.DataFrame(table.numpy())
    predict = at_rest(module)
    expected = shapley_of_row(
        lambda rows: predict(rows.to_numpy()).numpy()[:, 0], frame[3:4], frame
    )
    found = pw.TabularLime(module, table, kernel="shapley", n_samples=8_000).explain(3)
    assert found.margins.any() == (n_columns == 10)
    gaps = np.abs(found.weights - expected[list(found.features)])
    assert (gaps <= 2 * found.margins + 1e-6).all()
    assert gaps.max() < 0.05 * np.abs(expected).max()


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_module_in_train_mode_is_evaluated_and_put_back(wrapped):
    module = network(1)
    module[2].eval()
    before, expected = copy.deepcopy(module.state_dict()), at_rest(module)(X)
    model = (lambda rows: module(torch.tensor(rows).float())) if wrapped else module
    explorer = pw.explore(model, X, expected[:, 0], instance=4, n_jobs=1)
    settle(explorer)
    explorer.close()
    assert explorer.prediction == pytest.approx(expected[4, 0].item(), 1e-5)
    assert (errors(explorer), codes(explorer.curve)) == ([], [])
    assert [layer.training for layer in module] == [True, True, False, True, True]
    torch.testing.assert_close(module.state_dict(), before, rtol=0, atol=0)
    assert all(weight.grad is None for weight in module.parameters())


def test_whole_numbers_stay_whole_only_for_a_module_with_an_embedding():
    codes_table = np.random.default_rng(0).integers(4, size=(30, 3))
    embedding, linear = nn.EmbeddingBag(4, 1), nn.Linear(3, 1)
    for module, dtype in ((embedding, torch.long), (linear, torch.float32)):
        expected = module(torch.tensor(codes_table, dtype=dtype))[5, 0].item()
        explanation = pw.TabularLime(module, codes_table, n_samples=64).explain(5)
        assert explanation.prediction == pytest.approx(expected, abs=1e-6)


def test_a_module_gets_texts_as_a_list():
    class CountsGood(nn.Module):
        def forward(self, texts):
            return torch.tensor([float(text.count("good")) for text in texts])

    explanation = pw.TextLime(CountsGood()).explain("a good film")
    assert weights_of(explanation)["good"] == pytest.approx(1, abs=0.05)


def test_a_module_that_takes_a_frame_works_inside_a_function():
    class TakesFrame(nn.Module):
        def forward(self, frame):
            return torch.tensor(2 * frame["a"].to_numpy())

    module, frame = TakesFrame(), pd.DataFrame(X, columns=list("abc"))
    with pytest.raises(pw.InputError, match="could not predict"):
        pw.PartialDependence(module, frame)
    curve = pw.PartialDependence(lambda rows: module(rows), frame).curve("a", grid=GRID, ice=True)
    np.testing.assert_allclose(curve.ice, [[-1, 1]] * len(X))


def test_an_interrupted_module_is_put_back_too():
    module = network()
    engine = pw.PartialDependence(module, X)

    def interrupt(*_):
        raise KeyboardInterrupt

    module[3].register_forward_hook(interrupt)
    with pytest.raises(KeyboardInterrupt):
        engine.curve(0)
    assert all(layer.training for layer in module.modules())


def test_outputs_that_may_be_logits_ask_for_the_option_that_settles_it():
    (notice,) = pw.PartialDependence(network(), X).curve(0).notices
    assert (notice.code, "output='logits'" in notice.message) == ("unknown_output", True)
    assert codes(pw.PartialDependence(network(), X, output="values").curve(0)) == []
    chances = pw.PartialDependence(nn.Sequential(network(), nn.Softmax(1)), X).curve(0)
    assert (chances.target, codes(chances)) == (1, [])


@pytest.mark.parametrize("form", ["bytes", "floats", "tensor"])
def test_a_module_gets_images_with_channels_first_from_zero_to_one(form):
    module = nn.Sequential(nn.Conv2d(3, 1, 8, bias=False), nn.Flatten())
    pixels = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    tensor = torch.tensor(pixels).permute(2, 0, 1) / 255
    image = {"bytes": pixels, "floats": pixels / 255, "tensor": tensor}[form]
    products = (module[0].weight[0] * tensor).detach()
    expected = {0: products[:, :4].sum().item(), 1: products[:, 4:].sum().item()}
    explanation = pw.ImageLime(module, segmenter=HALVES, hide=0).explain(image)
    assert weights_of(explanation) == pytest.approx(expected, abs=1e-5)
    widget = pw.ImageLimeWidget(module, torch.stack([tensor] * 2), segmenter=HALVES, hide=0)
    widget.close()
    assert weights_of(widget.result) == pytest.approx(expected, abs=1e-5)
