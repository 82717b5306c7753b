"""Jira issues, one or a search result, from version 2 or 3 of the REST API."""

from collections.abc import Iterator
from typing import Any

from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import MAX_ID_CHARS, check_replies
from fixbase.ingest.readers.service_json import (
    Item,
    Json,
    as_int,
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
from fixbase.ingest.services.jira import adf
from fixbase.ingest.threads import Answer, Notice, Skipped, Thread

FIELDS = [
    *("summary", "description", "environment", "comment", "reporter", "creator", "created", "resolution"),
    *("labels", "components", "votes", "issuelinks", "security"),
]


def recognises(file: InputFile) -> bool:
    keys = keys_in(file)
    return {"key", "fields"} <= keys and bool(keys & {"summary", "issuetype", "statusCategory"})


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    def convert(document: Any) -> Iterator[Item]:
        for issue in walk(document, lambda value: "key" in value and isinstance(value.get("fields"), dict)):
            yield from _read_issue(issue, f"{file.place}: {as_text(issue['key'])}", options.internal_notes)

    return read_documents(file, convert, "holds no Jira issue")


def _read_issue(issue: Json, place: str, restricted: bool) -> Iterator[Item]:
    page = as_object(issue["fields"].get("comment"))
    comments, api = as_objects(page.get("comments")), web_url(issue.get("self"))
    if not (thread := to_thread(issue, comments, api and api.partition("/rest/")[0], restricted=restricted)):
        yield Skipped(place, "has no summary; export it with the fields summary, description and comment")
        return
    yield thread
    if len(thread.answers) < len(comments):
        yield Notice(
            place,
            f"{len(comments) - len(thread.answers)} restricted comments were left out; --internal-notes takes them",
        )
    if len(comments) < (as_int(page.get("total")) or 0):
        yield Notice(place, f"holds {len(comments)} of the issue's {page['total']} comments")


def to_thread(issue: Json, comments: list[Json], root: str | None, *, restricted: bool = False) -> Thread | None:
    """None if it has no summary. `root` is the site's address. `restricted` keeps comments that not all may read."""
    fields, key = issue["fields"], as_text(issue["key"])[:MAX_ID_CHARS]
    if not (title := as_text(fields.get("summary"))).strip():
        return None
    site, url = site_of(root) or "jira", root and f"{root}/browse/{key}"
    check_replies(comments)
    texts = [fields.get("description"), fields.get("environment"), *(comment.get("body") for comment in comments)]
    # Version 3 gives documents as trees, version 2 as wiki markup.
    as_html = any(isinstance(text, dict) for text in texts)
    description, environment, *bodies = (adf.to_html(text) if as_html else as_text(text) for text in texts)
    reporter = as_object(fields.get("reporter") or fields.get("creator"))
    answers = []
    for comment, body in zip(comments, bodies, strict=True):
        if _is_restricted(comment) and not restricted:
            continue
        author, number = as_object(comment.get("author")), as_text(comment.get("id"))
        answers.append(
            Answer(
                id=number or None,
                body=body,
                url=f"{url}?focusedCommentId={number}" if url and number else url,
                author=_name(author),
                by_asker=bool(_account(author)) and _account(author) == _account(reporter),
                is_bot=author.get("accountType") == "app",
                created=as_text(comment.get("created")) or None,
            )
        )
    return Thread(
        id=thread_id(site, key),
        url=url,
        site=site,
        title=title,
        body=f"{description}\n\nEnvironment:\n{environment}" if environment.strip() else description,
        format="html" if as_html else "jira",
        kind="ticket",
        resolution=as_text(as_object(fields.get("resolution")).get("name")) or None,
        tags=list(dict.fromkeys(names(fields.get("labels")) + names(fields.get("components")))),
        score=as_int(as_object(fields.get("votes")).get("votes")),
        created=as_text(fields.get("created")) or None,
        author=_name(reporter),
        duplicate_of=[original for key in _originals(fields) if (original := thread_id(site, key))],
        answers=answers,
    )


def _is_restricted(comment: Json) -> bool:
    """For one group or role, or a service desk's internal note, as Cloud and as Data Center mark it."""
    marks = [it.get("value") for it in as_objects(comment.get("properties")) if it.get("key") == "sd.public.comment"]
    is_internal = any(as_object(mark).get("internal") in (True, "true") for mark in marks)
    return bool(comment.get("visibility")) or comment.get("jsdPublic") is False or is_internal


def _name(user: Json) -> str | None:
    return as_text(user.get("displayName") or user.get("name")).strip() or None


def _account(user: Json) -> str:
    return as_text(user.get("accountId") or user.get("key") or user.get("name") or user.get("displayName"))


def _originals(fields: Json) -> Iterator[Any]:
    for link in as_objects(fields.get("issuelinks")):
        if as_text(as_object(link.get("type")).get("name")).lower().startswith("duplicate"):
            yield as_object(link.get("outwardIssue")).get("key")
