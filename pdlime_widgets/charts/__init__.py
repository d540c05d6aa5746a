"""Turns results into charts, and draws them.

- `description` defines a chart as plain data: two axes and a list of marks.
- The builders make a chart from a result: `dependence`, `groups`, `classes`, `predictions`,
  `weights`, `attribution`, `beeswarm`, `scatter`, `overlay` and `counterfactuals`.
- The renderers draw any chart, and know no result. `matplotlib` draws figures, `page` writes JSON
  for the SVG renderer in ``js/``, and ``widgets/figures.py`` draws with bqplot.
- `display` says which charts each result shows in ``plot()`` and in a notebook. `grid` is
  the public `plot`, and `panels` makes its charts agree with each other.
"""
