import pytest


@pytest.fixture
def opened():
    """Keeps the widgets passed to it, and closes them after the test."""
    widgets = []
    yield lambda widget: widgets.append(widget) or widget
    for widget in widgets:
        widget.close()
