"""Any other forum or Q&A page, read from both its schema.org data and its layout."""

import html
import re
from collections.abc import Iterator

from fixbase.ingest.readers.html_page import bylines, schema_org
from fixbase.ingest.readers.html_page.page import HtmlPage, attribute, select, text_of
from fixbase.ingest.readers.html_page.schema_org import Posts
from fixbase.ingest.readers.service_json import Item, site_of
from fixbase.ingest.threads import Answer, Notice, Thread

_KEY_LENGTH = 60
_SITE_NAME = re.compile(r" [-|/–—•·»:]{1,2} ")
_HEADINGS = "h1, h2, h3, [class*=title], [class*=subject], .topic"
_CREATIVE_COMMONS = re.compile(r"creativecommons\.org/licenses/([a-z-]{2,8})/(\d\.\d)")


def read(page: HtmlPage) -> list[Item]:
    described = schema_org.readings(page)
    title = next((reading.title for reading in described if reading.title), "") or title_of(page)
    drawn = bylines.reading(page, title)
    readings = [*described, *([drawn] if drawn else [])]
    if not readings:
        return []
    for reading in described:
        _drop_repeats(reading)
    if drawn and described:
        _add_question(drawn, described[0].posts[0])
    # JSON-LD often holds plain or shortened text, or only the best answers.
    best = max(readings, key=lambda it: (it.is_complete and it.has_markup, len(it.posts), it.has_markup))
    for other in described:
        _copy_marks(other, best, overrule=best is drawn)
    if drawn:
        _copy_marks(drawn, best, overrule=False)
    question, *answers = best.posts
    if not (title or question.body.strip()) or (not answers and not question.body.strip()):
        return []
    for answer in answers:
        answer.by_asker = answer.author == question.author if answer.author and question.author else None
    tags = [tag for reading in described for tag in reading.tags] or map(text_of, select(page.root, "a[rel~=tag]"))
    thread = Thread(
        id=page.thread_id,
        url=page.url,
        site=site_of(page.url),
        title=title,
        format="html",
        kind="qa" if best.is_qa else "forum",
        tags=list(dict.fromkeys(filter(None, tags)))[:10],
        licence=_licence(page, best),
        answers=answers,
        **question.model_dump(include={"body", "score", "created", "author", "author_url"}),
    )
    return [thread, *(Notice(page.place, remark) for remark in _remarks(page, best, drawn))]


def _remarks(page: HtmlPage, best: Posts, drawn: Posts | None) -> Iterator[str]:
    if page.number:
        yield "a later page of a thread: its first post may not be the question"
    if page.root.css_first("link[rel=next], [class*=pagina] a[rel=next]"):
        yield "the thread goes on on a further page, which was not read"
    kept = "".join(map(_letters, best.posts))
    passages = [text for text in (drawn.left_out if drawn else [])[:1000] if _key(Answer(body=text)) not in kept]
    if passages:
        yield f'comments or other text between the posts were left out ({len(passages):,}): "{passages[0][:60]}…"'


def _letters(post: Answer) -> str:
    return re.sub(r"[\W_]+", "", html.unescape(re.sub(r"<[^<>]*>", "", post.body[:20_000]))).casefold()


def _key(post: Answer) -> str:
    """The first letters of a post, by which it is matched between the schema.org data and the layout."""
    return _letters(post)[:_KEY_LENGTH]


def _drop_repeats(reading: Posts) -> None:
    """Some sites list the opening post among the comments, or the accepted answer among the suggested."""
    question = reading.posts[0]
    is_stub = _letters(question) in ("", _letters(Answer(body=html.escape(reading.title))))
    if is_stub and not reading.is_qa and len(reading.posts) > 1 and reading.posts[1].author in (question.author, None):
        del reading.posts[0]
    distinct: dict[tuple[str | None, str], Answer] = {}
    for post in reading.posts:
        distinct.setdefault((post.author, post.body), post)
    reading.posts = list(distinct.values())


def _add_question(drawn: Posts, question: Answer) -> None:
    """Put the question first if the layout showed only its replies."""
    if not drawn.posts[0].body:  # the layout took the title for all of the question
        drawn.posts[0] = question.model_copy()
    words = set(re.findall(r"\w+", re.sub(r"<[^<>]*>", " ", question.body[:2000]).casefold()))
    shown = set(re.findall(r"\w+", drawn.posts[0].body.casefold()))
    if words and len(words & shown) < 0.7 * len(words):
        drawn.posts.insert(0, question.model_copy())


def _copy_marks(source: Posts, target: Posts, overrule: bool) -> None:
    """Copies authors, scores, dates and the accepted mark from `source` to the same posts in `target`."""
    by_key = {_key(post): post for post in reversed(target.posts[1:])}
    pairs = [(source.posts[0], target.posts[0]), *((post, by_key.get(_key(post))) for post in source.posts[1:])]
    # Some sites name the last poster as the author of the whole thread.
    asker, repliers = target.posts[0].author, {post.author for post in target.posts[1:]}
    if asker and source.posts[0].author != asker and (source.posts[0].author in repliers or not source.posts[0].body):
        del pairs[0]
    for known, post in pairs:
        if post is None or (known.author and post.author and not overrule and known.author != post.author):
            continue
        post.accepted = post.accepted or known.accepted
        for name in ("author", "author_url", "score", "created", "url"):
            if getattr(known, name) is not None and (overrule or getattr(post, name) is None):
                setattr(post, name, getattr(known, name))


def title_of(page: HtmlPage) -> str:
    """The heading that `<title>` repeats: "No sound" for "No sound - Acme Forum". The first heading is often the site's
    name."""
    window = text_of(page.root, "title")
    shared = page.meta("og:title")
    parts = _SITE_NAME.split(shared or window)
    longest = max(parts, key=len)
    headings = [text_of(heading) for heading in select(page.root, _HEADINGS)[:300]]
    repeated = [text for text in headings if len(text) > 3 and (text in window or text in shared)]
    opening = [text for text in repeated if (shared or window).startswith(text) and text != page.meta("og:site_name")]
    best = max(repeated, key=len, default="")
    if opening and len(max(opening, key=len)) * 2 >= len(best):
        return max(opening, key=len)
    return best if len(best) >= len(longest) else longest or text_of(page.root, "h1")


def _licence(page: HtmlPage, reading: Posts) -> str | None:
    named = reading.licence or attribute(page.root, "[rel~=license]", "href")
    if commons := _CREATIVE_COMMONS.search(named):
        return f"CC {commons[1].upper()} {commons[2]}"
    return reading.licence
