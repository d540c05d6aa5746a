import numpy as np
import pytest
import traitlets

import pdlime_widgets as pw
from tests import cases
from tests.definitions import codes, with_value
from tests.fitted import penguins
from tests.widgets.screens import details, drawn, errors, number, send, shown, traits


@pytest.fixture
def widget(opened):
    return opened(pw.PDWidget(*penguins(), feature="bill_length_mm"))


def by_definition(output=0, **fixed):
    model, X, _ = penguins()
    for feature, value in fixed.items():
        X = with_value(X, feature, value)
    return model.predict_proba(X)[:, output].mean()


def test_any_value_set_from_python_is_recomputed_and_shown(widget):
    widget.value = 44.4
    assert widget.dependence == pytest.approx(by_definition(bill_length_mm=44.4))
    block = shown(widget, "dependence")[0]
    (slider,) = block["sliders"]
    assert number(block["reading"][0]) == pytest.approx(widget.dependence, abs=0.005)
    assert (slider["name"], slider["shown"]) == ("bill_length_mm", "44.4")
    assert slider["stop"] == np.abs(widget.result.grid - 44.4).argmin()


def test_the_slider_and_the_field_set_the_value(widget):
    send(widget, "point", [7])
    assert widget.value == widget.result.grid[7]
    assert widget.dependence == pytest.approx(by_definition(bill_length_mm=widget.value))
    send(widget, "value", [0, " 51.5"])
    assert widget.value == 51.5
    send(widget, "value", [0, ""])
    assert (widget.value, widget.dependence) == (None, pytest.approx(widget.result.missing))


def test_another_feature_starts_at_a_typical_value_and_another_class_keeps_it(widget):
    widget.feature = "island"
    widget.target = "Gentoo"
    assert widget.value == "Biscoe"
    assert widget.dependence == pytest.approx(by_definition(2, island="Biscoe"))


def test_a_second_feature_makes_a_surface_with_two_sliders(widget):
    widget.second_feature = "island"
    send(widget, "point", [None, 1])
    assert len(shown(widget, "dependence")[0]["sliders"]) == 2
    assert isinstance(widget.result, pw.Surface)
    assert widget.second_value == "Dream"
    assert widget.dependence == pytest.approx(
        by_definition(bill_length_mm=widget.value, island="Dream")
    )
    widget.second_feature = None
    sliders = shown(widget, "dependence")[0]["sliders"]
    assert (type(widget.result), widget.second_value, len(sliders)) == (pw.Curve, None, 1)


def test_the_correlated_notice_offers_to_move_together_and_to_show_ale(widget):
    widget.feature = "flipper_length_mm"
    notice = shown(widget, "notices")[0]["items"][0]
    assert [button["name"] for button in notice["actions"]] == ["move", "ale"]
    send(widget, "ale", True)
    assert ["dashed", "danger", "ALE"] in shown(widget, "dependence")[0]["chart"]["keys"]
    assert drawn(widget, "ALE").line_style == "dashed"
    send(widget, "move", True)
    assert widget.move_with == "auto"
    assert "correlated" not in codes(widget.result)
    widget.value = 200.0
    engine = pw.PartialDependence(*penguins()[:2])
    assert widget.dependence == pytest.approx(
        engine.curve("flipper_length_mm", grid=[200], move_with="auto").average[0]
    )


@pytest.mark.parametrize(
    ("trait", "value"),
    [
        ("feature", "nope"),
        ("value", "long"),
        ("target", "Emu"),
        ("second_feature", "bill_length_mm"),
        ("second_value", 3),
        ("move_with", ["nope"]),
        ("settings", {"centerd": True}),
        ("settings", {"ale": "yes"}),
        ("settings", ["ale"]),
    ],
)
def test_a_bad_value_raises_in_the_cell_and_changes_nothing_on_the_screen(widget, trait, value):
    before = traits(widget), widget.get_state()
    with pytest.raises(pw.InputError):
        setattr(widget, trait, value)
    assert (traits(widget), widget.get_state()) == before


def test_a_bad_value_typed_on_the_page_is_shown_until_the_next_change(widget):
    before = traits(widget)
    send(widget, "value", [0, "long"])
    assert traits(widget) == before
    assert len(errors(widget)) == 1
    widget.value = 40
    assert errors(widget) == []


def test_assigning_settings_resets_those_not_listed(widget):
    send(widget, "centred", True)
    assert widget.settings == {"centred": True}
    widget.settings = {"ale": True}
    assert widget.settings == {"ale": True}
    assert drawn(widget, "“Adelie”").y == pytest.approx(widget.result.average)


def test_results_are_read_only(widget):
    with pytest.raises(traitlets.TraitError, match="read-only"):
        widget.dependence = 0.5


def test_observers_see_every_trait_up_to_date(widget):
    seen = []
    widget.observe(
        lambda change: seen.append((change.new, widget.result.feature, widget.value)), "feature"
    )
    widget.feature = "sex"
    assert seen == [("sex", "sex", "male")]


def test_traits_can_be_linked_and_held(widget, opened):
    other = opened(pw.PDWidget(*penguins(), feature="bill_length_mm"))
    traitlets.link((widget, "value"), (other, "value"))
    other.value = 47.0
    assert widget.dependence == other.dependence
    third = opened(pw.PDWidget(*penguins()))
    with third.hold_trait_notifications():
        third.feature = "year"
        third.value = 2009
    assert third.dependence == pytest.approx(by_definition(year=2009))


def test_large_data_is_sampled_and_that_is_said(opened):
    widget = opened(pw.PDWidget(cases.Flaky(), cases.rng().random((3000, 2))))
    assert widget.result.ice.shape == (2000, 50)
    assert "2,000 of 3,000" in details(widget)
