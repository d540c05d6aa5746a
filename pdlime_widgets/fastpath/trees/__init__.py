"""Computes with tree ensembles directly, without calling the model.

Each library's trees are read into one flat format, `forest.Forest`. Symmetric trees have a quicker
format of their own, `oblivious.Oblivious`. A *walk* is an algorithm that takes many rows down the
trees together. Every walk exists twice, in NumPy and compiled by numba in `kernels`, and `compiler`
chooses between them.

=====================================  ====================  ====================
To compute                             In NumPy              Compiled
=====================================  ====================  ====================
ICE lines on grids that all rows share `walks.follow`        `kernels.dependence`
ICE lines where each row has its grid  `walks.follow`        `kernels.following`
Predictions                            `walks.predict`       `kernels.following`
All three, for symmetric trees         `oblivious`           `kernels.oblivious`
Exact LIME                             `marginals`           `kernels.lime`
Exact Shapley values                   `shapley`             `kernels.shapley`
=====================================  ====================  ====================

`member` and `oblivious_member` connect the walks to the rest of the fast path.

Throughout, "rows" are *encoded*: they hold the numbers that the nodes test, after any Pipeline
steps, and have shape (columns, rows). A *score* is a sum of leaves, before the model's link turns
it into a prediction. A *word* is a 64-bit integer that is used as a set: bit i stands for item i.
"""
