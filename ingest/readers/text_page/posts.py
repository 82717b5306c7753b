"""Cutting a page into posts, and giving each the chrome that speaks of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, groupby

from fixbase.ingest.readers.text_page.chrome import MARKERS
from fixbase.ingest.readers.text_page.lines import BYLINES, Line, is_name
from fixbase.ingest.readers.text_page.vocabulary import Role

_HEADINGS = frozenset({Role.ANSWERS, Role.REPLIES})
_OPENERS = BYLINES | MARKERS | {Role.DATE, Role.POSITION, Role.RE, Role.SUBJECT, Role.NUMBER, Role.SCORE, Role.NAME}
_CLOSERS = frozenset({Role.ACTION, Role.LIKES, Role.EDITED, Role.EVENT, Role.PREVIEW, Role.COMMENTS})
_ABOVE = {Role.RANK: 1, Role.FIELD: 1, Role.POSITION: 2, Role.RE: 3, Role.SUBJECT: 3, Role.QUESTION: 3, Role.ASKER: 1}
_BELOW = {Role.ACTION: 2, Role.LIKES: 2, Role.EDITED: 1, Role.EVENT: 2, Role.TAGS: 2}


@dataclass(eq=False)
class Post:
    lines: list[Line]  # with the chrome that lies inside the post, such as a code block's label
    head: list[Line] = field(default_factory=list)
    foot: list[Line] = field(default_factory=list)
    previewed: bool = False

    @property
    def content(self) -> list[Line]:
        return [line for line in self.lines if not line.chrome]

    def has(self, *roles: Role) -> bool:
        return any(line.says(*roles) for line in self.head + self.foot)

    def opens_with(self, *roles: Role) -> bool:
        return any(line.says(*roles) for line in self.head)

    @property
    def author(self) -> str | None:
        around = [
            line
            for line in self.head[::-1] + self.foot
            if not line.says(Role.EDITED, Role.EVENT, Role.PREVIEW, Role.QUOTE, Role.ACCEPTED)
        ]
        for wanted in ({Role.ASKED, Role.ANSWERED}, {Role.BY}):
            for line in around:
                if line.name and line.roles & wanted:
                    return line.name
        for side in (self.head, self.foot):
            names = [(at, name) for at, line in enumerate(side) if line in around and (name := _name(line))]
            anchors = [
                at for at, line in enumerate(side) if line.roles & (BYLINES | {Role.DATE, Role.RANK, Role.FIELD})
            ]
            if names and (anchors or (side is self.head and len({name for _, name in names}) < len(names))):
                return _likeliest(names, side, anchors)
        return None

    @property
    def score(self) -> int | None:
        for role in (Role.SCORE, Role.LIKES):
            for line in self.foot + self.head[::-1]:
                if (
                    line.says(role)
                    and line.value is not None
                    and (role is Role.SCORE or line in self.foot or not self.foot)
                ):
                    return line.value
        votes = [line for line in self.head + self.foot if line.roles == {Role.NUMBER}]
        return votes[0].value if votes else None


def _name(line: Line) -> str:
    if line.roles <= {Role.REPEATED} and is_name(line.text) and len(line.text) > 1:
        return line.text.lstrip("@")
    return line.name


def _likeliest(names: list[tuple[int, str]], side: list[Line], anchors: list[int]) -> str:
    """A name shown twice, else one on a dated line, else the first of the names that stand by a rank or date."""
    counts = Counter(name for _, name in names)
    places = {at for at, _ in names}

    def merit(found: tuple[int, str]) -> tuple[bool, ...]:
        at, name = found
        near = at + 1 in anchors or at - 1 in anchors or at in anchors
        return counts[name] > 1, side[at].says(Role.DATE), near, at - 1 not in places

    return max(names, key=merit)[1]


def cut_posts(lines: list[Line]) -> list[Post]:
    posts: list[Post] = []
    gaps: list[list[Line]] = []
    gap: list[Line] = []
    marked = _marker_shapes(lines)
    for chrome, run in groupby(lines, lambda line: line.chrome):
        group = list(run)
        if chrome:
            gap = group
            continue
        if not posts or _cuts(gap, gaps, marked):
            inside = _opening_labels(gap)
            gaps.append(gap[: len(gap) - len(inside)])
            posts.append(Post(inside + group))
        else:
            for line in gap:
                line.chrome = not (line.says(Role.ANSWER, Role.QUESTION) and len(gap) <= 2)  # the writer's own heading
            posts[-1].lines += gap + group
        gap = []
    if posts:
        _share_out([*gaps, gap], posts)
    return posts


def _marker_shapes(lines: list[Line]) -> bool:
    """Whether the site marks its answers in a way that a writer's own "Solution:" cannot be."""
    return any(line.chrome and line.roles & (_HEADINGS | {Role.RE}) and at > 10 for at, line in enumerate(lines))


def _opening_labels(gap: list[Line]) -> list[Line]:
    count = 0
    while count < len(gap) and gap[-count - 1].says(Role.QUOTE, Role.SNIPPET) and not gap[-count - 1].says(Role.DATE):
        count += 1
    return gap[len(gap) - count :]


def _cuts(gap: list[Line], earlier: list[list[Line]], marked: bool) -> bool:
    known = [line for line in gap if line.roles and not line.says(Role.RULE)]
    if len(known) == 1 and known[0].says(Role.ANSWER) and not any(character.isdigit() for character in known[0].text):
        again = any(line.shape == known[0].shape for line in earlier[-1])
        return again or (len(earlier) == 1 and not marked)
    if len(known) == 1 and known[0].says(Role.ANSWER) and len(earlier) > 1:
        return any(line.says(Role.ANSWER) for line in earlier[-1] + earlier[-2]) or not any(
            line.says(Role.DATE) for line in earlier[-1]
        )
    if all(line.says(Role.QUOTE, Role.SNIPPET, Role.UNQUOTE) for line in known):
        return False
    return any(
        line.roles
        & (
            _OPENERS
            | _CLOSERS
            | {Role.RANK, Role.QUESTION if len(earlier) == 1 and len(known) > 1 else Role.RANK, Role.ADVERT}
        )
        for line in known
    )


def _share_out(gaps: list[list[Line]], posts: list[Post]) -> None:
    """The chrome between two posts is the foot of one and then the head of the next."""
    sides = _sides(gaps)
    posts[0].head, posts[-1].foot = gaps[0], gaps[-1]
    for gap, before, after in zip(gaps[1:], posts, posts[1:], strict=False):
        at = _heading(gap)
        if at is None:
            leanings = [0.0, *accumulate(_leaning(line, sides) for line in gap)]
            at = leanings.index(max(leanings))
        before.foot, after.head = gap[:at], gap[at:]


def _heading(gap: list[Line]) -> int | None:
    """Where the heading of the answers stands, unless it is a count under a post."""
    for at, line in enumerate(gap):
        if (line.says(Role.ANSWERS) or (line.says(Role.ANSWER, Role.COMMENTS) and line.shape == "–")) and not line.name:
            return at
        if line.says(Role.ANSWER) and any(character.isdigit() for character in line.text):
            return at
    return None


def _keys(line: Line) -> Iterator[str]:
    if line.roles:
        yield line.shape
    if line.says(Role.ASKED, Role.ANSWERED):
        yield "asked or answered"


def _sides(gaps: list[list[Line]]) -> Counter[str]:
    """Which side of its post each kind of line stands on, from the places where there is no doubt. Below is positive."""
    above, below = list(gaps[0]), list(gaps[-1])
    for gap in gaps[1:-1]:
        if (at := _heading(gap)) is not None and gap[at].shape != "–":
            below += gap[:at]
            above += gap[at:]
    sides = Counter({key for line in below for key in _keys(line)})
    sides.subtract({key for line in above for key in _keys(line)})
    return sides


def _leaning(line: Line, sides: Counter[str]) -> float:
    if line.shape == "–":
        return -10
    usual = max(_BELOW.get(role, 0) for role in line.roles or {Role.NAME}) - max(
        _ABOVE.get(role, 0) for role in line.roles or {Role.NAME}
    )
    if line.says(Role.DATE, Role.BY) and not line.says(Role.EDITED, Role.EVENT):
        usual = min(usual, 0)
    shown = next((sides[key] for key in _keys(line) if sides[key]), 0)
    return usual + 2.5 * shown + 0.5 * line.says(Role.ANSWERED)
