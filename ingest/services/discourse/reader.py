"""Discourse topics, as `/t/ID.json` returns them."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import check_replies
from fixbase.ingest.readers.service_json import (
    Item,
    Json,
    as_int,
    as_list,
    as_object,
    as_objects,
    as_text,
    keys_in,
    names,
    read_documents,
    site_of,
    thread_id,
    walk,
    web_url,
)
from fixbase.ingest.threads import Answer, Notice, Skipped, Thread

REGULAR_POST = 1
LIKE_ACTION = 2
_AVATAR_HOST = re.compile(r"/user_avatar/([\w.-]{1,253})/")
_TOPIC_PATH = re.compile(r"/t/(?:[^/?#]{1,300}/)??\d+(?:[/.?#]|$)")


def recognises(file: InputFile) -> bool:
    keys = keys_in(file)
    return bool(keys & {"post_stream", "topic_list"}) or {"archetype", "fancy_title", "posts_count"} <= keys


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    def convert(document: Any) -> Iterator[Item]:
        for topic in walk(document, lambda value: "post_stream" in value):
            yield from read_topic(topic, forum_url(file.url) or _guess_forum(topic), file.place)

    nothing = "a list of Discourse topics, without their posts; use `fixbase source add discourse URL` to fetch them"
    return read_documents(file, convert, nothing)


def forum_url(topic_url: str | None) -> str | None:
    """The forum's root, which may be a subfolder of its host."""
    path = _TOPIC_PATH.search(topic_url or "")
    return web_url(topic_url[: path.start()]) if topic_url and path else None


def posts_of(topic: Json) -> list[Json]:
    return as_objects(as_object(topic.get("post_stream")).get("posts"))


def read_topic(topic: Json, forum: str | None, place: str) -> Iterator[Item]:
    """The thread, and a notice if the saved copy lacks some of its posts."""
    thread = to_thread(topic, forum)
    if thread is None:
        yield Skipped(place, "this Discourse topic lacks its first post; save it from the top of the topic")
        return
    yield thread
    held = len(posts_of(topic))
    total = len(as_list(as_object(topic.get("post_stream")).get("stream"))) or as_int(topic.get("posts_count")) or 0
    if held < total:
        yield Notice(place, f"holds {held} of the topic's {total} posts; `fixbase source add discourse URL` gets all")


def to_thread(topic: Json, forum: str | None) -> Thread | None:
    """None if the topic's first post is missing, hidden or deleted."""
    posts = {as_int(post.get("post_number")) or 0: post for post in posts_of(topic) if _is_shown(post)}
    check_replies(posts)
    first, title = posts.get(1), as_text(topic.get("title"))
    if first is None or not (title.strip() or as_text(first.get("cooked")).strip()):
        return None
    number, site, asker = as_text(as_int(topic.get("id"))), site_of(forum), as_text(first.get("username"))
    url = web_url(f"{forum}/t/{as_text(topic.get('slug')) or 'topic'}/{number}") if forum and number else None
    # Older forums mark one answer on the topic, newer ones a list.
    marks = as_objects(topic.get("accepted_answer")) + as_objects(topic.get("accepted_answers"))
    accepted = {as_int(mark.get("post_number")) for mark in marks}
    answers = [
        Answer(
            id=f"{number}/{position}",
            url=url and f"{url}/{position}",
            accepted=position in accepted or post.get("accepted_answer") is True,
            by_asker=bool(asker) and post.get("username") == asker,
            is_bot=(as_int(post.get("user_id")) or 0) < 0 or post.get("username") in ("system", "discobot"),
            reply_to=f"{number}/{parent}" if (parent := as_int(post.get("reply_to_post_number")) or 1) > 1 else None,
            **_post_fields(post, forum),
        )
        for position, post in sorted(posts.items())
        if position > 1
    ]
    return Thread(
        id=thread_id(site, number),
        url=url,
        site=site,
        title=title,
        format="html",
        kind="forum",
        tags=names(topic.get("tags")),
        answers=answers,
        **_post_fields(first, forum),
    )


def _is_shown(post: Json) -> bool:
    removed = post.get("hidden") or post.get("deleted_at") or post.get("user_deleted")
    return as_int(post.get("post_type", REGULAR_POST)) == REGULAR_POST and not removed


def _post_fields(post: Json, forum: str | None) -> Json:
    author = as_text(post.get("username"))
    likes = [action for action in as_objects(post.get("actions_summary")) if as_int(action.get("id")) == LIKE_ACTION]
    return {
        "body": as_text(post.get("cooked")),
        "score": max((as_int(action.get("count")) or 0 for action in likes), default=0),
        "author": author or None,
        "author_url": f"{forum}/u/{quote(author)}" if forum and author else None,
        "created": as_text(post.get("created_at")) or None,
    }


def _guess_forum(topic: Json) -> str | None:
    """A topic does not name its forum, but its uploaded avatars and internal links do."""
    for holder in walk(topic, lambda value: "/user_avatar/" in as_text(value.get("avatar_template"))):
        if host := _AVATAR_HOST.search(holder["avatar_template"]):
            return f"https://{host[1]}"
    links = walk(topic, lambda value: value.get("internal") is True)
    return next(filter(None, (forum_url(web_url(link.get("url"))) for link in links)), None)
