"""The pane that shows partial dependence, in `PDWidget` and in the Explorer.

`state` and `pane` are for one model, and `compared` is for several. `checks` and `checks_pane` add
the checks on one model's curve: a split into groups, the observed outcomes, and reversals.
"""
