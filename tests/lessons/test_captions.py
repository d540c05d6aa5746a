"""What a lesson says is held against what it draws, at every stop of its sliders."""

import re
from itertools import product
from pathlib import Path

import nbformat
import numpy as np
import pytest

from pdlime_widgets.lessons import worlds
from pdlime_widgets.lessons.lime_doubts import Doubts
from pdlime_widgets.lessons.lime_to_shapley import Kernels
from pdlime_widgets.lessons.lime_works import Fitting
from pdlime_widgets.lessons.pd_computes import Tracing
from pdlime_widgets.lessons.pd_lies import Pitfalls
from pdlime_widgets.ui.lesson import lesson_screen
from pdlime_widgets.ui.serialization import to_json

_CODE = re.compile(
    r"\w=\w|\w\(\)|\b(n_samples|n_features|kernel_width|move_with|max_rows)\b|\bnan\b"
)


def every_setting(state):
    dials = state.page.dials
    for stops in product(*(dial.stops for dial in dials)):
        yield checked(state.changed({d.name: stop for d, stop in zip(dials, stops, strict=True)}))


def checked(state):
    """No page offers code, which its reader could not use."""
    page = state.page
    notices = lesson_screen(state, ())["main"][-2] if page.notices else {}
    said = [page.outcome, *(panel.caption for panel in page.panels), to_json(notices)]
    assert not _CODE.search(" ".join(said))
    return state


def mark(panel, label):
    return next((mark for mark in panel.content.marks if mark.label == label), None)


def numbers(text):
    return [float(n.replace(",", "")) for n in re.findall(r"(?<![\w.])[-+]?\d[\d,]*\.?\d*", text)]


@pytest.mark.parametrize("feature", ["area", "distance", "age"])
def test_the_sum_that_is_written_out_is_right(feature):
    for state in every_setting(Tracing().changed({"feature": feature})):
        *rents, count, mean = numbers(state.page.panels[0].caption)
        assert rents == worlds.rent(worlds.flats().assign(**{feature: state.value})).tolist()
        assert mean == pytest.approx(sum(rents) / count, abs=0.051)
        assert f"mean rent of {mean:.1f}" in state.page.outcome


def test_a_curve_is_said_to_follow_the_truth_only_where_it_does():
    for state in every_setting(Pitfalls()):
        panel, outcome = state.page.panels[1], state.page.outcome
        errors = [
            np.abs(mark(panel, n).y - mark(panel, "true effect").y).max() for n in ("PD", "ALE")
        ]
        assert numbers(outcome)[-2:] == pytest.approx(errors, abs=0.0051)
        assert ("Both curves follow" in outcome) == (max(errors) <= 0.2)
        assert ("PD has parted" in outcome) == (errors[0] > 0.2 >= errors[1])


def test_effects_are_said_to_cancel_only_where_some_are_opposite():
    for state in every_setting(Pitfalls(scene="opposed")):
        mean, lines = state.page.panels
        mixed = 0 < state.gene_share < 1
        assert mean.caption.startswith("Opposite effects cancel") == mixed
        assert ("not parallel" in lines.caption) == mixed
        assert not mixed or numbers(mean.caption) == [
            round(100 - abs(200 * state.gene_share - 100))
        ]
        assert ("PD is flat" in state.page.outcome) == (np.ptp(mark(mean, "PD").y) < 1e-9)


def test_shading_is_spoken_of_only_where_it_is_drawn():
    seen = set()
    for state in every_setting(Pitfalls(scene="sparse")):
        rows, effect = state.page.panels
        shade, line = mark(effect, "few rows"), mark(effect, "PD")
        errors = np.abs(line.y - mark(effect, "true effect").y)
        assert (
            rows.caption.startswith("Shading marks") == ("shade" in effect.caption) == bool(shade)
        )
        if shade:
            errors = [
                e
                for x, e in zip(line.x, errors, strict=True)
                if any((shade.x0 <= x) & (x <= shade.x1))
            ]
        assert numbers(effect.caption) == pytest.approx([max(errors)], abs=0.051)
        seen.add(bool(shade))
    assert seen == {False, True}


def test_the_four_steps_of_lime_are_told_as_they_are_drawn():
    """Its five sliders have a million settings: each stop is tried, among others at random."""
    rng, dials, seen = np.random.default_rng(0), Fitting().dials, set()
    for name, stop in ((dial.name, stop) for dial in dials for stop in dial.stops):
        others = {dial.name: dial.stops[rng.integers(len(dial.stops))] for dial in dials}
        state = checked(Fitting().changed(others | {name: stop}))
        plane, weighing, _, path = state.page.panels
        line, ring = mark(plane, "LIME’s line"), mark(plane, "σ")
        x, y = (np.linspace(*ends, 4000) for ends in (line.x, line.y))
        crosses = bool(((np.abs(x) <= 3.6) & (np.abs(y) <= 2.4)).any())
        assert ("on LIME’s line" in plane.caption) == crosses
        seen.add(crosses)
        assert numbers(weighing.caption)[0] == pytest.approx(np.ptp(ring.x) / 2, abs=0.0051)
        entry = {f: np.flatnonzero(mark(path, f).y)[0] for f in ("x1", "x2")}
        assert f"{min(entry, key=entry.get)} enters first" in path.caption
        for feature, weight in zip(state.result.features, state.result.weights, strict=True):
            verb = "rises" if weight > 0 else "falls"
            said = f"{verb} by {abs(weight):.2f} for each unit of {feature}"
            assert (said in state.page.outcome) == (abs(weight) >= 0.005)
        assert len(state.result.features) == state.n_features
    assert seen == {False, True}


@pytest.mark.parametrize("draws", [1, 10])
def test_the_scatter_that_is_reported_is_that_of_the_dots(draws):
    for state in every_setting(Doubts(draws=draws)):
        strips, funnel, latest = state.page.panels
        dots = [mark(funnel, "raises it"), mark(funnel, "lowers it")]
        x, y = (np.concatenate([getattr(one, axis) for one in dots]) for axis in "xy")
        spans = [np.ptp(y[x == at]) for at in np.unique(x)] if draws > 1 else []
        assert numbers(funnel.caption)[::2] == pytest.approx(spans, abs=0.00051)
        names = [name for _, name in strips.content.y.ticks]
        settled = dict(zip(names, mark(strips, "100,000 samples").x[:, 0], strict=True))
        frame = state.result.to_frame()
        reached = (frame.weight - frame.feature.map(settled)).abs() <= 1.96 * frame.stderr
        assert numbers(latest.caption)[0] == reached.sum()


def test_the_leak_is_blamed_only_while_it_leads_and_costs_accuracy():
    for dropped in (None, *worlds.CUSTOMER_COLUMNS):
        for state in every_setting(Doubts(scene="leak", dropped=dropped)):
            tested, in_use, _ = (numbers(row[1])[0] for row in state.page.panels[2].content.rows)
            leaks = state.result.features[0] == worlds.LEAK
            assert ("learned a leak" in state.page.outcome) == leaks == (tested > in_use)


def test_the_weights_are_said_to_add_up_only_where_their_bar_ends_at_the_prediction():
    for state in every_setting(Kernels()):
        samples, stack, _, table = state.page.panels
        prediction, outcome = mark(stack, "prediction").x[0, 0], state.page.outcome
        gap = mark(stack, "exponential").x1[-1] - prediction
        assert mark(stack, "Shapley").x1[-1] == pytest.approx(prediction)
        if "too " in outcome:
            signed = numbers(outcome)[-1] * (1 if "too much" in outcome else -1)
            assert signed == pytest.approx(gap, abs=0.11)
        else:
            assert abs(gap) < 0.1
        years = [weights[-1] for weights in state.weights.values()]
        assert abs(years[0] - years[1]) < 0.1 or "agree" not in table.caption
        assert abs(years[0] - years[1]) > 1e-6 or "agree" in table.caption
        for panel, axis in ((samples, "y"), (stack, "x")):
            places = [
                getattr(one, axis if hasattr(one, axis) else "x1") for one in panel.content.marks
            ]
            shares = getattr(panel.content, axis).share(np.concatenate(places, axis=None))
            assert 0 < shares.min() < shares.max() < 1


def test_the_notebooks_answers_are_the_lessons_numbers():
    folder = Path(__file__).parents[2] / "notebooks" / "lessons"
    doubts, shapley = (next(folder.glob(f"{k}_*")).read_text("utf-8") for k in (4, 5))
    counts = Doubts().dials[0].stops
    firsts = [numbers(Doubts(n_samples=n, draws=10).page.outcome)[-1] for n in counts]
    settles = next(n for k, n in enumerate(counts) if set(firsts[k:]) == {10})
    assert firsts[0] == 6
    assert f"In six. From {settles} samples on" in doubts
    cell, names = nbformat.reads(doubts, 4).cells[3].source, {}
    exec(cell.rpartition("\n")[0], names)
    few, more = (names["noise"](n)["scatter of 30 draws"] for n in (256, 1024))
    assert more / few == pytest.approx(1 / 3, abs=0.06)
    assert "to about a third" in doubts
    usual, narrow, pinned = (
        numbers(state.page.outcome)[-1]
        for state in (Kernels(), Kernels(kernel_width=0.5), Kernels(pin=10**6))
    )
    assert f"from {usual} to {narrow} points" in shapley
    assert f"by up to {pinned} points" in shapley
