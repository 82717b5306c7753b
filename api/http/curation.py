"""Routes that change records, and those that show editors what to write next."""

from typing import Annotated

from fastapi import APIRouter, Query, UploadFile
from pydantic import BaseModel, Field, StrictBool

from fixbase.api.http import adding
from fixbase.api.http.paging import Cursor, Limit, Page, ranked_page
from fixbase.api.http.records import InCollection
from fixbase.api.http.site import Editor, Reader, Visit
from fixbase.ingest.pipeline import IngestReport
from fixbase.ingest.threads import Thread
from fixbase.kb.curation import Change, RecordEdit
from fixbase.kb.gaps import Gap, SearchDay
from fixbase.kb.records import Record

router = APIRouter(prefix="/v1", tags=["curation"])

IntoCollection = Annotated[str | None, Query(description="Default: `default`, or the first that the key may see.")]


class Vote(BaseModel):
    record_id: str
    solution_id: str
    helped: StrictBool
    error: str | None = Field(None, description="The result's matched_error. It lifts the record for that error.")
    collection: str | None = None


class Merge(BaseModel):
    record_id: str = Field(description="The record that goes. Its id becomes an alias.")
    into: str
    collection: str | None = None


class Dismissal(BaseModel):
    signature: str


@router.post("/feedback")
def give_feedback(visit: Reader, vote: Vote) -> Record:
    """Say whether a solution worked. A caller's latest word counts, once."""
    return visit.kb.feedback.vote(
        vote.record_id,
        vote.solution_id,
        helped=vote.helped,
        voter=visit.caller.identity,
        error=vote.error,
        collections=visit.caller.within(vote.collection),
    )


@router.post("/records")
def add_record(visit: Editor, thread: Thread, collection: IntoCollection = None) -> Record:
    """Add one thread, or replace the one with its id. It is searchable when this returns."""
    return adding.add_record(visit, thread, collection, "api")


@router.patch("/records/{id:path}")
def edit_record(visit: Editor, id: str, edit: RecordEdit, collection: InCollection = None) -> Record:
    """Edit, pin or mark as outdated. Later syncs leave the edit in place."""
    return visit.kb.curation.edit(id, edit, actor=visit.caller.name, collections=visit.caller.within(collection))


@router.delete("/records/{id:path}", status_code=204)
def delete_record(visit: Editor, id: str, collection: InCollection = None, permanent: bool = False) -> None:
    """Hide a record until that is undone. With `permanent`, an admin removes it and its history for good."""
    if permanent:
        visit.caller.require("admin")
        visit.kb.remove(id, visit.caller.within(collection))
    else:
        visit.kb.curation.delete(id, actor=visit.caller.name, collections=visit.caller.within(collection))


@router.post("/merges")
def merge_records(visit: Editor, merge: Merge) -> Record:
    """Give one record's errors and solutions to another of the same collection."""
    collections = visit.caller.within(merge.collection)
    return visit.kb.curation.merge(merge.record_id, merge.into, actor=visit.caller.name, collections=collections)


@router.post("/uploads")
async def upload_file(visit: Editor, file: UploadFile, collection: IntoCollection = None) -> IngestReport:
    """Ingest a file or an archive, in any format that `fixbase ingest` reads."""
    return await visit.site.uploads.run(lambda: adding.ingest_upload(visit, file, collection))


@router.get("/history")
def list_history(
    visit: Editor,
    record_id: str | None = None,
    collection: InCollection = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Change]:
    """People's changes, newest first."""
    return history_page(visit, record_id, collection, cursor, limit)


@router.post("/history/{change_id}/undo")
def undo_change(visit: Editor, change_id: int) -> Record:
    """Take back a record's latest change."""
    return visit.kb.curation.undo(change_id, actor=visit.caller.name, collections=visit.caller.collections)


@router.get("/gaps")
async def list_gaps(visit: Editor, cursor: Cursor = None, limit: Limit = 50) -> Page[Gap]:
    """The errors that people searched for without a match, most searched first."""
    return await visit.site.searches.run(lambda: gaps_page(visit, cursor, limit))


@router.post("/gaps/dismiss", status_code=204)
def dismiss_gap(visit: Editor, dismissal: Dismissal) -> None:
    """Forget a gap that needs no fix. It returns if someone searches for it again."""
    visit.kb.gaps.dismiss(dismissal.signature, visit.caller.collections)


@router.get("/activity")
def list_activity(visit: Editor, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Page[SearchDay]:
    """Searches a day and how many were answered, oldest first."""
    return Page(items=visit.kb.gaps.days(visit.caller.collections, days), next_cursor=None)


def history_page(
    visit: Visit, record_id: str | None, collection: str | None, cursor: str | None, limit: int
) -> Page[Change]:
    collections = visit.caller.within(collection)
    changes = visit.kb.curation.history(record_id or None, collections=collections, cursor=cursor, limit=limit + 1)
    return Page(items=changes[:limit], next_cursor=str(changes[-2].id) if len(changes) > limit else None)


def gaps_page(visit: Visit, cursor: str | None, limit: int) -> Page[Gap]:
    return ranked_page(lambda count: visit.kb.gaps.open(visit.caller.collections, limit=count), cursor, limit)
