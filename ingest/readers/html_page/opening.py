"""Finds a thread's opening post, which many sites mark up unlike the replies, and some leave out for a mere title."""

import re

from fixbase.ingest.readers.html_page.elements import Element
from fixbase.ingest.readers.html_page.structure import BODY_TAGS, REPLY_NAME, LaidOutPost, framed, like_posts
from fixbase.ingest.readers.text_page.classifying import read_lines
from fixbase.ingest.readers.text_page.vocabulary import Cue
from fixbase.ingest.readers.text_page.voice import advice, asking

_LEAST_PROSE = 40  # of an opening post without a byline of its own
_NOTICE = re.compile(r"(?<![a-z])(?:notice|alert|banner|announcement|rules|breadcrumbs?|pagination|tagline)(?![a-z])")
_OPENING_NAME = re.compile(r"(?<![a-z])(?:question|type-topic|first-?(?:post|comment)|op|starter)(?![a-z])")
_BEST = re.compile(r"(?<![a-z])(?:best|accepted)(?![a-z])")


def all_posts(elements: list[Element]) -> list[LaidOutPost]:
    """The page's posts in order, or none if nothing looks like one."""
    posts = like_posts(elements)
    if len(posts) == 1:
        posts = framed([posts[0].body, *(reply.body for reply in like_posts(elements, after=posts[0]))])
    # The best answer, too, may stand above the others in markup of its own.
    while posts and (above := _post_above(elements, posts)):
        is_answer = _BEST.search(above.roles) and above.is_answer and not _BEST.search(posts[0].roles)
        posts = framed([above.body, *(post.body for post in posts)])
        if not is_answer:
            break
    return posts


def _post_above(elements: list[Element], posts: list[LaidOutPost]) -> LaidOutPost | None:
    """The fullest prose between the title and the posts, if it has its own byline or they are called replies."""
    first = posts[0]
    titles = [each for each in elements[: first.body.start] if each.is_title or each.node.tag == "h1"]
    titles = [each for each in titles if not first.frame.holds(each)] if len(posts) > 1 else titles
    heading = next((each for each in titles if each.is_title and not each.in_link), titles[-1] if titles else None)
    between = elements[heading.end if heading else 0 : first.body.start]
    limit = first.frame.start if len(posts) > 1 else first.body.start
    whole = [each for each in between if each.end <= limit and each.prose and each.node.tag in BODY_TAGS]
    for body in sorted(whole, key=lambda each: (each.prose * each.purity, each.start), reverse=True)[:5]:
        post, below = framed([body, *(each.body for each in posts[:2])])[:2]
        if _is_notice(body, post.frame) or not below.has_byline:
            continue
        called_replies = heading and REPLY_NAME.search(below.roles) and not _OPENING_NAME.search(below.roles)
        if (post.author_marks and post.date_marks and (heading or called_replies)) or (
            called_replies and (body.prose >= _LEAST_PROSE or post.has_byline or _leaning(body) < 0)
        ):
            return post
    return None


def _is_notice(element: Element, frame: Element) -> bool:
    """Whether it lies in the site's own box, or is hidden, as a forum's description for search engines is."""
    inner = element
    while len(inner.children) == 1 and not inner.own_text:
        inner = inner.children[0]
    each: Element | None = inner
    while each and frame.holds(each):
        if _NOTICE.search(each.roles) or re.search(r"display: ?none", each.node.attributes.get("style") or ""):
            return True
        each = each.parent
    return False


def is_title_only(elements: list[Element], posts: list[LaidOutPost]) -> bool:
    """Whether even the first post is a reply, so that the title is all of the question.

    It is if the markup calls it an answer and it does not ask, or if a heading "3 replies" counts all three posts.
    """
    first = posts[0]
    if _OPENING_NAME.search(first.roles) or not any(each.is_title for each in elements[: first.body.start]):
        return False
    if first.is_answer and _BEST.search(first.roles):
        return True
    if all(post.is_answer for post in posts) and _leaning(first.body) >= 0:
        return True
    above = [each.own_text for each in elements[: first.body.start] if 0 < len(each.own_text) < 80]
    headings = read_lines("\n".join(text for text in above[-30:] if re.match(rf"\D{{0,12}}{len(posts)}(?!\d)", text)))
    counted = any(line.says(Cue.ANSWERS, Cue.REPLIES, Cue.COMMENTS) for line in headings)
    return counted and bool(REPLY_NAME.search(first.roles))


def _leaning(body: Element) -> int:
    """Positive for advice ("Try a reboot."), negative for asking ("How can I keep it open?")."""
    return sum(advice(line) - asking(line) for line in read_lines(body.node.text(separator="\n")[:3000]))
