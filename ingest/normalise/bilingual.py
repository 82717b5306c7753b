"""Parts a post from its translation, whether they alternate by sentence or paragraph or stand one after the other."""

import re
from collections import Counter
from itertools import groupby, pairwise
from typing import NamedTuple

from fixbase.ingest.normalise.blocks import Block, letters
from fixbase.ingest.normalise.cues import lexicon
from fixbase.ingest.normalise.language import OTHER_SCRIPT, detect, weight_of

FOREIGN_LETTER = re.compile("[\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u1fff\u3040-\ud7af]")
_SENTENCE_END = re.compile("(?<=[。？！：])(?![)）])|(?<=[^\\d\\s][.?!:])(?: +|(?=[\u3040-\ud7af]))")
_SPEAKS = re.compile(r"\b(?:I|[Mm]y|[Yy]our?|[Ww]e|[Hh]ow|[Ww]hy|[Tt]ry|[Uu]se)\b|\?")
_TITLE_PAIR = re.compile(r"(.{4,}?) ?[(（\[]((?:[^()（）]|\([^()]*\)){4,})[)）\]]|(.{4,}) [-/|–] (.{4,})")
_TAG_PREFIX = re.compile(r"[a-z0-9.#+-]{1,30} - ")
_MARKER = re.compile(r"[\[(【（]?([^\W\d_]{2,12}(?: [^\W\d_]{2,12})?)[\])】）]?[:：]?")
_MAX_PROSE = 50_000


class Parted(NamedTuple):
    original: list[Block]
    original_language: str
    translation: list[Block]
    language: str


class _Piece(NamedTuple):
    """A line or a few sentences in one language. `language` is None for code, and for prose too short to tell."""

    place: int
    block: Block
    language: str | None
    bracketed: bool = False
    marker: str = ""


def part(blocks: list[Block], *, titled_twice: bool = False, expected: bool = False) -> Parted | None:
    """A post's original and its translation, or None for a post in one language.

    Less evidence is needed where the title is in two languages, or where the question was (`expected`).
    """
    prose = "\n".join([block.text for block in blocks if block.kind != "code"])
    if prose.isascii() or len(prose) > _MAX_PROSE or not FOREIGN_LETTER.search(prose):
        return None
    pieces = [piece for place, block in enumerate(blocks) for piece in _pieces(place, block)]
    weights = Counter[str]()
    for piece in pieces:
        if piece.language and not piece.marker:
            weights[piece.language] += weight_of(piece.block.text)
    if weights["zh"] and weights["ja"]:  # a sentence without kana
        pieces = [piece._replace(language="ja") if piece.language == "zh" else piece for piece in pieces]
        weights["ja"] += weights.pop("zh")
    if len(weights) < 2:
        return None
    (first, most), (second, fewer) = weights.most_common(2)
    bracketed = Counter(piece.language for piece in pieces if piece.bracketed and piece.language in (first, second))
    translated = bracketed.most_common(1)[0][0] if bracketed else None
    marked = any(piece.marker for piece in pieces)
    if translated is None or (translated == "en" and not _brackets_hold_sentences(pieces)):
        bracketed.clear()
        translated = _translated_language(pieces, first, second)
    original = second if translated == first else first
    signalled = expected or marked or bracketed[translated] > 0
    if fewer < most * (0.25 if signalled else 0.5) or not (
        signalled or _reads_as_pair(pieces, original, translated, titled_twice)
    ):
        return None
    return _assemble(pieces, original, translated)


def _pieces(place: int, block: Block) -> list[_Piece]:
    if block.kind != "prose":
        return [_Piece(place, block, None)]
    pieces = []
    for line in block.text.split("\n"):
        bare = line.strip()
        if marker := _marker(bare):
            pieces.append(_Piece(place, Block("prose", line), None, marker=marker))
        elif bare.startswith(("(", "（")) and bare.endswith((")", "）")):
            pieces.append(_Piece(place, Block("prose", line), _language(bare), bracketed=True))
        elif OTHER_SCRIPT.search(line):
            pieces += _sentence_runs(place, line)
        else:
            pieces.append(_Piece(place, Block("prose", line), _language(line)))
    return pieces


def _language(text: str) -> str | None:
    script = "".join(OTHER_SCRIPT.findall(text[:600]))
    return detect(script if len(script) > 1 and 8 * len(script) > len(text[:600]) else text)


def _marker(line: str) -> str:
    label = _MARKER.fullmatch(line.strip("*# "))
    cues = lexicon(detect(label[1]), "ja").whole_label(label[1]) if label else set()
    return "original" if "original" in cues else "translation" if "translation" in cues else ""


def _sentence_runs(place: int, line: str) -> list[_Piece]:
    runs: list[tuple[str | None, list[str]]] = []
    for sentence in filter(str.strip, _SENTENCE_END.split(line)):
        language = _language(sentence)
        if runs and (language in (None, runs[-1][0]) or runs[-1][0] is None):
            runs[-1] = (runs[-1][0] or language, runs[-1][1])
            runs[-1][1].append(sentence)
        else:
            runs.append((language, [sentence]))
    if len(runs) == 1:
        return [_Piece(place, Block("prose", line), runs[0][0])]
    return [_Piece(place, Block("prose", " ".join(sentences)), language) for language, sentences in runs]


def _translated_language(pieces: list[_Piece], *languages: str) -> str:
    """The half that is labelled so; else the one that is not English; else the later one."""
    told = [piece for piece in pieces if piece.marker or piece.language in languages]
    for label, piece in pairwise(told):
        if label.marker and piece.language:
            other = languages[languages[0] == piece.language]
            return piece.language if label.marker == "translation" else other
    opening = "en" if "en" in languages else next(piece.language for piece in told if piece.language)
    return languages[languages[0] == opening]


def _brackets_hold_sentences(pieces: list[_Piece]) -> bool:
    """Whether two or more bracketed lines are sentences, and not tuples or asides such as "(see above)"."""
    return sum(piece.bracketed and piece.block.text.strip().count(" ") >= 4 for piece in pieces) >= 2


def _reads_as_pair(pieces: list[_Piece], original: str, translated: str, titled_twice: bool) -> bool:
    """Whether the two languages say the same, rather than one quoting a message or manual in the other.

    Both must have about as many paragraphs, and the English must be personal: "Why does my build stop?".
    """
    parts = Counter(language for language, _ in {(piece.language, piece.place) for piece in pieces})
    if min(parts[original], parts[translated]) < 0.6 * max(parts[original], parts[translated]):
        return False
    english = [piece.block.text for piece in pieces if piece.language == "en"]
    if not english:
        return False
    voiced = sum(bool(_SPEAKS.search(text)) for text in english)
    return voiced >= (1 if titled_twice else 2) or (
        voiced == 1 and any(re.search(r"\b(?:I|[Mm]y)\b", text) for text in english)
    )


def _assemble(pieces: list[_Piece], original: str, translated: str) -> Parted:
    told = [number for number, piece in enumerate(pieces) if piece.language in (original, translated)]
    turns = [after for before, after in pairwise(told) if pieces[before].language != pieces[after].language]
    halves: dict[str, list[_Piece]] = {original: [], translated: []}
    if len(turns) == 1 and (len(told) > 2 or any(piece.block.kind == "code" for piece in pieces[: turns[0]])):
        turn = next((n for n in range(turns[0], told[0], -1) if pieces[n].marker), turns[0])
        opening = str(pieces[told[0]].language)
        halves[opening], halves[translated if opening == original else original] = pieces[:turn], pieces[turn:]
    else:
        previous = ""
        for piece in pieces:
            same = letters(piece.block.text)
            if piece.language == translated or (piece.bracketed and same == previous):
                text = piece.block.text.strip()[1:-1] if piece.bracketed else piece.block.text
                halves[translated].append(piece._replace(block=Block("prose", text)))
            elif piece.language or same != previous or not same:
                halves[original].append(piece)
                if piece.block.kind != "prose":
                    halves[translated].append(piece)
            previous = same
    return Parted(_blocks(halves[original]), original, _blocks(halves[translated]), translated)


def _blocks(pieces: list[_Piece]) -> list[Block]:
    groups = [list(group) for _, group in groupby((p for p in pieces if not p.marker), lambda piece: piece.place)]
    return [Block(group[0].block.kind, "\n".join(piece.block.text for piece in group).rstrip()) for group in groups]


def part_title(title: str) -> tuple[str, str, str] | None:
    """The English half, the other half and its language, of a title such as "标题(Title)"."""
    pair = None if title.isascii() or len(title) > 400 else _TITLE_PAIR.fullmatch(title)
    if not pair:
        return None
    halves = [half.strip() for half in pair.groups() if half]
    for english, other in (halves, halves[::-1]):
        language = _language(other)
        if language not in (None, "en") and english.isascii() and " " in english and detect(english) in (None, "en"):
            prefix = _TAG_PREFIX.match(other)
            return english, other[prefix.end() if prefix else 0 :], str(language)
    return None
