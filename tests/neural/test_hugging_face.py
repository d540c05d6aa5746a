"""Pipelines of public pretrained models, through the manual's own recipes."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.special import logit

import pdlime_widgets as pw
from tests.definitions import codes, weights_of


def recipe(title):
    text = (Path(__file__).parents[2] / "docs" / "text-and-images.md").read_text("utf-8")
    (code,) = re.findall(rf'```python title="{title}, with a download"\n(.*?)```', text, re.DOTALL)
    names = {"pw": pw}
    exec(code, names)
    names["widget"].close()
    return names


def test_a_text_pipeline_keeps_its_labels_and_its_answers():
    names = recipe("A text")
    model, review, result = names["model"], names["reviews"][0], names["widget"].result
    weights = weights_of(result)
    assert set(sorted(weights, key=weights.get)[:2]) == {"tedious", "mess"}
    assert max(weights, key=weights.get) == "superb"
    own = {entry["label"]: entry["score"] for entry in model(review, top_k=None)}
    assert (result.target, result.prediction) == ("POSITIVE", pytest.approx(own["POSITIVE"], 1e-3))
    model.model.train()
    raw = pw.TextLime(model, response="raw", n_samples=16).explain(review)
    assert raw.prediction == pytest.approx(logit(own["POSITIVE"]), 1e-3)
    assert "unsteady" not in codes(raw)
    assert model.model.training


def test_an_image_pipeline_needs_the_cats_strongest_segments_more_than_random_ones():
    names = recipe("An image")
    model, photo, result = names["model"], names["photos"][0], names["widget"].result

    def chance(hidden):
        pixels = np.where(np.isin(result.segments, hidden)[..., None], np.uint8(128), photo)
        answers = model(Image.fromarray(pixels), top_k=1_000)
        return next(entry["score"] for entry in answers if entry["label"] == result.target)

    assert re.search("cat|tabby", result.target)
    assert result.prediction == pytest.approx(chance([]), 1e-3)
    helping = np.array(result.features)[result.weights > 0]
    ids, rng = np.unique(result.segments), np.random.default_rng(0)
    others = [chance(rng.permutation(ids)[: len(helping)]) for _ in range(8)]
    assert chance(helping) < np.quantile(others, 0.25)
