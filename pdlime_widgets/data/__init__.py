"""The user's table, and all that can be learned from it without the model.

Start with `table.Table`, which holds X. It reads each column as a `column.Column`, and builds
batches for the model through one of the `containers`.

- `instances`, `positions`, `groups`, `weighting` and `query` read what a user passes or types.
- `one_hot`, `derived`, `relations` and `rules` find how the columns depend on each other.
- `derivations` keeps derived columns consistent in synthetic rows.
- `privacy` says which levels are too rare to export.
"""
