import csv
import itertools
import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lime.lime_text import LimeTextExplainer
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import pdlime_widgets as pw
from pdlime_widgets.datasets import make_reviews
from tests.definitions import codes, weights_of
from tests.fitted import SCIKIT_LEARN

EFFECTS = {"w0": 2.0, "w1": -1.5, "w2": 1.0, "w3": -0.5}


def words(n):
    return " ".join(f"w{i}" for i in range(n))


def additive(texts):
    return np.array([sum(EFFECTS.get(word, 0) for word in set(text.split())) for text in texts])


def curved(texts):
    p = expit(additive(texts) - 0.5)
    return np.column_stack([1 - p, p])


class Recorder:
    def __init__(self, model=lambda texts: [len(text) for text in texts]):
        self.model, self.batches = model, []

    def __call__(self, texts):
        self.batches.append(texts)
        return self.model(texts)

    @property
    def seen(self):
        return [text for batch in self.batches for text in batch]


@pytest.mark.parametrize("width", [None, 1e-200, 0.5, 1e300])
def test_one_word_gets_its_true_effect(width):
    lime = pw.TextLime(lambda ts: [0.1 + 0.8 * ("good" in t) for t in ts], kernel_width=width)
    explanation = lime.explain("good")
    assert explanation.as_list() == [("good", pytest.approx(0.8))]
    assert codes(explanation) == (["few_samples"] if width in (1e-200, 0.5) else [])


def test_four_words_score_sixteen_texts_and_have_no_sampling_error():
    model = Recorder(curved)
    explanation = pw.TextLime(model).explain("w0 w1 w2 w3 w0")
    del model.batches[1]  # Some of the first again, to see whether the answers vary.
    assert len(model.seen) == len(set(model.seen)) == 16
    assert not explanation.stderr.any()


@given(st.integers(2, 6), st.floats(15, 200), st.integers(0, 99))
def test_a_short_text_equals_the_definition(d, width, seed):
    table = np.random.default_rng(seed).random((2,) * d)

    def model(texts):
        return [table[tuple(int(f"w{i}" in text) for i in range(d))] for text in texts]

    rows, weights = list(itertools.product([0, 1], repeat=d)), []
    for z in rows:
        mass = 1 if all(z) else 4999 / d / math.comb(d, sum(z))
        weights.append(mass * math.exp(-((100 - 100 * math.sqrt(sum(z) / d)) ** 2) / width**2))
    plain = LinearRegression().fit(rows, [table[z] for z in rows], weights)
    found = weights_of(pw.TextLime(model, kernel_width=width).explain(words(d)))
    np.testing.assert_allclose([found[f"w{i}"] for i in range(d)], plain.coef_, atol=1e-7)


@pytest.mark.parametrize(("d", "bow"), [(3, True), (8, False), (30, True)])
def test_weights_agree_with_the_lime_package(d, bow):
    peer = LimeTextExplainer(bow=bow, feature_selection="none", random_state=0)
    theirs = peer.explain_instance(words(d), curved, num_samples=10_000)
    ours = pw.TextLime(curved, bow=bow, ridge=1, n_samples=10_000).explain(
        words(d), n_features=None
    )
    assert weights_of(ours) == pytest.approx(dict(theirs.as_list()), abs=0.006)
    assert ours.score == pytest.approx(theirs.score, abs=0.01)


@pytest.mark.parametrize("d", [4, 40])
@pytest.mark.parametrize("width", [1e-300, 0.01])
def test_a_tiny_width_gives_each_words_effect_alone_and_says_so(d, width):
    explanation = pw.TextLime(curved, kernel_width=width).explain(words(d), n_features=4)
    whole = curved([words(d)])[0, 1]
    alone = {
        w: whole - curved([words(d).replace(f"{w} ", "").removesuffix(w)])[0, 1] for w in EFFECTS
    }
    assert weights_of(explanation) == pytest.approx(alone, abs=1e-6)
    assert codes(explanation) == ["few_samples"]


@pytest.mark.parametrize(("d", "n", "k"), [(10, 500, None), (25, 400, None), (25, 400, 4)])
def test_standard_errors_match_the_spread_over_seeds(d, n, k):
    runs = [
        pw.TextLime(curved, n_samples=n, random_state=seed).explain(words(d), n_features=k)
        for seed in range(60)
    ]
    weights, errors = (
        np.array([[weights_of(run, values)[w] for w in ("w0", "w1", "w2")] for run in runs])
        for values in ("weights", "stderr")
    )
    assert 0.8 < errors.mean() / weights.std(axis=0).mean() < 1.3


def test_the_answer_does_not_depend_on_earlier_calls_batches_or_pickling():
    lime = pw.TextLime(curved, n_samples=300)
    first = lime.explain(words(20))
    lime.explain(words(15))
    for again in (
        lime.explain(words(20)),
        pickle.loads(pickle.dumps(lime)).explain(words(20)),
        pickle.loads(pickle.dumps(first)),
        pw.TextLime(curved, n_samples=300, batch_size=7).explain(words(20)),
        lime.explain_many(pd.Series([words(5), words(20)], index=["b", "a"]))[1],
    ):
        assert (again.as_list(), again.spans) == (first.as_list(), first.spans)


def test_a_neighborhood_takes_another_width_without_calling_the_model():
    model = Recorder(curved)
    lime = pw.TextLime(model, n_samples=400).explainer.lime
    neighborhood = lime.examine(words(20), 5, False)
    neighborhood.explain(5, None)
    calls = len(model.batches)
    refitted = neighborhood.reweighted(10.0).explain(5, None)
    fresh = pw.TextLime(curved, n_samples=400, kernel_width=10).explain(words(20), n_features=5)
    assert refitted.as_list() == fresh.as_list()
    assert len(model.batches) == calls


def test_planted_words_are_found_among_thousands():
    explanation = pw.TextLime(additive, n_samples=600).explain(words(4500), n_features=4)
    assert weights_of(explanation) == pytest.approx(EFFECTS)
    assert explanation.spans[0] == ((0, 2),)
    assert codes(explanation) == ["few_samples"]


@pytest.mark.parametrize("text", ["", "  \n", "?! … --", "。、", []])
def test_a_text_without_words_says_there_is_nothing_to_explain(text):
    with pytest.raises(pw.InputError, match="nothing to explain"):
        pw.TextLime(curved).explain(text)


def test_a_word_goes_with_all_its_occurrences_and_the_rest_stays_as_typed():
    model = Recorder()
    explanation = pw.TextLime(model).explain(" a <b> & a!")
    assert set(model.seen) == {" a <b> & a!", "  <b> & !", " a <> & a!", "  <> & !"}
    assert weights_of(explanation, "spans") == {"a": ((1, 2), (9, 10)), "b": ((4, 5),)}


@given(st.text("ab 😀é,\n", min_size=1, max_size=40), st.sampled_from([None, "_"]), st.randoms())
def test_a_variant_is_the_text_with_its_spans_cut_out(text, mask, random):
    document = pw.TextLime(len, bow=False, mask_string=mask).explainer.masker.read(f"{text} z.")
    kept, expected = [random.random() < 0.5 for _ in document.tokens], document.source
    for (_, start, end), stays in reversed(list(zip(document.tokens, kept, strict=True))):
        expected = expected if stays else expected[:start] + (mask or "") + expected[end:]
    assert document.build(np.array([kept])) == [expected]


def test_by_position_each_occurrence_has_its_own_weight():
    model = Recorder(lambda texts: [float(text.startswith("no")) for text in texts])
    explanation = pw.TextLime(model, bow=False, mask_string="[M]").explain("no way no")
    assert explanation.as_list()[0] == ("no (1st)", pytest.approx(1))
    assert explanation.spans[0] == ((0, 2),)
    assert sorted(explanation.features) == ["no", "no", "way"]
    assert "[M] way no" in model.seen


@pytest.mark.parametrize("container", [list, tuple, np.array, pd.Series])
def test_a_list_of_tokens_reaches_the_model_as_lists(container):
    trace = container(["Nt Open", "Read", "Nt Open", "Close"])
    model = Recorder(lambda traces: [trace.count("Nt Open") for trace in traces])
    explanation = pw.TextLime(model).explain(trace)
    assert {type(seen) for seen in model.seen} == {list}
    assert ["Read", "Close"] in model.seen
    assert explanation.as_list()[0] == ("Nt Open", pytest.approx(2))
    assert explanation.spans[0] == ((0, 1), (2, 3))


def test_tokens_may_be_ids_and_the_model_may_change_its_input():
    def model(traces):
        found = [7 in trace for trace in traces]
        for trace in traces:
            trace.clear()
        return found

    trace = [3, 7, 5]
    assert pw.TextLime(model).explain(trace).features[0] == 7
    assert trace == [3, 7, 5]


def test_batches_keep_to_their_size_and_report_progress():
    model, reports = Recorder(), []
    lime = pw.TextLime(model, n_samples=200, batch_size=50, progress=lambda *r: reports.append(r))
    lime.explain(words(30))
    assert max(map(len, model.batches)) == 50
    del model.batches[1]
    assert reports == [(done + 1, len(model.batches)) for done in range(len(model.batches))]


def test_a_long_text_goes_in_smaller_batches():
    model = Recorder()
    pw.TextLime(model, n_samples=100).explain(words(8) + " " * 100_000)
    assert max(map(len, model.batches)) == 10


@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_engine_is_usable_after_the_model_stops_midway(error):
    def flaky(texts):
        if len(model.batches) == 2:
            raise error
        return curved(texts)

    model = Recorder(flaky)
    lime = pw.TextLime(model)
    with pytest.raises(error):
        lime.explain(words(6))
    assert lime.explain(words(6)).as_list() == pw.TextLime(curved).explain(words(6)).as_list()


def test_pick_covers_different_words_and_passes_over_empty_texts():
    texts = [":)", "w0", "w0 w1", "", "w1", "w2 w3"]
    pick = pw.TextLime(additive).pick(2, texts)
    assert pick.positions.tolist() == [2, 5]
    assert pick.coverage == 1


def test_workers_give_the_same_explanations():
    texts, y = make_reviews(50)
    model = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts, y)
    alone, shared = (
        pw.TextLime(model, n_samples=50, n_jobs=n_jobs).explain_many(texts[:3]) for n_jobs in (1, 2)
    )
    assert [e.as_list() for e in alone] == [e.as_list() for e in shared]


def test_a_pipeline_without_probabilities_is_explained_by_its_decision_function():
    texts, y = make_reviews(200)
    model = make_pipeline(CountVectorizer(), LinearSVC()).fit(texts, y)
    explanation = pw.TextLime(model).explain("rude waiter", target="negative")
    assert "decision function" in repr(explanation)
    assert weights_of(explanation)["rude"] == pytest.approx(
        -model[1].coef_[0, model[0].vocabulary_["rude"]]
    )


def test_the_repr_highlights_in_place_and_keeps_markup_as_text():
    html = pw.TextLime(additive).explain("😀 <b>x</b> & w0 $5")._repr_html_()
    assert re.search(r"😀 &lt;b&gt;x&lt;/b&gt; &amp; <span style=[^>]+>w0</span>", html)


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: pw.TextLime(curved).explain(None), "not a text"),
        (lambda: pw.TextLime(curved).explain(b"bytes"), "not a text"),
        (lambda: pw.TextLime(curved).explain(["a", np.nan]), "padding"),
        (lambda: pw.TextLime(curved).explain_many("one text"), "use explain"),
        (lambda: pw.TextLime(curved).explain_many(pd.DataFrame({"t": ["a"]})), "one column"),
        (lambda: pw.TextLime(curved).explain("a " * 100_001), "shorter passage"),
        (lambda: pw.TextLime(curved).explain("a", target=5), "no class 5"),
        (lambda: pw.TextLime(lambda texts: [1.0]).explain("a b"), "shape"),
        (lambda: pw.TextLime(lambda texts: texts.shape).explain("a b"), "could not predict"),
        (lambda: pw.TextLime(LogisticRegression()), "not fitted"),
        (lambda: pw.TextLime(curved, bow="no"), "True or False"),
        (lambda: pw.TextLime(curved, mask_string=0), "mask_string"),
    ],
)
def test_bad_input_names_its_cause(attempt, cause):
    with pytest.raises(pw.InputError, match=cause):
        attempt()


@pytest.mark.parametrize("kind", ["sparse logistic", "shallow tree"])
def test_the_words_that_a_model_uses_are_recalled_on_sms_spam(data_dir, kind):
    sms = pd.read_csv(data_dir / "sms_spam.tsv", sep="\t", header=None, quoting=csv.QUOTE_NONE)
    counts = CountVectorizer(binary=True, lowercase=False, token_pattern=r"\w+").fit(sms[1][:4000])
    X, y = counts.transform(sms[1][:4000]), sms[0][:4000]
    if kind == "shallow tree":
        model = DecisionTreeClassifier(max_depth=8, random_state=0).fit(X, y)
    else:
        lasso = {"penalty": "l1"} if SCIKIT_LEARN < (1, 8) else {"l1_ratio": 1}
        model = LogisticRegression(C=0.1, **lasso, solver="liblinear", random_state=0).fit(X, y)
    lime, recalls = pw.TextLime(make_pipeline(counts, model), n_samples=1000), []
    for text in sms[1][4000:]:
        row = counts.transform([text])
        if kind == "shallow tree":
            used = model.tree_.feature[model.decision_path(row).indices]
        else:
            used = np.flatnonzero(model.coef_)
        gold = set(counts.get_feature_names_out()[np.intersect1d(used, row.indices)])
        if 0 < len(gold) <= 10 and row.nnz > 15:
            recalls.append(len(gold & set(lime.explain(text).features)) / len(gold))
        if len(recalls) == 30:
            break
    assert len(recalls) == 30
    assert np.mean(recalls) > 0.9
