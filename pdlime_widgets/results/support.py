"""Pickles of format 1 look for `GridAxis` here, under the name that it had then."""

from pdlime_widgets.results.grid_axis import GridAxis

Support = GridAxis
