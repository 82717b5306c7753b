"""Splits text into lines, and classifies each without looking at its neighbours."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator

from fixbase.ingest.readers.text_page.code import code_likeness
from fixbase.ingest.readers.text_page.lines import READ_CHARS, Line, LineKind
from fixbase.ingest.readers.text_page.templates import find_roles
from fixbase.ingest.readers.text_page.vocabulary import UNSPACED, Cue, Phrase, find_phrases, tokenise
from fixbase.ingest.readers.text_page.voice import advice, asking

_FENCE = re.compile(r" {0,8}(`{3,})[^`]{0,40}$")
_INLINE_MARKER = re.compile(r"(?:\*\*)?(?:[^\s:：][^:：]{0,24}?(?:\*\*)? ?[:：]|[QA]\d{0,2}[.)])(?:\*\*)? *(?=\S)")
_CHAT = re.compile(
    r"""(?:\[[\d:/.,\ APM-]{4,24}\]\ ?(?:<[@+\ ]?([^<>\ ]{1,30})>|([^:<>\[\]]{1,30}):)
    | [\d:\ ]{0,9}<[@+\ ]?([\w|-]{2,30})>(?![^<]*</)
    | [\d/.]{6,10},\ [\d:\ APM]{4,11}\ -\ ([^:]{1,30}):)\ """,
    re.VERBOSE,
)
_SIGNED = re.compile(r"\s[–—]\s+([^–—]{2,90})$")
_JAMMER = re.compile(r"(?:[ -@] [A-~]){3,12} ?$")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\ufeff\u2060\xa0\u202f\u3000"), " ")


def read_lines(text: str) -> list[Line]:
    """The lines that are not blank."""
    rows = textwrap.dedent(text.replace("\r\n", "\n")).split("\n")
    if UNSPACED.search(text) and sum(bool(_JAMMER.search(row[-40:])) for row in rows) >= 2:
        # Some boards append random characters to each line, to spoil copies.
        rows = [row[:-40] + _JAMMER.sub("", row[-40:]) for row in rows]
    chat = sum(bool(_CHAT.match(row[:READ_CHARS])) for row in rows) * 2 > max(3, sum(map(bool, rows)))
    lines: list[Line] = []
    blanks: list[str] = []
    fence = ""
    for row in rows:
        if not row.translate(_INVISIBLE).strip():
            blanks.append(row)
            continue
        ticks = _FENCE.match(row)
        parts = [Line(row, row.strip(), LineKind.FENCED)] if fence or ticks else list(_split(row, chat))
        if ticks and ticks[1].startswith(fence):
            fence = "" if fence else ticks[1]
        parts[0].blanks, blanks = tuple(blanks), []
        lines += parts
        if len(lines) > 3 and _is_signed_comment(*lines[-4:]):
            lines[-3:] = _implied({Cue.ASIDE, Cue.BY}, lines[-2].name), lines[-3], _implied({Cue.ACTION})
    return lines


def _is_signed_comment(before: Line, words: Line, name: Line, date: Line) -> bool:
    """Whether four lines are a post's last line and a comment: "Same here", then "– Ann", then "May 4, 2021"."""
    signed = name.shape == "—" and name.text[0] == "–" and date.says(Cue.DATE) and not date.name
    return (
        signed
        and words.is_text
        and not (words.roles or before.roles or before.is_label or before.announces or advice(words))
    )


def _split(row: str, chat: bool) -> Iterator[Line]:
    """Splits a marker from the text on its line: "Answer: clear the build cache" gives "Answer:" and the rest."""
    if chat and (said := _CHAT.match(row[:READ_CHARS])) and row[said.end() :].strip():
        yield _implied({Cue.BY, Cue.DATE}, next(filter(None, said.groups())))
        yield _judge(row[said.end() :])
        return
    if (marker := _INLINE_MARKER.match(row)) and not marker[0].islower():
        head, rest = _judge(marker[0].replace(".", ":")), row[marker.end() :]
        if head.says(Cue.QUESTION, Cue.ANSWER, Cue.ACCEPTED) and not head.name:
            words = _judge(rest)
            if not words.roles and words.size >= 4:
                yield from (head, words)
                return
    line = _judge(row)
    if line.is_text and (signed := _SIGNED.search(row[-100:])) and row[: -len(signed[0])].strip():
        byline, words = _judge(signed[1]), _judge(row[: -len(signed[0])])
        if byline.says(Cue.DATE) and byline.name and not words.is_label and not words.roles:
            yield from (_implied({Cue.ASIDE, Cue.BY}, byline.name), words, _implied({Cue.ACTION}))
            return
    yield line


def _implied(roles: set[Cue], name: str = "") -> Line:
    return Line("", "", roles=roles, name=name, shape=" ".join(sorted(roles)), certain=True)


def _judge(raw: str) -> Line:
    text = raw.translate(_INVISIBLE).strip()
    start = unicodedata.normalize("NFC", text[:READ_CHARS])  # macOS may keep accents apart from their letters
    line = Line(raw, start + text[READ_CHARS:])
    line.tokens = tokenise(start)
    line.speech = find_phrases(line.tokens, speech=True)
    line.shape = " ".join(token.word for token in line.tokens) or start
    if raw.startswith((">", " >")) and not start.startswith(">>>"):
        line.kind = LineKind.QUOTED
        return line
    margin = raw[:40].expandtabs(4)
    likeness = code_likeness(
        start.removeprefix("• "),
        common_words=sum(Cue.IMPERATIVE not in phrase.roles and _stands_alone(line, phrase) for phrase in line.speech),
        indent=len(margin) - len(margin.lstrip(" ")),
    )
    line.kind = LineKind.CODE if likeness > 0 else LineKind.PROSE if likeness < 0 else LineKind.UNSURE
    if 0 < len(line.text) <= READ_CHARS and not line.is_error:
        find_roles(line)
    if not line.roles and not raw.startswith("    ") and _is_banner(line):
        line.roles, line.certain = {Cue.NOTICE}, True
    return line


def _is_banner(line: Line) -> bool:
    """Whether a sentence is the site's own, by its words: "Sign up to ask questions and vote on answers" is."""
    dense = line.site_talk >= 3 and line.site_talk * 7 >= line.size
    return dense and not (line.announces or asking(line) or advice(line) > 1 or "://" in line.text)


def _stands_alone(line: Line, phrase: Phrase) -> bool:
    """Whether a phrase is set off by spaces or punctuation. The "i" of "i tried" is; that of "rows[i]" is not."""
    start, end = line.tokens[phrase.first].start, line.tokens[phrase.stop - 1].end
    return line.text[start - 1 : start] in ("", " ") and line.text[end : end + 1] in " ,.?!:"
