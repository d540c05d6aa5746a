"""Options are declared once, shared by engines and widgets, and named as the user named them."""

import inspect
import re
from typing import TypedDict, Unpack

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import pdlime_widgets as pw
from pdlime_widgets.core.signatures import expand_options, option_group
from pdlime_widgets.fastpath.ensemble import Ensemble
from pdlime_widgets.models.model_data import ModelData
from pdlime_widgets.models.options import ModelDataOptions
from tests.widgets.screens import settle

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])


def total(X):
    return X.a + X.b


MODELS = {"total": total, "a": lambda X: X.a}
ENGINES = [pw.PartialDependence, pw.TabularLime, pw.Counterfactuals, pw.Comparison]
WIDGETS = [pw.PDWidget, pw.LimeWidget, pw.Explorer, pw.explore, pw.compare]


def call_with(call, **options):
    return call(MODELS if call in (pw.Comparison, pw.compare) else total, X, **options)


def test_a_declared_option_has_its_default_its_place_in_the_signature_and_its_documentation():
    @option_group(size=1)
    class Size(TypedDict, total=False):
        size: int

    @option_group(colour="red")
    class Options(Size, total=False):
        """How to paint.

        colour : str
            Which
            colour.
        shape : str
            Which shape.
        """

        colour: str
        shape: str

    @expand_options(colour="blue", without=("shape",))
    def paint(thing, **options: Unpack[Options]):
        """Paint.

        size : int
            Its own words.
        **options
        Done.
        """
        return options

    assert paint(0) == {"size": 1, "colour": "blue"}
    assert paint(0, size=2, colour="red") == {"size": 2, "colour": "red"}
    assert str(inspect.signature(paint)) == "(thing, *, size: int = 1, colour: str = 'blue')"
    assert paint.__doc__.endswith("Its own words.\ncolour : str\n    Which colour.\nDone.")
    with pytest.raises(TypeError, match="'shape'"):
        paint(0, shape="flat")


@pytest.mark.parametrize("call", ENGINES + WIDGETS)
def test_every_call_for_tables_passes_each_shared_option_to_model_data(call, monkeypatch):
    received = {}

    def record(self, model, X, **options):
        received.update(options)
        raise InterruptedError

    monkeypatch.setattr(ModelData, "__init__", record)
    names = set(ModelDataOptions.__annotations__)
    if call is pw.Counterfactuals:
        names.remove("sample_weight")
    if call in (pw.Comparison, pw.compare):  # These are read on all of X, and then restated.
        names -= {"feature_names", "categorical", "one_hot", "derived", "exposure", "random_state"}
    given = {name: object() for name in names}
    with pytest.raises(InterruptedError):
        call_with(call, **given)
    assert {name: received[name] for name in names} == given


def test_a_rows_weight_is_its_sample_weight_times_its_exposure():
    sample_weight, exposure = np.random.default_rng(1).uniform(0.1, 2, size=(2, len(X)))
    engine = pw.PartialDependence(total, X, sample_weight=sample_weight, exposure=exposure)
    assert engine.at("a", 0) == pytest.approx(np.average(X.b, weights=sample_weight * exposure))


@pytest.mark.parametrize("n_models", [1, 2])
def test_the_explorer_reads_each_model_and_its_table_once(n_models, monkeypatch):
    built = []
    for kind in (ModelData, Ensemble):

        def counted(self, *arguments, original=kind.__init__, **options):
            built.append(type(self))
            original(self, *arguments, **options)

        monkeypatch.setattr(kind, "__init__", counted)
    trees = {n: DecisionTreeRegressor(max_depth=n + 2).fit(X, total(X)) for n in range(n_models)}
    view = pw.explore(trees[0], X, total(X)) if n_models == 1 else pw.compare(trees, X, total(X))
    view.feature, view.instance, view.edits, view.kernel = "b", 3, {"a": 0.5}, "shapley"
    settle(view)
    view.close()
    assert (view.curve.method, view.explanation.method) == ("trees", "trees")
    assert (built.count(ModelData), built.count(Ensemble)) == (n_models, n_models)


@pytest.mark.parametrize("call", ENGINES + WIDGETS)
def test_an_unknown_option_is_refused_by_the_call_that_the_user_made(call):
    message = rf"^{call.__name__}\(\) .* 'treshold'. Did you mean 'threshold'"
    with pytest.raises(TypeError, match=message):
        call_with(call, treshold=0.5)


@pytest.mark.parametrize("name", ["split_by", "monotone"])
def test_a_comparison_refuses_a_trait_that_it_lacks_under_that_name(name):
    view = call_with(pw.compare)
    attempts = [
        lambda: getattr(view, name),
        lambda: setattr(view, name, "a"),
        lambda: call_with(pw.compare, **{name: "a"}),
    ]
    for attempt in attempts:
        with pytest.raises((AttributeError, TypeError)) as caught:
            attempt()
        assert set(re.findall("split_by|monotone", str(caught.value))) == {name}
    view.close()


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (pw.PDWidget, "split_by"),
        (pw.explore, "split_by"),
        (pw.explore, "selection"),
        (pw.compare, "selection"),
    ],
)
def test_an_error_about_a_widgets_rows_names_its_option_or_trait(call, name):
    reordered = (X.a > 0)[::-1]
    message = rf"^{name} has the same index labels.* pass {name}\.loc"
    with pytest.raises(pw.InputError, match=message):
        call_with(call, **{name: reordered})
    view = call_with(call)
    with pytest.raises(pw.InputError, match=message):
        setattr(view, name, reordered)
    view.close()


@pytest.mark.parametrize(
    "ask",
    [
        lambda engine, grids: engine.curves(grids=grids),
        lambda engine, grids: engine.surface("a", "b", grids=grids),
        lambda engine, grids: engine.monotonicity({"a": "up"}, grids=grids),
    ],
)
def test_an_error_about_one_of_several_grids_names_grids(ask):
    with pytest.raises(pw.InputError, match=r"^grids\['a'\] must be a whole number"):
        ask(pw.PartialDependence(total, X), {"a": 0})
