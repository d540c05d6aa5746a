"""What sets a selection of rows apart from the others."""

import numpy as np
import pandas as pd

import pdlime_widgets as pw
from pdlime_widgets.analyses.diagnostics.subgroup import contrasts
from tests.fitted import churn


def test_a_subgroup_is_set_apart_by_what_defines_it_and_a_random_one_by_nothing():
    model, X, _ = churn("forest")
    table = pw.PartialDependence(model, X).context.table
    chosen = np.flatnonzero((X.international_plan == "yes") & (X.total_intl_calls > 4))
    assert [c.feature.key for c in contrasts(table, chosen, 0)] == [
        "international_plan",
        "total_intl_calls",
    ]
    assert contrasts(table, np.arange(0, len(X), 9), 0) == []


def test_a_contrast_holds_the_level_and_the_shares_that_it_quotes():
    X = pd.DataFrame({"town": ["Ely"] * 40 + ["Rye"] * 160})
    table = pw.PartialDependence(lambda X: np.zeros(len(X)), X).context.table
    (contrast,) = contrasts(table, np.arange(50), 0)
    assert (contrast.level, contrast.selected, contrast.others) == ("Ely", 0.8, 0)
    assert contrast.words == "is Ely for 80% of them, against 0%"
