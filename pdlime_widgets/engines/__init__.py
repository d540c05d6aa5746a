"""The public classes that need no Jupyter. Each reads its arguments and calls the analyses."""
