"""Takes out of posts what is not their content: quoted repeats, greetings, signatures and title decoration."""

import re
from collections import Counter
from collections.abc import Sequence

from fixbase.ingest.normalise.blocks import Block, letters
from fixbase.ingest.normalise.cues import Lexicon, tokens

_POSTS_SEARCHED = 30
_LINES_CHECKED = 200
_SIGNATURE_LINES = 8
_PROBE = 40

_OPENING_TAG = re.compile(r"\s*(?:[\[(【（{]([^\])】）}]{1,20})[\])】）}]|([^\W\d_]{2,12}) ?(?:[:：!]| [-–]))[\s:：-]*")
_CLOSING_TAG = re.compile(r"(?:[\[(【（]([^\[(【（]{1,20})[\])】）]|[-–] ([^\W\d_]{2,12})!*)$")
_SIGNATURE_RULE = re.compile(r"\ufdd1?(?:--|_{8,})")
_COMMAND = re.compile(
    r"^(?:/(?:(?:un)?(?:assign|cc|hold)|close|reopen|retest|lgtm|approve|kind|triage|(?:remove-)?lifecycle)|cc)"
    r"(?: +@?[\w/-]+,?)?(?: +@[\w/-]+,?){0,20} *(?:\n|\Z)",
    re.M,
)
_ATTRIBUTION_END = (":", "：", ":**", ":*")


def plain_title(title: str, lexicon: Lexicon) -> str:
    """The title without [SOLVED], [duplicate] and the like."""
    title = " ".join(title.split())
    for _ in range(2):
        if (tag := _OPENING_TAG.match(title)) and "status" in lexicon.whole_label(tag[1] or tag[2]):
            title = title[tag.end() :] or title
        if (tag := _CLOSING_TAG.search(title[-24:])) and "status" in lexicon.whole_label(tag[1] or tag[2]):
            title = title[: -len(tag[0])].rstrip() or title
    return title


def without_repeats(posts: Sequence[list[Block]], lexicon: Lexicon) -> list[tuple[list[Block], int | None]]:
    """Each post without its quotes of other posts, and the number of the post that it quoted first."""

    known: dict[int, str] = {}

    def letters_of(number: int) -> str:
        if number not in known:
            texts = [block.text for block in posts[number] if number == 0 or block.kind != "quote"]
            known[number] = letters("\n".join(texts)[:30_000])
        return known[number]

    def source_of(text: str, number: int) -> int | None:
        quoted = letters(text[:2000])
        probes = {quoted[:_PROBE], quoted[-_PROBE:]} if len(quoted) >= 6 else set()
        earlier = [*range(number - 1, max(0, number - _POSTS_SEARCHED), -1), 0]
        return next((other for other in earlier for probe in probes if probe in letters_of(other)), None)

    results: list[tuple[list[Block], int | None]] = [(posts[0], None)]
    for number, blocks in enumerate(posts[1:], 1):
        kept: list[Block] = []
        sources: list[int | None] = []
        attributed = False
        for block in blocks:
            if len(sources) > _LINES_CHECKED:
                kept.append(block)
            elif block.kind == "quote":
                introduced = kept and kept[-1].kind == "prose" and kept[-1].text.endswith(":") and not attributed
                sources.append(source_of(block.text, number))
                if introduced or (sources[-1] is None and not attributed):
                    kept.append(block)
                attributed = False
            elif block.kind == "prose" and (attributed or ":" in block.text or "：" in block.text):
                lines = []
                for line in block.text.split("\n"):
                    if _is_attribution(line, lexicon):
                        attributed = True
                        continue
                    if attributed and len(sources) <= _LINES_CHECKED:
                        sources.append(source_of(line, number))
                        if sources[-1] is not None:
                            continue
                    attributed = False
                    lines.append(line)
                if lines:
                    kept.append(Block("prose", "\n".join(lines).rstrip()))
            else:
                kept.append(block)
                attributed = False
        results.append((kept, next((source for source in sources if source is not None), None)))
    return results


def _is_attribution(line: str, lexicon: Lexicon) -> bool:
    line = line.rstrip()
    if len(line) > 200 or not (line.endswith(_ATTRIBUTION_END) or len(line) < 40):
        return False
    words = tokens(line)
    if "attribution" in lexicon.label(words)[0]:
        return True
    # "As the manual said:" introduces a quote worth keeping; an attribution holds only a name and a date.
    is_bare = len(words) <= 2 or (len(words) <= 4 and not line.isascii()) or any(word.isdigit() for word in words)
    return (
        line.endswith(_ATTRIBUTION_END)
        and is_bare
        and any("wrote" in lexicon.label(words[-count:])[0] for count in range(1, 6))
    )


def without_signatures(posts: Sequence[list[Block]], authors: Sequence[str | None]) -> list[list[Block]]:
    """Drops a last line that ends several posts by one author."""
    endings = [
        (author, _last_line(blocks)) if author and blocks and _has_several_lines(blocks) else None
        for author, blocks in zip(authors, posts, strict=True)
    ]
    texts = {(ending, blocks[0].text) for ending, blocks in zip(endings, posts, strict=True) if ending and ending[1]}
    counts = Counter(ending for ending, _ in texts)
    return [
        _without_last_lines(blocks, 1) if ending and counts[ending] > 1 else blocks
        for ending, blocks in zip(endings, posts, strict=True)
    ]


def _has_several_lines(blocks: list[Block]) -> bool:
    return len(blocks) > 1 or "\n" in blocks[0].text


def _last_line(blocks: list[Block]) -> str:
    return blocks[-1].text.rpartition("\n")[2] if blocks[-1].kind == "prose" else ""


def _without_last_lines(blocks: list[Block], count: int) -> list[Block]:
    blocks = list(blocks)
    while count > 0:
        lines = blocks.pop().text.split("\n")
        if len(lines) > count:
            blocks.append(Block("prose", "\n".join(lines[:-count]).rstrip()))
        count -= len(lines)
    return blocks


def without_courtesies(blocks: list[Block], lexicon: Lexicon, *, signed: bool) -> list[Block]:
    """Drops a greeting, commands to bots, and the closing, name and footer, unless they are the whole post.

    Where posts may be `signed`, as mails are, a line of "--" or underscores near the end starts a signature.
    """
    if not blocks or not _has_several_lines(blocks):
        return blocks
    blocks = [block for block in map(_without_commands, blocks) if block.text] or blocks
    kept = _without_last_lines(blocks, _signature_length(blocks, lexicon, signed)) or blocks
    first, _, rest = kept[0].text.partition("\n")
    if kept[0].kind == "prose" and len(first) <= 40 and _is_only(first, "greeting", lexicon, names=2):
        body = [Block("prose", rest), *kept[1:]] if rest else kept[1:]
        runs_on = body and body[0].text[0].islower() and first.rstrip()[-1].isalpha()
        kept = kept if runs_on else body
    return kept or blocks


def _without_commands(block: Block) -> Block:
    if block.kind != "prose" or not (
        block.text.startswith(("/", "cc ")) or "\n/" in block.text or "\ncc " in block.text
    ):
        return block
    return Block("prose", _COMMAND.sub("", block.text).strip())


def _signature_length(blocks: list[Block], lexicon: Lexicon, signed: bool) -> int:
    """How many of the last lines are a signature."""
    lines: list[str] = []
    for block in reversed(blocks[-_SIGNATURE_LINES:]):
        if block.kind != "prose":
            break
        lines += reversed(block.text.rsplit("\n", _SIGNATURE_LINES))
    length, only_names = 0, True
    for count, line in enumerate(lines[:_SIGNATURE_LINES], 1):
        line = line.strip()
        closes = only_names and len(line) <= 40 and _is_only(line, "closing", lexicon, names=0)
        divides = length == count - 1 > 0 and not line.strip("-_=\ufdd1")
        if (
            closes
            or divides
            or (signed and count > 1 and _SIGNATURE_RULE.fullmatch(line))
            or _starts_footer(line, lexicon)
        ):
            length, only_names = count, True
        elif count - length > 3 or not _may_be_name(line, lexicon):
            only_names = False
    return length


def _may_be_name(line: str, lexicon: Lexicon) -> bool:
    if len(line) > 40 or line.count(" ") > 3 or line.endswith(("!", "?", "。")) or "`" in line or ":" in line:
        return False
    return lexicon.read(tokens(line))[0].isdisjoint(("works", "solved", "fails", "me_too", "advice", "order"))


def _starts_footer(line: str, lexicon: Lexicon) -> bool:
    return "footer" in lexicon.label(tokens(line[:50]))[0]


def _is_only(line: str, cue: str, lexicon: Lexicon, names: int) -> bool:
    words = tokens(line)
    cues, length = lexicon.label(words)
    rest_is_name = len(words) - length <= names and not re.search(r"[,，!.] *\w|[`?]", line)
    return cue in cues and (length == len(words) or rest_is_name)
