from tests.widgets.conftest import opened

__all__ = ["opened"]
