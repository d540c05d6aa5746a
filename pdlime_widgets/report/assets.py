"""Loads the front end, linking its ES modules into one: anywidget cannot follow imports."""

import re
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(r'^import\s+(\{[^}]*\})\s+from\s+"([^"]+)";', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:function|const) (\w+))", re.MULTILINE)
_COMMENT = re.compile(r"/\*\*.*?\*/ ?|^\s*//[^\n]*", re.MULTILINE | re.DOTALL)
_SHEETS = ("base.css", "charts.css", "tables.css", "media.css", "lessons.css")


def _folder() -> Path:
    """A wheel holds a copy of ``js/src``; an editable install does not."""
    packaged = _PACKAGE / "static"
    return packaged if packaged.is_dir() else _PACKAGE.parent / "js" / "src"


def _compact(source: str) -> str:
    return "\n".join(line.strip() for line in source.splitlines() if line.strip())


@cache
def styles(*more: str) -> str:
    return _compact("\n".join((_folder() / name).read_text("utf-8") for name in _SHEETS + more))


@cache
def script(entry: str) -> str:
    """Return statements that leave the entry module's default export in ``main``."""
    linked: dict[Path, str] = {}
    bodies: list[str] = []

    def body_of(path: Path) -> str:
        source = _COMMENT.sub("", path.read_text("utf-8"))
        return _IMPORT.sub(lambda m: f"const {m[1]} = {link(path.parent / m[2])};", source)

    def link(path: Path) -> str:
        path = path.resolve()
        if path not in linked:
            body = body_of(path)
            linked[path] = f"module{len(linked)}"
            exports = ", ".join(_EXPORT.findall(body))
            body = _EXPORT.sub("", body)
            bodies.append(
                f"const {linked[path]} = (() => {{\n{body}\nreturn {{ {exports} }};\n}})();"
            )
        return linked[path]

    main = body_of(_folder() / entry).replace("export default ", "const main = ")
    return _compact("\n".join([*bodies, main]))
