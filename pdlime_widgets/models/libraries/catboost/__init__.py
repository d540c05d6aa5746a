"""CatBoost. `calling` knows its losses, and `trees` reads its trees with `flatbuffer`."""

from pdlime_widgets.models.libraries.base import Library
from pdlime_widgets.models.libraries.catboost.calling import describe
from pdlime_widgets.models.libraries.catboost.trees import find_reader

LIBRARY = Library(
    "catboost",
    title="CatBoost",
    describe_booster=describe,
    find_reader=find_reader,
    ignores_column_names=True,
    is_fitted=lambda model: model.is_fitted(),
)
