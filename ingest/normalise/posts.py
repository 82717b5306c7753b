"""The first step of normalising: a thread's title, question and replies as tidy Markdown, apart from translations."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from fixbase.ingest.normalise import bilingual, tidy
from fixbase.ingest.normalise.blocks import Block, join_blocks, markdown_of, prose_of
from fixbase.ingest.normalise.cues import Lexicon, lexicon, tokens
from fixbase.ingest.normalise.language import detect, language_of
from fixbase.ingest.normalise.markdown_writer import as_printed, clean, rendered, web_url
from fixbase.ingest.normalise.markup import format_of, to_blocks
from fixbase.ingest.normalise.sentences import PostCues
from fixbase.ingest.normalise.sites import base_of, kind_of
from fixbase.ingest.threads import Answer, Thread
from fixbase.kb.failures.posts import errors_in_post
from fixbase.kb.records import SolutionTranslation, Translation


@dataclass(eq=False)
class ThreadReply:
    answer: Answer
    blocks: list[Block]
    lexicon: Lexicon
    by_asker: bool
    quotes: "ThreadReply | None" = None
    translations: list[SolutionTranslation] = field(default_factory=list)

    @cached_property
    def cues(self) -> PostCues:
        return PostCues(self.blocks, self.lexicon)

    @cached_property
    def long_words(self) -> set[str]:
        """Those that may show one post to echo another. In Chinese and the like, pairs of characters."""
        text = join_blocks(self.blocks)[:1500]
        words = tokens(text)
        pairs = (
            () if text.isascii() else (first + second for first, second in pairwise(words) if len(first + second) == 2)
        )
        return {*[word for word in words if len(word) > 4], *pairs} - {"thank", "thanks"}


class _Converted:
    """A thread's posts as Markdown blocks, before any tidying."""

    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.format = format_of(thread)
        self.url = web_url(thread.url)
        self.base = self.url or base_of(thread)
        self.question = self.blocks(thread.body)
        self.answers = [self.blocks(answer.body) for answer in thread.answers]

    def blocks(self, text: str) -> list[Block]:
        return to_blocks(text, self.format, self.base) if text else []


def posts_of(threads: Iterable[Thread]) -> list["ThreadPosts"]:
    """Converting all threads before tidying any keeps each step's code in the processor's caches."""
    converted = list(map(_Converted, threads))
    return list(map(ThreadPosts, converted))


class ThreadPosts:
    def __init__(self, converted: _Converted) -> None:
        self.thread = thread = converted.thread
        self.format, self.url, self.base = converted.format, converted.url, converted.base
        self.kind = kind_of(thread)
        self.is_teams_own = bool(thread.team) and self.kind in ("qa", None)
        self.translations: dict[str, Translation] = {}
        self.title = " ".join(clean(thread.title).split())
        if self.format == "markdown" and "\\_" in self.title:
            self.title = re.sub(r"(?<=\w)\\_", "_", self.title)
        self.question = converted.question
        titles = bilingual.part_title(self.title)
        self.parted = bilingual.part(self.question, titled_twice=bool(titles))
        if self.parted:
            self.question, self.language = self.parted.original, self.parted.original_language
            self._translate(self.parted.language, problem=markdown_of(self.parted.translation))
        else:
            self.language = language_of(f"{self.title[:100]}\n{prose_of(self.question[:12])}", thread.lang)
        self.lexicon = lexicon(self.language, self.parted and self.parted.language, titles and titles[2])
        self._part_title()
        for given in thread.translations:
            problem = markdown_of(converted.blocks(given.problem))
            self._translate(given.language, " ".join(clean(given.title).split()), problem)
        self.replies = self._replies(converted)
        self.question = self._tidied(self.question, self.lexicon)

    def _tidied(self, blocks: list[Block], spoken: Lexicon) -> list[Block]:
        """What a team wrote stays whole. In any form or table, a line of dashes may as well start the next step."""
        if self.is_teams_own:
            return blocks
        return tidy.without_courtesies(blocks, spoken, signed=self.kind in ("forum", "tracker"))

    def _translate(self, language: str, title: str = "", problem: str = "") -> None:
        translation = self.translations.setdefault(language, Translation(language=language))
        translation.title = title or translation.title
        translation.problem = problem or translation.problem

    def _part_title(self) -> None:
        self.title = tidy.plain_title(self.title, self.lexicon)
        if titles := bilingual.part_title(self.title):
            english, other, language = titles
            if self.language == "en":
                self.title = english
                self._translate(language, title=other)
            elif english.count(" ") >= 2:  # the English half may be the error, so it also stays in the title
                self._translate("en", title=english)
        elif self.question and self.language != "en" and _is_english_title(self.question[0], self.title):
            self._translate("en", title=as_printed(self.question[0].text))
            self.question = self.question[1:] or self.question
        elif self.parted and detect(self.title) == self.parted.language:
            self._translate(self.parted.language, title=self.title)

    def _replies(self, converted: _Converted) -> list[ThreadReply]:
        thread, posts = self.thread, converted.answers
        if not self.question and posts:  # a quote may be the only copy of the question
            self.question = _unquoted(posts[0][:2])
        trimmed: list[tuple[list[Block], int | None]] = [(blocks, None) for blocks in posts]
        if not self.is_teams_own:
            authors = [thread.author, *(answer.author for answer in thread.answers)]
            self.question, *posts = tidy.without_signatures([self.question, *posts], authors)
            trimmed = tidy.without_repeats([self.question, *posts], self.lexicon)[1:]
        replies: list[ThreadReply] = []
        for answer, (blocks, quoted) in zip(thread.answers, trimmed, strict=True):
            by_asker = answer.by_asker or (
                answer.by_asker is None and bool(thread.author) and answer.author == thread.author
            )
            translations = [
                SolutionTranslation(language=given.language, text=markdown_of(converted.blocks(given.text)))
                for given in answer.translations
            ]
            if parted := bilingual.part(blocks, expected=bool(self.parted)):
                blocks = parted.original
                translations.append(SolutionTranslation(language=parted.language, text=markdown_of(parted.translation)))
            spoken = self._lexicon_for(blocks)
            blocks = self._tidied(blocks, spoken)
            quotes = replies[quoted - 1] if quoted else None
            replies.append(ThreadReply(answer, blocks, spoken, by_asker, quotes, translations))
        return replies

    def _lexicon_for(self, blocks: list[Block]) -> Lexicon:
        """A reply need not be in the language of the question."""
        if not blocks or not bilingual.FOREIGN_LETTER.search(blocks[0].text):
            return self.lexicon
        return lexicon(self.language, detect(blocks[0].text))


def _unquoted(blocks: list[Block]) -> list[Block]:
    quote = next((block for block in blocks if block.kind == "quote"), None)
    return to_blocks(re.sub(r"(?m)^ *> ?", "", rendered(quote.text)), "markdown", None) if quote else []


def _is_english_title(block: Block, title: str) -> bool:
    """Mirrors put the original title on a line of its own, below its translation."""
    text = block.text
    is_line = block.kind == "prose" and text.isascii() and 3 <= text.count(" ") <= 25 and "\n" not in text
    is_plain = is_line and not title.isascii() and ":" not in text
    return is_plain and detect(text) in (None, "en") and not errors_in_post(text)
