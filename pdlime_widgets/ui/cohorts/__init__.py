"""The parts of the Cohorts view, which ``ui/explorer/views/cohorts.py`` lays out.

`metrics` draws the table of cohorts, `gap` the waterfall, and `feature` one feature's curve.
"""
