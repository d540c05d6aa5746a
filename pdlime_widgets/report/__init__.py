"""Reports and pictures: a widget's screen for a reader who has no kernel and no network.

`document` saves a report. `contents` and `handout` work out a widget's or a lesson's section of it,
`privacy` and `redaction` keep single rows from being identified, `provenance` writes the footer,
and `page` writes the file. `picture` draws a screen with no script, or with Matplotlib.
"""
