"""The pane that shows one instance's LIME or Shapley weights: its `state`, and its `pane`."""
