"""Computes with tree ensembles directly, without calling the model.

Each library's trees are read into one flat format, `forest.Forest`. Symmetric trees have a quicker
format of their own, `oblivious.Oblivious`. A *walk* is an algorithm that takes many rows down the
trees together. Every walk exists twice, in NumPy and compiled by numba in `kernels`, and `compiler`
chooses between them.

- Predictions and ICE lines: `walks`, compiled as `kernels.dependence` and `kernels.following`.
- The same for symmetric trees: `oblivious`, compiled as `kernels.oblivious`.
- Exact LIME: `marginals`, compiled as `kernels.lime`.
- Exact Shapley values: `shapley`, compiled as `kernels.shapley`.

`fastpath.tree_members` connects the walks to the rest of the fast path.

Throughout, "rows" are *encoded*: they hold the numbers that the nodes test, after any Pipeline
steps, and have shape (columns, rows). A *score* is a sum of leaves, before the model's link turns
it into a prediction. A *word* is a 64-bit integer that is used as a set: bit i stands for item i.
"""
