"""The user's model: how to call it, what it returns, and how to read it for the fast path.

Start with `model_data.ModelData`, which holds a model with its table, and `model.Model`, which
calls it. What is particular to one library is in that library's module under `libraries`.
"""
