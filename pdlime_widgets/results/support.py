"""The name under which pickles of format 1 look for `GridAxis`. See `migrations`."""

from pdlime_widgets.results.grid_axis import GridAxis

Support = GridAxis
