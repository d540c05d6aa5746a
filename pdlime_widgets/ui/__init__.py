"""Each widget's state, its actions, and its screen. Plain Python, with no Jupyter."""
