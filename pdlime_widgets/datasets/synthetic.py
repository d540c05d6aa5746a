"""Synthetic documents with planted truths, to try text models on without a download."""

import numpy as np

from pdlime_widgets.datasets.phrases import CALLS, REVIEWS, SIGNS

_WRONG_LABELS = 0.05


def make_reviews(
    n: int = 600, *, language: str = "en", random_state: int = 0
) -> tuple[list[str], list[str]]:
    """Make synthetic restaurant reviews.

    A review joins three opinions and a remark, and takes the label of most of the opinions. One
    label in twenty is then flipped, so that models make mistakes.

    Parameters
    ----------
    n : int
        How many reviews.
    language : {"en", "ja"}
        English or Japanese.
    random_state : int
        The seed.

    Returns
    -------
    texts : list of n str
        The reviews.
    y : list of n str
        "positive" or "negative".

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> texts, y = pw.datasets.make_reviews(20)
    >>> len(texts), sorted(set(y))
    (20, ['negative', 'positive'])
    """
    if language not in REVIEWS:
        raise ValueError(f"language must be 'en' or 'ja', not {language!r}.")
    opinions, remarks, joint = REVIEWS[language]
    rng = np.random.default_rng(random_state)
    texts, y = [], []
    for _ in range(n):
        liked = rng.random(3) < rng.choice([0.2, 0.8])
        topics = [opinions[at] for at in rng.permutation(len(opinions))[:3]]
        sentences = [
            frame.format(rng.choice(good if like else bad))
            for (frame, good, bad), like in zip(topics, liked, strict=True)
        ]
        sentences.insert(rng.integers(4), str(rng.choice(remarks)))
        texts.append(joint.join(sentences))
        y.append("positive" if (liked.sum() >= 2) != (rng.random() < _WRONG_LABELS) else "negative")
    return texts, y


def make_api_traces(n: int = 600, *, random_state: int = 0) -> tuple[list[list[str]], list[str]]:
    """Make synthetic traces of Windows API calls.

    No program made these. Each is a random run of everyday calls, with a few calls planted that
    are commoner in its class: for malware, those of code injection and persistence.

    Parameters
    ----------
    n : int
        How many traces.
    random_state : int
        The seed.

    Returns
    -------
    traces : list of n lists of str
        The names of each trace's calls, in order.
    y : list of n str
        "benign" or "malware".

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> traces, y = pw.datasets.make_api_traces(20)
    >>> len(traces), sorted(set(y))
    (20, ['benign', 'malware'])
    """
    rng = np.random.default_rng(random_state)
    y = rng.choice(list(SIGNS), n).tolist()
    traces = []
    for label in y:
        trace = rng.choice(CALLS, rng.integers(15, 40)).tolist()
        for kind, signs in SIGNS.items():
            for sign in signs:
                if rng.random() < (0.5 if kind == label else 0.1):
                    trace.insert(rng.integers(len(trace)), sign)
        traces.append(trace)
    return traces, y
