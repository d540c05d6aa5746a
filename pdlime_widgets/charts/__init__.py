"""A chart as plain data, the builders that make one from a result, and how it is drawn.

`description` has the marks. `matplotlib` draws them; `page` hands them to the SVG renderer in
``js/``; ``widgets/figures.py`` hands them to bqplot. No renderer knows of PD or LIME.
"""
