"""GitLab issues, as the REST API gives them. In a file, an issue may hold its `notes` or `discussions`."""

import re
from collections.abc import Iterator
from typing import Any

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import check_replies
from fixbase.ingest.readers.service_json import (
    Item,
    Json,
    as_int,
    as_object,
    as_text,
    keys_in,
    names,
    read_documents,
    site_of,
    walk,
    web_url,
)
from fixbase.ingest.threads import Answer, Notice, Skipped, Thread

_PROJECT_URL = re.compile(r"https?://[^/]+/(.+?)/(?:-/)?(?:issues|work_items)/")
_ORIGINAL = re.compile(r"/projects/(\d+)/issues/(\d+)$")
_BOT_NAME = re.compile(r"(?:project|group)_\d+_bot.*|(?:gitlab|support|alert)-bot")


def recognises(file: InputFile) -> bool:
    return {"iid", "project_id", "title"} <= keys_in(file)


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    def convert(document: Any) -> Iterator[Item]:
        incomplete = internal = 0
        for issue in walk(document, lambda value: {"iid", "title"} <= value.keys()):
            place = f"{file.place}: issue {as_text(issue['iid'])[:20]}"
            if "source_branch" in issue:
                yield Skipped(place, "a merge request is not a question")
            elif issue.get("confidential"):
                yield Skipped(place, "a confidential issue")
            else:
                notes = list(walk([issue.get("notes"), issue.get("discussions")], lambda value: "body" in value))
                incomplete += not notes and bool(issue.get("user_notes_count"))
                internal += 0 if options.internal_notes else sum(map(_is_internal, notes))
                thread = to_thread(issue, notes, restricted=options.internal_notes)
                yield thread or Skipped(place, "it has no title or description")
        if internal:
            yield Notice(file.place, f"{internal:,} internal notes were left out; --internal-notes takes them")
        if incomplete:
            remedy = "`fixbase source add gitlab URL` fetches them"
            yield Notice(file.place, f"the notes of {incomplete:,} issues are not in the file; {remedy}")

    return read_documents(file, convert, "holds no GitLab issue")


def id_of(issue: Json) -> str:
    """Holds the project's number, not its path, so it outlasts a rename: `gitlab.com:278964/12`."""
    return f"{_host(issue)}:{as_int(issue.get('project_id'))}/{as_int(issue.get('iid'))}"


def to_thread(issue: Json, notes: list[Json], *, restricted: bool = False) -> Thread | None:
    """None if it has no text. `restricted` keeps internal notes."""
    check_replies(notes)
    url, title, body = web_url(issue.get("web_url")), as_text(issue.get("title")), as_text(issue.get("description"))
    if not (title.strip() or body.strip()):
        return None
    asker, project = _author(issue), _PROJECT_URL.match(url or "")
    original = _ORIGINAL.search(as_text(as_object(issue.get("_links")).get("closed_as_duplicate_of")))
    answers = []
    for note in sorted(notes, key=lambda note: as_text(note.get("created_at"))):
        if note.get("system") or (_is_internal(note) and not restricted):
            continue
        number, author = as_text(note.get("id")), _author(note)
        answers.append(
            Answer(
                id=number or None,
                body=as_text(note.get("body")),
                url=f"{url}#note_{number}" if url and number else url,
                by_asker=author["author"] not in (None, "ghost") and author["author"] == asker["author"],
                is_bot=bool(as_object(note.get("author")).get("bot") or _BOT_NAME.fullmatch(author["author"] or "")),
                **author,
            )
        )
    return Thread(
        id=None if as_int(issue.get("iid")) is None else id_of(issue),
        url=url,
        site=f"{_host(issue)}/{project[1]}" if project else _host(issue),
        title=title,
        body=body,
        format="markdown",
        kind="tracker",
        tags=names(issue.get("labels")),
        score=as_int(issue.get("upvotes")),
        duplicate_of=[f"{_host(issue)}:{original[1]}/{original[2]}"] if original else [],
        answers=answers,
        **asker,
    )


def _host(issue: Json) -> str:
    return site_of(web_url(issue.get("web_url"))) or "gitlab"


def _is_internal(note: Json) -> bool:
    return bool(note.get("internal") or note.get("confidential"))


def _author(post: Json) -> Json:
    user = as_object(post.get("author"))
    return {
        "author": as_text(user.get("username")) or None,
        "author_url": web_url(user.get("web_url")),
        "created": as_text(post.get("created_at")) or None,
    }
