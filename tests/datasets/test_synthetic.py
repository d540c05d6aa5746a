import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from pdlime_widgets.datasets import make_api_traces, make_reviews


@pytest.mark.parametrize(
    ("make", "options", "counts"),
    [
        (make_reviews, {}, CountVectorizer()),
        (make_reviews, {"language": "ja"}, CountVectorizer(analyzer="char", ngram_range=(2, 2))),
        (make_api_traces, {}, CountVectorizer(analyzer=list)),
    ],
)
def test_synthetic_documents_repeat_and_can_be_learnt_but_not_perfectly(make, options, counts):
    documents, y = make(**options)
    assert (documents, y) == make(**options) != make(**options, random_state=1)
    model = make_pipeline(counts, LogisticRegression()).fit(documents[:400], y[:400])
    assert 0.8 < model.score(documents[400:], y[400:]) < 1
