"""Traits as windows on a view, and any chart as a bqplot figure. The rest is in `ui`."""
