"""The picture that a saved notebook keeps."""

import ipywidgets
import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

import pdlime_widgets as pw
from tests.widgets.screens import send, settle, shown, status, thumbnail_names

X = np.random.default_rng(0).normal(size=(30, 2))


@pytest.fixture
def shell():
    yield InteractiveShell.instance()
    InteractiveShell.clear_instance()


def test_after_a_long_pause_the_picture_comes_before_the_overview(shell, opened):
    explorer = opened(pw.explore(lambda X: X[:, 0], X, instance=0))
    with capture_output() as captured:
        shell.display_formatter.format(explorer)
        send(explorer, "instance", 7)
        for _ in range(3):  # One step for each chart, and one to show them.
            send(explorer, "idle", "picture")
    first, last = (output.data["text/html"] for output in captured.outputs[1:])
    assert ("Why row 0?" in first, "Why row 7?" in last) == (True, True)
    assert (status(explorer)["wants"], thumbnail_names(explorer)) == ("extras", [])


def test_a_widget_in_nested_boxes_leaves_one_picture_that_follows_it(shell, opened):
    inside, closed, _unseen = (opened(pw.LimeWidget(lambda X: X[:, 0], X)) for _ in range(3))
    box = ipywidgets.VBox([ipywidgets.Label(), ipywidgets.Tab([inside, closed])])
    closed.close()
    with capture_output() as captured:
        bundle, _ = shell.display_formatter.format(box)
        inside.instance = 7
        shell.run_cell("pass")
    assert bundle["application/vnd.jupyter.widget-view+json"]["model_id"] == box.model_id
    first, last = (output.data["text/html"] for output in captured.outputs)
    assert ("Why row 0?" in first, "Why row 7?" in last) == (True, True)


def test_a_refit_between_two_slices_leaves_no_mixture_on_the_screen(opened):
    used = [0]
    explorer = opened(pw.explore(lambda X: X[:, used[0]], X, feature=0, instance=0))
    send(explorer, "idle")
    used[0] = 1
    settle(explorer)
    assert shown(explorer, "thumbnails")[0]["items"][0]["name"] == "x1"
    assert explorer.prediction == X[0, 1]
