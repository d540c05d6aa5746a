"""The lessons' synthetic data and models.

The true effects are known formulas, so a lesson can show how close a method comes to them.
"""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

LEAK = "refund_issued"
"""The customers' column that gives the label away."""

CUSTOMER_COLUMNS = ("months_with_us", "monthly_bill", "support_calls", LEAK, "paper_bills")
WET = 900
"""The rainfall, in mm, above which few fields were measured."""


def flats() -> pd.DataFrame:
    """Return six flats, with their area, distance from the town centre, and age."""
    rows = [(35, 1, 60), (50, 8, 10), (60, 3, 30), (75, 10, 40), (90, 2, 0), (110, 6, 20)]
    return pd.DataFrame(rows, columns=["area", "distance", "age"])


def rent(X: pd.DataFrame) -> np.ndarray:
    """Predict rents, as whole numbers so that a reader can check their mean by hand."""
    return np.rint(X.area**0.7 * (38 + 44 * np.exp(-X.distance / 4)) - 3 * X.age + 200).to_numpy()


def lung_capacity(X: pd.DataFrame) -> np.ndarray:
    """Return the true lung capacity in litres, which is linear in height and weight."""
    return (4.5 + 0.04 * (X.height - 175) + 0.02 * (X.weight - 70)).to_numpy()


def people(correlation: float, seed: int = 0, n: int = 400) -> tuple[Any, pd.DataFrame]:
    """Return a cubic model of lung capacity, and the people on whom it was fitted.

    Their heights and weights have the given correlation. The lightest always weighs 40 kg.
    """
    rng = np.random.default_rng(seed)
    build = ndtri((np.arange(n) + 0.5) / n)
    stature = correlation * build + np.sqrt(1 - correlation**2) * rng.permutation(build)
    X = pd.DataFrame({"height": 175 + 11 * stature, "weight": 70 + 10 * build})
    y = lung_capacity(X) + rng.normal(0, 0.1, n)
    model = make_pipeline(StandardScaler(), PolynomialFeatures(3), LinearRegression())
    return model.fit(X, y), X


def recovery(X: pd.DataFrame) -> np.ndarray:
    """Predict recovery. The drug helps those with the gene exactly as much as it harms the rest."""
    return (X.fitness + np.where(X.gene, 25, -25) * np.tanh(X.dose / 50)).to_numpy()


def patients(share: float, n: int = 60) -> pd.DataFrame:
    """Return patients, of whom the given share carry the gene."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.uniform(0, 100, n), "fitness": rng.uniform(40, 60, n)})
    return X.assign(gene=np.arange(n) < round(share * n))


def harvest(X: pd.DataFrame) -> np.ndarray:
    """Return the true harvest, which rises with rainfall until the field floods."""
    return (2 + 6 * np.exp(-(((X.rainfall - 850) / 400) ** 2)) + 0.4 * X.soil).to_numpy()


def fields(wet_rows: int, n: int = 300) -> tuple[Any, pd.DataFrame, np.ndarray]:
    """Return a random forest with its X and y: n fields below `WET`, and ``wet_rows`` above it."""
    rng = np.random.default_rng(0)
    rainfall = np.concatenate([rng.uniform(300, WET, n), rng.uniform(WET, 1500, n)])
    X = pd.DataFrame({"rainfall": rainfall, "soil": rng.uniform(-1, 1, 2 * n)})
    y = harvest(X) + rng.normal(0, 0.3, 2 * n)
    X, y = X[: n + wet_rows], y[: n + wet_rows]
    return RandomForestRegressor(20, min_samples_leaf=5, random_state=0).fit(X, y), X, y


def boundary(x1: Any) -> Any:
    """Return the x2 at which `wave` predicts one half."""
    return np.sin(1.5 * x1)


def wave(X: pd.DataFrame) -> np.ndarray:
    """Predict the probability that a point belongs to the class above the boundary."""
    return expit(3 * (X.x2 - boundary(X.x1))).to_numpy()


def plane(n: int = 2000) -> pd.DataFrame:
    """Return points in two dimensions.

    Both columns have a standard deviation of 1, so the kernel width is a length on the chart. They
    have long tails, so LIME's samples are not clipped to their range.
    """
    points = np.random.default_rng(0).laplace(size=(n, 2))
    return pd.DataFrame((points - points.mean(axis=0)) / points.std(axis=0), columns=["x1", "x2"])


def applicants(n: int = 500) -> pd.DataFrame:
    """Return applicants for a loan. The lesson explains the first one."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "debt": rng.integers(0, 40, n),
            "late_payments": rng.poisson(1.5, n),
            "income": rng.integers(20, 90, n),
            "years_in_job": rng.integers(0, 20, n),
            "shoe_size": rng.integers(36, 47, n),
        }
    )
    X.iloc[0] = [30, 3, 68, 12, 42]
    return X


def default_risk(X: pd.DataFrame) -> np.ndarray:
    """Predict the probability of default. It does not depend on ``shoe_size``."""
    log_odds = 4 * X.debt / X.income + 0.6 * X.late_payments - 0.1 * X.years_in_job - 2
    return expit(log_odds).to_numpy()


def customers(seed: int, n: int = 1000) -> tuple[pd.DataFrame, np.ndarray]:
    """Return past customers and whether they left. A refund is issued only after leaving."""
    rng = np.random.default_rng(seed)
    months, bill, calls = rng.integers(1, 60, n), rng.integers(20, 100, n), rng.poisson(2, n)
    left = rng.random(n) < expit(-0.07 * months + 0.035 * bill + 0.7 * calls - 1.7)
    refund = left & (rng.random(n) < 0.97)
    columns = months, bill, calls, refund, rng.random(n) < 0.3
    X = pd.DataFrame(dict(zip(CUSTOMER_COLUMNS, columns, strict=True)))
    return X, np.where(left, "leaves", "stays")


def churn_model(X: pd.DataFrame, y: np.ndarray) -> Any:
    """Return a fitted, strongly regularized logistic regression."""
    # Small sample weights strengthen the penalty in the same way in every scikit-learn version.
    model = make_pipeline(StandardScaler(), LogisticRegression())
    return model.fit(X, y, logisticregression__sample_weight=np.full(len(y), 0.1))


BORROWER = {"debt": 30, "late": 4, "loans": 3, "years": 8}
"""The instance that the lesson on Shapley values explains."""


def borrowers() -> pd.DataFrame:
    """Return every combination of three values for each column, so the columns are independent."""
    values = (0, 15, 30), (0, 1, 4), (0, 1, 3), (0, 4, 8)
    return pd.DataFrame(product(*values), columns=list(BORROWER))


def risk_points(X: pd.DataFrame, interaction: float) -> np.ndarray:
    """Predict risk: one effect for each column, plus an interaction of debt, late and loans."""
    additive = 20 + 0.6 * X.debt + 3 * X.late + 3 * X.loans - 1.5 * X.years
    return (additive + interaction * X.debt * X.late * X.loans / 360).to_numpy()
