"""XGBoost. `calling` knows its objectives, and `trees` reads its trees with `ubjson`."""

from pdlime_widgets.models.libraries.base import Library
from pdlime_widgets.models.libraries.xgboost.calling import describe, importances
from pdlime_widgets.models.libraries.xgboost.trees import find_reader

LIBRARY = Library(
    "xgboost",
    title="XGBoost",
    describe_booster=describe,
    find_reader=find_reader,
    ignores_column_names=True,
    importances=importances,
    largest_output_decides=True,
)
