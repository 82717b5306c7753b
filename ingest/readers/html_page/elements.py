"""A page's elements, each with how much of its text is prose and how much is chrome: the site's labels and links."""

import re
from collections import Counter
from dataclasses import dataclass, field

from fixbase.ingest.files.html_weight import tags
from fixbase.ingest.readers.html_page.page import Node, is_furniture, role_words

MAX_LABEL = 24  # characters; shorter text that stands alone is a label, not prose
_MAX_BYLINE = 200

_HIDDEN_TAGS = tags("head script style template svg select textarea nav iframe")
_INLINE_TAGS = tags("a abbr b bdi big br code em font i img kbd mark s small span strong sub sup time tt u")
_WRITING_TAGS = tags("p pre li blockquote")
_ASIDE = re.compile(
    r"(?<![a-z-])(?:sidebar|related|similar|recommended|cookie|footer)(?:-(?:[a-z]+s|banner))?(?![a-z-])"
)
_COMMENT = re.compile(r"(?<![a-z-])comments?(?![a-z-])")
ANSWER = re.compile(r"(?<![a-z-])answer(?:-item|-row|-card)?(?![a-z-])")
_PROFILE = re.compile(
    r"/(?:u|users?|members?|profiles?|people|author)/[^/]|member(?:list)?\.php|profile|user\?|showuser|/@\w|\bu(?:ser)?id[-=]"
)
_AUTHOR = re.compile(r"user-?name|author|poster|nickname|(?<![a-z])(?:user|u?name|creator|postleft)(?![a-z])")
_DATE = re.compile(
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\b\d\d?:\d\d(?:[ap]m)?\b|\w ago\b"
    r"|\b\w{3,9}\.? \d\d?(?:st|nd|rd|th)?, \d{4}|\b\d\d? \w{3,9}\.?,? \d{4}"
)
_SUBJECT_PREFIX = re.compile(r"^(?:\w{1,10} ?[:：] ?)?")


@dataclass(eq=False)
class Element:
    """The counts are totals over everything inside it."""

    node: Node
    parent: "Element | None"
    roles: str
    start: int
    end: int = 0
    depth: int = 0
    own_text: str = ""
    in_link: bool = False
    in_writing: bool = False  # in a paragraph, where short text and links are the writer's too
    is_aside: bool = False  # in a sidebar, a signature or the like
    is_comment: bool = False  # in a comment, on a page that has answers as well
    is_title: bool = False
    prose: int = 0
    chrome: int = 0
    author_marks: int = 0
    date_marks: int = 0
    children: list["Element"] = field(default_factory=list)

    def holds(self, other: "Element") -> bool:
        return self.start <= other.start < self.end

    @property
    def purity(self) -> float:
        return self.prose / (self.prose + 3 * self.chrome + 1)

    @property
    def names_author(self) -> bool:
        link = self.node.attributes.get("href") if self.node.tag == "a" else None
        if link:
            return bool(_PROFILE.search(link[:300]) or ("author" in self.roles and not link.startswith("#")))
        return bool(_AUTHOR.search(self.roles))

    @property
    def gives_date(self) -> bool:
        return "datetime" in self.node.attributes or (len(self.own_text) < 80 and bool(_DATE.search(self.own_text)))


def elements_of(root: Node, title: str) -> list[Element]:
    """The visible elements in page order."""
    elements = _walk(root)
    has_answers = any(ANSWER.search(each.roles) and each.node.tag != "a" for each in elements)
    for each in elements:
        each.author_marks, each.date_marks = each.names_author, each.gives_date
    # Numbers are masked, so that "Posts: 12 Joined: 2019" repeats from one member's panel to the next.
    masked = [re.sub(r"\d+", "0", each.own_text[:_MAX_BYLINE]) for each in elements]
    repeats, masked_repeats = Counter(each.own_text for each in elements), Counter(masked)
    in_byline: set[Element] = set()
    for each, form in zip(elements, masked, strict=True):
        parent, size = each.parent, len(each.own_text)
        each.is_aside = bool(parent and parent.is_aside) or _is_aside(each)
        each.is_comment = bool(parent and parent.is_comment) or (
            has_answers and bool(_COMMENT.search(each.roles)) and not ANSWER.search(each.roles)
        )
        each.is_title = bool(title) and title in (each.own_text, _SUBJECT_PREFIX.sub("", each.own_text))
        if parent in in_byline or _is_byline(each):
            in_byline.add(each)
        is_stock = repeats[each.own_text] > 2 or (masked_repeats[form] > 1 and form.count(": ") > 1)
        is_label = size <= MAX_LABEL or (is_stock and size < _MAX_BYLINE) or each.gives_date or each.is_title
        if each.is_aside or each.is_comment:
            each.chrome = min(size, 60)
        elif each in in_byline or (not each.in_writing and (each.in_link or is_label)):
            each.chrome = size
        else:
            each.prose = size
    for each in reversed(elements):
        if parent := each.parent:
            parent.prose += each.prose
            parent.chrome += each.chrome
            parent.author_marks += each.author_marks
            parent.date_marks += each.date_marks
    return elements


def _walk(root: Node) -> list[Element]:
    elements: list[Element] = []
    pending: list[tuple[Node, Element | None]] = [(root, None)]
    while pending:
        node, parent = pending.pop()
        inside = list(node.iter(include_text=True))
        each = Element(node, parent, role_words(node), len(elements), len(elements) + 1)
        each.own_text = " ".join(" ".join(child.text() for child in inside if child.is_text_node).split())
        if parent:
            parent.children.append(each)
            each.depth = parent.depth + 1
            each.in_link = parent.in_link or node.tag in ("a", "button")
            in_sentence = node.tag in _INLINE_TAGS and len(parent.own_text) > MAX_LABEL and not parent.gives_date
            is_writing = node.tag in _WRITING_TAGS and not each.roles.strip() and (each.own_text or node.tag != "li")
            each.in_writing = (
                parent.in_writing or in_sentence or node.tag == "pre" or bool(is_writing and _is_leaf(node))
            )
        elements.append(each)
        visible = (child for child in reversed(inside) if child.is_element_node and child.tag not in _HIDDEN_TAGS)
        pending.extend((child, each) for child in visible)
    for each in reversed(elements):
        if each.parent:
            each.parent.end = max(each.parent.end, each.end)
    return elements


def _is_leaf(node: Node) -> bool:
    return all(child.tag in _INLINE_TAGS or child.tag == "p" for child in node.iter() if child.is_element_node)


def _is_aside(element: Element) -> bool:
    if element.node.tag in ("html", "body", "main", "form"):
        return False
    return element.node.tag in ("footer", "h1") or is_furniture(element.node) or bool(_ASIDE.search(element.roles))


def _is_byline(element: Element) -> bool:
    """A line with a profile's link and a date in it is the site's: "This topic was last updated by Ann 2 days ago"."""
    parts = [element, *element.children]
    return (
        0 < len(element.own_text) < _MAX_BYLINE
        and all(part.node.tag in _INLINE_TAGS and part.node.tag != "br" for part in element.children)
        and any(part.author_marks and part.node.tag == "a" for part in parts)
        and any(part.date_marks for part in parts)
    )
