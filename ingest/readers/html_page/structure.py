"""Finds the posts of any forum by what repeats: the kind of element that holds the page's prose, each with a byline."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import sqrt

from fixbase.ingest.files.html_weight import tags
from fixbase.ingest.readers.html_page.page import HtmlPage, Node, hyphenate, is_furniture, role_words

MAX_LABEL = 24  # characters; shorter text that stands alone is a label, not prose
MAX_BYLINE_CLIMB = 8

_HIDDEN_TAGS = tags("head script style template svg select textarea nav iframe")
_INLINE_TAGS = tags("a abbr b bdi big br code em font i img kbd mark s small span strong sub sup tt u")
_WRITING_TAGS = tags("p pre li blockquote")
_BODY_TAGS = tags("div article section td dd blockquote p span font pre")
_KIND_ATTRIBUTES = ("itemprop", "data-role", "data-testid", "data-test-id", "component", "slot")
_BODY_NAME = re.compile(
    r"(?:post|message|msg|comment|answer|reply|entry|user|topic|thread|question)-?(?:body|text|content|msg|message)"
    r"|rich-?text|bb-?wrapper|markdown|prose|(?<![a-z-])(?:content|message|text|md)(?![a-z-])"
)
_ASIDE = re.compile(
    r"(?<![a-z-])(?:sidebar|related|similar|recommended|cookie|footer)(?:-(?:[a-z]+s|banner))?(?![a-z-])"
)
_COMMENT = re.compile(r"(?<![a-z-])comments?(?![a-z-])")
_ANSWER = re.compile(r"(?<![a-z-])answer(?:-item|-row)?(?![a-z-])")
_REPLY = re.compile(r"answer|repl(?:y|ies)|comment")
_PROFILE = re.compile(
    r"/(?:u|users?|members?|profiles?|people|author)/[^/]|member(?:list)?\.php|profile|user\?|showuser"
)
_AUTHOR = re.compile(r"user-?name|author|poster|nickname|(?<![a-z])(?:user|name|creator|postleft)(?![a-z])")
_DATE = re.compile(
    r"\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\b\d\d?:\d\d\b|\w ago\b|\b\w{3,9}\.? \d\d?, \d{4}"
    r"|\b\d\d? \w{3,9}\.?,? \d{4}"
)


@dataclass(eq=False)
class Element:
    """An element, with totals over everything inside it."""

    node: Node
    parent: "Element | None"
    roles: str
    start: int
    end: int = 0
    own_text: str = ""
    in_link: bool = False
    in_writing: bool = False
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
        return bool(_PROFILE.search(link[:300]) if link else _AUTHOR.search(self.roles))

    @property
    def gives_date(self) -> bool:
        return "datetime" in self.node.attributes or (len(self.own_text) < 80 and bool(_DATE.search(self.own_text)))


@dataclass
class LaidOutPost:
    body: Element
    frame: Element  # the widest element that holds this post and no other
    header: list[Element]  # in a table the byline may be the row before

    @property
    def has_byline(self) -> bool:
        marks = sum(part.author_marks + part.date_marks for part in [self.frame, *self.header])
        return marks > self.body.author_marks + self.body.date_marks or _holds_user_card(self.body)

    @property
    def is_answer(self) -> bool:
        block: Element | None = self.body
        while block and self.frame.holds(block):
            if _ANSWER.search(block.roles):
                return True
            block = block.parent
        return False


class Layout:
    def __init__(self, page: HtmlPage) -> None:
        self.blocks = _blocks(page.root)
        self.is_qa = any(_ANSWER.search(block.roles) and block.node.tag != "a" for block in self.blocks)
        self._measure()

    def posts(self) -> list[LaidOutPost]:
        """The page's posts in order, or none if nothing looks like one."""
        kinds: dict[str, list[Element]] = defaultdict(list)
        for block in self.blocks:
            if block.node.tag in _BODY_TAGS or "-" in (block.node.tag or ""):
                for kind in _kinds(block):
                    members = kinds[kind]
                    if not (members and members[-1].holds(block)):
                        members.append(block)
        best, best_score = [], 0.0
        # Framing is the costly step, so it is tried only while a kind could still win.
        for promise, kind in sorted(((_promise(kind, kinds[kind]), kind) for kind in kinds), reverse=True)[:50]:
            if promise <= best_score:
                break
            posts = _framed([block for block in _alike(kinds[kind]) if block.prose or block.node.css_first("a, img")])
            signed = [post for post in posts if post.has_byline]
            if len(posts) == 1 and not re.search("post|message|topic|thread|question", hyphenate(kind)):
                continue
            score = _promise(kind, [post.body for post in signed]) * len(signed) / max(len(posts), 1)
            if score > best_score:
                best, best_score = signed, score
        return self._with_question(best)

    def _measure(self) -> None:
        """Sort text into prose and chrome, and total both up the tree."""
        repeats = Counter(block.own_text for block in self.blocks)
        muted: set[Element] = set()
        for block in self.blocks:
            is_comment = self.is_qa and _COMMENT.search(block.roles) and not _ANSWER.search(block.roles)
            if block.parent in muted or is_comment or _is_aside(block):
                muted.add(block)
            size = len(block.own_text)
            is_label = size <= MAX_LABEL or (repeats[block.own_text] > 2 and size < 200) or block.gives_date
            if block in muted or (not block.in_writing and (block.in_link or is_label)):
                block.chrome = min(size, 60) if block in muted else size
            else:
                block.prose = size
            block.author_marks, block.date_marks = block.names_author, block.gives_date
        for block in reversed(self.blocks):
            if parent := block.parent:
                parent.prose += block.prose
                parent.chrome += block.chrome
                parent.author_marks += block.author_marks
                parent.date_marks += block.date_marks

    def _with_question(self, posts: list[LaidOutPost]) -> list[LaidOutPost]:
        """Some sites mark the question up differently from its replies."""
        heading = next((block for block in self.blocks if block.node.tag == "h1"), None)
        if not posts or heading is None or not _REPLY.search(f"{posts[0].frame.roles} {posts[0].body.roles}"):
            return posts
        between = self.blocks[heading.end : posts[0].frame.start]
        whole = [block for block in between if block.end <= posts[0].frame.start and block.node.tag in _BODY_TAGS]
        question = max(reversed(whole), key=lambda block: block.prose * block.purity, default=None)
        if question is None or question.prose < 40:
            return posts
        return _framed([question, *(post.body for post in posts)])


def _blocks(root: Node) -> list[Element]:
    """The visible elements in page order."""
    blocks: list[Element] = []
    pending: list[tuple[Node, Element | None]] = [(root, None)]
    while pending:
        node, parent = pending.pop()
        inside = list(node.iter(include_text=True))
        block = Element(node, parent, role_words(node), len(blocks), len(blocks) + 1)
        block.own_text = " ".join(" ".join(child.text() for child in inside if child.is_text_node).split())
        if parent:
            parent.children.append(block)
            block.in_link = parent.in_link or node.tag in ("a", "button")
            in_sentence = node.tag in _INLINE_TAGS and len(parent.own_text) > MAX_LABEL and not parent.gives_date
            is_writing = node.tag in _WRITING_TAGS and not block.roles.strip() and (block.own_text or node.tag != "li")
            block.in_writing = (
                parent.in_writing or in_sentence or node.tag == "pre" or bool(is_writing and _is_leaf(node))
            )
        blocks.append(block)
        elements = (child for child in reversed(inside) if child.is_element_node and child.tag not in _HIDDEN_TAGS)
        pending.extend((child, block) for child in elements)
    for block in reversed(blocks):
        if block.parent:
            block.parent.end = max(block.parent.end, block.end)
    return blocks


def _is_leaf(node: Node) -> bool:
    return all(child.tag in _INLINE_TAGS or child.tag == "p" for child in node.iter() if child.is_element_node)


def _is_aside(block: Element) -> bool:
    if block.node.tag in ("html", "body", "main", "form"):
        return False
    return block.node.tag in ("footer", "h1") or is_furniture(block.node) or bool(_ASIDE.search(block.roles))


def _holds_user_card(body: Element) -> bool:
    return any(child.author_marks and is_furniture(child.node) for child in body.children)


def _kinds(block: Element) -> set[str]:
    """The selectors that could group an element with its like: `div.post` and `div#p` for `<div class="post"
    id="p12">`."""
    attributes, tag = block.node.attributes, block.node.tag
    kinds = {f"{tag}.{name}" for name in (attributes.get("class") or "").split()[:12]}
    kinds |= {f"{tag}[{name}={attributes[name]}]" for name in _KIND_ATTRIBUTES if attributes.get(name)}
    if re.search(r"\d", identifier := (attributes.get("id") or "")[:100]):
        kinds.add(f"{tag}#{re.sub('[0-9]+', '', identifier)}")
    if not kinds and block.parent and tag not in ("p", "span"):
        kinds.add(f"{block.parent.node.tag} {re.sub('[0-9]+', '', block.parent.roles).strip()} > {tag}")
    return kinds


def _alike(members: list[Element]) -> list[Element]:
    """Drops elements that share only a styling class with the rest: "box ad" among several "box post"."""
    classes = [frozenset((block.node.attributes.get("class") or "").split()) for block in members]
    usual = Counter(classes).most_common(1)[0][0]
    shares = [len(own & usual) / min(len(own), len(usual)) if own and usual else 1 for own in classes]
    return [block for block, share in zip(members, shares, strict=True) if share > 0.5]


def _promise(kind: str, members: list[Element]) -> float:
    """Scores elements as the page's posts, by their prose. The square root makes many posts beat one wrapper of them
    all."""
    named = 1.3 if _BODY_NAME.search(hyphenate(kind)) and ">" not in kind else 1.0
    return named * sum(sqrt(block.prose) * sqrt(block.purity) for block in members)


def _framed(bodies: list[Element]) -> list[LaidOutPost]:
    posts: list[LaidOutPost] = []
    for index, body in enumerate(bodies):
        neighbours = [other for other in bodies[max(index - 1, 0) : index + 2] if other is not body]
        frame = body
        for _ in range(MAX_BYLINE_CLIMB):
            parent = frame.parent
            if parent is None or parent.node.tag == "body" or any(parent.holds(other) for other in neighbours):
                break
            frame = parent
        posts.append(LaidOutPost(body, frame, _header(frame, posts[-1].frame if posts else None)))
    return posts


def _header(frame: Element, previous: Element | None) -> list[Element]:
    """The few siblings just before a post that hold no prose."""
    header: list[Element] = []
    if frame.parent is None:
        return header
    siblings = frame.parent.children
    position = bisect_left(siblings, frame.start, key=lambda block: block.start)
    for sibling in reversed(siblings[max(position - 2, 0) : position]):
        if (previous and sibling.holds(previous)) or sibling.prose > 100:
            break
        header.append(sibling)
    return header
