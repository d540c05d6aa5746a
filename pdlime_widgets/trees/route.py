"""Chooses between reading the trees and calling the model."""

from typing import Any

from pdlime_widgets.core.errors import InputError
from pdlime_widgets.core.options import check_choice
from pdlime_widgets.core.subject import Subject


class Route:
    def __init__(self, subject: Subject, method: str) -> None:
        self.method = check_choice("method", method, ("auto", "model", "trees"))

    def ensemble(self) -> Any:
        """Return the model's trees as they are now, or None to go through the model."""
        self.decline("no reader knows this model")

    def decline(self, reason: str) -> None:
        """Go through the model, unless the user insisted on the trees."""
        if self.method == "trees":
            raise InputError(f"method='trees' cannot be used: {reason}. Use method='auto'.")
