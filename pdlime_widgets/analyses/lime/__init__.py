"""LIME. `surrogate` has the formula and the fit; `tables` and `media` draw the samples."""
