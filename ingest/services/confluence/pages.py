"""Confluence pages, as version 1 or 2 of the REST API gives them. Each is turned into Markdown and read as a note."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from fixbase.ingest.ids import FileIds
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.readers.service_json import (
    Item,
    Json,
    as_int,
    as_object,
    as_text,
    embedded,
    keys_in,
    names,
    read_documents,
    site_of,
    walk,
    web_url,
)
from fixbase.ingest.threads import Exported, Skipped, Thread, explain
from fixbase.kb.exceptions import InputError

_FORMS = ("storage", "atlas_doc_format", "export_view", "view")


def recognises(file: InputFile) -> bool:
    keys = keys_in(file)
    return {"title", "body", "value"} <= keys and bool(keys & {"storage", "atlas_doc_format", "representation"})


def read(file: InputFile, options: ReadOptions) -> Iterator[Item]:
    def convert(document: Any) -> Iterator[Item]:
        for page in walk(document, lambda value: "title" in value and isinstance(value.get("body"), dict)):
            base = web_url(at(page, "_links", "base") or at(document, "_links", "base"))
            place = f"{file.place}: page {as_text(page.get('id'))[:20]}"
            if any(is_restricted(at(each, "restrictions", "read")) for each in [page, *ancestors(page)]):
                yield Skipped(place, "a restricted page")
            elif page.get("status", "current") != "current":
                yield Skipped(place, "a draft, or an archived or deleted page")
            else:
                yield from threads_of(page, base, place)

    return read_documents(file, convert, "holds no Confluence page")


def at(value: Any, *path: str) -> Any:
    for name in path:
        value = as_object(value).get(name)
    return value


def ancestors(page: Json) -> list[Json]:
    return list(walk(page.get("ancestors"), lambda value: "id" in value))


def labels(page: Json) -> list[str]:
    return names(at(page, "metadata", "labels", "results") or at(page, "labels", "results"))


def is_restricted(read_restriction: Any) -> bool:
    return any(at(read_restriction, "restrictions", who, "results") for who in ("user", "group"))


def threads_of(page: Json, base: str | None, place: str) -> list[Item]:
    """With their final ids, which are the same from a file and from a sync: `HOST:PAGE`, or `HOST:PAGE/SECTION`."""
    from fixbase.ingest.normalise import to_markdown
    from fixbase.ingest.readers.notes import page_threads

    title, site, number = as_text(page.get("title")), site_of(base) or "confluence", as_int(page.get("id"))
    url = web_url(base + as_text(at(page, "_links", "webui"))) if base else None
    file = InputFile.from_bytes(b"", f"Page {number or ''}", id_prefix=f"{site}:{title if number is None else number}")
    file, ids = replace(file, place=place, url=url), FileIds(replace(file, url=url))
    author = as_text(at(page, "history", "createdBy", "displayName")) or None
    path = "/".join(filter(None, (as_text(at(page, "space", "key")), title.replace("/", "-"))))
    matter = {"title": title, "url": url, "tags": labels(page), "author": author, "path": path}
    try:
        html = _html(page, base)
        if html is None:
            return [Skipped(place, "it holds no body; ask the API for `expand=body.storage`", failed=True)]
        found = page_threads(to_markdown(html, "html", url), matter, file)
        return [ids.finish(it) if isinstance(it, Thread) else it for it in found if not isinstance(it, Exported)]
    except (InputError, ValidationError) as error:
        return [Skipped(place, explain(error) if isinstance(error, ValidationError) else str(error), failed=True)]


def _html(page: Json, base: str | None) -> str | None:
    from fixbase.ingest.services.confluence import storage
    from fixbase.ingest.services.jira import adf

    form = next((form for form in _FORMS if at(page, "body", form, "value") is not None), None)
    text, space = as_text(at(page, "body", form or "", "value")), as_text(at(page, "space", "key"))
    if form == "storage":
        return storage.to_html(text, f"{base}/display/{space}" if base and re.fullmatch(r"[\w~]+", space) else None)
    return adf.to_html(embedded(text)) if form == "atlas_doc_format" else form and text
