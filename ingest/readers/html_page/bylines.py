"""Who wrote a post that was found by the page's layout, when, and how it was received."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

from fixbase.ingest.readers.html_page.elements import ANSWER, Element, elements_of
from fixbase.ingest.readers.html_page.opening import all_posts, is_title_only
from fixbase.ingest.readers.html_page.page import HtmlPage, has_class, is_furniture, number_in, text_of
from fixbase.ingest.readers.html_page.schema_org import Posts
from fixbase.ingest.readers.html_page.structure import LaidOutPost
from fixbase.ingest.threads import Answer

MAX_NAME = 50
_LEAST_PASSAGE = 50
_ACCEPTED = re.compile(
    r"(?<![a-z])(?:accepted-(?:answer|solution)|(?:best|chosen|correct)-?(?:answer|text|content|reply)|answer-accepted|(?:is|qa)-?accepted"
    r"|message--solution|is-?solution|solved|a-list-item-selected)(?![a-z])"
)
_ACCEPTED_LABEL = re.compile(r"(?:best|accepted|correct) (?:answer|solution)|marked as (?:the )?(?:solution|answer)")
_VOTES = re.compile(r"vote-?(?:count|number|score)|(?:like|kudos?)s?-count|(?<![a-z-])(?:score|votes)(?![a-z-])")
_POINTS = re.compile(r"[-−]?[\d.,]{1,9}k? (?:points?|votes?|likes?|kudos)")
_EDITED = re.compile(r"(?:last )?(?:edited|updated|modified)\b", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?")


def reading(page: HtmlPage, title: str) -> Posts | None:
    elements = elements_of(page.root, title)
    found = all_posts(elements)
    if not found:
        return None
    around = [list(_surroundings(elements, post)) for post in found]
    posts = [_describe(page, post, parts) for post, parts in zip(found, around, strict=True)]
    _name_by_plain_links(page, posts, around)
    replies = found
    if is_title_only(elements, found):
        posts.insert(0, Answer())
    else:
        replies = found[1:]
    _link_replies(replies, posts[1:])
    # A solution may be shown twice: under the question, and in its place.
    distinct: dict[tuple[str | None, str], Answer] = {}
    for post in posts:
        kept = distinct.setdefault((post.author, post.body), post)
        kept.accepted = kept.accepted or post.accepted
    has_answers = any(ANSWER.search(each.roles) and each.node.tag != "a" for each in elements)
    # Where the first post is called an answer too, the word only names a style.
    is_qa = has_answers and all(post.is_answer for post in replies) and (replies is found or not found[0].is_answer)
    return Posts(list(distinct.values()), is_qa=is_qa, left_out=_left_out(elements, found, from_title=replies is found))


def _left_out(elements: list[Element], posts: list[LaidOutPost], *, from_title: bool) -> list[str]:
    """Comments, and other passages between the posts. Signatures and lines that the page repeats do not count."""
    bodies = {post.body for post in posts}
    counts = Counter(each.own_text for each in elements)
    passages = []
    at, last = posts[0].body.start, posts[-1]
    if from_title:
        at = max(each.end for each in elements[:at] if each.is_title)
    while at < last.frame.end:
        each = elements[at]
        is_prose = each.is_comment or (at < last.body.start and each.prose > sum(part.prose for part in each.children))
        if is_prose and each not in bodies and len(each.own_text) >= _LEAST_PASSAGE and counts[each.own_text] == 1:
            passages.append(each.own_text)
        at = each.end if each in bodies else at + 1
    return passages


def _name_by_plain_links(page: HtmlPage, posts: list[Answer], around: list[list[Element]]) -> None:
    """Where nothing marks an author, it is a link such as `<a href="/ann">Ann</a>` that not every post has."""
    if len(posts) < 2:
        return
    is_button = len({post.author for post in posts}) == 1  # a profile's link may as well read "Find posts"
    links = [
        {
            name: each
            for each in parts
            if each.node.tag == "a" and _is_name(name := text_of(each.node)) and not each.gives_date
        }
        for parts in around
    ]
    everywhere = set.intersection(*map(set, links))
    for post, own in zip(posts, links, strict=True):
        for name, link in own.items() if is_button or not post.author else ():
            target = link.node.attributes.get("href") or ""
            if name not in everywhere and _letters(name) in _letters(unquote(target)):
                post.author, post.author_url = name, page.link(target)
                break


def _is_name(text: str) -> bool:
    return 1 < len(text) <= MAX_NAME and len(text.split()) <= 3 and any(map(str.isalpha, text))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text[:500]).casefold()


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


def _surroundings(elements: list[Element], post: LaidOutPost) -> Iterator[Element]:
    """The elements of a post other than what its author wrote, the nearest first."""
    own = set(post.inner_chrome)
    for child in post.body.children:
        if child in own or (is_furniture(child.node) and "sig" not in child.roles):
            yield from elements[child.start : child.end]
    inner = post.body
    while inner is not post.frame and (outer := inner.parent):
        yield from elements[outer.start : inner.start]
        yield from elements[inner.end : outer.end]
        inner = outer
    for part in post.header:
        yield from elements[part.start : part.end]


def _describe(page: HtmlPage, post: LaidOutPost, around: list[Element]) -> Answer:
    author, profile = _author(_without_editors(around, post))
    anchors = (element.node.id for element in around if element.holds(post.body))
    anchor = next((name for name in reversed(list(anchors)) if name and re.search(r"\d", name)), None)
    return Answer(
        id=anchor,
        body=page.body(post.body.node, without=[part.node for part in post.inner_chrome]),
        author=author,
        author_url=page.link(profile),
        url=page.link(anchor and f"#{anchor}"),
        score=_score(around),
        created=_created(around),
        accepted=any(_marks_accepted(element, post) for element in [post.body, *around]),
    )


def _without_editors(around: list[Element], post: LaidOutPost) -> list[Element]:
    """Q&A sites show the last editor's card beside the author's."""
    editors: set[Element] = set()
    for label in [element for element in around if _EDITED.match(element.own_text)][:3]:
        card = label
        while not card.author_marks and card.parent and not card.parent.holds(post.body):
            card = card.parent
        editors.update(element for element in around if card.holds(element))
    others = [element for element in around if element not in editors]
    return others if _author(others)[1] else around


def _author(around: list[Element]) -> tuple[str | None, str | None]:
    named = [
        element for element in around if element.names_author and not re.search("reaction|like|thank", element.roles)
    ]
    named = [element for element in named if element.node.tag != "h1" and not element.node.css_first("h1")]
    for element in named:
        name = text_of(element.node) if element.node.tag == "a" else ""
        # An avatar may show an initial, and a link to a profile may show the number of posts.
        if 1 < len(name) <= MAX_NAME and "avatar" not in element.roles and not re.fullmatch(r"[\d.,]{1,6}k?", name):
            return name, re.sub(r"[&?]sid=\w+", "", element.node.attributes.get("href") or "")
    for element in named:
        name = element.own_text or text_of(element.node, "strong, b, dt, a, span")
        if 1 < len(name) <= MAX_NAME and not element.gives_date and not name.startswith("#") and not name.isdigit():
            return name, None
    return None, None


def _score(around: list[Element]) -> int | None:
    counts = (element for element in around if _VOTES.search(element.roles) or _POINTS.fullmatch(element.own_text))
    return next((score for element in counts if (score := number_in(element.own_text)) is not None), None)


def _created(around: list[Element]) -> str | None:
    """Only a date in ISO form: 01/02/2024 could be either of two days."""
    for element in around:
        if stamp := element.node.attributes.get("datetime"):
            return stamp
        if "join" not in element.roles and (found := _ISO_DATE.match(element.own_text)):
            return found[0].replace(" ", "T")
    return None


def _marks_accepted(element: Element, post: LaidOutPost) -> bool:
    """Whether an element marks the post as accepted. A label "Best answer" does; a button with those words does not."""
    if element.holds(post.body):
        return bool(_ACCEPTED.search(element.roles)) and not re.search("(?:not|un)-?(?:accepted|solved)", element.roles)
    return bool(_ACCEPTED_LABEL.fullmatch(element.own_text.lower())) and (
        not element.in_link or element.own_text.lower().startswith("marked")
    )
