"""Small texts and images, with models for them."""

import numpy as np

import pdlime_widgets as pw

TEXTS = [":)", "good food, good wine", "bad food", "😀 good <b>x</b> & $5", "bad bad"]
Y = ["no", "yes", "no", "no", "no"]
QUARTERS = np.kron([[1, 3], [5, 9]], np.ones((4, 4), dtype=int))
IMAGES = np.random.default_rng(0).integers(0, 256, (5, 8, 8, 3), dtype=np.uint8)


def sentiment(texts):
    return np.array([0.5 + 0.4 * ("good" in text) - 0.3 * ("bad" in text) for text in texts])


def colours(images):
    sums = images[:, :4].sum(axis=(1, 2)) + 1.0
    return sums / sums.sum(axis=1, keepdims=True)


KINDS = {
    "text": (pw.TextLimeWidget, pw.TextLime, sentiment, TEXTS, {"class_names": ["no", "yes"]}),
    "image": (pw.ImageLimeWidget, pw.ImageLime, colours, IMAGES, {"segmenter": QUARTERS}),
}
