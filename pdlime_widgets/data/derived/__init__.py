"""Works out which columns of X are computed from others, such as a square, a ratio or a lookup.

- `declared` reads the option ``derived``, and checks the functions that a user gives.
- `search` finds the columns for ``derived="auto"``. It takes candidates from `screening`, and fits
  them with `formulas`.
- `shared` gives compared models the same derived columns.
- `sentences` words the notices about them.

The result is a `data.derivations.DerivedColumns`, which recomputes them in synthetic rows.
"""
