"""The fast path: exact predictions of trees and linear models, with no call to the model.

The `models` package reads a fitted model into the plain types of `descriptions`. Each estimator
becomes a `Member`, either `tree_members.Trees` or `linear.Linear`, which encodes rows of X and
computes raw scores. A `links.Link` turns the scores into outputs. An `ensemble.Ensemble` joins the
members and the link, and is what the analyses use.
"""
