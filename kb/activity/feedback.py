"""People's word on whether a solution worked."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import delete, update
from sqlmodel import col, select

from fixbase.kb.activity.released_votes import may_differ, released_signatures
from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.failures import narrower_texts
from fixbase.kb.filters import Collections
from fixbase.kb.records import Record
from fixbase.kb.store.composing import home_of, recompose
from fixbase.kb.store.database import Database, Write
from fixbase.kb.store.records import find_row, record_of, rows_named, shown_row
from fixbase.kb.store.tables import RecordRow, State, VoteRow
from fixbase.kb.text.masking import signature
from fixbase.kb.text.strings import digest

_NO_ERROR = ""  # the signature of a vote on the solution as a whole
_ANY_VOTE = "SELECT 1 FROM votes LIMIT 1"
_ANY_RELEASED_VOTE = "SELECT 1 FROM votes WHERE error IS NULL AND signature > '' LIMIT 1"
_MERGED_INTO = "SELECT key, merged_into FROM records WHERE key IN ({})"
_VOTES = (
    "SELECT signature, record_key, voter, helped, merged_into FROM votes JOIN records ON key = record_key"
    " WHERE signature IN ({})"
)


class Feedback:
    """A vote is stored with the record that its solution came from, so that a merge and its undoing move none."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._has_votes = False  # until there is one, a search signs nothing

    def vote(
        self,
        record_id: str,
        solution_id: str,
        *,
        helped: bool,
        voter: str,
        error: str | None = None,
        collections: Collections = None,
    ) -> Record:
        """A voter's latest word on a solution counts once for each `error`, which is the result's `matched_error`.

        A vote that names no error is about the solution as a whole, and sets all the voter's votes on it.
        """
        masked = signature(error) if error else None
        with self._database.write() as write:
            row, ballot = _ballot(write, record_id, solution_id, voter, collections)
            write.session.exec(update(VoteRow).filter_by(**ballot).where(*_about(error)).values(helped=helped))
            write.session.merge(VoteRow(**ballot, helped=helped, signature=_signed(error), error=masked))
            recompose(write, row)
            return record_of(shown_row(write.session, row))

    def withdraw(
        self, record_id: str, solution_id: str, *, voter: str, error: str | None = None, collections: Collections = None
    ) -> Record:
        """Takes back the vote for that error, or with no error all the voter's votes on the solution."""
        with self._database.write() as write:
            row, ballot = _ballot(write, record_id, solution_id, voter, collections)
            write.session.exec(delete(VoteRow).filter_by(**ballot).where(*_about(error)))
            recompose(write, row)
            return record_of(shown_row(write.session, row))

    def votes_of(
        self, record_id: str, *, voter: str, error: str | None = None, collections: Collections = None
    ) -> dict[str, bool]:
        """Whether each solution that the voter has voted on helped with that error."""
        with self._database.read() as session:
            row = find_row(session, record_id, collections)
            homes = {home_of(session, row, solution.id): solution.id for solution in record_of(row).solutions}
            theirs = select(VoteRow).filter_by(voter=digest(session.get_one(State, 1).secret, voter))
            theirs = theirs.where(col(VoteRow.record_key).in_({key for key, _ in homes}), *_about(error))
            votes = {
                (it.record_key, it.solution_id): it.helped for it in session.exec(theirs.order_by(VoteRow.signature))
            }
            return {name: votes[home] for home, name in homes.items() if home in votes}

    def support(self, errors: Sequence[str], printed: Sequence[Sequence[str]] = ()) -> dict[tuple[int, int], int]:
        """By (index in `errors`, record key): the people whom the record helped, less those whom none of it did.

        `printed` holds, for each error, the lines of the paste from its own on.
        """
        self._has_votes = self._has_votes or bool(self._database.rows(_ANY_VOTE))
        if not self._has_votes:
            return {}
        signed = [(index, signature(text)) for index, error in enumerate(errors) for text in narrower_texts(error)]
        for index, (error, lines) in enumerate(zip(errors, printed, strict=False)):
            if may_differ(error, lines) and self._database.rows(_ANY_RELEASED_VOTE):
                signed += [(index, each) for each in released_signatures(error, lines)]
        positions = {digest(each): index for index, each in reversed(signed)}
        votes = self._database.rows(_VOTES, list(positions)) if positions else []
        people: dict[tuple[int, int], dict[str, bool]] = {}
        for voted_on, key, voter, helped, merged_into in votes:
            while merged_into is not None:
                [(key, merged_into)] = self._database.rows(_MERGED_INTO, [merged_into])
            voters = people.setdefault((positions[voted_on], key), {})
            voters[voter] = voters.get(voter, False) or helped
        return {pair: sum(1 if helped else -1 for helped in voters.values()) for pair, voters in people.items()}


def _signed(error: str | None) -> str:
    return digest(signature(error)) if error else _NO_ERROR


def _about(error: str | None) -> list[Any]:
    return [col(VoteRow.signature).in_([_signed(error), _NO_ERROR])] if error else []


def _ballot(
    write: Write, record_id: str, solution_id: str, voter: str, collections: Collections
) -> tuple[RecordRow, dict[str, Any]]:
    """A page from before a merge names the solution by its id in the merged record, so that is looked at too."""
    shown = find_row(write.session, record_id, collections)
    for row in (*rows_named(write.session, record_id, [shown.collection]), shown):
        if any(solution.id == solution_id for solution in record_of(row).solutions):
            key, name = home_of(write.session, row, solution_id)
            ballot = {"record_key": key, "solution_id": name, "voter": digest(write.state.secret, voter)}
            return write.session.get_one(RecordRow, key), ballot
    raise NotFoundError("The record has no such solution. Load it again and retry.")
