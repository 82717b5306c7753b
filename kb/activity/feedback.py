"""People's word on whether a solution worked."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import update

from fixbase.kb.exceptions import NotFoundError
from fixbase.kb.filters import Collections
from fixbase.kb.records import Record
from fixbase.kb.store.composing import recompose
from fixbase.kb.store.database import Database
from fixbase.kb.store.records import find_row, record_of
from fixbase.kb.store.tables import VoteRow
from fixbase.kb.text.masking import signature
from fixbase.kb.text.strings import digest

_VOTES = "SELECT signature, record_key, voter, helped FROM votes WHERE signature IN ({})"


class Feedback:
    def __init__(self, database: Database) -> None:
        self._database = database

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
        """A voter's latest word on a solution counts, once. `error` is the result's `matched_error`."""
        with self._database.write() as write:
            row = find_row(write.session, record_id, collections)
            if all(solution.id != solution_id for solution in record_of(row).solutions):
                raise NotFoundError("The record has no such solution. Load it again and retry.")
            ballot: dict[str, Any] = {
                "record_key": row.key,
                "solution_id": solution_id,
                "voter": digest(write.state.secret, voter),
            }
            write.session.exec(update(VoteRow).filter_by(**ballot).values(helped=helped))
            masked = signature(error) if error else None
            write.session.merge(
                VoteRow(**ballot, helped=helped, signature=digest(masked) if masked else "", error=masked)
            )
            recompose(write, row)
        return record_of(row)

    def support(self, errors: Sequence[str]) -> dict[tuple[int, int], int]:
        """By (index in `errors`, record key): the people whom the record helped, less those whom none of it did."""
        positions = {digest(signature(error)): index for index, error in reversed(list(enumerate(errors)))}
        votes = self._database.rows(_VOTES, list(positions)) if positions else []
        people: dict[tuple[int, int], dict[str, bool]] = {}
        for voted_on, record_key, voter, helped in votes:
            voters = people.setdefault((positions[voted_on], record_key), {})
            voters[voter] = voters.get(voter, False) or helped
        return {pair: sum(1 if helped else -1 for helped in voters.values()) for pair, voters in people.items()}
