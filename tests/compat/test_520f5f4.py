"""Programs and pickles made with commit 520f5f4 keep their answers, but as the changelog says."""

import json
import pickle
from dataclasses import fields

import pytest

import pdlime_widgets as pw
from tests.compat.checks import assert_draws, assert_same_answers
from tests.compat.program_520f5f4 import ANSWERS, NO_LINES, PARTS, PICKLES, Lines, flatten, results

RECORDED = json.loads(ANSWERS.read_text(encoding="utf-8"))
OLD_BEHAVIOR = Lines(
    derived={"derived": {}},
    background={"background": 100},
    target={"target": "x"},
    opening={"instance": 0, "feature": "minutes"},
)

CORRECTED = {
    r"dependence/whole_weights/(stderr|low|high)": "Whole weights were counted as repeated rows.",
    r"dependence/monotonicity/note": "It was empty, and now names the class.",
    r"dependence/(long_)?findings/sentence": "Findings are now in plain words.",
}
"""The answers that no line brings back, with the reason."""


@pytest.mark.parametrize("part", PARTS)
def test_with_the_changelogs_lines_the_program_gives_the_recorded_answers(part):
    actual = dict(flatten(PARTS[part](OLD_BEHAVIOR), part))
    assert_same_answers(actual, RECORDED, part, CORRECTED)


@pytest.fixture(scope="module")
def fresh():
    """Made under today's defaults, so the program must also run as it was written."""
    return results(NO_LINES)


@pytest.mark.parametrize("path", sorted(PICKLES.glob("*.pickle")), ids=lambda path: path.stem)
def test_an_old_pickle_opens_whole(path, fresh):
    old, new, name = pickle.loads(path.read_bytes()), fresh[path.stem], f"results/{path.stem}"
    assert type(old) is type(new)
    for result in (old, pickle.loads(pickle.dumps(old))):
        assert_same_answers(dict(flatten(result, name)), RECORDED, name)
    assert [field.name for field in fields(new) if not hasattr(old, field.name)] == []
    assert list(old.to_frame()) == list(new.to_frame())
    assert_draws(old)


def test_every_kind_of_result_has_an_old_pickle(fresh):
    assert {path.stem for path in PICKLES.glob("*.pickle")} == fresh.keys()


def test_old_results_still_answer_questions_and_go_into_a_report(tmp_path):
    old = {path.stem: pickle.loads(path.read_bytes()) for path in PICKLES.glob("*.pickle")}
    summary = old["summary_classes"]
    assert summary.reasons(1).reason_1.tolist() == summary.weights.idxmax(axis=1).tolist()
    assert summary.importance().feature[0] == summary.weights.abs().mean().idxmax()
    assert old["counterfactual_summary"][1].changes[0] == old["counterfactual_summary"].changes[1]
    assert old["curve"].relative_to(0).average[0] == 1
    parts = [old[name] for name in ("curve_ratios", "curve_set", "summary", "counterfactuals")]
    page = pw.save_report(tmp_path / "old.html", parts).read_text(encoding="utf-8")
    assert page.count("<img") >= len(parts)
