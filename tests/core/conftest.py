import pytest

from pdlime_widgets.analyses.dependence import ice


@pytest.fixture
def small_tasks(monkeypatch):
    """Split the trees' work on a small table as it would be on a large one."""
    monkeypatch.setattr(ice, "TREE_CELLS", 500)
