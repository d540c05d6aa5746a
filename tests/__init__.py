"""A regular package, or one of the same name that bqplot 0.12 installs would hide it."""
