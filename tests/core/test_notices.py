"""A finding is a message without its advice about code."""

import pickle

import numpy as np
import pytest

import pdlime_widgets as pw

X = np.repeat(np.random.default_rng(0).normal(size=(200, 1)), 2, axis=1)


def total(X):
    return X.sum(axis=1)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: pw.PartialDependence(total, X, max_rows=50).curve(0),
        lambda: pw.PartialDependence(total, X, categorical=[0]).curve(0),
        lambda: pw.TabularLime(total, X, n_samples=8).explain(0),
        lambda: pw.TabularLime(total, X, sampling="gaussian", kernel_width=0.01).explain(0),
        lambda: pw.TextLime(lambda texts: list(map(len, texts)), n_samples=3).explain("a b c d e"),
    ],
)
def test_a_notices_finding_is_its_first_part_and_names_no_argument(ask):
    notices = pickle.loads(pickle.dumps(ask().notices))
    assert any(notice.finding != notice.message for notice in notices)
    for notice in notices:
        assert notice.message.startswith(notice.finding.removesuffix("."))
        assert notice.finding.endswith(".")
        assert not {"_", "="} & set(notice.finding)
        assert notice == pw.Notice(notice.code, notice.message)


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ({"grid": 10**6}, "This asks for 1,000,000 grid points; the limit is 100,000."),
        (
            {},
            "Only the model's trees may be used, but a function is not an unmodified tree ensemble "
            "or linear model.",
        ),
        ({"grid": []}, "The grid for x0 is empty. Pass at least one value."),
    ],
)
def test_an_errors_finding_survives_the_trip_from_a_worker(options, finding):
    with pytest.raises(pw.InputError) as raised:
        pw.PartialDependence(total, X, method="trees").curve(0, **options)
    assert pickle.loads(pickle.dumps(raised.value)).finding == finding
