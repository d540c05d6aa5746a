"""How today's answers are compared with those that a release recorded."""

import re

import matplotlib.pyplot as plt
import pytest
from IPython.core.formatters import HTMLFormatter

EXACT = 1e-7
ROUGH = 0.05
NUMBER = re.compile(r"\d+\.?\d*")
NOTICE_WORDING = re.compile(r"(?m)(^  [a-z_]+: ).*")
"""A notice's code is a promise to programs, but its wording is for people and may change."""


def same(actual, expected, rel):
    if isinstance(expected, list):
        alike = isinstance(actual, list) and len(actual) == len(expected)
        return alike and all(same(a, b, rel) for a, b in zip(actual, expected, strict=True))
    if isinstance(expected, float):
        return actual == pytest.approx(expected, rel=rel, abs=rel / 100)
    if isinstance(expected, str) and isinstance(actual, str):
        actual, expected = (NOTICE_WORDING.sub(r"\1", text) for text in (actual, expected))
    if isinstance(expected, str) and rel > EXACT:
        return same(*([float(n) for n in NUMBER.findall(s)] for s in (actual, expected)), rel)
    return actual == expected


def assert_same_answers(actual, recorded, path, corrected=(), *, roughly=None):
    """Compare what was recorded under the path, but for the keys that match a corrected pattern.

    Today's results may have more than was recorded, such as a frame's new column.
    """
    expected = {
        key: value
        for key, value in recorded.items()
        if key.startswith(f"{path}/") and not any(re.match(pattern, key) for pattern in corrected)
    }
    assert expected
    wrong = {
        key: (actual.get(key, "absent"), value)
        for key, value in expected.items()
        if key not in actual
        or not same(actual[key], value, ROUGH if roughly and roughly.search(key) else EXACT)
    }
    assert not wrong, "\n".join(f"{key}: {now}, was {was}" for key, (now, was) in wrong.items())


def assert_draws(result):
    assert "<img" in HTMLFormatter()(result)
    figure = result.plot().figure
    figure.canvas.draw()
    plt.close(figure)
