"""Splits a page into posts at its runs of chrome (gaps), and gives each post its own header and footer lines."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from fixbase.ingest.readers.text_page.lines import Line
from fixbase.ingest.readers.text_page.posts import Post
from fixbase.ingest.readers.text_page.vocabulary import BYLINES, MARKERS, Cue

_INSIDE_POSTS = frozenset({Cue.QUOTE, Cue.SNIPPET, Cue.UNQUOTE, Cue.INTERJECTION})
_NEVER_CUTTING = frozenset({Cue.MENU, Cue.FIELD, Cue.NOTICE, Cue.TAGS, Cue.RULE, Cue.ORNAMENT, Cue.SOURCE})
# How far each kind of line usually stands below its post (positive) or above it.
_USUAL_SIDE = {
    **dict.fromkeys((Cue.ACTION, Cue.LIKES, Cue.EVENT, Cue.TAGS), 2.0),
    **dict.fromkeys((Cue.EDITED, Cue.ANSWERED), 0.5),
    **dict.fromkeys((Cue.RANK, Cue.FIELD, Cue.ASKER), -1.0),
    **dict.fromkeys((Cue.POSITION, Cue.RE, Cue.SUBJECT, Cue.QUESTION, Cue.ADVERT), -3.0),
}
_SEEN_SIDE = 2.5  # the side learned from this page outweighs the usual side


def cut_posts(lines: list[Line]) -> list[Post]:
    posts: list[Post] = []
    gaps: list[list[Line]] = []
    gap: list[Line] = []
    last_heading = max((at for at, line in enumerate(lines) if line.chrome and _heads_replies(line)), default=0)
    at = 0
    for chrome, run in groupby(lines, lambda line: line.chrome):
        group = list(run)
        at += len(group)
        if chrome:
            gap = group
            continue
        if not posts or _cuts(gap, gaps, site_marks_later=last_heading >= at):
            own = _opening_labels(gap)
            gaps.append(gap[: len(gap) - len(own)])
            gap = own
            posts.append(Post([]))
        for line in gap:
            line.chrome = not (line.says(Cue.ANSWER, Cue.QUESTION) and len(gap) <= 2)  # the writer's own heading
        posts[-1].lines += gap + group
        gap = []
    if posts:
        _share_out([*gaps, gap], posts)
    return posts


def _heads_replies(line: Line) -> bool:
    return line.says(Cue.ANSWERS, Cue.REPLIES, Cue.RE, Cue.POSITION) or (line.says(Cue.ANSWER) and line.numbered)


def _opening_labels(gap: list[Line]) -> list[Line]:
    """The last lines of a gap that belong to the next post, such as "Quote", "Code:" or the writer's "Workaround:"."""
    if len(gap) > 1 and gap[-1].roles == {Cue.ANSWER} and gap[-1].announces and gap[-2].name:
        return gap[-1:]
    count = 0
    while count < len(gap) and gap[-count - 1].roles & _INSIDE_POSTS and not gap[-count - 1].says(Cue.DATE):
        count += 1
    return gap[len(gap) - count :]


def _cuts(gap: list[Line], earlier: list[list[Line]], *, site_marks_later: bool) -> bool:
    """Whether a gap starts a new post. One with a date and a name does; one with only "Code:" does not."""
    known = [line for line in gap if line.roles - _NEVER_CUTTING and not line.roles & _INSIDE_POSTS]
    if len(known) != 1 or not known[0].says(Cue.QUESTION, Cue.ANSWER):
        return bool(known) or sum(line.says(Cue.FIELD) for line in gap) >= 2
    # A writer's own "Problem" or "Solution:" starts no new post.
    marker = known[0]
    opened_by = {role for line in earlier[-1][-30:] for role in line.roles}
    if marker.says(Cue.QUESTION):
        return Cue.ANSWER in opened_by and any(line.shape == marker.shape for line in earlier[0][-30:])
    if marker.numbered:
        return len(earlier) == 1 or Cue.DATE not in opened_by or Cue.ANSWER in opened_by
    if len(earlier) == 1:
        return not site_marks_later
    again = any(line.shape == marker.shape for line in earlier[-1][-30:])
    return again or opened_by == {Cue.ANSWERS} or not opened_by.isdisjoint({Cue.ACCEPTED, Cue.QUESTION})


def _share_out(gaps: list[list[Line]], posts: list[Post]) -> None:
    """Splits each gap between its two posts: of "Reply", "#2", "Ann", the first is a footer and the rest a header."""
    sides = _sides(gaps)
    posts[0].head, posts[-1].foot = gaps[0], gaps[-1]
    for gap, before, after in zip(gaps[1:], posts, posts[1:], strict=False):
        at = _opener(gap)
        if at is None:
            totals = [0.0, *accumulate(_leanings(gap, sides))]
            at = totals.index(max(totals))
        before.foot, after.head = gap[:at], gap[at:]


def _opener(gap: list[Line]) -> int | None:
    """The index of the first line that can only start a post, such as "3 Answers" or "Answer 2"."""
    under_subject = False
    for at, line in enumerate(gap):
        under_subject = under_subject or line.says(Cue.RE)
        numbered = line.says(Cue.ANSWER) and line.numbered and not under_subject
        if line.says(Cue.ASIDE) or ((line.says(Cue.ANSWERS) or numbered) and not line.says(Cue.DATE)):
            return at
    return None


def _keys(line: Line) -> Iterator[str]:
    if line.roles:
        yield line.shape
    if line.says(Cue.ASKED, Cue.ANSWERED):
        yield "signed"
    elif line.roles == {Cue.RANK}:
        yield "rank"
    elif line.says(Cue.SCORE) and not line.name:
        yield "score"


def _sides(gaps: list[list[Line]]) -> dict[str, int]:
    """Learns whether each form of line stands above (-1) or below (1) its post. "Share" after the last post gives 1."""
    above: list[Line] = []
    below: list[Line] = []
    first_answer: list[Line] = []
    for gap in gaps[1:-1]:
        at = _opener(gap)
        if at is None and gap is gaps[1]:
            at = next((at for at, line in enumerate(gap) if line.says(Cue.REPLIES) and line.certain), None)
        if at is not None:
            below += gap[:at]
            if not gap[at].says(Cue.ASIDE):
                above += gap[at:]
                first_answer = first_answer or gap[at:]
    sides = _one_sided(above + gaps[0], below + gaps[-1]) | _one_sided(above, below)
    if first_answer and not any(line.name or line.says(Cue.DATE, Cue.FIELD, Cue.RANK) for line in first_answer):
        # The first answer has no byline above it, so bylines stand below, wherever the question has its own.
        sides |= {line.shape: 1 for gap in gaps[2:] for line in gap if line.says(*BYLINES, Cue.FIELD)}
    if len(gaps) > 2 and not any(line.says(Cue.ANSWERED) for line in gaps[-1]):
        asked = any(line.says(Cue.ASKED) for line in gaps[0] + gaps[1])
        if asked and any(
            line.name and line.says(Cue.ANSWERED, Cue.ANSWER) for line in gaps[1]
        ):  # no answer stands above that byline
            sides |= {line.shape: -1 for gap in gaps for line in gap if line.says(Cue.ANSWERED)}
    return sides


def _one_sided(above: list[Line], below: list[Line]) -> dict[str, int]:
    keys_above, keys_below = ({key for line in side for key in _keys(line)} for side in (above, below))
    return dict.fromkeys(keys_above - keys_below, -1) | dict.fromkeys(keys_below - keys_above, 1)


def _leanings(gap: list[Line], sides: dict[str, int]) -> Iterator[float]:
    """For each line of a gap, how likely it is the footer of the post above (positive), not the next header."""
    unnamed_byline = False
    for line in gap:
        usual = [_USUAL_SIDE.get(role, 0) for role in line.roles]
        leaning = max([0, *usual]) + min([0, *usual])
        if line.says(Cue.DATE) and not line.says(Cue.EDITED, Cue.EVENT, Cue.ANSWERED):
            leaning = min(leaning, 0) - 0.1
        if not line.roles & (MARKERS - {Cue.ACCEPTED}):
            leaning += _SEEN_SIDE * next((sides[key] for key in _keys(line) if key in sides), 0)
        if line.roles <= {Cue.REPEATED} and line.is_name:
            leaning = 0.5 if unnamed_byline else -0.1
        unnamed_byline = leaning > 0 and bool(line.roles & BYLINES) and not line.name
        yield leaning
