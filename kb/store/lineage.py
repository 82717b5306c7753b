"""Follows solutions from one version of a record to the next, so that votes and edits stay with them."""

import re
from collections.abc import Collection, Iterable, Sequence

from pydantic import BaseModel, Field

from fixbase.kb.records import Solution
from fixbase.kb.text.likeness import best_pairs, likeness, shingles
from fixbase.kb.text.strings import digest

_MIN_LIKENESS = 0.55
_MAX_COMPARED = 200
_POSITION = re.compile(r"\d{1,2}")


class Lineage(BaseModel):
    """A record's solutions before any edit, under the ids that they were first given."""

    current: list[Solution] = Field(default_factory=list)
    dropped: list[Solution] = Field(default_factory=list)  # gone from the source, but edited or voted on

    def followed_by(
        self, solutions: Sequence[Solution], remembered: Collection[str], kept: Collection[str]
    ) -> "Lineage":
        """Of the solutions that are gone, the `kept` ids stay current and the `remembered` ones count as dropped."""
        known = [*self.current, *self.dropped]
        earlier = pair_solutions(known, solutions)
        taken = {solution.id for solution in known}
        current = []
        for position, solution in enumerate(solutions):
            name = earlier[position].id if position in earlier else solution.id
            while position not in earlier and name in taken:
                name = digest(name, solution.text)[:10]
            taken.add(name)
            current.append(solution.model_copy(update={"id": name}))
        found = {solution.id for solution in current}
        current += [solution for solution in self.current if solution.id in kept and solution.id not in found]
        gone = set(remembered).difference(solution.id for solution in current)
        return Lineage(current=current, dropped=[solution for solution in known if solution.id in gone])


def pair_solutions(old: Sequence[Solution], new: Sequence[Solution]) -> dict[int, Solution]:
    """For positions in `new`, the earlier version: that of the same text, else the same post, else the most alike.

    "Restart the pod." follows "Restart teh pod.", whatever their ids.
    """
    pairs: dict[int, Solution] = {}
    left = {solution.id: solution for solution in old}
    by_text = {solution.text: solution.id for solution in old}
    for position, solution in enumerate(new):
        if by_text.get(solution.text) in left:
            pairs[position] = left.pop(by_text[solution.text])
    for position, solution in enumerate(new):
        if position not in pairs and solution.id in left and _is_same_post(left[solution.id], solution):
            pairs[position] = left.pop(solution.id)
    unpaired = [position for position in range(len(new)) if position not in pairs]
    for name, position in best_pairs(_likenesses(list(left.values()), new, unpaired)):
        pairs[position] = left[name]
    return pairs


def _is_same_post(old: Solution, new: Solution) -> bool:
    """They share an id. A text page numbers its answers 1, 2, 3, so a small number alone proves nothing."""
    return old.author == new.author if old.author and new.author else not _POSITION.fullmatch(old.id)


def _likenesses(
    old: Sequence[Solution], new: Sequence[Solution], positions: Sequence[int]
) -> Iterable[tuple[float, str, int]]:
    texts = {position: shingles(new[position].text) for position in positions[:_MAX_COMPARED]} if old else {}
    for solution in old[:_MAX_COMPARED]:
        text = shingles(solution.text)
        for position, other in texts.items():
            authors = {solution.author, new[position].author} - {None}
            if len(authors) < 2 and (score := likeness(text, other)) >= _MIN_LIKENESS:
                yield score, solution.id, position
