"""A post, with the author and score that its header and footer give."""

from collections import Counter
from dataclasses import dataclass, field

from fixbase.ingest.readers.text_page.lines import Line
from fixbase.ingest.readers.text_page.vocabulary import BYLINES, Cue

_OTHER_PEOPLE = (Cue.EDITED, Cue.EVENT, Cue.PREVIEW, Cue.QUOTE, Cue.ACCEPTED, Cue.LIKES, Cue.SUBJECT)


@dataclass(eq=False)
class Post:
    lines: list[Line]  # with the chrome that lies inside the post, such as a code block's label
    head: list[Line] = field(default_factory=list)
    foot: list[Line] = field(default_factory=list)
    previewed: bool = False  # the site showed it a second time, under the question

    @property
    def content(self) -> list[Line]:
        return [line for line in self.lines if not line.chrome]

    def has(self, *roles: Cue) -> bool:
        return any(line.says(*roles) for line in self.head + self.foot)

    def opens_with(self, *roles: Cue) -> bool:
        return any(line.says(*roles) for line in self.head)

    @property
    def author(self) -> str | None:
        head, foot = ([line for line in side if not line.says(*_OTHER_PEOPLE)] for side in (self.head[-25:], self.foot))
        for wanted in ((Cue.ASKED,), (Cue.ANSWERED,), (Cue.BY,)):
            for line in head[::-1] + foot:
                if line.name and line.says(*wanted):
                    return line.name
        signed_below = any(line.roles & BYLINES for line in foot) and not any(line.name for line in head)
        return next(filter(None, map(_likeliest_name, (foot, head) if signed_below else (head, foot))), None)

    @property
    def score(self) -> int | None:
        """The post's votes: 12 for "12 votes". A number beside a member's rank counts their posts, and is passed
        over."""
        profile = self.opens_with(Cue.RANK, Cue.POSITION, Cue.FIELD)
        scores = [line for line in self.foot if line.says(Cue.SCORE, Cue.LIKES) and not _under_byline(line, self.foot)]
        scores += [
            line
            for line in self.head[:-30:-1]
            if line.says(Cue.SCORE) and (line.name or not _beside_rank(line, self.head))
        ]
        if scores := [line for line in scores if line.value is not None]:
            return min(scores, key=lambda line: bool(line.name)).value  # points beside a name may be the member's
        head = self.head[-3:] if self.has(Cue.ANSWERED, Cue.ASKED) or self.opens_with(Cue.ANSWERS) else []
        for side in (head, self.foot, [] if profile else self.head, self.head if head else []):
            for line in side:
                if line.roles == {Cue.NUMBER} and not _beside_rank(line, side):
                    return line.value
        return next((line.value for line in self.head if line.says(Cue.LIKES)), None)


def _under_byline(line: Line, foot: list[Line]) -> bool:
    at = foot.index(line)
    return at > 0 and line.says(Cue.SCORE) and bool(foot[at - 1].name) and bool(foot[at - 1].roles & BYLINES)


def _beside_rank(line: Line, side: list[Line]) -> bool:
    at = side.index(line)
    return at > 0 and (
        side[at - 1].says(Cue.RANK) or (not side[at - 1].roles and side[at - 1].is_name and line.size < 3)
    )


def _likeliest_name(side: list[Line]) -> str | None:
    """The author among a header's short lines: "ann" of "ann", "Senior Member", "May 4". A repeated name wins."""
    side = side[:40]
    names = {at: name for at, line in enumerate(side) if len(name := _name(line)) > 1}
    anchors = {at for at, line in enumerate(side) if line.says(*BYLINES, Cue.DATE, Cue.RANK, Cue.FIELD, Cue.ASKER)}
    counts = Counter(names.values())

    def merit(at: int) -> tuple[bool, ...]:
        twice = counts[names[at]] > 1 or side[at].text.startswith("@") or " @" in side[at].text
        valued = at > 0 and side[at - 1].says(Cue.FIELD, Cue.TAGS) and not side[at - 1].numbered
        near = not anchors.isdisjoint(range(at - 1, at + 3))
        return (
            twice or (at > 0 and side[at - 1].says(Cue.ASKED, Cue.ANSWERED) and not side[at - 1].name),
            near and not valued,
            side[at].says(Cue.DATE),
            not side[at].roles - {Cue.REPEATED},
            at + 1 in anchors,
        )

    best = max(names, key=merit, default=None)
    return names[best] if best is not None and any(merit(best)[:2]) else None


def _name(line: Line) -> str:
    if line.roles <= {Cue.REPEATED} and line.is_name:
        return line.text.strip("(@)").removeprefix("u/").split(" @")[0].split(" (")[0]
    return line.name.removeprefix("u/")
