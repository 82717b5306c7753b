"""What a mail itself says, without the quotes, signature and list footer around it."""

import re
from itertools import groupby, pairwise

_QUOTED = re.compile(r" {0,4}[>|]")
_ATTRIBUTION = re.compile(r"(?:wrote|writes|schrieb[^:]{0,100}|a écrit ?|escribió|scritto|пишет|写道)[:：]\s*+$")
_ATTRIBUTION_START = re.compile(r"(?:On|Am|Le|El|Il) .{0,200}\d")
_SIGNATURE = re.compile(r"-- $|-{14} next part -{14}|Sent from my \w+\s*+$")
_FOOTER_RULE = re.compile(r"(?:_{20,}+|-{20,}+|--)\s*+$")
_FOOTER_WORDS = re.compile(r"mailing list|unsubscribe|you received this", re.IGNORECASE)
_EARLIER_MAIL = re.compile(r"-{2,}+ ?(?:Original Message|Ursprüngliche Nachricht|Message d'origine)", re.IGNORECASE)
_FROM = re.compile(r"\*?(?:From|Von|De) ?:")
_SENT = re.compile(r"\*?(?:Sent|Gesendet|Envoyé|Enviado) ?:")
_ARCHIVE_NOTE = re.compile(r"\s*+\[\[alternative \w+ version deleted\]\]")
_WORD = re.compile(r"\w+")

WordPairs = set[tuple[str, str]]


def word_pairs(text: str) -> WordPairs:
    return set(pairwise(_WORD.findall(text)))


def own_words(body: str, said_before: WordPairs) -> str:
    """A `>` line goes only if it repeats an earlier mail: R, Node and many shells use that prompt too."""
    lines = [line for line in body.split("\n") if not _ARCHIVE_NOTE.match(line)]
    end = next((index for index in range(1, len(lines)) if _ends_mail(lines, index, bool(said_before))), len(lines))
    kept: list[str] = []
    for is_quoted, run in groupby(lines[:end], key=lambda line: bool(_QUOTED.match(line))):
        stretch = list(run)
        if is_quoted and said_before and _repeats(stretch, said_before, kept):
            _drop_attribution(kept)
        else:
            kept += stretch
    return "\n".join(kept).strip("\n").rstrip()


def _ends_mail(lines: list[str], index: int, is_reply: bool) -> bool:
    line, following = lines[index], lines[index + 1 : index + 3]
    if _SIGNATURE.match(line) or (_FOOTER_RULE.match(line) and _FOOTER_WORDS.search(" ".join(following))):
        return True
    return is_reply and bool(_EARLIER_MAIL.match(line) or (_FROM.match(line) and any(map(_SENT.match, following))))


def _repeats(quote: list[str], said_before: WordPairs, above: list[str]) -> bool:
    if any(_ATTRIBUTION.search(line[-200:]) for line in above[-2:]):
        return True
    pairs = word_pairs("\n".join(quote))
    return len(pairs & said_before) >= 0.6 * len(pairs) if pairs else not _WORD.search("".join(quote))


def _drop_attribution(kept: list[str]) -> None:
    while kept and not kept[-1].strip():
        kept.pop()
    if kept and _ATTRIBUTION.search(kept[-1][-200:]):
        wrapped = not _ATTRIBUTION_START.match(kept.pop())
        if wrapped and kept and _ATTRIBUTION_START.match(kept[-1]):
            kept.pop()
    kept.append("")
