"""Routes that change records, and those that show editors what to write next."""

from typing import Annotated

from fastapi import APIRouter, Query, UploadFile
from pydantic import BaseModel, Field, StrictBool

from fixbase.api.http import adding
from fixbase.api.http.paging import Cursor, Limit, Page, ranked_page
from fixbase.api.http.records import InCollection, Repeatable
from fixbase.api.http.site import Editor, Reader, RequestContext
from fixbase.ingest.inputs import ReadOptions, parse_map
from fixbase.ingest.threads import Thread
from fixbase.ingest.upload_report import UploadReport
from fixbase.kb.activity.curation import Change, RecordEdit
from fixbase.kb.activity.gaps import Gap, SearchDay
from fixbase.kb.activity.review import REVIEW_DAYS, ReviewItem
from fixbase.kb.records import Record

router = APIRouter(prefix="/v1", tags=["curation"])

IntoCollection = Annotated[str | None, Query(description="Default: `default`, or the first that the key may see.")]


class Vote(BaseModel):
    record_id: str
    solution_id: str
    helped: StrictBool
    error: str | None = Field(None, description="The result's matched_error. It lifts the record for that error.")
    collection: str | None = None


class OwnVote(BaseModel):
    solution_id: str
    helped: bool


class Merge(BaseModel):
    record_id: str = Field(description="The record that goes. Its id becomes an alias.")
    into: str
    collection: str | None = None


class Dismissal(BaseModel):
    signature: str


@router.post("/feedback")
def give_feedback(context: Reader, vote: Vote) -> Record:
    """Say whether a solution worked. A caller's latest word counts, once for each error."""
    return context.kb.feedback.vote(
        vote.record_id,
        vote.solution_id,
        helped=vote.helped,
        voter=context.caller.identity,
        error=vote.error,
        collections=context.caller.within(vote.collection),
    )


@router.get("/feedback")
def list_own_feedback(
    context: Reader, record_id: str, error: str | None = None, collection: InCollection = None
) -> Page[OwnVote]:
    """The caller's votes on a record's solutions, for that error."""
    voter, within = context.caller.identity, context.caller.within(collection)
    votes = context.kb.feedback.votes_of(record_id, voter=voter, error=error, collections=within)
    return Page(items=[OwnVote(solution_id=name, helped=helped) for name, helped in votes.items()], next_cursor=None)


@router.delete("/feedback")
def withdraw_feedback(
    context: Reader, record_id: str, solution_id: str, error: str | None = None, collection: InCollection = None
) -> Record:
    """Withdraw the caller's vote for that error, or with no error all their votes on the solution."""
    voter, within = context.caller.identity, context.caller.within(collection)
    return context.kb.feedback.withdraw(record_id, solution_id, voter=voter, error=error, collections=within)


@router.post("/records")
def add_record(context: Editor, thread: Thread, collection: IntoCollection = None) -> Record:
    """Add one thread, or replace the one with its id until that is undone. It is searchable when this returns."""
    return adding.add_record(context, thread, collection, "api")


@router.patch("/records/{id:path}")
def edit_record(context: Editor, id: str, edit: RecordEdit, collection: InCollection = None) -> Record:
    """Edit, pin or mark as outdated. Later syncs leave the edit in place. A clash with `revision` is a 409."""
    return context.kb.curation.edit(id, edit, actor=context.caller.name, collections=context.caller.within(collection))


@router.delete("/records/{id:path}", status_code=204)
def delete_record(
    context: Editor, id: str, collection: InCollection = None, permanent: bool = False, revision: str | None = None
) -> None:
    """Hide a record until that is undone. With `permanent`, an admin removes it and its history for good."""
    if permanent:
        context.caller.require("admin")
        context.kb.remove(id, context.caller.within(collection))
    else:
        within = context.caller.within(collection)
        context.kb.curation.delete(id, actor=context.caller.name, collections=within, revision=revision)


@router.post("/merges")
def merge_records(context: Editor, merge: Merge) -> Record:
    """Give one record's errors and solutions to another of the same collection."""
    collections = context.caller.within(merge.collection)
    return context.kb.curation.merge(merge.record_id, merge.into, actor=context.caller.name, collections=collections)


@router.post("/uploads")
async def upload_file(
    context: Editor,
    file: UploadFile,
    collection: IntoCollection = None,
    encoding: str | None = None,
    field_map: Annotated[list[str] | None, Query(alias="map", max_length=50, description="FIELD=COLUMN")] = None,
    internal_notes: bool = False,
    private_channels: bool = False,
    tag: Repeatable = None,
    min_score: int | None = None,
    base_url: str | None = None,
) -> UploadReport:
    """Ingest a file or an archive, in any format that `fixbase ingest` reads."""
    options = ReadOptions(
        tuple(tag or ()), min_score, private_channels, encoding, parse_map(field_map or ()), internal_notes, base_url
    )
    return await context.site.uploads.run(lambda: adding.ingest_upload(context, file, collection, options))


@router.get("/history")
def list_history(
    context: Editor,
    record_id: str | None = None,
    collection: InCollection = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[Change]:
    """People's changes, and ingests' merges and replacements, newest first."""
    return history_page(context, record_id, collection, cursor, limit)


@router.post("/history/{change_id}/undo")
def undo_change(context: Editor, change_id: int) -> Record:
    """Take back a record's latest change."""
    return context.kb.curation.undo(change_id, actor=context.caller.name, collections=context.caller.collections)


@router.post("/history/{change_id}/redo")
def redo_change(context: Editor, change_id: int) -> Record:
    """Make an undone change again."""
    return context.kb.curation.redo(change_id, actor=context.caller.name, collections=context.caller.collections)


@router.get("/gaps")
async def list_gaps(context: Editor, cursor: Cursor = None, limit: Limit = 50) -> Page[Gap]:
    """The errors that people searched for without a match, most searched first."""
    return await context.site.searches.run(lambda: gaps_page(context, cursor, limit))


@router.post("/gaps/dismiss", status_code=204)
def dismiss_gap(context: Editor, dismissal: Dismissal) -> None:
    """Forget a gap that needs no fix. It returns if someone searches for it again."""
    context.kb.gaps.dismiss(dismissal.signature, context.caller.collections)


@router.get("/review")
def list_review(
    context: Editor,
    days: Annotated[int, Query(ge=0, le=36_500, description="Unchecked for longer, a record is old.")] = REVIEW_DAYS,
    owner: str = "",
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[ReviewItem]:
    """The records that are old, expired, voted down, or changed at the source under an edit."""
    due = context.kb.review.due(context.caller.collections, days=days, owner=owner)
    return ranked_page(lambda count: due[:count], cursor, limit)


@router.get("/activity")
def list_activity(context: Editor, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Page[SearchDay]:
    """Searches a day and how many were answered, oldest first."""
    return Page(items=context.kb.gaps.days(context.caller.collections, days), next_cursor=None)


def history_page(
    context: RequestContext, record_id: str | None, collection: str | None, cursor: str | None, limit: int
) -> Page[Change]:
    collections = context.caller.within(collection)
    changes = context.kb.curation.history(record_id or None, collections=collections, cursor=cursor, limit=limit + 1)
    return Page(items=changes[:limit], next_cursor=str(changes[-2].id) if len(changes) > limit else None)


def gaps_page(context: RequestContext, cursor: str | None, limit: int) -> Page[Gap]:
    return ranked_page(lambda count: context.kb.gaps.open(context.caller.collections, limit=count), cursor, limit)
