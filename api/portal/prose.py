"""Markdown from forums to HTML that is safe in a page: no raw HTML, no script links, no images."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from html import escape, unescape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

_MAX_PARSED = 40_000  # of one text; a longer one is shown as it is
_MAX_PARSED_IN_A_PAGE = 200_000
_MAX_PAGE_LINKS = 100
_PAGE_PATH = re.compile(r"<a [^<>]*+><code>|<code>([^<>\n]{1,200}\.(?:mdx?|rst|adoc|docx|pdf))</code>")
_MAX_HIGHLIGHTED = 3000
_MAX_HIGHLIGHTED_LINE = 300
_LANGUAGES = frozenset(
    {"sh", "bash", "shell", "python", "py", "json", "yaml", "yml", "toml", "ini", "hcl", "terraform", "tf"}
    | {"js", "javascript", "ts", "typescript", "go", "rust", "java", "sql", "dockerfile", "diff", "xml"}
)
# What is copied from a page into a terminal must be what the page showed.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_CLEANER = nh3.Cleaner(
    tags={"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "span", "blockquote", "ul", "ol", "li", "h4", "h5"}
    | {"table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href"}, "ol": {"start"}, "span": {"class"}, "*": set()},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="nofollow noopener noreferrer",
)


class Prose:
    """Renders the texts of one page, and limits how much Markdown is parsed for all of them."""

    def __init__(self, address_of_page: Callable[[str], str | None] = lambda path: None) -> None:
        self._allowance, self._links_left = _MAX_PARSED_IN_A_PAGE, _MAX_PAGE_LINKS
        self._address_of_page = address_of_page

    def __call__(self, markdown: str) -> Markup:
        markdown = visible(markdown)
        if len(markdown) > min(_MAX_PARSED, self._allowance):
            return Markup('<pre class="wrap"><code>{}</code></pre>').format(markdown)
        self._allowance -= len(markdown)
        return Markup(_PAGE_PATH.sub(self._linked, _CLEANER.clean(_parser().render(markdown))))

    def _linked(self, path: re.Match[str]) -> str:
        """A note's link to another page of its folder is stored as that page's path, in code."""
        if not path[1] or self._links_left <= 0:
            return path[0]
        self._links_left -= 1
        address = self._address_of_page(unescape(path[1]))
        if not address:
            return path[0]
        inside_widget = address[address.index("/records/") :]
        return f'<a href="{escape(address)}" data-record="{escape(inside_widget)}">{path[0]}</a>'


def visible(text: str) -> str:
    return _UNSEEN.sub("", text)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "highlight": _highlighted}).enable(["table", "strikethrough"])
    parser.add_render_rule("image", _image_as_link)
    parser.add_render_rule("heading_open", _lesser_heading)
    parser.add_render_rule("heading_close", _lesser_heading)
    return parser


def _image_as_link(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    image = tokens[at]
    return f'<a href="{escape(str(image.attrs["src"]))}">[image: {escape(image.content or "open")}]</a>'


def _lesser_heading(_: Any, tokens: Sequence[Token], at: int, *__: Any) -> str:
    """Demotes a post's heading, so that it ranks below the page's own."""
    tag = "h4" if tokens[at].tag in ("h1", "h2") else "h5"
    return f"<{tag}>" if tokens[at].nesting > 0 else f"</{tag}>\n"


def _highlighted(code: str, language: str, _: str) -> str:
    """Only short code, since a lexer can take long on hostile text. An empty result means plain."""
    if language.lower() not in _LANGUAGES or len(code) > _MAX_HIGHLIGHTED:
        return ""
    if max(map(len, code.split("\n"))) > _MAX_HIGHLIGHTED_LINE:
        return ""
    return str(highlight(code, _lexer(language.lower()), HtmlFormatter(nowrap=True, classprefix="t-")))


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name("yaml" if language == "yml" else language, stripnl=False)
