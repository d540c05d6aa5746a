"""Synthetic reviews, API traces and loans. What decides each label is known, and documented."""

import numpy as np
import pandas as pd
from scipy.special import expit

from pdlime_widgets.datasets.phrases import NEUTRAL_CALLS, REVIEWS, TELLING_CALLS

_SHARE_OF_WRONG_LABELS = 0.05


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
        The random seed. The same seed gives the same data.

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
    opinions, remarks, separator = REVIEWS[language]
    rng = np.random.default_rng(random_state)
    texts, y = [], []
    for _ in range(n):
        liked = rng.random(3) < rng.choice([0.2, 0.8])
        topics = [opinions[at] for at in rng.permutation(len(opinions))[:3]]
        sentences = [
            template.format(rng.choice(good if like else bad))
            for (template, good, bad), like in zip(topics, liked, strict=True)
        ]
        sentences.insert(rng.integers(4), str(rng.choice(remarks)))
        texts.append(separator.join(sentences))
        is_flipped = rng.random() < _SHARE_OF_WRONG_LABELS
        y.append("positive" if (liked.sum() >= 2) != is_flipped else "negative")
    return texts, y


def make_api_traces(n: int = 600, *, random_state: int = 0) -> tuple[list[list[str]], list[str]]:
    """Make synthetic traces of Windows API calls.

    They were not recorded from real programs. Each is a random run of everyday calls, plus a few
    that are more common in its class. For malware, those are calls that inject code or make a
    program start with Windows.

    Parameters
    ----------
    n : int
        How many traces.
    random_state : int
        The random seed. The same seed gives the same data.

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
    y = rng.choice(list(TELLING_CALLS), n).tolist()
    traces = []
    for label in y:
        trace = rng.choice(NEUTRAL_CALLS, rng.integers(15, 40)).tolist()
        for kind, calls in TELLING_CALLS.items():
            for call in calls:
                if rng.random() < (0.5 if kind == label else 0.1):
                    trace.insert(rng.integers(len(trace)), call)
        traces.append(trace)
    return traces, y


def make_credit(n: int = 4000, *, random_state: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """Make synthetic applications for a loan. No person or lender is behind them.

    The chance of a decline rises with debt and the amount, both relative to income, and with late
    payments and a temporary job. It falls with savings, years in the job and owning a home. Age
    and purpose play no part. Monthly spending follows income, and some savings are missing.

    Parameters
    ----------
    n : int
        How many applications.
    random_state : int
        The random seed. The same seed gives the same data.

    Returns
    -------
    X : DataFrame of shape (n, 11)
        Eight columns of whole numbers and three of strings.
    y : Series of shape (n,)
        "accepted" or "declined".

    Examples
    --------
    >>> import pdlime_widgets as pw
    >>> X, y = pw.datasets.make_credit(100)
    >>> X.shape, sorted(set(y))
    ((100, 11), ['accepted', 'declined'])
    """
    rng = np.random.default_rng(random_state)
    age, income = rng.integers(21, 70, n), rng.lognormal(8.0, 0.35, n).round(-1)
    X = pd.DataFrame(
        {
            "age": age,
            "job": rng.choice(["permanent", "temporary", "freelance"], n, p=[0.65, 0.15, 0.2]),
            "years_in_job": np.minimum(rng.geometric(0.15, n) - 1, age - 18),
            "home": rng.choice(["rents", "owns", "with family"], n, p=[0.45, 0.4, 0.15]),
            "income": income.astype(int),
            "spending": (income * rng.normal(0.55, 0.05, n)).round(-1).astype(int),
            "savings": rng.lognormal(8.3, 1.0, n).round(-2),
            "debt": rng.gamma(1.5, 4000, n).round(-2).astype(int),
            "late_payments": rng.poisson(0.6, n),
            "amount": rng.gamma(4, 2500, n).round(-2).astype(int),
            "purpose": rng.choice(["car", "home repair", "studies", "other"], n),
        },
        index=pd.RangeIndex(1001, 1001 + n, name="application"),
    )
    log_odds = (
        0.7 * X.debt / X.income
        + 0.5 * X.amount / X.income
        + 0.9 * X.late_payments
        + 1.3 * (X.job == "temporary")
        - 0.8 * (X.home == "owns")
        - 0.7 * np.log1p(X.years_in_job)
        - 0.8 * np.log1p(X.savings / 2000)
        - 2.8
    )
    declined = rng.random(n) < expit(1.4 * log_odds)
    X["savings"] = X.savings.mask(rng.random(n) < 0.05)
    return X, pd.Series(np.where(declined, "declined", "accepted"), X.index, name="decision")
