"""Follows a record from one version to the next, so that votes and edits stay with their solutions."""

import re
from collections.abc import Collection, Iterable, Sequence

from pydantic import BaseModel, Field

from fixbase.kb.records import Solution
from fixbase.kb.text.likeness import ALIKE, best_pairs, likeness, shingles
from fixbase.kb.text.strings import digest

_MAX_COMPARED = 200
_MAX_REVISIONS = 100
_OPENING = 100  # letters
_DIGEST_MARK = "\0"  # no stored text holds it
_ASIDE_OR_MARK = re.compile(r"(?<=[\s\]])\([^()\n]*+\)|[\W_]")
_POSITION = re.compile(r"\d{1,2}")


class Lineage(BaseModel):
    """What is kept of a record's past. Its solutions stand here unedited, under the ids that they were first given."""

    current: list[Solution] = Field(default_factory=list)
    dropped: list[Solution] = Field(default_factory=list)  # gone from the source, but edited or voted on
    gained: dict[str, tuple[int, str]] = Field(default_factory=dict)  # the key of the merged record, and the id there
    seen: dict[str, str] = Field(default_factory=dict)  # for each edited part, a digest of what the source said then
    is_source_gone: bool = False
    changes: list[tuple[str, list[str]]] = Field(default_factory=list)  # a revision, and the parts that changed next

    @property
    def solutions(self) -> list[Solution]:
        return [*self.current, *self.dropped]

    def follow(
        self,
        solutions: Sequence[Solution],
        owners: Sequence[tuple[int, str] | None],
        remembered: Collection[str],
        kept: Collection[str],
    ) -> None:
        """Takes the next version of the solutions. `owners` says of each which merged record it comes from.

        Of those that are gone, the `kept` ids stay current and the `remembered` ones count as dropped.
        """
        known = {solution.id: solution for solution in self.solutions}
        by_owner = {owner: name for name, owner in self.gained.items()}
        names = {position: by_owner[owner] for position, owner in enumerate(owners) if owner in by_owner}
        own = [position for position, owner in enumerate(owners) if not owner]
        earlier = [solution for solution in known.values() if solution.id not in self.gained]
        names |= {own[at]: old.id for at, old in pair_solutions(earlier, [solutions[at] for at in own]).items()}
        current, taken = [], set(known)
        for position, (solution, owner) in enumerate(zip(solutions, owners, strict=True)):
            name = names.get(position) or (solution.id if owner and solution.id in known else None)
            name = name or unused_id(solution, taken)
            taken.add(name)
            current.append(solution.model_copy(update={"id": name}))
            self.gained |= {name: owner} if owner else {}
        found = {solution.id for solution in current}
        self.current = current + [each for each in self.current if each.id in kept and each.id not in found]
        gone = set(remembered).difference(solution.id for solution in self.current)
        self.dropped = [solution for solution in known.values() if solution.id in gone]
        self.gained = {name: owner for name, owner in self.gained.items() if name in found or name in gone}

    def forget(self, ids: Collection[str]) -> None:
        self.current = [solution for solution in self.current if solution.id not in ids]
        self.dropped = [solution for solution in self.dropped if solution.id not in ids]

    def adopt(self, others: Sequence[Solution], remembered: Collection[str]) -> dict[str, str]:
        """The ids that another record's solutions have here. A `remembered` one with no match is added as dropped."""
        known = self.solutions
        ids = {old.id: known[position].id for position, old in pair_solutions(others, known).items()}
        for solution in others:
            if solution.id not in ids:
                ids[solution.id] = unused_id(solution, {*ids.values(), *(each.id for each in known)})
                if solution.id in remembered:
                    self.dropped.append(solution.model_copy(update={"id": ids[solution.id]}))
        return ids

    def without_text(self) -> "Lineage":
        """Enough to know the solutions again, with none of the source's words."""
        return Lineage(dropped=[Solution(id=each.id, text=_as_digest(each.text)) for each in self.solutions])

    def note_change(self, revision: str, parts: list[str]) -> None:
        self.changes = [*self.changes[-_MAX_REVISIONS:], (revision, parts)]

    def changed_since(self, revision: str) -> set[str] | None:
        """None if the revision is unknown."""
        parts: set[str] = set()
        for earlier, changed in reversed(self.changes):
            parts.update(changed)
            if earlier == revision:
                return parts
        return None


def unused_id(solution: Solution, taken: Collection[str]) -> str:
    name = solution.id
    while name in taken:
        name = digest(name, solution.text)[:10]
    return name


def _as_digest(text: str) -> str:
    return text if text.startswith(_DIGEST_MARK) else _DIGEST_MARK + digest(text)


def pair_solutions(old: Sequence[Solution], new: Sequence[Solution]) -> dict[int, Solution]:
    """For positions in `new`, the earlier version: that of the same text, else the same post, else the most alike.

    "Restart the pod." follows "Restart teh pod.", whatever their ids.
    """
    pairs: dict[int, Solution] = {}
    left = {solution.id: solution for solution in old}
    by_text: dict[str, list[str]] = {}
    for solution in old:
        by_text.setdefault(_as_digest(solution.text), []).append(solution.id)
    for position, solution in enumerate(new):
        if ids := by_text.get(_as_digest(solution.text)):
            pairs[position] = left.pop(ids.pop(0))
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
    bare_texts = {position: _bare(new[position].text) for position in texts}
    for solution in old[:_MAX_COMPARED]:
        text, bare = shingles(solution.text), _bare(solution.text)
        for position, other in texts.items():
            authors = {solution.author, new[position].author} - {None}
            # A long fix that was cut into sections is followed into the one that holds its opening.
            is_alike = bare[:_OPENING] in bare_texts[position] if len(bare) > _OPENING else bare == bare_texts[position]
            if len(authors) < 2 and (score := max(likeness(text, other), ALIKE * bool(bare and is_alike))) >= ALIKE:
                yield score, solution.id, position


def _bare(text: str) -> str:
    """Without links' targets, asides and marks, which outweigh a short text: `See [Logs](a.md).` gives `seelogs`."""
    return _ASIDE_OR_MARK.sub("", text).casefold()
