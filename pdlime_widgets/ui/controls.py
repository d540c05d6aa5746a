"""Buttons, menus and fields. Using one sends its action's name and a value to the view."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from pdlime_widgets.ui.serialization import PYTHON_ONLY


@dataclass(frozen=True)
class Control:
    """One input on the screen."""

    type: Literal["button", "checkbox", "range", "search", "select", "tabs", "text"]
    name: str  # The action that it sends.
    label: str
    # Its current setting. For a menu, tabs or a slider, that is a position among its options. For a
    # button, it is the value that a click sends.
    value: Any
    _: KW_ONLY
    options: Sequence[str] | None = None
    # Tells apart controls that share an action, which is then sent as `[key, value]`.
    key: int | None = None
    max: int | None = None  # The position of a slider's last stop.
    # A field's placeholder, a slider's value in words, or a button's name for screen readers.
    hint: str | None = None
    disabled: bool | None = None
    tone: str | None = None  # The colour of a button that stands in a chart's key.
    # A report has no kernel, so it usually states a control's setting in words.
    in_reports: Literal["as words", "hidden", "working"] = field(
        default="as words", metadata=PYTHON_ONLY
    )

    @property
    def shown_value(self) -> Any:
        """The setting as the user reads it, such as the text of the chosen option."""
        if self.type == "range":
            return self.hint
        if self.options is not None:
            return self.options[self.value] if self.value >= 0 else ""
        return self.value

    @property
    def as_words(self) -> str:
        """What a report says in place of this control. It is empty if there is nothing to say."""
        value = self.shown_value
        if self.type == "button" or self.in_reports != "as words" or not value:
            return ""
        return {"checkbox": self.label, "tabs": value}.get(self.type, f"{self.label}: {value}")

    @property
    def possible_values(self) -> Sequence[Any]:
        """Every value that a button, a checkbox or a menu can send."""
        if self.options is not None:
            return range(len(self.options))
        return [False, True] if self.type == "checkbox" else [self.value]


def button(name: str, label: str, value: Any = None, **fields: Any) -> Control:
    return Control("button", name, label, value, **fields)


def checkbox(name: str, label: str, is_checked: bool, **fields: Any) -> Control:
    return Control("checkbox", name, label, is_checked, **fields)


def text_field(name: str, label: str, text: str, **fields: Any) -> Control:
    return Control("text", name, label, text, **fields)


def search(name: str, label: str, text: str, placeholder: str = "") -> Control:
    return Control("search", name, label, text, hint=placeholder or label)


def select(name: str, label: str, options: Iterable[str], chosen: int, **fields: Any) -> Control:
    """Return a menu. ``chosen`` is a position among the options."""
    return Control("select", name, label, int(chosen), options=list(options), **fields)


def optional_select(name: str, label: str, options: Iterable[str], chosen: int) -> Control:
    """Return a menu that has "(none)" at position 0, before the options."""
    in_reports = "as words" if chosen else "hidden"
    return select(name, label, ["(none)", *options], chosen, in_reports=in_reports)


def tabs(name: str, label: str, titles: Mapping[Any, str], chosen: Any) -> Control:
    """Return a row of tabs. ``chosen`` is a key of ``titles``; any other value selects no tab."""
    position = list(titles).index(chosen) if chosen in titles else -1
    return Control("tabs", name, label, position, options=list(titles.values()))


def pager(name: str, page: int, page_size: int, total: int) -> list[Control]:
    """Return the buttons for the previous and the next page, if there is more than one page."""
    if total <= page_size:
        return []
    is_last = (page + 1) * page_size >= total
    return [
        button(name, "‹", page - 1, hint="Previous page", disabled=page == 0),
        button(name, "›", page + 1, hint="Next page", disabled=is_last),
    ]
