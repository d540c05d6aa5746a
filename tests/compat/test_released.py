"""Programs and pickles made with commit 2fa187d keep their answers."""

import json
import pickle
import re

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from IPython.core.formatters import HTMLFormatter

from tests.compat.program import ANSWERS, PARTS, PICKLES, flatten, results

RECORDED = json.loads(ANSWERS.read_text(encoding="utf-8"))
EXACT = 1e-7
NUMBER = re.compile(r"\d+\.?\d*")
CORRECTED = re.compile(r"moved/|PDWidget/2/result/")
"""That commit let ``move_with`` push a partner past its observed range, in a few rows."""


def same(found, expected, rel):
    if isinstance(expected, list):
        alike = isinstance(found, list) and len(found) == len(expected)
        return alike and all(same(a, b, rel) for a, b in zip(found, expected, strict=True))
    if isinstance(expected, float):
        return found == pytest.approx(expected, rel=rel, abs=rel / 100)
    if isinstance(expected, str) and rel > EXACT:
        return same(*([float(n) for n in NUMBER.findall(s)] for s in (found, expected)), rel)
    return found == expected


def assert_as_recorded(thing, path, *, corrected=False):
    found = dict(flatten(thing, path))
    expected = {key: value for key, value in RECORDED.items() if key.startswith(f"{path}/")}
    assert found.keys() == expected.keys()
    slack = {key: 0.05 if corrected and CORRECTED.search(key) else EXACT for key in expected}
    wrong = [key for key in expected if not same(found[key], expected[key], slack[key])]
    assert {key: found[key] for key in wrong} == {key: expected[key] for key in wrong}


@pytest.fixture(scope="module")
def fresh():
    return results()


@pytest.mark.parametrize("part", PARTS)
def test_the_program_gives_the_recorded_answers(part):
    assert_as_recorded(PARTS[part](), part, corrected=True)


@pytest.mark.parametrize("path", sorted(PICKLES.glob("*.pickle")), ids=lambda path: path.stem)
def test_an_old_pickle_opens_whole(path, fresh):
    old, new = pickle.loads(path.read_bytes()), fresh[path.stem]
    assert type(old) is type(new)
    assert_as_recorded(old, f"results/{path.stem}")
    assert_as_recorded(pickle.loads(pickle.dumps(old)), f"results/{path.stem}")
    assert old.notices == new.notices
    rtol = 0.05 if CORRECTED.search(f"{path.stem}/") else 1e-5
    pd.testing.assert_frame_equal(old.to_frame(), new.to_frame(), check_dtype=False, rtol=rtol)
    assert "<img" in HTMLFormatter()(old)
    figure = old.plot().figure
    figure.canvas.draw()
    plt.close(figure)


def test_every_kind_of_result_has_an_old_pickle(fresh):
    assert {path.stem for path in PICKLES.glob("*.pickle")} == fresh.keys()
