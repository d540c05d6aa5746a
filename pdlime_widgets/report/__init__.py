"""Reports and pictures: what a widget shows, for a reader who has no kernel and no network.

`document` saves a report. `contents`, `handout`, `results`, `frames` and `own_parts` each make the
section for one kind of part. `summary` and `layout` make a widget's topics into a document.
`privacy` and `redaction` keep single rows from being identified, and `sanitize` keeps out scripts
and addresses. `provenance` writes the footer, and `page` writes the file. `picture` draws a screen
with no script, or with Matplotlib.
"""
