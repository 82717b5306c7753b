"""Atlassian Document Format, the JSON tree in which Jira Cloud and Confluence Cloud give rich text."""

from datetime import UTC, datetime
from html import escape
from typing import Any

from fixbase.ingest.readers.service_json import Json, as_int, as_object, as_objects, as_text, walk, web_url

MAX_DEPTH = 50
_LAST_SECOND = 2**35
_TAGS = {
    "paragraph": "p",
    "blockquote": "blockquote",
    "bulletList": "ul",
    "orderedList": "ol",
    "listItem": "li",
    "taskList": "ul",
    "taskItem": "li",
    "blockTaskItem": "li",
    "decisionList": "ul",
    "decisionItem": "li",
    "blockCard": "p",
    "embedCard": "p",
    "caption": "p",
    "table": "table",
    "tableRow": "tr",
    "tableHeader": "th",
    "tableCell": "td",
    "code": "code",
    "strong": "strong",
    "em": "em",
    "strike": "del",
}
_LEAVES = {"hardBreak": "<br>", "rule": "<hr>", "placeholder": ""}


def to_html(node: Any, depth: int = 0) -> str:
    """A node of an unknown type gives the text inside it. A plain string gives itself."""
    if not isinstance(node, dict):
        return escape(as_text(node)).replace("\n", "<br>")
    kind, attributes = as_text(node.get("type")), as_object(node.get("attrs"))
    if kind in _LEAVES:
        return _LEAVES[kind]
    if kind == "codeBlock" or depth > MAX_DEPTH:
        code = "".join(as_text(leaf["text"]) for leaf in walk(node, lambda value: "text" in value))
        language = escape(as_text(attributes.get("language")))
        marker = f' class="language-{language}"' if language else ""
        return f"<pre><code{marker}>{escape(code)}</code></pre>"
    content = escape(as_text(node.get("text") or attributes.get("text") or attributes.get("url")) or _date(attributes))
    content += "".join(to_html(child, depth + 1) for child in as_objects(node.get("content")))
    if kind == "heading":
        level = min(max(as_int(attributes.get("level")) or 3, 1), 6)
        return f"<h{level}>{content}</h{level}>"
    if title := as_text(attributes.get("title")):  # of an expandable section
        return f"<h5>{escape(title)}</h5>{content}"
    for mark in [*as_objects(node.get("marks"))[: len(_TAGS)], node]:
        if tag := _TAGS.get(as_text(mark.get("type"))):
            content = f"<{tag}>{content}</{tag}>"
        elif link := web_url(as_object(mark.get("attrs")).get("href")):
            content = f'<a href="{escape(link)}">{content}</a>'
    return content


def _date(attributes: Json) -> str:
    second = (as_int(attributes.get("timestamp")) or 0) // 1000
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%d}" if 0 < second < _LAST_SECOND else ""
