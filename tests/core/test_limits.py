"""Each limit refuses a request before the model has done any real work."""

import contextlib

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import pdlime_widgets as pw
from pdlime_widgets.core import limits

NARROW, WIDE = np.random.default_rng(0).random((3_000, 2)), np.eye(3, 5_000)
PHOTO = np.random.default_rng(0).integers(0, 256, (512, 512, 3), dtype=np.uint8)
FINE, LONG = np.arange(100_000), np.arange(100_001.0)[:, None]
VARIED, SHAPLEY = np.arange(15_000.0).reshape(3, -1), {"kernel": "shapley"}


def report_of(widget, count):
    def save(folder):
        with contextlib.closing(widget):
            widget.save_html(folder / "report.html", instances=range(count))

    return save


def asking(method, *arguments, **options):
    return lambda folder: method(*arguments, **options)


# For each: the limit, and what takes a model and prepares the request.
REQUESTS = [
    ("GRID", lambda f: asking(pw.PartialDependence(f, NARROW).curve, 0, grid=range(10**9))),
    ("ICE", lambda f: asking(pw.PartialDependence(f, NARROW).curve, 0, grid=FINE, ice=True)),
    ("SURFACE", lambda f: asking(pw.PartialDependence(f, NARROW).surface, 0, 1, grids=[FINE] * 2)),
    ("SAMPLES", lambda f: asking(pw.TextLime, f, n_samples=10**8)),
    ("DESIGN", lambda f: asking(pw.TabularLime(f, WIDE, n_samples=10**6).explain, 0)),
    ("WEIGHTS", lambda f: asking(pw.TabularLime(f, WIDE).explain, 0, n_features=None)),
    ("ALL_WEIGHTS", lambda f: asking(pw.TabularLime(f, WIDE).summarize)),
    ("BACKGROUND", lambda f: asking(pw.TabularLime, f, LONG, background=LONG, **SHAPLEY)),
    ("SHAPLEY", lambda f: asking(pw.TabularLime(f, VARIED, n_samples=10**6, **SHAPLEY).explain, 0)),
    ("SUMMARY", lambda f: asking(pw.TabularLime(f, WIDE, **SHAPLEY).summarize, [0] * 10_001)),
    ("CHANGEABLE", lambda f: lambda _: pw.Counterfactuals(f, WIDE).find(0, goal=(1, 2))),
    ("CHANGES", lambda f: asking(pw.Counterfactuals(f, WIDE[:, :30]).find, 0, max_changes=21)),
    ("ANSWERS", lambda f: asking(pw.Counterfactuals(f, NARROW).find, 0, n=101)),
    ("SEARCHED", lambda f: asking(pw.Counterfactuals(f, LONG).find_many, goal=(1, 2))),
    (
        "BINNED",
        lambda f: asking(pw.TabularLime(f, sp.eye(20_000).tocsr(), sampling="bins").explain, 0),
    ),
    ("TEXT", lambda f: asking(pw.TextLime(f).explain, "a " * 50_000_000)),
    ("TEXT", lambda f: asking(pw.TextLime(f, tokenizer=str.split).explain, "a " * 100_001)),
    ("TEXT", lambda f: asking(pw.TextLime(f).explain, ["a"] * 100_001)),
    ("IMAGE", lambda f: asking(pw.ImageLime(f).explain, np.zeros((5_001, 5_000), np.uint8))),
    (
        "REPORT_CELLS",
        lambda f: lambda at: pw.save_report(at / "r.html", [pd.DataFrame(PHOTO[..., 0])]),
    ),
    ("REPORT_INSTANCES", lambda f: report_of(pw.LimeWidget(f, NARROW), 1_001)),
    (
        "REPORT_BYTES",
        lambda f: report_of(pw.TextLimeWidget(f, ["a", *["a" + " " * 10**6] * 60]), 61),
    ),
    (
        "REPORT_BYTES",
        lambda f: report_of(
            pw.ImageLimeWidget(f, [PHOTO] * 300, segmenter="grid", n_samples=4, batch_size=300), 300
        ),
    ),
]


def test_every_limit_is_tried():
    names = {name for name, limit in vars(limits).items() if isinstance(limit, limits.Limit)}
    assert {name for name, _ in REQUESTS} == names


@pytest.mark.parametrize(("name", "prepare"), REQUESTS, ids=[name for name, _ in REQUESTS])
def test_a_refusal_gives_the_limit_and_the_remedy_and_calls_no_model(name, prepare, tmp_path):
    calls, limit = [], getattr(limits, name)

    def model(batch):
        calls.append(batch.shape[0] if hasattr(batch, "shape") else len(batch))
        return np.zeros(calls[-1])

    request = prepare(model)
    calls.clear()
    with pytest.raises(pw.InputError) as refusal:
        request(tmp_path)
    assert str(refusal.value).endswith(f"the limit is {limit.most:,}. {limit.remedy}")
    assert sum(calls) <= 50 * (name == "BACKGROUND")  # A new engine tries a few rows first.
    assert not list(tmp_path.iterdir())
