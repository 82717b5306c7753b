"""Confluence's storage format: XHTML, with macros and links in the `ac:` and `ri:` namespaces."""

import re
from html import escape, unescape
from typing import Any
from urllib.parse import quote_plus

from lxml import etree

# XML knows only five of HTML's entities. Inside CDATA an entity is plain text.
_CDATA_OR_ENTITY = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?:#?\w{1,32};)?", re.DOTALL)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_RENAMED = {"task-list": "ul", "task": "li", "layout-cell": "div", "adf-content": "div"}
_DROPPED = {"parameter", "placeholder", "task-id", "task-uuid", "task-status", "adf-attribute", "adf-fallback"}


def to_html(storage: str, space_url: str | None = None) -> str:
    """Plain HTML. `space_url`, such as `https://wiki.example/display/OPS`, makes links to other pages work."""
    source = _CDATA_OR_ENTITY.sub(lambda found: found[1] or escape(unescape(found[0])), storage)
    parser = etree.XMLParser(recover=True, resolve_entities=False, remove_comments=True, remove_pis=True)
    root = etree.fromstring(f'<page xmlns:ac="ac" xmlns:ri="ri">{_CONTROL.sub("", source)}</page>', parser)
    return _content(root, space_url)


def _content(node: Any, space_url: str | None) -> str:
    if node is None:
        return ""
    return escape(node.text or "") + "".join(_element(it, space_url) + escape(it.tail or "") for it in node)


def _element(node: Any, space_url: str | None) -> str:
    namespace, _, name = str(node.tag).rpartition("}")
    if name == "time":
        return escape(node.get("datetime", ""))
    if not namespace:
        attributes = "".join(f' {key}="{escape(node.get(key))}"' for key in ("href", "src", "start") if node.get(key))
        return f"<{name}{attributes}>{_content(node, space_url)}" + ("" if name in ("br", "hr") else f"</{name}>")
    if name in ("structured-macro", "macro"):
        return _macro(node, space_url)
    if name == "link":
        return _link(node, space_url)
    content = "" if name in _DROPPED else _content(node, space_url)
    return f"<{tag}>{content}</{tag}>" if (tag := _RENAMED.get(name)) else content


def _macro(node: Any, space_url: str | None) -> str:
    """A macro gives its body. One without a body, such as a table of contents, gives nothing."""
    name = node.get("{ac}name")
    given = {it.get("{ac}name"): escape(it.text or "") for it in node.findall("{ac}parameter")}
    title = given.get("title", "")
    if name in ("status", "jira"):
        return title or given.get("key", "")
    if (plain := node.find("{ac}plain-text-body")) is not None:
        if name == "markdown":
            from markdown_it import MarkdownIt

            return str(MarkdownIt().enable("table").render(plain.text or ""))
        language = f' class="language-{given["language"]}"' if given.get("language") else ""
        code = f"<pre><code{language}>{_content(plain, None)}</code></pre>"
        return f"<p>{title}</p>{code}" if title else code
    body = _content(node.find("{ac}rich-text-body"), space_url)
    if not (title and body):
        return body
    # The title of an expand macro or a panel is what a heading would be elsewhere.
    return f"<h5>{title}</h5>{body}" if name in ("expand", "panel") else f"<p><b>{title}</b></p>{body}"


def _link(node: Any, space_url: str | None) -> str:
    target = next(node.iterchildren("{ri}*"), None)
    about = {} if target is None else target.attrib
    page = about.get("{ri}content-title", "")
    label = _content(node, space_url).strip() or escape(page or about.get("{ri}filename", ""))
    if not label and node.find("{ri}user") is not None:
        return "@" + escape(about.get("{ri}username", "user"))
    if not (page and space_url):
        return label
    if space := about.get("{ri}space-key"):
        space_url = f"{space_url.rpartition('/')[0]}/{quote_plus(space)}"
    return f'<a href="{escape(space_url)}/{quote_plus(page)}">{label}</a>'
