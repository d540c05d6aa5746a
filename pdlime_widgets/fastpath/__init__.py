"""Exact evaluation of trees and linear models, with no call to the model."""
