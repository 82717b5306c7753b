"""Who wrote a post that was found by the page's layout, when, and how it was received."""

import re
from collections.abc import Iterator

from fixbase.ingest.readers.html_page.page import HtmlPage, has_class, is_furniture, number_in, text_of
from fixbase.ingest.readers.html_page.schema_org import Posts
from fixbase.ingest.readers.html_page.structure import Element, LaidOutPost, Layout
from fixbase.ingest.threads import Answer

MAX_NAME = 50
_ACCEPTED = re.compile(
    r"(?<![a-z])(?:accepted-(?:answer|solution)|(?:best|chosen|correct)-?answer|answer-accepted|(?:is|qa)-?accepted"
    r"|message--solution|is-?solution|solved|a-list-item-selected)(?![a-z])"
)
_ACCEPTED_LABEL = re.compile(r"(?:best|accepted|correct) (?:answer|solution)|marked as (?:the )?(?:solution|answer)")
_VOTES = re.compile(r"vote-?(?:count|number|score)|(?:like|kudos?)s?-count|(?<![a-z-])(?:score|votes)(?![a-z-])")
_POINTS = re.compile(r"[-−]?[\d.,]{1,9}k? (?:points?|votes?|likes?|kudos)")
_EDITED = re.compile(r"(?:last )?(?:edited|updated|modified)\b", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?")


def reading(page: HtmlPage) -> Posts | None:
    layout = Layout(page)
    found = layout.posts()
    posts = [_describe(page, layout, post) for post in found]
    _link_replies(found[1:], posts[1:])
    # A solution may be shown twice: under the question, and in its place.
    distinct: dict[tuple[str | None, str], Answer] = {}
    for post in posts:
        kept = distinct.setdefault((post.author, post.body), post)
        kept.accepted = kept.accepted or post.accepted
    if not distinct:
        return None
    return Posts(list(distinct.values()), is_qa=layout.is_qa and all(post.is_answer for post in found[1:]))


def _link_replies(found: list[LaidOutPost], answers: list[Answer]) -> None:
    """Sets `reply_to` where replies nest, as in a `div.comment` inside another `div.comment`."""
    holders: list[tuple[Element, Answer]] = []
    for post, answer in zip(found, answers, strict=True):
        while holders and not holders[-1][0].holds(post.body):
            holders.pop()
        if holders and _is_nested(post.body, holders[-1][0]):
            holder, parent = holders[-1]
            answer.reply_to = parent.id = parent.id or holder.node.id or f"post-{holder.start}"
        if post.frame.parent and not (holders and holders[-1][0] is post.frame.parent):
            holders.append((post.frame.parent, answer))


def _is_nested(body: Element, holder: Element) -> bool:
    kind = (holder.node.attributes.get("class") or "").split()[:1]
    inner = body.parent
    while kind and inner and inner is not holder:
        if has_class(inner.node, kind[0]):
            return True
        inner = inner.parent
    return False


def _surroundings(layout: Layout, post: LaidOutPost) -> Iterator[Element]:
    """The elements of a post other than what its author wrote, the nearest first."""
    for child in post.body.children:
        if is_furniture(child.node) and "sig" not in child.roles:
            yield from layout.blocks[child.start : child.end]
    inner = post.body
    while inner is not post.frame and (outer := inner.parent):
        yield from layout.blocks[outer.start : inner.start]
        yield from layout.blocks[inner.end : outer.end]
        inner = outer
    for part in post.header:
        yield from layout.blocks[part.start : part.end]


def _describe(page: HtmlPage, layout: Layout, post: LaidOutPost) -> Answer:
    around = list(_surroundings(layout, post))
    author, profile = _author(_without_editors(around, post))
    anchors = (block.node.id for block in around if block.holds(post.body))
    anchor = next((name for name in reversed(list(anchors)) if name and re.search(r"\d", name)), None)
    return Answer(
        id=anchor,
        body=page.body(post.body.node),
        author=author,
        author_url=page.link(profile),
        url=page.link(anchor and f"#{anchor}"),
        score=_score(around),
        created=_created(around),
        accepted=any(_marks_accepted(block, post) for block in [post.body, *around]),
    )


def _without_editors(around: list[Element], post: LaidOutPost) -> list[Element]:
    """Q&A sites show the last editor's card beside the author's."""
    editors: set[Element] = set()
    for label in [block for block in around if _EDITED.match(block.own_text)][:3]:
        card = label
        while not card.author_marks and card.parent and not card.parent.holds(post.body):
            card = card.parent
        editors.update(block for block in around if card.holds(block))
    others = [block for block in around if block not in editors]
    return others if _author(others)[1] else around


def _author(around: list[Element]) -> tuple[str | None, str | None]:
    named = [block for block in around if block.names_author and not re.search("reaction|like|thank", block.roles)]
    named = [block for block in named if block.node.tag != "h1" and not block.node.css_first("h1")]
    for block in named:
        name = text_of(block.node) if block.node.tag == "a" else ""
        # An avatar may show an initial, and a link to a profile may show the number of posts.
        if 1 < len(name) <= MAX_NAME and "avatar" not in block.roles and not re.fullmatch(r"[\d.,]{1,6}k?", name):
            return name, re.sub(r"[&?]sid=\w+", "", block.node.attributes.get("href") or "")
    for block in named:
        name = block.own_text or text_of(block.node, "strong, b, dt, a, span")
        if 1 < len(name) <= MAX_NAME and not block.gives_date and not name.startswith("#"):
            return name, None
    return None, None


def _score(around: list[Element]) -> int | None:
    counts = (block for block in around if _VOTES.search(block.roles) or _POINTS.fullmatch(block.own_text))
    return next((score for block in counts if (score := number_in(block.own_text)) is not None), None)


def _created(around: list[Element]) -> str | None:
    """Only a date in ISO form: 01/02/2024 could be either of two days."""
    for block in around:
        if stamp := block.node.attributes.get("datetime"):
            return stamp
        if "join" not in block.roles and (found := _ISO_DATE.match(block.own_text)):
            return found[0].replace(" ", "T")
    return None


def _marks_accepted(block: Element, post: LaidOutPost) -> bool:
    """Whether an element marks the post as accepted. A label "Best answer" does; a button with those words does not."""
    if block.holds(post.body):
        return bool(_ACCEPTED.search(block.roles)) and not re.search("(?:not|un)-?(?:accepted|solved)", block.roles)
    return bool(_ACCEPTED_LABEL.fullmatch(block.own_text.lower())) and (
        not block.in_link or block.own_text.lower().startswith("marked")
    )
