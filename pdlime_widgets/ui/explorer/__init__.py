"""The Explorer: one linked screen for one model, or for up to six that are compared.

`state` holds what is chosen and computed, and `view` lays out the panes. The curve is in the
middle, the selected row is at the side (`whatif`, `counterfactuals`), and the other two panes are
made of `tabs`.
"""
