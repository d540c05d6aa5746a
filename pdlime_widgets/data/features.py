"""MOVED"""

from typing import Any

from pdlime_widgets.data import groups as _groups
from pdlime_widgets.data.table import Feature


def read_groups(data: Any, groups: Any) -> list[Feature]:  # TEMPORARY
    return _groups.read_groups(data.table, groups, lambda: data.relations)
