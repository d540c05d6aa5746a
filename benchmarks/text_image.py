"""Time spent outside the model in one LIME explanation, against the `lime` package.

The model is a cheap function whose own time is measured and taken off. The text has 300 distinct
words, at 5,000 samples. The image is scikit-image's cat at 224 × 224, at 1,000 samples, and the
time includes segmenting it: each tool in its default way, and then both into the same segments.
Each figure is the least of three runs, after one to warm up.
"""

import contextlib
import io
import time

import numpy as np

import pdlime_widgets as pw
from benchmarks.measure import Timing, print_timings, require


def outside_model(explain, model):
    """Return the least time that ``explain(model)`` spends other than in the model."""
    inside = []

    def timed(batch):
        start = time.perf_counter()
        outputs = model(batch)
        inside.append(time.perf_counter() - start)
        return outputs

    times = []
    for _ in range(4):
        inside.clear()
        start = time.perf_counter()
        with contextlib.redirect_stderr(io.StringIO()):  # lime's progress bar
            explain(timed)
        times.append(time.perf_counter() - start - sum(inside))
    return min(times[1:])


def two_classes(second):
    return np.column_stack([1 - second, second])


def text_timing(k):
    explainer = require("lime.lime_text", "lime").LimeTextExplainer
    text = " ".join(f"word{i:03}" for i in range(300))

    def model(texts):
        present = [[f"word{i:03}" in text for i in range(0, 300, 25)] for text in texts]
        return two_classes(np.array(present) @ np.linspace(0.01, 0.12, 12))

    def ours(model):
        pw.TextLime(model, n_samples=5000, progress=False).explain(text, n_features=k)

    def theirs(model):
        explainer(random_state=0).explain_instance(text, model, num_features=k, num_samples=5000)

    times = (outside_model(explain, model) for explain in (ours, theirs))
    return Timing(f"300 words, K = {k}", "lime", *times)


def image_timing(same_segments):
    explainer = require("lime.lime_image", "lime").LimeImageExplainer
    image = require("skimage.data", "scikit-image").chelsea()[40:264, 110:334]

    def model(images):
        return two_classes(images[:, 60:100, 60:100, 0].mean(axis=(1, 2)) / 255)

    def slic(pixels):
        return require("skimage.segmentation").slic(pixels, 50, sigma=1, start_label=0)

    segmenter = slic if same_segments else None

    def ours(model):
        pw.ImageLime(model, segmenter=segmenter, n_samples=1000, progress=False).explain(image)

    def theirs(model):
        explainer(random_state=0).explain_instance(
            image, model, top_labels=None, num_samples=1000, segmentation_fn=segmenter
        )

    times = (outside_model(explain, model) for explain in (ours, theirs))
    work = f"224 × 224 image, {'the same' if same_segments else 'default'} segments"
    return Timing(work, "lime", *times)


def run():
    print_timings([text_timing(10), text_timing(6), image_timing(False), image_timing(True)])
