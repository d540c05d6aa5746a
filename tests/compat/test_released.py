"""Programs and pickles made with commit 2fa187d keep their answers."""

import json
import pickle
import re

import pandas as pd
import pytest

from tests.compat.checks import assert_draws, assert_same_answers
from tests.compat.program import ANSWERS, PARTS, PICKLES, flatten, results

RECORDED = json.loads(ANSWERS.read_text(encoding="utf-8"))
SLIGHTLY_CORRECTED = re.compile(r"moved/|PDWidget/2/result/")
"""That commit let ``move_with`` push a partner past its observed range, in a few rows."""

CORRECTED = {
    r"engines/(curves/\w+|ale/\d|moved)/stderr": "Whole weights were counted as repeated rows.",
    r"engines/ale/0/repr": "So were they in judging where the rows are few.",
    r"engines/interactions/": "So were they in drawing the sample of rows.",
}


def assert_as_recorded(thing, path, *, corrected=False):
    actual = dict(flatten(thing, path))
    if corrected:
        assert_same_answers(actual, RECORDED, path, CORRECTED, roughly=SLIGHTLY_CORRECTED)
    else:
        assert_same_answers(actual, RECORDED, path)


@pytest.fixture(scope="module")
def fresh():
    return results()


@pytest.mark.parametrize("part", PARTS)
def test_the_program_gives_the_recorded_answers(part):
    opening = {"instance": 0, "feature": "minutes"} if part == "widgets" else {}
    assert_as_recorded(PARTS[part](**opening), part, corrected=True)


@pytest.mark.parametrize("path", sorted(PICKLES.glob("*.pickle")), ids=lambda path: path.stem)
def test_an_old_pickle_opens_whole(path, fresh):
    old, new = pickle.loads(path.read_bytes()), fresh[path.stem]
    assert type(old) is type(new)
    assert_as_recorded(old, f"results/{path.stem}")
    assert_as_recorded(pickle.loads(pickle.dumps(old)), f"results/{path.stem}")
    assert [notice.code for notice in old.notices] == [notice.code for notice in new.notices]
    rtol = 0.05 if SLIGHTLY_CORRECTED.search(f"{path.stem}/") else 1e-5
    pd.testing.assert_frame_equal(old.to_frame(), new.to_frame(), check_dtype=False, rtol=rtol)
    assert_draws(old)


def test_every_kind_of_result_has_an_old_pickle(fresh):
    assert {path.stem for path in PICKLES.glob("*.pickle")} == fresh.keys()
