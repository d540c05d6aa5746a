"""bqplot figures. Names and keys are drawn around them as HTML, which wraps."""
