"""HTML to Markdown. bench/normaliser.py gives the measurements that rule out a library."""

import html
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fixbase.ingest.files.html_weight import check_weight
from fixbase.ingest.normalise import markdown_writer
from fixbase.ingest.normalise.from_text import text_to_markdown
from fixbase.ingest.normalise.markdown_writer import LINE_BREAK, TICK
from fixbase.kb.exceptions import LimitError

MAX_DEPTH = 100
TAG = re.compile(r"<(/?)([A-Za-z][\w:-]{0,40}+)(?:[\s/](?:[^<>\"]++|\"[^\"<]*+\"|\")*+)?>")
BLOCK_TAGS = frozenset(
    {"p", "div", "section", "article", "aside", "header", "main", "figure", "figcaption", "details", "summary"}
    | {"center", "address", "dl", "dt", "dd", "li", "tr", "td", "th", "caption", "tbody", "thead", "tfoot", "footer"}
    | {"form", "fieldset", "ul", "ol", "table", "pre", "blockquote", "hr", "h1", "h2", "h3", "h4", "h5", "h6"}
)
_DROPPED_TAGS = frozenset(
    {"script", "style", "svg", "nav", "button", "select", "template", "noscript", "iframe", "object", "-comment"}
)
_DROPPED_CLASSES = frozenset(
    {"signature", "message-signature", "gmail_signature", "moz-signature", "postsignature", "advertisement"}
    | {"adsbygoogle", "quote-controls", "avatar", "anchor", "sr-only", "linenos", "gutter"}
)
_EMPHASIS = {"strong": "**", "b": "**", "em": "*", "i": "*", "del": "~~", "s": "~~", "strike": "~~"}
_CODE_TAGS = frozenset({"code", "kbd", "tt", "samp"})
_LANGUAGE = re.compile(r"(?:\blang(?:uage)?-|\bbrush: ?|\bhighlight-source-)([\w+#-]{1,20})")
_NO_LANGUAGE = frozenset({"auto", "none", "default", "nohighlight", "plaintext"})
_BREAK = "\x00"  # stands for <br> until the paragraph is complete; cleaned text holds none


def html_to_markdown(source: str, base: str | None) -> str:
    if _is_too_heavy(source):
        return text_to_markdown(html.unescape(TAG.sub(lambda m: "\n" if m[2] in BLOCK_TAGS else "", source)))
    body = LexborHTMLParser(source).body
    return "\n\n".join(_Writer(base, 0).blocks_of(body)) if body else ""


def _is_too_heavy(source: str) -> bool:
    if len(source) > 20_000 or source.count("<") > 300:  # a smaller one parses quickly, whatever it holds
        try:
            check_weight(source)
        except LimitError:
            return True
    return False


class _Writer:
    """Gathers the blocks inside one element."""

    def __init__(self, base: str | None, depth: int) -> None:
        self.base = base
        self.depth = depth
        self.blocks: list[str] = []
        self.inline: list[str] = []

    def blocks_of(self, node: LexborNode) -> list[str]:
        self._children(node)
        self._end_paragraph()
        return self.blocks

    def _inner(self, node: LexborNode) -> list[str]:
        return _Writer(self.base, self.depth).blocks_of(node)

    def _children(self, node: LexborNode) -> None:
        if self.depth >= MAX_DEPTH:
            self._add(markdown_writer.protect(node.text(separator=" ")))
            return
        self.depth += 1
        for child in node.iter(include_text=True):
            tag = child.tag or ""
            if tag == "-text":
                text = child.text_content or ""
                if self.inline or not text.isspace():
                    self._add(markdown_writer.protect(text))
            elif tag not in _DROPPED_TAGS:
                self._element(child, tag)
        self.depth -= 1

    def _add(self, text: str) -> None:
        if not text:
            return
        if self.inline and text[0] in ("`", TICK) and self.inline[-1][-1] in ("`", TICK):
            self.inline.append(" ")  # two code spans cannot touch
        self.inline.append(text)

    def _add_block(self, text: str) -> None:
        self._end_paragraph()
        if text:
            self.blocks.append(text)

    def _end_paragraph(self) -> None:
        if not self.inline:
            return
        text = "".join(self.inline)
        self.inline = []
        lines: list[str] = []
        for line in [*text.split(_BREAK), ""]:
            if line := line.strip():
                lines.append("\n".join(filter(None, map(str.strip, line.split("\n")))) if "\n" in line else line)
            elif lines:
                self.blocks.append(markdown_writer.paragraph(LINE_BREAK.join(lines)))
                lines = []

    def _element(self, node: LexborNode, tag: str) -> None:
        if tag in _CODE_TAGS:
            self._code(node)
            return
        attributes = node.attributes
        classes = (attributes.get("class") or "").split()
        if attributes and (not _DROPPED_CLASSES.isdisjoint(classes) or _is_hidden(attributes)):
            return
        if tag in BLOCK_TAGS:
            self._block(node, tag, classes)
        elif tag == "br":
            self._add(_BREAK)
        elif tag == "a":
            self._link(node, attributes.get("href"), classes)
        elif tag == "img":
            self._image(attributes, classes)
        elif tag in _EMPHASIS:
            self._emphasis(node, _EMPHASIS[tag])
        else:
            if tag == "sup":
                self._add("^")
            self._children(node)

    def _block(self, node: LexborNode, tag: str, classes: list[str]) -> None:
        if tag == "pre":
            self._add_block(markdown_writer.code_block(_code_text(node), _language(node)))
        elif "onebox" in classes:
            self._preview(node)
        elif tag == "aside" and "quote" in classes:
            self._quote(node.css_first("blockquote") or node)
        elif tag == "blockquote":
            self._quote(node)
        elif tag in ("ul", "ol"):
            self._list(node, tag == "ol")
        elif tag == "table" and node.css_first("pre, td table, blockquote, td p + p") is None:
            self._table(node)
        elif tag == "hr":
            self._add_block("---")
        elif tag[0] == "h" and len(tag) == 2 and node.css_first("pre") is None:
            heading = self._one_line(node)
            self._add_block(heading and f"{'#' * int(tag[1])} {heading}")
        else:
            self._end_paragraph()
            self._children(node)
            self._end_paragraph()

    def _one_line(self, node: LexborNode) -> str:
        return " ".join(self._inner(node)).replace(LINE_BREAK, " ").replace("\n", " ")

    def _code(self, node: LexborNode) -> None:
        code = _code_text(node)
        if "\n" in code.strip():
            self._add_block(markdown_writer.code_block(code, _language(node)))
        elif code.strip():
            self._add(markdown_writer.code_span(code.replace("\n", " ")))
        else:
            self._add(code)

    def _wrapped(self, node: LexborNode) -> tuple[str, str, str] | None:
        """Leading space, content and trailing space of an inline element. None where it held blocks, now written."""
        before, written = self.inline, len(self.blocks)
        self.inline = [" "]
        self._children(node)
        if len(self.blocks) > written:
            rest, after, self.inline = self.inline, self.blocks[written:], before
            del self.blocks[written:]
            self._end_paragraph()
            self.blocks += after
            self.inline = rest
            return None
        text, self.inline = "".join(self.inline).removeprefix(" "), before
        core = text.strip(" \n\t\xa0" + _BREAK)
        start = text.find(core)
        return text[:start], core, text[start + len(core) :]

    def _emphasis(self, node: LexborNode, mark: str) -> None:
        if parts := self._wrapped(node):
            lead, core, trail = parts
            if _BREAK in core or not core or (self.inline and not lead and self.inline[-1][-1].isalnum()):
                mark = ""  # Markdown would show the marks themselves
            self._add(f"{lead}{mark}{core}{mark}{trail}")

    def _link(self, node: LexborNode, href: str | None, classes: list[str]) -> None:
        if "lightbox" in classes:
            self._add(markdown_writer.link("image", href, self.base, image=True))
        elif "mention" in classes:
            self._children(node)
        elif parts := self._wrapped(node):
            lead, label, trail = parts
            label = label.replace(_BREAK, " ").replace("\n", " ")
            self._add(lead + (label and markdown_writer.link(label, href, self.base)) + trail)

    def _image(self, attributes: dict[str, str | None], classes: list[str]) -> None:
        source = attributes.get("src") or ""
        if "emoji" in classes or "smil" in " ".join(classes) or "/smilies/" in source:
            return
        label = markdown_writer.protect(" ".join((attributes.get("alt") or "").split()))
        self._add(markdown_writer.link(label, source, self.base, image=True))

    def _preview(self, node: LexborNode) -> None:
        """Writes a forum's link preview as the plain link."""
        if anchor := node.css_first("h3 a[href], h4 a[href]") or node.css_first("a[href]"):
            label = markdown_writer.protect(" ".join(anchor.text().split()))
            self._add_block(markdown_writer.link(label, anchor.attributes.get("href"), self.base))

    def _quote(self, node: LexborNode) -> None:
        blocks = self._inner(node)
        text = "\n\n".join(blocks)
        only_code = all(block.startswith("```") for block in blocks)
        self._add_block(text if only_code else markdown_writer.quote(text))

    def _list(self, node: LexborNode, ordered: bool) -> None:
        """Code leaves the list's indentation, so that it can be copied from the Markdown as it stands."""
        start = node.attributes.get("start") or ""
        number = int(start) if start.isdecimal() and len(start) < 7 else 1
        lines: list[str] = []
        for item in node.iter(include_text=True):
            if item.tag in _DROPPED_TAGS:
                continue
            marker = f"{number}. " if ordered else "- "
            indent = " " * len(marker)
            text = (item.text_content or "").strip() if item.tag == "-text" else None
            blocks = self._inner(item) if text is None else [markdown_writer.protect(text)] if text else []
            number += bool(blocks)
            for block in blocks:
                if block.startswith("```") or not indent:
                    self._add_block("\n".join(lines))
                    self._add_block(block)
                    lines, indent = [], ""
                else:
                    gap = "\n" if marker == indent and not block.startswith(("- ", "1. ")) else ""
                    lines.append(gap + marker + block.replace("\n", "\n" + indent))
                    marker = indent
        self._add_block("\n".join(lines))

    def _table(self, node: LexborNode) -> None:
        rows = [[self._one_line(cell) for cell in row.iter() if cell.tag in ("td", "th")] for row in node.css("tr")]
        if rows := [row for row in rows if any(row)]:
            self._add_block(markdown_writer.table(rows))


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    return "hidden" in attributes or "display:none" in (attributes.get("style") or "").replace(" ", "")


def _code_text(node: LexborNode) -> str:
    child = node.child
    if child is not None and child.tag == "code" and child.next is None:
        child = child.child
    if child is not None and (child.tag != "-text" or child.next is not None):
        for line_break in node.css("br"):
            line_break.insert_before("" if _starts_line(line_break.next) else "\n")
        for line in node.css("li, div, p"):
            if not (_starts_line(line.next) or line.css_first("br") or line.text().endswith("\n")):
                line.insert_after("\n")
    return node.text()


def _starts_line(node: LexborNode | None) -> bool:
    return node is not None and node.tag == "-text" and (node.text_content or "").startswith("\n")


def _language(node: LexborNode) -> str:
    for element in (node, node.child, node.parent):
        if element is not None and element.is_element_node:
            named = _LANGUAGE.search(element.attributes.get("class") or "")
            if named and named[1] not in _NO_LANGUAGE:
                return named[1]
    return ""
