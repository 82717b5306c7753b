"""Threads that a page describes with schema.org's QAPage or DiscussionForumPosting, in JSON-LD or microdata."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from fixbase.ingest.limits import check_replies
from fixbase.ingest.readers.html_page.page import HtmlPage, Node, children, number_in, select, text_of
from fixbase.ingest.readers.service_json import Json, as_list, as_objects, as_text, embedded, names, walk
from fixbase.ingest.threads import Answer

_THREADS = {"Question", "DiscussionForumPosting", "SocialMediaPosting"}
_TEXT = ("text", "articleBody")
_MARKUP = re.compile(r"</(?:p|pre|div|code|a|li|b|strong|span|h\d)>|<br ?/?>")
# Tags that lay a post out, unlike one that its writer mentions, as in "use <br> here".
_WHOLE_MARKUP = re.compile(
    r"^<(?:p|div|pre|[uo]l|h\d|span|blockquote)[ >]|</(?:p|div|pre|[uo]l)>$"
    r"|[^\s`\"'(]<br ?/?>|<a [^<>]{0,200}href=.https?:"
)


@dataclass
class Posts:
    """One reading of a page. The first post is the question."""

    posts: list[Answer]
    title: str = ""
    tags: tuple[str, ...] = ()
    is_qa: bool = False
    has_markup: bool = True  # without it, code cannot be told from prose
    is_complete: bool = False  # it is the page's own markup, or holds as many answers as it declares
    licence: str | None = None
    left_out: list[str] = field(default_factory=list)


def readings(page: HtmlPage) -> list[Posts]:
    described = [embedded(script.text()) for script in select(page.root, 'script[type="application/ld+json"]')]
    found = []
    for source in (_microdata(page), described):
        known = {as_text(item["@id"]): item for item in walk(source, lambda value: {"@id", "name"} <= value.keys())}
        # The questions of a FAQ page are the site's own, beside whatever the page is about.
        entities = walk(source, lambda value: bool(_types(value) & {*_THREADS, "FAQPage", "ItemList"}))
        threads = [entity for entity in entities if _types(entity) & _THREADS]
        found += [_reading(page, entity, known) for entity in threads[:3]]
    return found


def _types(entity: Json) -> set[str]:
    return {re.split("[/:]", as_text(name))[-1] for name in as_list(entity.get("@type"))}


def _first(entity: Json, *keys: str) -> Any:
    return next((value for key in keys for value in as_list(entity.get(key)) if value not in ("", None)), None)


def _reading(page: HtmlPage, entity: Json, known: dict[str, Json]) -> Posts:
    is_qa = "Question" in _types(entity)
    accepted = as_objects(entity.get("acceptedAnswer"))
    replies = accepted + as_objects(entity.get("suggestedAnswer"))
    if not is_qa:
        replies += as_objects(entity.get("comment"))
    marked = set(map(id, accepted))
    flat = list(_flatten(replies, nested=not is_qa))
    check_replies(flat)
    posts = [_post(page, entity, known)]
    for index, reply, parent in flat:
        post = _post(page, reply, known)
        post.id, post.reply_to = str(index), parent
        post.accepted = id(reply) in marked
        if post.body:
            posts.append(post)
    declared = number_in(as_text(_first(entity, "answerCount", "commentCount")))
    keywords = [word.strip() for name in names(entity.get("keywords")) for word in name.split(",")]
    return Posts(
        posts,
        title=html.unescape(as_text(_first(entity, "headline", "name"))).strip(),
        tags=tuple(filter(None, keywords)),
        is_qa=is_qa,
        has_markup=all("markup" in post or _MARKUP.search(_text(post)) for post in [entity, *replies]),
        is_complete=len(posts) > 1 if "markup" in entity else is_qa and declared is not None and len(posts) > declared,
        licence=as_text(_first(entity, "license")) or None,
    )


def _flatten(replies: list[Json], nested: bool) -> Iterator[tuple[int, Json, str | None]]:
    pending: list[tuple[Json, str | None]] = [(reply, None) for reply in reversed(replies)]
    index = 0
    while pending:
        reply, parent = pending.pop()
        index += 1
        yield index, reply, parent
        if nested:
            pending.extend((child, str(index)) for child in reversed(as_objects(reply.get("comment"))))


def _text(entity: Json) -> str:
    """Some sites escape a post's HTML once or twice more: "&lt;p&gt;Hi&lt;/p&gt;" gives "<p>Hi</p>"."""
    text = as_text(_first(entity, *_TEXT)).strip()
    return next((each for each in _unescapings(text) if _WHOLE_MARKUP.search(each)), text)


def _unescapings(text: str) -> Iterator[str]:
    for _ in range(2):
        if "<" in text:
            return
        yield (text := html.unescape(text))


def _post(page: HtmlPage, entity: Json, known: dict[str, Json]) -> Answer:
    author = _first(entity, "author", "creator")
    person = known.get(as_text(author.get("@id")), {}) | author if isinstance(author, dict) else {"name": author}
    text = _text(entity)
    if text and "markup" not in entity and not _MARKUP.search(text):
        text = "<p>" + html.escape(html.unescape(text), quote=False).replace("\n", "<br>") + "</p>"
    return Answer(
        body=text,
        score=_score(entity),
        author=as_text(_first(person, "name")).strip() or None,
        author_url=page.link(_first(person, "url")),
        url=page.link(_first(entity, "url", "@id")),
        created=as_text(_first(entity, "dateCreated", "datePublished")) or None,
    )


def _score(entity: Json) -> int | None:
    if (upvotes := number_in(as_text(_first(entity, "upvoteCount")))) is not None:
        return upvotes - (number_in(as_text(_first(entity, "downvoteCount"))) or 0)
    for counter in as_objects(entity.get("interactionStatistic")):
        if "LikeAction" in str(counter.get("interactionType")):
            return number_in(as_text(_first(counter, "userInteractionCount")))
    return None


def _microdata(page: HtmlPage) -> list[Json]:
    """The page's items in the shape of JSON-LD."""
    items: list[Json] = []
    pending: list[tuple[Node, Json | None]] = [(page.root, None)] if page.root.css_first("[itemscope]") else []
    while pending:
        node, owner = pending.pop()
        attributes = node.attributes
        properties = (attributes.get("itemprop") or "").split() if owner is not None else []
        item: Json | None = None
        if "itemscope" in attributes:
            item = {"@type": (attributes.get("itemtype") or "").split(), "markup": True}
            if not properties:
                items.append(item)
        is_text = item is None and bool(set(properties) & set(_TEXT))
        if owner is not None and properties:
            value = item or _value(page, node, is_text)
            for name in set(properties) - {"markup", "@type"}:
                owner.setdefault(name, []).append(value)
        if not is_text:
            pending.extend((child, item or owner) for child in reversed(children(node)))
    return items


def _value(page: HtmlPage, node: Node, is_text: bool) -> str:
    attributes = node.attributes
    if is_text:
        return html.escape(attributes.get("content") or "") or page.body(node)
    return attributes.get("content") or attributes.get("datetime") or attributes.get("href") or text_of(node)
