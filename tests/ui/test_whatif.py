"""Edits on the screen: what follows, what stays, and what is called impossible."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import MultiOutputClassifier

import pdlime_widgets as pw
from tests import fitted as models
from tests.possible_rows import loans
from tests.widgets.screens import number, send, sentence, shown

X = loans()
X.loc[0] = 27, 5, 1_000, 1_200, 100
AGE, SENIORITY, AMOUNT, PRICE = range(4)


def warnings_of(widget):
    notices = shown(widget, "notices", "side")
    return [item["finding"] for block in notices for item in block["items"]]


@pytest.fixture
def explorer(opened):
    options = {"feature": "Price", "move_with": "auto", "n_samples": 256, "max_rows": 200}
    return opened(pw.explore(lambda X: X.Amount - X.Price / 2, X, instance=0, **options))


def test_either_partner_may_lead_and_the_row_stays_possible(explorer):
    for leader, value in ((PRICE, 300), (AMOUNT, 2_500)):
        send(explorer, "reset")
        send(explorer, "type", [leader, str(value)])
        edits = explorer.edits
        assert (sorted(edits), edits[X.columns[leader]]) == (["Amount", "Price"], value)
        assert edits["Amount"] <= edits["Price"]
        assert not any("impossible" in said for said in warnings_of(explorer))


@pytest.mark.parametrize("amount", [900, 1_000])
def test_a_typed_value_stays_and_an_impossible_row_is_called_so(explorer, amount):
    for j, value in ((PRICE, 1_500), (AMOUNT, amount), (PRICE, 700)):
        send(explorer, "type", [j, str(value)])
    assert {"Amount": 1_000, **explorer.edits} == {"Amount": amount, "Price": 700}
    assert explorer.prediction == amount - 350
    assert any("impossible: no real row has Amount above Price" in w for w in warnings_of(explorer))


def test_an_edit_from_python_that_breaks_an_order_by_one_is_called_impossible(explorer):
    for seniority, is_impossible in ((13, False), (14, True)):
        explorer.edits = {"Seniority": seniority}
        said = " ".join(warnings_of(explorer))
        assert ("Age less than 14 above Seniority" in said) == is_impossible


def test_a_derived_column_follows_an_applied_answer_and_later_edits(opened):
    rows = X[["Age", "Income"]].assign(square=X.Age**2)
    widget = opened(pw.explore(lambda X: X.square, rows, instance=0, n_samples=256, max_rows=100))
    widget.settings = {"counterfactuals": True, "goal": (900, None)}
    send(widget, "apply", 0)
    assert (widget.edits, widget.prediction) == ({"Age": 30}, 900)
    assert shown(widget, "counterfactuals")[0]["items"][0]["applied"]
    widget.edits = {"square": 1_600}
    fields = {row["name"]: row["field"]["value"] for row in shown(widget, "weights")[0]["rows"]}
    assert (fields["Age"], fields["square"]) == ("40", "1600")
    send(widget, "type", [0, "50"])
    assert (widget.edits, widget.prediction) == ({"Age": 50}, 2_500)


def test_of_three_classes_an_answer_shows_the_probability_of_the_class_to_reach(opened):
    model, rows, _ = models.penguins()
    widget = opened(pw.explore(model, rows, instance=0, n_samples=256, max_rows=50))
    widget.settings = {"counterfactuals": True, "goal": "Chinstrap"}
    (block,) = shown(widget, "counterfactuals")
    send(widget, "apply", 0)
    adelie, chinstrap, _ = model.predict_proba(rows.iloc[[0]].assign(**widget.edits))[0]
    assert "probability of “Chinstrap”" in block["text"]
    assert number(block["items"][0]["prediction"]) == pytest.approx(chinstrap, abs=5e-3)
    assert sentence(widget, "side").startswith("The probability of “Adelie” goes from")
    assert number(shown(widget, "sentence", "side")[0]["emphasis"]) == pytest.approx(
        adelie, abs=5e-3
    )


def test_the_screen_flips_the_chosen_label_of_a_multi_label_classifier(opened):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    model = MultiOutputClassifier(LogisticRegression()).fit(rows, (rows > 0).to_numpy(int))
    widget = opened(pw.explore(model, rows, target=1, instance=0, n_samples=256))
    send(widget, "counterfactuals", True)
    send(widget, "apply", 0)
    after = model.predict(rows[:1].assign(**widget.edits))
    assert after[0, 1] != model.predict(rows[:1])[0, 1]
