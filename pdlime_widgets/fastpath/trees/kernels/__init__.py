"""The compiled walks. Only this package imports numba, and only when a walk is needed."""
