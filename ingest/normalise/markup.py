"""Any source format to Markdown."""

import html_to_markdown


def to_markdown(text: str, format: str | None = None) -> str:
    return (html_to_markdown.convert(text).content or "").strip() if format == "html" else text.strip()
