"""The package's version. It is kept here so that a report can state it without an import circle."""

__version__ = "0.2.0"
