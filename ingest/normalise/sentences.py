"""Splits a post into sentences, and finds the cues in each."""

import re
from typing import NamedTuple

from fixbase.ingest.normalise.blocks import Block
from fixbase.ingest.normalise.cues import Lexicon, tokens
from fixbase.ingest.normalise.mood import is_instruction
from fixbase.kb.text.strings import UNSPACED_SCRIPTS

# Only the start and end of a long post are read: that is where it thanks, asks or reports success.
_HEAD, _TAIL = 1200, 400
_SHORT = 22

_REPLACED = re.compile(
    r"`[^`\n]{1,300}`|!\[[^\]\n]{0,200}\]\([^\s)]*+\)|\]\([^\s)]*+\)|https?://[^\s>]*[^\s>.,?!]|[$^]"
)
_COMMAND_OR_MENTION = re.compile(r"(?:^|\n)(?:/[a-z][a-z-]++(?![/.\w])|@(?:rustbot|bors)\b|r\? )[^\n]*|@[\w.-]*\w")
_SENTENCE = re.compile(r"((?:[^.!?？。！؟\n]++|[.!?]++(?![\s*)\"”]|$)|(?<=[a-z,])\n(?=[a-z]))++)([.!?？。！؟]*)")
_LIST_MARK = re.compile(r"\W{0,6}\d{1,2}\W{0,3}")
_CLAUSE_END = re.compile("[,;，、；]")
_LABELLED = re.compile(r"\W{0,4}\w{2,12}\W{0,3}[:：]")
_ASKING_ENDS = ("吗", "嗎", "呢", "ですか", "ますか", "でしょうか", "나요", "까요")
_UNSPACED = re.compile(f"[{UNSPACED_SCRIPTS}]")

_NEUTRAL = frozenset({"also", "self", "evidence", "negation", "doubt", "change", "culprit"})
_CHATTER = frozenset({"request", "aside", "me_too", "fails", "thanks", "follow_up", "reproduction", "works"})


class Sentence(NamedTuple):
    cues: set[str]
    size: int
    """Words that belong to no cue."""
    asks: bool
    words: list[str]


class PostCues:
    def __init__(self, blocks: list[Block], lexicon: Lexicon) -> None:
        prose = "\n\n".join([block.text for block in blocks if block.kind == "prose"])
        self.has_block = any(block.kind == "code" for block in blocks)
        self.has_code = self.has_block or "`" in prose
        self.has_link = "://" in prose and prose.count("://") > prose.count("![")
        self.prose = prose if len(prose) <= _HEAD + _TAIL else f"{prose[:_HEAD]}\n\n{prose[-_TAIL:]}"
        self.sentences = _sentences(self.prose, lexicon)
        if sum(sentence.size for sentence in self.sentences) <= _SHORT:
            for sentence in self.sentences:
                _combine_weak_cues(sentence.cues, self.has_code or self.has_link)
        self.cues = {cue for sentence in self.sentences for cue in sentence.cues}
        self.size = sum(sentence.size for sentence in self.sentences)
        self.asks = any(sentence.asks for sentence in self.sentences)
        self.ends_well = self._ends_well()

    def states(self, *cues: str, unless: tuple[str, ...] = ()) -> int:
        """How many sentences assert one of the cues, rather than ask about it."""
        if self.cues.isdisjoint(cues):
            return 0
        return sum(not s.asks and not s.cues.isdisjoint(cues) and s.cues.isdisjoint(unless) for s in self.sentences)

    def _ends_well(self) -> bool:
        """Whether the last word on the outcome is that it works."""
        for sentence in reversed(self.sentences):
            if not sentence.asks and not sentence.cues.isdisjoint(("solved", "works", "workaround")):
                return "fails" not in sentence.cues or "solved" in sentence.cues
            if "fails" in sentence.cues:
                return False
        return False

    def reports_change(self) -> bool:
        """Whether the writer tells of something that they changed, and not that it was in vain."""
        if "change" not in self.cues or "fails" in self.cues or "request" in self.cues:
            return False
        return self.states("change", unless=("negation", "doubt", "aside")) > 0 and not self.sentences[-1].asks

    def plain_size(self) -> int:
        """Words in statements about the matter itself."""
        return sum(s.size for s in self.sentences if not (s.asks or s.cues & _CHATTER or "personal" in s.cues))

    def chatter_size(self) -> int:
        return sum(s.size + 2 for s in self.sentences if s.asks or s.cues & _CHATTER)


def _combine_weak_cues(cues: set[str], has_substance: bool) -> None:
    """In a short post, words that tell little alone add up: "mine too" has `self` and `also`, and is a me-too."""
    if has_substance or not cues.isdisjoint(("solved", "workaround", "cause", "works", "change")):
        return
    if "talk" in cues:
        cues.add("aside")
    if not cues.isdisjoint(("advice", "proposal", "order")):
        return
    if "also" in cues and "self" in cues:
        cues.add("me_too")
    if "evidence" in cues and "show" in cues:
        cues.add("request")
    if "praise" in cues:
        cues.add("thanks")


def _sentences(prose: str, lexicon: Lexicon) -> list[Sentence]:
    text = _REPLACED.sub(lambda match: " _ " if match[0][0] in "`h" else " ", prose)
    if "@" in text or "/" in text or "r?" in text:
        text = _COMMAND_OR_MENTION.sub("\n", text)
    sentences = []
    for body, end in _SENTENCE.findall(text):
        asks = "?" in end or "？" in end or "؟" in end or body.endswith(_ASKING_ENDS)
        if _LIST_MARK.fullmatch(body) or not (sentence := _sentence(body, lexicon, asks, unfinished=not end)):
            continue
        # "I had the same error, delete the cache" says two things.
        if not sentence.cues.isdisjoint(("me_too", "thanks")) and len(clauses := _CLAUSE_END.split(body)) > 1:
            parts = [part for clause in clauses if (part := _sentence(clause, lexicon, asks, unfinished=False))]
            if any(part.cues & {"me_too", "thanks"} for part in parts):
                sentences += parts
                continue
        sentences.append(sentence)
    return sentences


def _sentence(text: str, lexicon: Lexicon, asks: bool, unfinished: bool) -> Sentence | None:
    words = tokens(text.replace("+1", "plusone", 1) if text.lstrip().startswith("+1") else text)
    label, length = lexicon.label(words)
    if "greeting" in label:
        words = [] if unfinished and len(words) - length <= 2 else words[length:]
    if not words:
        return None
    cues, size = lexicon.read(words)
    if not asks and cues <= _NEUTRAL and is_instruction(text):
        cues.add("order")
    if "fix_heading" in label and length < len(words) and _LABELLED.match(text):
        cues.add("solved")
    if not text.isascii() and _UNSPACED.search(text):
        size = (size + 1) * 2 // 3
    return Sentence(cues, size, asks, words)
