"""Finds the posts of any forum by what repeats: the kind of element that holds the page's prose, each with a byline."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass
from math import sqrt

from fixbase.ingest.files.html_weight import tags
from fixbase.ingest.readers.html_page.elements import ANSWER, Element
from fixbase.ingest.readers.html_page.page import hyphenate, is_furniture

MAX_BYLINE_CLIMB = 8

BODY_TAGS = tags("div article section td dd blockquote p span font pre")
_KIND_ATTRIBUTES = ("itemprop", "data-role", "data-testid", "data-test-id", "component", "slot")
_BODY_NAME = re.compile(
    r"(?:post|message|msg|comment|answer|reply|entry|user|topic|thread|question)-?(?:body|text|content|msg|message)"
    r"|rich-?text|bb-?wrapper|markdown|prose|(?<![a-z-])(?:content|message|text|md)(?![a-z-])"
)
_POST_NAME = re.compile("post|message|topic|thread|question")
REPLY_NAME = re.compile(r"answer|repl(?:y|ies)|comment")


@dataclass
class LaidOutPost:
    body: Element
    frame: Element  # the widest element that holds this post and no other
    header: list[Element]  # in a table the byline may be the row before

    @property
    def author_marks(self) -> int:
        return sum(part.author_marks for part in [self.frame, *self.header]) - self.body.author_marks

    @property
    def date_marks(self) -> int:
        return sum(part.date_marks for part in [self.frame, *self.header]) - self.body.date_marks

    @property
    def has_byline(self) -> bool:
        return bool(self.author_marks or self.date_marks or self.inner_chrome)

    @property
    def inner_chrome(self) -> list[Element]:
        """Where the byline stands inside the body, it and the buttons beside it: "- Ann, 4 May | Flag | Reply"."""
        parts = [child for child in self.body.children if child.roles.strip() and not child.prose]
        cards = [part for part in parts if part.author_marks and is_furniture(part.node) and "sig" not in part.roles]
        signed = any(part.author_marks and part.date_marks and not part.is_aside for part in parts)
        is_only_byline = signed and not self.date_marks and self.body.prose > 0
        return [part for part in parts if part.chrome] if is_only_byline else cards

    @property
    def roles(self) -> str:
        """What the markup calls the elements from the body up to the frame."""
        names = []
        element: Element | None = self.body
        while element and self.frame.holds(element):
            names.append(element.roles)
            element = element.parent
        return " ".join(names)

    @property
    def is_answer(self) -> bool:
        return bool(ANSWER.search(self.roles))


def like_posts(elements: list[Element], after: LaidOutPost | None = None) -> list[LaidOutPost]:
    """The posts that are marked up alike, in order. With `after`, the replies that follow that post."""
    kinds: dict[str, list[Element]] = defaultdict(list)
    for element in elements[after.body.end :] if after else elements:
        if (element.node.tag in BODY_TAGS or "-" in (element.node.tag or "")) and not (
            element.is_aside or element.is_comment
        ):
            for kind in _kinds(element):
                members = kinds[kind]
                if not (members and members[-1].holds(element)):
                    members.append(element)
    best, best_score = [], 0.0
    # Framing is the costly step, so it is tried only while a kind could still win.
    for promise, kind in sorted(((_promise(kind, kinds[kind]), kind) for kind in kinds), reverse=True)[:50]:
        if promise <= best_score:
            break
        bodies = _with_text(_alike(kinds[kind]))
        posts = framed([after.body, *bodies])[1:] if after else framed(bodies)
        signed = [post for post in posts if post.has_byline]
        if after:
            signed = [post for post in signed if post.author_marks and REPLY_NAME.search(post.roles)]
        elif len(posts) == 1 and not _POST_NAME.search(hyphenate(kind)):
            signed = [post for post in signed if post.author_marks and _is_named_post(kind, post)]
        score = _promise(kind, [post.body for post in signed]) * len(signed) / max(len(posts), 1)
        if score > best_score:
            best, best_score = signed, score
    return _narrowed(best, kinds)


def _is_named_post(kind: str, post: LaidOutPost) -> bool:
    """A lone reply, such as `div.text` in a `div.comment`."""
    return ">" not in kind and bool(REPLY_NAME.search(post.roles))


def _kinds(element: Element) -> set[str]:
    """The selectors that could group an element with its like: `div.post` and `div#p` for `<div class=post id=p12>`."""
    attributes, tag, parent = element.node.attributes, element.node.tag, element.parent
    kinds = {f"{tag}.{name}" for name in (attributes.get("class") or "").split()[:12]}
    kinds |= {f"{tag}[{name}={attributes[name]}]" for name in _KIND_ATTRIBUTES if attributes.get(name)}
    if re.search(r"\d", identifier := (attributes.get("id") or "")[:100]):
        kinds.add(f"{tag}#{re.sub('[0-9]+', '', identifier)}")
    if not kinds and parent and tag not in ("p", "span"):
        kinds.add(f"{parent.node.tag} {re.sub('[0-9]+', '', parent.roles).strip()} > {tag}")
    return kinds


def _alike(members: list[Element]) -> list[Element]:
    """Drops elements that share only a styling class with the rest: "box ad" among several "box post"."""
    classes = [frozenset((element.node.attributes.get("class") or "").split()) for element in members]
    usual = Counter(classes).most_common(1)[0][0]
    shares = [len(own & usual) / min(len(own), len(usual)) if own and usual else 1 for own in classes]
    return [element for element, share in zip(members, shares, strict=True) if share > 0.5]


def _with_text(members: list[Element]) -> list[Element]:
    """A post as short as "Thanks!" counts if it stands where the longer ones do, unlike a column's heading "Posts"."""
    places = {place for each in members if each.prose for place in _places(each)}
    return [each for each in members if each.prose or ((each.chrome or each.children) and places & _places(each))]


def _places(element: Element) -> set[str]:
    """Where an element stands: the words by which the markup names its parent, or else its depth."""
    return set(re.sub(r"\d+", "", element.parent.roles if element.parent else "").split()) or {str(element.depth)}


def _promise(kind: str, members: list[Element]) -> float:
    """Scores elements as the page's posts, by their prose. The square root makes many posts beat one wrapper of all.

    A text that comes again, such as "Log in to reply" under each post, counts once.
    """
    named = 1.3 if _BODY_NAME.search(hyphenate(kind)) and ">" not in kind else 1.0
    distinct = {(each.prose, each.chrome, each.end - each.start, each.own_text): each for each in members}
    return named * sum(
        sqrt(each.prose * each.purity) * (0.7 if each.author_marks and each.date_marks else 1)
        for each in distinct.values()
    )


def _narrowed(posts: list[LaidOutPost], kinds: dict[str, list[Element]]) -> list[LaidOutPost]:
    """If an element of one kind holds all the prose of each post, those are the bodies, without the user's panel."""
    bodies = [post.body for post in posts]
    starts = [body.start for body in bodies]
    least = sum(body.chrome for body in bodies)
    best = None
    for kind, members in kinds.items() if len(posts) > 1 else ():
        if ">" in kind or len(members) < len(posts):
            continue
        inside = [each for each in members if (at := bisect_left(starts, each.start)) and bodies[at - 1].holds(each)]
        chrome = sum(each.chrome for each in inside)
        if len(inside) == len(posts) and chrome < least and all(map(_is_core, inside, bodies)):
            best, least = inside, chrome
    return framed(best) if best else posts


def _is_core(inner: Element, body: Element) -> bool:
    between = inner.parent
    while between and between is not body and not between.own_text:
        between = between.parent
    return between is body and not body.own_text and inner.prose == body.prose and inner.node.tag not in ("pre", "p")


def framed(bodies: list[Element]) -> list[LaidOutPost]:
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
    position = bisect_left(siblings, frame.start, key=lambda element: element.start)
    for sibling in reversed(siblings[max(position - 2, 0) : position]):
        if (previous and sibling.holds(previous)) or sibling.prose > 100:
            break
        header.append(sibling)
    return header
