"""reStructuredText, parsed by docutils. Sphinx's own directives and roles keep their text."""

import re
from textwrap import dedent, indent
from typing import Any

from docutils import nodes
from docutils.core import publish_doctree

from fixbase.ingest.inputs import InputFile
from fixbase.ingest.normalise.markdown_writer import code_span, quote, rendered, table
from fixbase.ingest.readers.note_outline import fenced, paragraphs
from fixbase.kb.exceptions import LimitError

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "syntax_highlight": "none",
    "line_length_limit": 1_000_000,
}
_MAX_CHARS = 1_000_000
_DIRECTIVE = re.compile(r"\.\. ([\w:-]+?):: *(.*)\n?((?: +:[\w-]+:.*\n?)*)((?s:.*))")
_ROLE = re.compile(r":([\w-]++(?::[\w-]++)*+):`[~!]?([^`<]*+)(?:<([^`<>]++)>)?`")
_CODE = ("code", "code-block", "sourcecode", "prompt", "testcode", "doctest", "ipython")
_SHOWS_NOTHING = ("toctree", "index", "highlight", "raw", "contents", "currentmodule", "module", "meta")
_NAMES_A_FILE = ("include", "literalinclude")


def convert(file: InputFile) -> tuple[str, dict[str, Any]]:
    text = file.text()
    if len(text) > _MAX_CHARS:
        raise LimitError(f"a reStructuredText page may have up to {_MAX_CHARS:,} characters; split it")
    document = publish_doctree(text, settings_overrides=_SETTINGS)
    fields: Any = next((node for node in document.children if isinstance(node, nodes.field_list)), [])
    return _blocks(document), {field[0].astext().lower(): field[1].astext() for field in fields}


def _blocks(parent: Any) -> str:
    return paragraphs(*map(_block, parent.children))


def _block(node: Any) -> str:
    if isinstance(node, nodes.system_message):
        source = next(node.findall(nodes.literal_block), None)
        text = "" if source is None else source.astext()
        return _not_understood(text) if text and (node["level"] > 2 or text.startswith("..")) else ""
    if isinstance(node, nodes.Invisible | nodes.image | nodes.transition) or "contents" in node["classes"]:
        return ""
    if isinstance(node, nodes.title) and isinstance(section := node.parent, nodes.section):
        return f"{'#' * min(_depth(section), 6)} {_inline(node)} {{#{section['ids'][0]}}}"
    if isinstance(node, nodes.literal_block | nodes.doctest_block):
        return fenced(node.astext(), "".join(node["classes"][1:2]))
    if isinstance(node, nodes.title | nodes.rubric | nodes.term):
        return f"**{_inline(node)}**"
    if isinstance(node, nodes.TextElement):
        return _inline(node)
    if isinstance(node, nodes.bullet_list | nodes.enumerated_list):
        marks = ("- " if isinstance(node, nodes.bullet_list) else f"{n}. " for n in range(1, len(node) + 1))
        return "\n".join(
            mark + indent(_blocks(item), " " * len(mark)).lstrip() for mark, item in zip(marks, node, strict=True)
        )
    if isinstance(node, nodes.field):
        return "" if node.parent.parent is node.document else f"**{node[0].astext()}:** {_blocks(node[1])}"
    if isinstance(node, nodes.table):
        rows = [[" ".join(_blocks(cell).split()) for cell in row] for row in node.findall(nodes.row)]
        return rendered(table(rows))
    if isinstance(node, nodes.Admonition) and not isinstance(node, nodes.admonition):
        return quote(f"**{node.tagname.capitalize()}:** {_blocks(node)}")
    return _blocks(node)


def _depth(section: Any) -> int:
    return 1 + _depth(section.parent) if isinstance(section, nodes.section) else 0


def _not_understood(source: str) -> str:
    """The text of a directive that docutils lacks, such as `.. tab:: macOS`, or of markup that is broken."""
    if not (directive := _DIRECTIVE.match(source)):
        return fenced(source)
    name, argument, body = directive[1], directive[2], dedent(directive[4]).strip("\n")
    if name in _CODE:
        return fenced(body, argument.partition(" ")[0])
    if name in _NAMES_A_FILE:
        return f"See [{argument}]({argument})."
    if name in _SHOWS_NOTHING:
        return ""
    label = f"**Deprecated since {argument}.**" if name == "deprecated" else argument and f"**{argument}**"
    return paragraphs(label, _blocks(publish_doctree(body, settings_overrides=_SETTINGS)) if body else "")


def _inline(node: Any) -> str:
    if isinstance(node, nodes.Text):
        return _ROLE.sub(_role, node.astext().replace("\n", " "))
    if isinstance(node, nodes.literal | nodes.title_reference):
        return code_span(node.astext().replace("\n", " "))
    text = "".join(map(_inline, node.children))
    if isinstance(node, nodes.reference) and node.get("refuri", text) != text:
        return f"[{text}]({node['refuri']})"
    mark = "**" if isinstance(node, nodes.strong) else "*" if isinstance(node, nodes.emphasis) else ""
    return f"{mark}{text}{mark}"


def _role(role: re.Match[str]) -> str:
    """One of Sphinx's, which docutils leaves as it was written."""
    label = role[2].strip()
    if role[1] == "doc":
        return f"[{label}]({role[3] or label}.rst)"
    return label if role[1] in ("ref", "term", "guilabel", "menuselection", "abbr") else code_span(label)
