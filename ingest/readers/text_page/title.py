"""Finding the title among the menus and banners at the top of a page."""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from fixbase.ingest.readers.text_page.lines import Line, LineKind
from fixbase.ingest.readers.text_page.vocabulary import UNSPACED, Cue, find_phrases, tokenise
from fixbase.ingest.readers.text_page.voice import asking

_SEARCHED_LINES = 150
_LONGEST = 250
_CONVINCING = 3.5
_DECORATION = re.compile(
    r"^(?:#{1,3} |[»›] ?|Default (?=[A-Z])|\[[a-z]+(?:-[a-z]+)+\] |Bug \d+ [-–] )"
    r"| #\d{1,9}$| +\((?:self\.\w+|Read \d+ times)\)$"
)
_ISSUE_NUMBER = re.compile(r"^(?:\S+ ){3,30}#\d+$")
_SUFFIX = re.compile(r" [-|–] ([a-z][\w.+#-]{0,34})$")
_TWO_SENTENCES = re.compile(r"\b(?:\w++ ){4}\w++\. [A-Z]\w*+ \w|。.")
_MENU_BAR = re.compile(r"(?:[^ -~]{2,4} +){3,}[^ -~]{2,4}$")
_PREFIX = re.compile(r"([^:：]{1,14}?)(?:\[\d+\])? ?[:：] ?")


@dataclass
class Title:
    text: str
    at: int
    tags: list[str] = field(default_factory=list)


def find_title(lines: list[Line]) -> Title | None:
    """The best-scoring line above the first post's text. Later repeats of it are marked as subject lines."""
    top = lines[: 2 * _SEARCHED_LINES]
    subjects = [_bare(line.text[:_LONGEST]) for line in top]
    keys = [_key(text) for text, _ in subjects]
    scores = {}
    for at, line in enumerate(top[:_SEARCHED_LINES]):
        if _can_be_title(line, subjects[at][1]):
            repeats = [subjects[other][1] for other in range(at + 1, len(top)) if keys[other] == keys[at]]
            posts = [
                top[other] for other in range(at + 1, len(top)) if keys[other] != keys[at] and not top[other].roles
            ]
            scores[at] = _merit(top, at, subjects[at][1], repeats, posts[:40])
            if (
                at
                and any(merit >= 2.5 for place, merit in scores.items() if place < at)
                and not repeats
                and _opens_post(top[at - 1])
            ):
                scores[at] -= 2
        if _is_body(top, at) or (
            _may_be_body(line) and any(merit >= _CONVINCING for place, merit in scores.items() if place < at)
        ):
            break
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] < 1:
        return None
    text = subjects[best][0]
    lines[best].roles = {Cue.SUBJECT}
    _mark_repeats(lines, best, keys[best])
    if (
        scores.get(best - 1, 0) >= 2.5
        and subjects[best][1]
        and text.isascii()
        and UNSPACED.search(subjects[best - 1][0])
    ):
        text = f"{subjects[best - 1][0]}({text})"  # a mirror's translation, with the original under it
    if suffix := _SUFFIX.search(text):
        return Title(text[: suffix.start()], best, [suffix[1]])
    return Title(text, best)


def _bare(text: str) -> tuple[str, set[Cue]]:
    """Strips prefixes and numbering, and says which it found: "Re: Build fails #12" gives "Build fails" and RE."""
    roles: set[Cue] = set()
    text = _DECORATION.sub("", text)
    while (prefix := _PREFIX.match(text)) and (tokens := tokenise(prefix[1])):
        phrases = find_phrases(tokens)
        if not phrases or phrases[0][:2] != (0, len(tokens)) or not phrases[0].roles & {Cue.RE, Cue.SUBJECT}:
            break
        roles |= phrases[0].roles
        text = text[prefix.end() :]
    return _DECORATION.sub("", text).strip(), roles


def _key(text: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"^\s*[\[(【][^\])】]{1,20}[\])】]", "", text)).casefold()


def _can_be_title(line: Line, prefixes: set[Cue]) -> bool:
    if line.kind in (LineKind.FENCED, LineKind.QUOTED) or len(line.text) > _LONGEST or line.size < 1.5:
        return False
    if (
        line.roles
        and not prefixes
        and not _ISSUE_NUMBER.search(line.text)
        and (line.certain or not (line.name or line.roles <= {Cue.MENU, Cue.ACTION}))
    ):
        return False
    return not line.text.startswith(("http://", "https://")) and not line.text.endswith(("{", ";", ",", "，"))


def _leads_into_output(lines: list[Line], at: int) -> bool:
    """Whether a line introduces the output below it, as "and then I get" does."""
    if at + 1 == len(lines) or lines[at + 1].roles or lines[at + 1].is_label:
        return False
    line, after = lines[at : at + 2]
    if after.spaced:
        return after.is_code and at > 0 and bool(line.speech) and not line.ends_sentence and not lines[at - 1].roles
    return after.is_code or (
        after.troubled
        and after.text.isascii()
        and not line.ends_sentence
        and at > 0
        and not asking(after)
        and len(after.speech) < 3
    )


def _is_body(lines: list[Line], at: int) -> bool:
    line = lines[at]
    if line.roles or line.is_label or line.site_talk > 1 + line.troubled:
        return line.says(Cue.ANSWER) and line.announces and at > 0
    if line.is_code:
        return line.kind is LineKind.FENCED or (
            at > 0 and lines[at - 1].is_text and not lines[at - 1].roles and lines[at - 1].size > 4
        )
    if line.announces:
        return line.size > 3
    sentence = line.text.endswith((".", "。")) or line.size > 25 or bool(_TWO_SENTENCES.search(line.text, 0, _LONGEST))
    return (bool(asking(line) or line.troubled) and sentence) or (bool(line.speech) and _leads_into_output(lines, at))


def _opens_post(before: Line) -> bool:
    return before.says(Cue.DATE, Cue.POSITION, Cue.QUESTION) or not (before.roles or before.is_label)


def _opens_question(line: Line) -> bool:
    return not line.roles and line.size > 5 and bool(asking(line) or line.troubled)


def _may_be_body(line: Line) -> bool:
    return not line.roles and not line.is_label and (line.is_code or line.announces or line.text.endswith((".", "。")))


def _stems(line: Line) -> set[str]:
    spoken = {at for phrase in line.speech if Cue.COMMON in phrase.roles for at in range(phrase.first, phrase.stop)}
    words = [word for at, word in enumerate(line.words) if at not in spoken]
    pairs = {one + other for one, other in pairwise(words) if UNSPACED.match(one)}
    return pairs | {word[:5] for word in words if len(word) > 2}


def _merit(lines: list[Line], at: int, prefixes: set[Cue], repeats: list[set[Cue]], posts: list[Line]) -> float:
    """How much a line looks like the title. A short line that "Re: ..." repeats scores high; a breadcrumb scores
    low."""
    line = lines[at]
    before = lines[at - 1] if at and not (lines[at - 1].size == 1 and lines[at - 1].announces) else None  # "Thread:"
    after = lines[at + 1] if at + 1 < len(lines) else None
    shared = _stems(line) & {stem for other in posts if other.size > 4 for stem in _stems(other)}
    phrases = find_phrases(line.tokens)
    site_words = sum(phrase.stop - phrase.first for phrase in phrases if phrase.roles & {Cue.MENU, Cue.RANK})
    ends_part = after is not None and (bool(after.roles) or after.is_label)
    apart = ends_part or (after is not None and after.spaced)
    in_running_text = before is not None and not before.roles and not before.is_label and not line.spaced
    opens_post = before is not None and before.says(Cue.DATE, Cue.QUESTION) and not repeats
    evidence = [
        (1.5, 3 <= line.size <= 22),
        (0.5, 5 <= line.size <= 22),
        (-2, line.size > 30),
        (1, apart),
        (
            1,
            at == 0
            and not apart
            and after is not None
            and bool(asking(after))
            and not line.speech[2:]
            and line.size < 12,
        ),
        (-1.5, not apart and bool(re.search(r"[,，。]|\. |^(?:I|We|我)\b", line.text))),
        (-3, _leads_into_output(lines, at) and (at > 0 or not line.text.endswith("?"))),
        (1, at == 0),
        (3, Cue.SUBJECT in prefixes),
        (3, any(Cue.RE in roles for roles in repeats)),
        (1.5, bool(repeats) and not line.is_name and not line.is_code),
        (1.5, len(repeats) == 1 and line.size > 3 and not line.is_name and not line.is_code),
        (2, line.text[0] in "[(【" and any(Cue.SOLVED in phrase.roles and not phrase.first for phrase in phrases)),
        (2, bool(_ISSUE_NUMBER.search(line.text))),
        (-9, before is not None and not before.text),  # a chat message
        (1, (line.text.endswith(("?", "？")) and (bool(shared) or line.size > 4)) or line.troubled),
        (0.6 * min(len(shared), 3), not line.is_name),
        (-2, line.is_name and not line.troubled and not (at == 0 and shared and UNSPACED.search(line.text))),
        (-2, bool(line.roles) or site_words * 2 >= len(line.tokens)),
        (
            -3,
            len(shared) < 2 * line.site_talk
            and line.site_talk * 6 >= line.size
            and not line.troubled
            and Cue.RE not in set().union(*repeats),
        ),
        (-3, bool(_TWO_SENTENCES.search(line.text)) and at > 0 and not (line.text.endswith("?") or repeats)),
        (-2.5, line.text.endswith((".", "。", "!", "！")) and not line.is_error),
        (-4, line.announces),
        (-1.5, line.is_code and not line.is_error),
        (-2, bool(re.search(r" [|/] | [»›>](?: |[^ -~])", line.text))),
        (-3, bool(re.search(r" [»›>].* [»›>]", line.text)) or bool(_MENU_BAR.match(line.text))),
        (-2, line.size <= 8 and any(Cue.ASKED in phrase.roles for phrase in phrases)),
        (
            -3,
            at > 0 and bool(re.match(r"(?:[A-Z].*)?\bI[ ']", line.text)) and not (ends_part or line.text.endswith("?")),
        ),
        (1, at > 0 and bool(shared) and not line.speech[2:] and after is not None and _opens_question(after)),
        (-3, in_running_text and (not apart or (before is not None and (before.ends_sentence or before.is_code)))),
        (-3, before is not None and before.announces and not before.roles),
        (-1, opens_post),
        (-3, line.is_code and before is not None and not before.roles and not before.is_label),
        (-1.5, bool(re.search(r"\w: ", line.text)) and not prefixes and not line.troubled and not shared),
    ]
    return sum(weight for weight, holds in evidence if holds) - 0.01 * at


def _mentions(line: Line, title: Line) -> bool:
    """Whether a line is the site's sentence around the title: "The topic ‘Build fails’ is closed"."""
    quoted = re.search(r"[‘“«「《].{12,}[’”»」》]", line.text)
    labelled = not line.roles and any(
        phrase.first == 0 and Cue.FILLER not in phrase.roles for phrase in find_phrases(line.tokens)
    )
    framed = (labelled and not line.is_error) or (bool(quoted) and not line.is_code)
    return framed and line.size < title.size + 9 and asking(line) <= asking(title)


def _mark_repeats(lines: list[Line], title_at: int, key: str) -> None:
    for at in range(title_at + 1, len(lines)):
        line, before = lines[at], lines[at - 1]
        if len(line.text) > 2 * _LONGEST or line.kind in (LineKind.FENCED, LineKind.QUOTED) or not key:
            continue
        text, prefixes = _bare(line.text)
        other = _key(text)
        replying = Cue.RE in prefixes and len(other) > 8 and (key.startswith(other[:-3]) or key in other)
        # An error that serves as the title is still wanted where the question shows it.
        leads_in = before.announces or bool(before.speech and not (before.ends_sentence or before.is_name))
        shown = not before.roles and (line.is_code or leads_in)
        if len(key) > 12 and key in other[1:] and not shown and _mentions(line, lines[title_at]):
            line.roles, line.certain = {Cue.NOTICE}, True  # "The topic ‘…’ is closed"
        elif replying or (not shown and (other == key or (len(key) > 12 and _key(text.partition(": ")[2]) == key))):
            line.roles = {Cue.RE if replying else Cue.SUBJECT}
            line.certain, line.name, line.shape = True, "", "subject"
