import pytest

from pdlime_widgets.dependence import sweep


@pytest.fixture
def small_tasks(monkeypatch):
    """Split the trees' work on a small table as it would be on a large one."""
    monkeypatch.setattr(sweep, "_TREE_CELLS", 500)
