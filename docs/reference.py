"""A MkDocs hook that builds the API reference from the docstrings.

The options that engines and widgets share are added to their signatures and docstrings at import.
So the hook inspects the imported package, where a tool that reads the source would miss them.
"""

import dataclasses
import functools
import html
import inspect
import re
import textwrap

import pdlime_widgets as pw

MARKER = "<!-- reference -->"
MODULES = {"pw": pw, "pw.lessons": pw.lessons, "pw.datasets": pw.datasets}
CHAPTERS = {
    "widgets": "Widgets",
    "engines": "Engines",
    "results": "Results",
    "charts": "Figures",
    "report": "Reports",
    "core": "Errors and notices",
    "lessons": "Lessons",
    "datasets": "Data sets",
}
"""The page's chapters, by the package in which a public name is defined."""
FOR_DISPLAY = {
    *("baseline_name", "clear", "drawn", "failure", "margins", "matrix", "misses", "most_changing"),
    *("quantity", "ranked", "shown", "summary", "tallies", "weight_name"),
}
"""Properties of results that only serve the charts. To list them would be to promise them."""
SECTION_TITLE = re.compile(r"^(\w[\w ]*)\n-{3,}$", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*)((?:\n+ +.*)*)", re.MULTILINE)


def on_page_markdown(markdown, **_):
    """MkDocs calls this with each page's source, and renders what it returns."""
    # Python-Markdown would not take a block with a title for code. The title is for the tests.
    markdown = re.sub(r'^```python title=".*"$', "```python", markdown, flags=re.MULTILINE)
    return markdown.replace(MARKER, reference()) if MARKER in markdown else markdown


def reference():
    """Return Markdown with a section for each public class and function."""
    chapters = {package: [f"## {title}"] for package, title in CHAPTERS.items()}
    for prefix, module in MODULES.items():
        for name in sorted(module.__all__, key=str.lower):
            if not callable(public := getattr(module, name)):
                continue
            blocks = chapters[public.__module__.split(".")[1]]
            blocks += describe("###", f"{prefix}.{name}", public)
            for method_name, method in public_methods(public):
                blocks += describe("####", f"{name}.{method_name}", method)
    return "\n\n".join(block for blocks in chapters.values() for block in blocks)


def public_methods(public):
    """Return a class's methods that are meant for users, which are those with an example."""
    if not inspect.isclass(public):
        return []
    return [
        (name, method)
        for name, method in inspect.getmembers_static(public, inspect.isfunction)
        if not name.startswith("_")
        and method.__module__.startswith("pdlime_widgets.")
        and ">>>" in (inspect.getdoc(method) or "")
    ]


def describe(level, name, public):
    """Return the heading, the signature and the docstring as blocks of Markdown."""
    blocks = [f"{level} `{name}` {{#{name}}}"]
    # Users receive results and errors, and never construct them.
    is_error = inspect.isclass(public) and issubclass(public, Exception)
    if not (dataclasses.is_dataclass(public) or is_error):
        blocks.append(code_block(name + signature(public)))
    summary, *sections = SECTION_TITLE.split(inspect.getdoc(public))
    blocks.append(prose(summary))
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        blocks.append(f"**{title}**")
        if title == "Examples":
            blocks.append(code_block(text.strip(), wrap=False))
        elif title in ("Parameters", "Attributes", "Returns", "Raises"):
            blocks += [entry(*parts) for parts in ENTRY.findall(text)]
            if title == "Attributes" and dataclasses.is_dataclass(public):
                blocks += property_entries(public)
        else:
            blocks.append(prose(text))
    return blocks


def property_entries(result):
    """Return a list item for each property of a result, from the property's own docstring."""
    return [
        entry(name, inspect.getdoc(member))
        for name, member in vars(result).items()
        if isinstance(member, property | functools.cached_property)
        and not name.startswith("_")
        and name not in FOR_DISPLAY
    ]


def signature(call):
    """Return the parameters and their defaults. The docstring gives their types in words."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(call).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def entry(heading, description):
    """Return one parameter, attribute or returned value as an item of a list."""
    names, _, kind = heading.partition(" : ")
    item = f"- `{names}`" + (f" ({prose(kind)})" if kind else "")
    return f"{item}: {prose(' '.join(description.split()))}" if description else item


def prose(text):
    """Escape the text outside code spans, so that Markdown takes none of it for HTML."""
    parts = re.split(r"(`+[^`]+`+)", text.strip())
    parts[::2] = [html.escape(part, quote=False) for part in parts[::2]]
    return "".join(parts)


def code_block(code, wrap=True):
    if wrap:
        code = textwrap.fill(code, 80, subsequent_indent="    ", break_on_hyphens=False)
    return f"```python\n{code}\n```"
