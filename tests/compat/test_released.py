"""Programs and pickles made with commit 2fa187d keep their answers."""

import json
import pickle

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from IPython.core.formatters import HTMLFormatter

from tests.compat.program import ANSWERS, PARTS, PICKLES, flatten, results

RECORDED = json.loads(ANSWERS.read_text(encoding="utf-8"))


def same(found, expected):
    if isinstance(expected, list):
        alike = isinstance(found, list) and len(found) == len(expected)
        return alike and all(map(same, found, expected))
    if isinstance(expected, float):
        return found == pytest.approx(expected, rel=1e-7, abs=1e-9)
    return found == expected


def assert_as_recorded(thing, path):
    found = dict(flatten(thing, path))
    expected = {key: value for key, value in RECORDED.items() if key.startswith(f"{path}/")}
    assert found.keys() == expected.keys()
    wrong = [key for key in expected if not same(found[key], expected[key])]
    assert {key: found[key] for key in wrong} == {key: expected[key] for key in wrong}


@pytest.fixture(scope="module")
def fresh():
    return results()


@pytest.mark.parametrize("part", PARTS)
def test_the_program_gives_the_recorded_answers(part):
    assert_as_recorded(PARTS[part](), part)


@pytest.mark.parametrize("path", sorted(PICKLES.glob("*.pickle")), ids=lambda path: path.stem)
def test_an_old_pickle_opens_whole(path, fresh):
    old, new = pickle.loads(path.read_bytes()), fresh[path.stem]
    assert type(old) is type(new)
    assert_as_recorded(old, f"results/{path.stem}")
    assert_as_recorded(pickle.loads(pickle.dumps(old)), f"results/{path.stem}")
    assert old.notices == new.notices
    pd.testing.assert_frame_equal(old.to_frame(), new.to_frame(), check_dtype=False)
    assert "<img" in HTMLFormatter()(old)
    figure = old.plot().figure
    figure.canvas.draw()
    plt.close(figure)


def test_every_kind_of_result_has_an_old_pickle(fresh):
    assert {path.stem for path in PICKLES.glob("*.pickle")} == fresh.keys()
