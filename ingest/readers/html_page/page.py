"""A parsed page, and the ways of taking text, links and post bodies out of it."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from urllib.parse import parse_qsl, urlencode, urlsplit

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from fixbase.ingest.files.html_weight import check_weight, tags, too_much
from fixbase.ingest.ids import address_id
from fixbase.ingest.readers.service_json import as_int, site_of, web_url

Node = LexborNode


_MAX_LABEL_CHARS = 20_000
_MAX_COPIES = 10  # of the page, in all the posts that are taken from it
_SAVED_FROM = re.compile(r"(?:saved from url=\(\d{4}\)|\burl: |Mirrored from )(https?://\S{1,2000})")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NOT_CONTENT = tags("script style template svg button select textarea form nav iframe")
# What forum software puts inside a post's body although the author did not write it there.
_FURNITURE = re.compile(
    r"(?<![a-z])(?:(?:user|post)?signature|sig|post-?edit|last-?edit|edited-by|edit-?reason|post-notice|user-card"
    r"|user-?info|update-info|post-(?:controls|menu|buttons)|advert|advertisement|adsbygoogle|ad-(?:container|slot)"
    r"|sr-only|visually-?hidden|expand-link|code-?(?:header|title)|block-title|clipboard-container|share-buttons"
    r"|math-jax-(?:preview|display)|quote-citation|question-status)(?![a-z])"
)
_THREAD_PARAMETERS = ("t", "topic", "tid", "threadid", "thread", "showtopic", "topic_id", "id", "qa")
_THREAD_PATH = re.compile(
    r"/(?:t|topics?|threads?|questions?|discussions?|q|d)/(?:[^/]{1,300}\.(\d+)|(\d+)(?:-[^/]{0,300})?)(?:/|$)",
    re.IGNORECASE,
)
_LATER_PAGE = re.compile(r"[/?&;](?:page[-/=]?(?!1\b)|start=)([1-9]\d{0,6})\b", re.IGNORECASE)
_TRACKING = ("utm_", "sid", "phpsessid", "fbclid", "gclid", "hilit", "highlight")


class HtmlPage:
    def __init__(self, content: str, place: str, fetched_from: str | None) -> None:
        check_weight(content)
        self._left_to_copy = _MAX_COPIES * (len(content) + 1000)
        self.place = place
        self.tree = _parsed(content.encode("utf-8", "replace").decode())
        self.root: Node = self.tree.root  # type: ignore[assignment]  # parsing always makes one
        saved_from = _SAVED_FROM.search(content[:5000])
        base = fetched_from or web_url(saved_from and saved_from[1])
        named = (attribute(self.root, "link[rel=canonical]", "href"), self.meta("og:url"), base)
        self.url = next(filter(None, (web_url(link, base) for link in named)), None)

    def meta(self, name: str) -> str:
        return attribute(self.root, f'meta[property="{name}"], meta[name="{name}"]', "content")

    def link(self, target: object) -> str | None:
        return web_url(target, self.url)

    @cached_property
    def number(self) -> int:
        """Which page of a long thread this is, or the offset of its first post; 0 for the first."""
        later = _LATER_PAGE.search(self.url or "")
        return int(later[1]) if later else 0

    @property
    def thread_id(self) -> str | None:
        """The site with the thread's number, or with its whole address where no number stands out."""
        if not self.url:
            return None
        parts = urlsplit(self.url)
        query = {name: value for name, value in parse_qsl(parts.query) if not name.lower().startswith(_TRACKING)}
        in_path = _THREAD_PATH.search(parts.path)
        numbers = [*(in_path.groups() if in_path else ()), *(query.get(name) for name in _THREAD_PARAMETERS)]
        numbers += re.findall(r"/(\d{5,12})/?$", parts.path)
        if number := next((number for number in numbers if number and number.isdigit()), None):
            return f"{site_of(self.url)}:{number}" + (f"/page-{self.number}" if self.number else "")
        path = parts.path.strip("/") + (f"?{urlencode(query)}" if query else "")
        return address_id(site_of(self.url) or "", path) if path else None

    def body(self, node: Node | None, without: Sequence[Node] = ()) -> str:
        """A post's HTML, without the site's furniture or the children in `without`, and with absolute links."""
        if node is None:
            return ""
        dropped = {child.mem_id for child in without}
        kept = (child.html or "" for child in node.iter(include_text=True) if child.mem_id not in dropped)
        source = f"<body>{''.join(kept) if dropped else node.inner_html}"
        self._left_to_copy -= len(source)
        if self._left_to_copy < 0:
            raise too_much(f"its posts lie inside each other more than {_MAX_COPIES} deep")
        copy = _parsed(source).body
        assert copy is not None
        for formula in select(copy, 'script[type^="math/tex"]'):
            formula.replace_with(f"${formula.text()}$")
        unwanted = select(copy, ".codebox > p, span.MathJax, span.MathJax_CHTML, aside.accepted-answer")
        pending = children(copy)
        while pending:
            element = pending.pop()
            if is_furniture(element):
                unwanted.append(element)
            elif element.tag not in ("pre", "code"):
                pending.extend(children(element))
        for element in unwanted:
            element.decompose(recursive=False)
        for selector, name in (("a[href]", "href"), ("img[src]", "src")):
            for element in select(copy, selector):
                if absolute := self.link(element.attributes[name]):
                    element.attrs[name] = absolute
        markup = (copy.inner_html or "").strip()
        return f"<pre>{markup}</pre>" if node.tag == "pre" else markup


def _parsed(content: str) -> LexborHTMLParser:
    """Parses without DOM events, with which many `<option>` elements take quadratic time."""
    return LexborHTMLParser(content, options=LexborDocumentOptions.WO_EVENTS)


def select(node: Node, selector: str) -> list[Node]:
    """Matches in page order, each once: the parser repeats one that fits several alternatives."""
    return list({match.mem_id: match for match in node.css(selector)}.values())


def children(node: Node) -> list[Node]:
    return [child for child in node.iter() if child.is_element_node]


def ancestors(node: Node) -> Iterator[Node]:
    parent = node.parent
    while parent is not None and parent.is_element_node:
        yield parent
        parent = parent.parent


def text_of(node: Node | None, selector: str | None = None) -> str:
    """For titles, names and labels."""
    found = node.css_first(selector) if node is not None and selector else node
    return " ".join(found.text().lstrip()[:_MAX_LABEL_CHARS].split()) if found is not None else ""


def attribute(node: Node, selector: str, name: str) -> str:
    found = node.css_first(selector)
    return (found.attributes.get(name) or "").strip() if found is not None else ""


def has_class(node: Node, name: str) -> bool:
    return name in (node.attributes.get("class") or "").split()


def number_in(text: str) -> int | None:
    """A count as pages print it: 12, −3, 1,204 or 2.1k."""
    found = re.search(r"([-−]?\d{1,9}(?:[.,]\d{1,3})?)(k\b)?", text[:80])
    if not found:
        return None
    if found[2]:
        return round(float(found[1].replace(",", ".").replace("−", "-")) * 1000)
    return as_int(re.sub("[.,]", "", found[1]))


def role_words(node: Node) -> str:
    """What the markup calls an element, in lower case with hyphens, however the site spells its names."""
    attributes = node.attributes
    roles = ("class", "id", "itemprop", "data-role", "data-testid", "data-test-id", "component", "slot")
    return hyphenate(" ".join((attributes.get(name) or "")[:500] for name in roles))


def hyphenate(name: str) -> str:
    return _WORD_START.sub("-", name).lower().replace("_", "-")


def is_furniture(node: Node) -> bool:
    if node.tag in _NOT_CONTENT:
        return True
    # A heading's id is made from the author's own words.
    return node.tag in ("div", "p", "span", "aside", "section", "dl") and bool(_FURNITURE.search(role_words(node)))
