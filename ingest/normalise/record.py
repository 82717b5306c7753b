"""Assembles a record from a thread."""

import hashlib
import re
from collections.abc import Iterable

from fixbase.ingest.normalise import bilingual, tidy
from fixbase.ingest.normalise.blocks import Block, join_blocks, prose_of
from fixbase.ingest.normalise.cues import Lexicon, lexicon
from fixbase.ingest.normalise.edits import split_off_fix
from fixbase.ingest.normalise.language import detect, language_of
from fixbase.ingest.normalise.markdown_writer import as_printed, clean, rendered, web_url
from fixbase.ingest.normalise.markup import format_of, to_blocks
from fixbase.ingest.normalise.replies import Reply, Role, assign_roles
from fixbase.ingest.normalise.sites import Venue, licence_of, venue_of
from fixbase.ingest.threads import Answer, Thread
from fixbase.kb.failures.guessing import presented_as_error
from fixbase.kb.failures.lines import tells_of_trouble
from fixbase.kb.failures.posts import errors_in_post, errors_in_posts
from fixbase.kb.records import Record, Solution, SolutionTranslation, Translation

_MAX_ERRORS = 5
_MAX_MADE_TITLE = 120
_LONG_LISTING = 2000  # in an answer, a block this long is a program and no quoted message
_RULE = Block("prose", "---")


def normalise(thread: Thread) -> Record:
    """The record of a thread that is already redacted and has its final id. Pure and deterministic."""
    return normalise_all([thread])[0]


def normalise_all(threads: Iterable[Thread]) -> list[Record]:
    """Takes each step for all threads in turn. That is faster, as one step's code stays in the processor's caches."""
    normalisers = list(map(_Normaliser, threads))
    for step in (_Normaliser.find_languages, _Normaliser.tidy_replies, _Normaliser.find_fixes):
        for normaliser in normalisers:
            step(normaliser)
    asked = errors_in_posts([normaliser.question_to_search() for normaliser in normalisers], _MAX_ERRORS)
    quoted = errors_in_posts([normaliser.fixes_to_search() for normaliser in normalisers], _MAX_ERRORS)
    for normaliser, in_question, in_fixes in zip(normalisers, asked, quoted, strict=True):
        normaliser.settle_errors(in_question, in_fixes)
    return [normaliser.record() for normaliser in normalisers]


class _Normaliser:
    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.format = format_of(thread)
        self.url = web_url(thread.url)
        self.base = self.url or (web_url(f"https://{thread.site}/") if _is_host(thread.site) else None)
        self.licence = licence_of(thread)
        self.title = " ".join(clean(thread.title).split())
        if self.format == "markdown" and "\\_" in self.title:
            self.title = re.sub(r"(?<=\w)\\_", "_", self.title)
        self.question = self._blocks(thread.body)
        self.answers = [self._blocks(answer.body) for answer in thread.answers]
        self.given_errors = _unique(clean(error).strip("\n") for error in thread.errors)
        self.translations: dict[str, Translation] = {}
        self.solution_translations: dict[int, list[SolutionTranslation]] = {}

    def find_languages(self) -> None:
        thread = self.thread
        titles = bilingual.part_title(self.title)
        self.parted = bilingual.part(self.question, titled_twice=bool(titles))
        if self.parted:
            self.question, self.language = self.parted.original, self.parted.original_language
            self._translate(self.parted.language, problem=_markdown(self.parted.translation))
        else:
            self.language = language_of(f"{self.title[:100]}\n{prose_of(self.question[:12])}", thread.lang)
        self.lexicon = lexicon(self.language, self.parted and self.parted.language, titles and titles[2])
        self._settle_title()
        for given in thread.translations:
            self._translate(
                given.language, " ".join(clean(given.title).split()), _markdown(self._blocks(given.problem))
            )

    def _blocks(self, text: str) -> list[Block]:
        return to_blocks(text, self.format, self.base) if text else []

    def _translate(self, language: str, title: str = "", problem: str = "") -> None:
        translation = self.translations.setdefault(language, Translation(language=language))
        translation.title = title or translation.title
        translation.problem = problem or translation.problem

    def _settle_title(self) -> None:
        self.title = tidy.plain_title(self.title, self.lexicon)
        if titles := bilingual.part_title(self.title):
            english, other, language = titles
            if self.language == "en":
                self.title = english
                self._translate(language, title=other)
            elif english.count(" ") >= 2:  # it may as well be the error, so it stays in the title
                self._translate("en", title=english)
        elif self.question and self.language != "en" and _is_english_title(self.question[0], self.title):
            self._translate("en", title=as_printed(self.question[0].text))
            self.question = self.question[1:] or self.question
        elif self.parted and detect(self.title) == self.parted.language:
            self._translate(self.parted.language, title=self.title)

    def tidy_replies(self) -> None:
        thread, posts = self.thread, self.answers
        if not self.question and posts:  # a quote may be the only copy of the question
            self.question = _unquoted(posts[0][:2])
        self.question, *posts = tidy.without_signatures(
            [self.question, *posts], [thread.author, *(answer.author for answer in thread.answers)]
        )
        replies: list[Reply] = []
        trimmed = tidy.without_repeats([self.question, *posts], self.lexicon)[1:]
        for answer, (blocks, quoted) in zip(thread.answers, trimmed, strict=True):
            by_asker = answer.by_asker or (
                answer.by_asker is None and bool(thread.author) and answer.author == thread.author
            )
            translations = [
                SolutionTranslation(language=given.language, text=_markdown(self._blocks(given.text)))
                for given in answer.translations
            ]
            if parted := bilingual.part(blocks, expected=bool(self.parted)):
                blocks = parted.original
                translations.append(SolutionTranslation(language=parted.language, text=_markdown(parted.translation)))
            self.solution_translations[id(answer)] = translations
            quotes = replies[quoted - 1] if quoted else None
            spoken = self._lexicon_for(blocks)
            replies.append(Reply(answer, tidy.without_courtesies(blocks, spoken), spoken, by_asker, quotes))
        self.replies = replies

    def _lexicon_for(self, blocks: list[Block]) -> Lexicon:
        """A reply need not be in the language of the question."""
        if not blocks or blocks[0].text.isascii():
            return self.lexicon
        return lexicon(self.language, detect(blocks[0].text))

    def find_fixes(self) -> None:
        thread, replies = self.thread, self.replies
        venue = venue_of(thread)
        assign_roles(replies, venue)
        question = tidy.without_courtesies(self.question, self.lexicon)
        question, own_fix, solved = split_off_fix(question, self.lexicon, on_tracker=venue is Venue.TRACKER)
        if own_fix:
            answer = Answer(id="question", author=thread.author, author_url=thread.author_url, created=thread.created)
            edit = Reply(answer, own_fix, self.lexicon, by_asker=True, role=Role.FIX, confirmed=solved)
            replies.insert(0 if solved else len(replies), edit)
        self.question = tidy.without_courtesies(question, self.lexicon) if own_fix else question
        follow_ups = [reply.blocks for reply in replies if reply.role is Role.FOLLOW_UP]
        self.follow_ups = [block for blocks in follow_ups for block in (_RULE, *blocks)]
        self.fixes = _best_first(replies)

    def question_to_search(self) -> str:
        return "" if self.given_errors else _printed(self.question)

    def fixes_to_search(self) -> str:
        shown = [block for fix in self.fixes[:_MAX_ERRORS] for block in fix.blocks if block.kind != "prose"]
        return _printed([block for block in shown if len(block.text) < _LONG_LISTING and _mentions_failure(block)])

    def settle_errors(self, in_question: list[str], in_fixes: list[str]) -> None:
        self.errors = self.given_errors or self._completed(in_question, self.question, self.follow_ups)
        if not self.question and self.fixes:  # the error that its answer quotes is all that there is of the problem
            answer = self.fixes[0].blocks
            in_answer = self.given_errors or self._completed(_errors_in(answer), answer, [])
            self.errors = _unique([*self.errors, *in_answer])[:_MAX_ERRORS]
        self.quoted_errors = [error for error in in_fixes if error not in self.errors]

    def record(self) -> Record:
        thread, question = self.thread, self.question
        return Record(
            id=thread.id or "",
            title=self.title or _made_title(self.errors, question),
            url=self.url,
            source=thread.site,
            language=self.language,
            tags=_unique(" ".join(clean(tag).split()) for tag in thread.tags),
            author=_text(thread.author),
            author_url=web_url(thread.author_url, self.base),
            licence=_text(self.licence),
            created=_text(thread.created),
            score=thread.score,
            replies=len(thread.answers),
            problem=_markdown(question + self.follow_ups if question else self.follow_ups[1:]),
            errors=self.errors,
            quoted_errors=self.quoted_errors,
            translations=[t for t in self.translations.values() if t.language != self.language],
            solutions=self._solutions(self.fixes),
            duplicate_of=[other for other in _unique(thread.duplicate_of) if other != thread.id],
            verified=_text(thread.verified),
            stock_names=thread.stock_names,
        )

    def _completed(self, errors: list[str], question: list[Block], follow_ups: list[Block]) -> list[str]:
        """The errors found in a question, with those of its follow-ups; failing that, the next best."""
        if not errors and (presented := presented_as_error(_printed(question), self.title)):
            errors = [presented, *(error for error in errors_in_post(self.title) if error not in presented)]
        if len(errors) < _MAX_ERRORS and any(map(_mentions_failure, follow_ups)):
            errors = errors + _errors_in(follow_ups)
        if not errors and self.parted:
            errors = _errors_in(self.parted.translation)
        return _unique(errors or errors_in_post(self.title))[:_MAX_ERRORS]

    def _solutions(self, fixes: list[Reply]) -> list[Solution]:
        solutions: dict[str, Solution] = {}
        ids: set[str] = set()
        for fix in fixes:
            answer, text = fix.answer, _markdown(fix.blocks)
            if repeated := solutions.get(same := " ".join(text.split())):  # pages show the accepted answer twice
                repeated.score = repeated.score if answer.score is None else max(answer.score, repeated.score or 0)
                repeated.author = repeated.author or _text(answer.author)
                repeated.confirmed |= fix.confirmed
                continue
            digest = hashlib.sha256(same.encode()).hexdigest()[:10]
            name = _text(answer.id) or digest
            name = f"{name}-{digest}" if name in ids else name
            ids.add(name)
            solutions[same] = Solution(
                id=name,
                text=text,
                score=answer.score,
                accepted=bool(answer.accepted),
                confirmed=fix.confirmed,
                author=_text(answer.author),
                author_url=web_url(answer.author_url, self.base),
                url=web_url(answer.url, self.base) or self.url,
                licence=_text(answer.licence or self.licence),
                created=_text(answer.created),
                translations=self.solution_translations.get(id(answer), []),
            )
        return list(solutions.values())


def _best_first(replies: list[Reply]) -> list[Reply]:
    fixes = [reply for reply in replies if reply.role in (Role.FIX, Role.HINT)]
    fixes = fixes or [reply for reply in replies if reply.role is Role.PATCH][:1]
    return sorted(fixes, key=lambda r: (not r.answer.accepted, not r.confirmed, -(r.answer.score or 0), r.role.value))


def _mentions_failure(block: Block) -> bool:
    """A quick look that spares most replies the search for errors."""
    return tells_of_trouble(block.text) or (block.kind != "prose" and not block.text.isascii())


def _errors_in(blocks: list[Block]) -> list[str]:
    return errors_in_post(_printed(blocks), _MAX_ERRORS)


def _printed(blocks: list[Block]) -> str:
    return as_printed(join_blocks(blocks))


def _markdown(blocks: list[Block]) -> str:
    return rendered(join_blocks(blocks))


def _unquoted(blocks: list[Block]) -> list[Block]:
    quote = next((block for block in blocks if block.kind == "quote"), None)
    return to_blocks(re.sub(r"(?m)^ *> ?", "", rendered(quote.text)), "markdown", None) if quote else []


def _is_english_title(block: Block, title: str) -> bool:
    """Mirrors put the original title on a line of its own, below its translation."""
    text = block.text
    is_line = block.kind == "prose" and text.isascii() and 3 <= text.count(" ") <= 25 and "\n" not in text
    return (
        is_line
        and not title.isascii()
        and ":" not in text
        and detect(text) in (None, "en")
        and not errors_in_post(text)
    )


def _made_title(errors: list[str], question: list[Block]) -> str:
    text = errors[0] if errors else as_printed(prose_of(question) or join_blocks(question))
    line = next((line for line in text[:2000].split("\n") if line.strip("`#>*- ")), "").strip("#>* ")
    return line if len(line) <= _MAX_MADE_TITLE else line[: _MAX_MADE_TITLE - 1].rsplit(" ", 1)[0] + "…"


def _is_host(site: str | None) -> bool:
    return bool(site and re.fullmatch(r"(?:[a-z0-9-]{1,63}\.){1,5}(?:com|org|net|io|dev|[a-z]{2})", site))


def _text(value: str | None) -> str | None:
    return clean(value).strip() or None if value else None


def _unique(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text.strip()]
