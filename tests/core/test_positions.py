import contextlib

import numpy as np
import pandas as pd
import pytest

import pdlime_widgets as pw
from tests.widgets.screens import of_kind, report_data

X = pd.DataFrame({"a": np.arange(12.0)}, index=list("abcdefghijkl"))


def model(batch):
    return batch.a


def select(mask):
    with contextlib.closing(pw.explore(model, X, selection=mask > 5)) as explorer:
        return explorer.selection


USES = {
    "y": lambda values: pw.TabularLime(model, X, y=values),
    "sample_weight": lambda values: pw.PartialDependence(model, X, sample_weight=values),
    "selection": select,
}


@pytest.mark.parametrize("name", USES)
def test_the_same_labels_in_another_order_get_a_warning(name):
    with pytest.warns(UserWarning, match=rf"{name}\.loc\[X\.index\]"):
        USES[name](X.a[::-1])


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "values",
    [X.a, X.a.reset_index(drop=True), X.set_index("a", append=True, drop=False).a, X.a.to_numpy()],
)
def test_the_same_order_or_other_labels_count_by_position_with_no_warning(values):
    assert select(values) == list(range(6, 12))


def test_a_report_takes_a_mask_longer_than_its_limit_on_instances(tmp_path):
    long = pd.DataFrame({"a": np.arange(2000.0)})
    with contextlib.closing(pw.PDWidget(model, long)) as widget:
        path = widget.save_html(tmp_path / "report.html", instances=long.a > 1997)
    (table,) = of_kind("instances", *report_data(path)["panes"].values())
    assert [row["cells"][0] for row in table["rows"]] == ["1998", "1999"]
