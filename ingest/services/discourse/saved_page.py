"""Discourse topic pages: as crawlers get them, as browsers get them, and as a browser saves them once drawn."""

import re
from datetime import UTC, datetime

from fixbase.ingest.readers.html_page.page import HtmlPage, Node, attribute, number_in, select, text_of
from fixbase.ingest.readers.service_json import Item, Json, as_int, as_object, as_text, embedded, web_url
from fixbase.ingest.services.discourse import reader

_TOPIC = re.compile(r"/t/(?:([^/?#]{1,300})/)??(\d+)(?:[/.?#]|$)")
_ACCEPTED = ".accepted-text, [itemprop=acceptedAnswer]"


def read(page: HtmlPage) -> list[Item]:
    posts = select(page.root, ".crawler-post[id^=post_], .topic-post article[id^=post_]")
    url = page.url or _archived_url(page)

    address = _TOPIC.search(url or "")
    topic = _preloaded(page, address[2] if address else None)
    if not posts and not topic:
        return []
    if not topic:
        topic = {
            "id": address and address[2],
            "slug": address and address[1],
            "title": text_of(page.root, "#topic-title h1 a.fancy-title") or text_of(page.root, "#topic-title h1"),
            "tags": [text_of(tag) for tag in select(page.root, "#topic-title .discourse-tag")],
        }
    # The page's own data is exact but holds one chunk of posts; a reader who scrolled saved others too.
    held = {post.get("post_number"): post for post in [_drawn_post(page, node) for node in posts]}
    held |= {as_int(post.get("post_number")): post for post in reader.posts_of(topic)}
    topic["post_stream"] = as_object(topic.get("post_stream")) | {"posts": list(held.values())}
    topic.setdefault("accepted_answer", _accepted_in_summary(page))
    return list(reader.read_topic(topic, reader.forum_url(url), page.place))


def _archived_url(page: HtmlPage) -> str | None:
    """Static archives drop the canonical link, but keep the title's and one to the forum's front page."""
    path = attribute(page.root, "#topic-title h1 a", "href")
    links = (link.attributes["href"] or "" for link in select(page.root, "a[href^=http]:not(.crawler-post a)"))
    roots = {link.rstrip("/") for link in links if link.rstrip("/").count("/") == 2 and "discourse.org" not in link}
    return web_url(path, roots.pop() if len(roots) == 1 else None)


def _preloaded(page: HtmlPage, number: str | None) -> Json:
    holder = page.root.css_first("#data-preloaded")
    store = as_object(embedded(holder.attributes.get("data-preloaded") or holder.text())) if holder else {}
    # After a move within the forum the data is still that of the first page opened.
    wanted = re.compile(f"topic_{number or '[0-9]+'}")
    return next((as_object(embedded(as_text(data))) for key, data in store.items() if wanted.fullmatch(key)), {})


def _accepted_in_summary(page: HtmlPage) -> Json | None:
    for script in select(page.root, 'script[type="application/ld+json"]'):
        question = as_object(as_object(embedded(script.text())).get("mainEntity"))
        if position := re.search(r"/\d+/(\d+)$", as_text(as_object(question.get("acceptedAnswer")).get("url"))):
            return {"post_number": position[1]}
    return None


def _drawn_post(page: HtmlPage, node: Node) -> Json:
    """A post in the shape that the API gives it."""
    likes = attribute(node, "[content$=LikeAction] + [itemprop=userInteractionCount]", "content")
    milliseconds = as_int(attribute(node, ".post-date [data-time]", "data-time")) or 0
    drawn = datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat() if 0 < milliseconds < 10**13 else None
    return {
        "post_number": as_int((node.id or "").removeprefix("post_")),
        "username": text_of(node, ".creator [itemprop=name]")
        or attribute(node, ".names [data-user-card]", "data-user-card")
        or text_of(node, ".names .username"),
        "cooked": page.body(node.css_first(".cooked, .post")),
        "created_at": attribute(node, "time.post-time", "datetime") or drawn,
        "accepted_answer": node.css_first(_ACCEPTED) is not None,
        "actions_summary": [
            {
                "id": reader.LIKE_ACTION,
                "count": number_in(likes or text_of(node, ".like-count, .reactions-counter")),
            }
        ],
    }
