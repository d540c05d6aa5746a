"""Runs the docs' recipes for pretrained models. They download weights, so this is opt-in."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("PDLIME_PRETRAINED"),
    reason="set PDLIME_PRETRAINED=1, with torch, transformers and timm installed",
)


def widget_from(page):
    text = (Path(__file__).parents[1] / "docs" / page).read_text("utf-8")
    (recipe,) = re.findall(r'```python title="needs a download"\n(.*?)```', text, re.DOTALL)
    namespace = {}
    exec(recipe, namespace)
    return namespace["widget"]


def test_distilbert_is_moved_by_the_words_of_praise_and_blame():
    widget = widget_from("text.md")
    weights = dict(widget.result.as_list())
    widget.close()
    assert set(sorted(weights, key=weights.get)[:2]) == {"tedious", "mess"}
    assert max(weights, key=weights.get) == "superb"


def test_resnet_needs_the_cats_strongest_segments_more_than_random_ones():
    widget = widget_from("images.md")
    result, images = widget.result, widget.link.view.instances
    widget.close()
    assert re.search("cat|tabby", result.target)
    ids, rng = np.unique(result.segments), np.random.default_rng(0)
    choices = [result.features, *(rng.permutation(ids)[: len(result.features)] for _ in range(20))]
    masks = np.array([np.isin(result.segments, chosen) for chosen in choices])
    hidden = np.where(masks[..., None], np.uint8(128), images.item(0))
    after = images.model.predict(hidden, len(hidden))[:, images.model.outputs.find(result.target)]
    assert after[0] < np.quantile(after[1:], 0.1)
