"""Cleans the HTML and CSS that come from a user's Markdown and Stylers.

What is left is text and its looks. It has no script, no link and nothing to fetch, and its styles
apply only inside its own element.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import nh3
import tinycss2

_TAGS = {
    *("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "ul", "ol", "li"),
    *("b", "strong", "i", "em", "u", "s", "del", "code", "sub", "sup", "small", "mark", "span"),
    *("table", "caption", "thead", "tbody", "tr", "th", "td", "img"),
}
_SPANS = {"colspan", "rowspan"}
_ATTRIBUTES = {
    "*": {"id", "class", "style"},
    "th": _SPANS,
    "td": _SPANS,
    "ol": {"start"},
    "img": {"src", "alt"},
}
# An SVG image is not among them, since it can hold links and scripts.
_EMBEDDED_IMAGE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[\w+/=]*")

_PROPERTIES = re.compile(
    r"(background|border|font|padding|text)(-[a-z-]+)?|(min-|max-)?(width|height)"
    r"|color|opacity|display|visibility|vertical-align|white-space|line-height|caption-side"
)
_FUNCTIONS = re.compile(r"rgba?|hsla?|(ok)?l(ab|ch)|calc|(repeating-)?(linear|radial)-gradient")
_SELECTOR_FUNCTIONS = re.compile(r"not|is|where|has|nth-(last-)?(child|of-type)")


def clean_html(html: str, id_prefix: str | None = None) -> str:
    """Return the HTML's text, structure and looks. A link becomes its text.

    Only the ids that start with ``id_prefix`` are kept.
    """

    def keep(tag: str, attribute: str, value: str) -> str | None:
        match attribute:
            case "style":
                return _clean_declarations(value) or None
            case "src":
                return value if _EMBEDDED_IMAGE.fullmatch(value) else None
            case "id":
                return value if id_prefix and value.startswith(id_prefix) else None
            case "class":
                return " ".join(name for name in value.split() if not name.startswith("pdlime"))
        return value

    return nh3.clean(
        html, tags=_TAGS, attributes=_ATTRIBUTES, attribute_filter=keep, url_schemes={"data"}
    )


def clean_css(css: str, scope: str) -> str:
    """Return the style sheet's plain rules, each confined to what lies inside ``scope``."""
    rules = (
        f"{scope} :is({tinycss2.serialize(rule.prelude)}){{{_clean_declarations(rule.content)}}}"
        for rule in tinycss2.parse_stylesheet(css)
        if rule.type == "qualified-rule" and _is_plain(rule.prelude, _SELECTOR_FUNCTIONS)
    )
    # With no "<" left, nothing in the rules can end their style element.
    return "".join(rules).replace("<", "\\3c ")


def _clean_declarations(css: Any) -> str:
    return ";".join(
        declaration.serialize()
        for declaration in tinycss2.parse_declaration_list(css)
        if declaration.type == "declaration"
        and _PROPERTIES.fullmatch(declaration.lower_name)
        and _is_plain(declaration.value, _FUNCTIONS)
    )


def _is_plain(tokens: Iterable[Any], functions: re.Pattern[str]) -> bool:
    """Return whether the tokens are well formed, name no address, and call only these functions."""
    return not any(
        token.type in ("url", "error", "at-keyword", "{} block")
        or (token.type == "function" and not functions.fullmatch(token.lower_name))
        for token in _every_token(tokens)
    )


def _every_token(tokens: Iterable[Any]) -> Iterator[Any]:
    for token in tokens:
        yield token
        if token.type == "function":
            yield from _every_token(token.arguments)
        elif token.type.endswith("block"):
            yield from _every_token(token.content)
