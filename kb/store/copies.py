"""Copies of one thread (the original, a mirror, a translation) become one record."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from fixbase.kb.records import Record, Solution, SolutionTranslation, Translation
from fixbase.kb.text.likeness import ALIKE, likeness, shingles
from fixbase.kb.text.strings import LINK_TARGET, ascii_letters_of

_MAX_TEXT = 20_000
_MAX_COMPARED_SOLUTIONS = 100
_FENCE = re.compile(r"\n[ \t>]{0,12}+(?:```|~~~)[^\n]*")
_CODE_SPAN = re.compile(r"`([^`\n]++)`")
_TECHNICAL = re.compile(r"\w\d|\d\w|\w[-/=_.:]\w|^--?\w", re.ASCII)
_TEMPLATE_LINE = re.compile(r"\n(?:#[^\n]*|\*\*[^\n*]*+\*\*:? *(?=\n))")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_URL = re.compile(r"https?://(?:www\.|m\.)?([^/?#]+)([^?#]*)\??([^#]*)", re.I)
_THREAD_NUMBER = re.compile(r"/(?:questions|q|t(?:/[^/]*[^/\d][^/]*+)?)/(\d+)(?:/|$)")
_TRACKING = ("utm_", "sid=", "ref=", "fbclid=", "gclid=", "rq=", "lq=", "noredirect=")
_MIRRORED_SITE = re.compile(r"(?:^|\.)(?:(?:stackoverflow|stackexchange|serverfault|superuser|askubuntu|github)\.com)$")


def copy_keys(record: Record) -> list[str]:
    """A few short keys. Copies share at least one; `are_copies` tells them from records that share one by chance."""
    parts = [("u", "".join(_address(record)))]
    for text in _versions(record):
        parts.append(("t", text.title if len(text.title) >= 8 else ""))
        opening = _letters(_TEMPLATE_LINE.sub("", "\n" + text.prose[:600])[:300])
        parts.append(("p", opening[:70] if len(opening) >= 20 else ""))
        code = _letters(text.code[:400])
        parts.append(("c", code[:120] if len(code) >= 40 else ""))
    digests = (kind + hashlib.sha256(_encoded(value)).hexdigest()[:15] for kind, value in parts if value)
    return list(dict.fromkeys(digests))


def are_copies(a: Record, b: Record) -> bool:
    """Whether two records are the same thread. Sharing an error, a template or a title is not enough.

    What a team wrote is never a copy: its pages share templates and links, and differ in the word that matters.
    """
    if a.collection != b.collection or a.team or b.team:
        return False
    (site_a, thread_a), (site_b, thread_b) = _address(a), _address(b)
    if site_a and site_a == site_b:
        if thread_a != thread_b:
            return False
        if thread_a.startswith("#"):
            return True
    elif not (site_a and site_b) and _numbered_by_one_source(a, b):
        return False
    if not (site_a or site_b) and _fixes_conflict(a, b):
        return False
    pairs = [(x, y) for x in _versions(a) for y in _versions(b)]
    same_title = any(x.title and x.title == y.title for x, y in pairs)
    comparable = [(x, y) for x, y in pairs if x.language == y.language and x.words and y.words]
    if comparable:
        return not _errors_differ(a, b) and any(_same_text(x, y, same_title) for x, y in comparable)
    if not (a.problem and b.problem):
        return same_title and (bool(site_a and site_a == site_b) or _share_a_solution(a, b))
    return _is_translation(pairs[0][0], pairs[0][1], same_title)


def merge_copies(records: Sequence[Record]) -> Record:
    """One record of copies, the same in whatever order they come. The original gives the id and the text."""
    if len(records) == 1:
        return records[0]
    original, *copies = ordered = sorted(records, key=_originality)
    merged = original.model_copy(deep=True)
    merged.aliases = sorted({name for record in ordered for name in (record.id, *record.aliases)} - {merged.id})
    for field in ("title", "problem", "url", "author", "author_url", "licence", "created", "score", "verified"):
        values = (getattr(record, field) for record in ordered)
        setattr(merged, field, next((value for value in values if value not in (None, "")), getattr(merged, field)))
    for field in ("tags", "errors", "quoted_errors", "duplicate_of", "phrases", "alerts"):
        setattr(merged, field, _union(getattr(record, field) for record in ordered))
    merged.quoted_errors = [error for error in merged.quoted_errors if error not in merged.errors]
    merged.duplicate_of = [other for other in merged.duplicate_of if other not in (merged.id, *merged.aliases)]
    merged.replies = max(record.replies for record in ordered)
    merged.pinned = any(record.pinned for record in ordered)
    merged.outdated = any(record.outdated for record in ordered)
    for copy in copies:
        _add_translations(merged, copy)
        _add_solutions(merged, copy)
    merged.solutions.sort(key=lambda solution: (not solution.accepted, not solution.confirmed, -(solution.score or 0)))
    return merged


class _Text:
    """A post in one language, in the forms in which it is compared."""

    def __init__(self, language: str, title: str, markdown: str, errors: Sequence[str] = ()) -> None:
        self.language = language
        self.title = _letters(title[:1000])
        self._title = title[:1000]
        self._errors = errors
        self._markdown = markdown[:_MAX_TEXT]
        parts = _FENCE.split("\n" + self._markdown)
        self.prose, self.code = "\n".join(parts[::2]).lstrip("\n"), "".join(parts[1::2])

    @cached_property
    def title_words(self) -> set[str]:
        return set(_words(self._title))

    @cached_property
    def words(self) -> list[str]:
        return _words(_FENCE.sub("", "\n" + self._markdown))

    @cached_property
    def letters(self) -> str:
        return "".join(self.words)

    @cached_property
    def commands(self) -> set[str]:
        """The words of its code, and words outside it such as `--force`, `db-2` and `deployment/billing`."""
        prose = LINK_TARGET.sub(" ", self.prose)
        words = " ".join([self.code, *_CODE_SPAN.findall(prose), *filter(_TECHNICAL.search, prose.split())]).split()
        return {"".join(_words(word)) for word in words}

    @cached_property
    def phrases(self) -> set[tuple[str, ...]]:
        return _phrases(self.words)

    @cached_property
    def own_prose(self) -> set[tuple[str, ...]]:
        """What the writer said, without headings from a template and without the error."""
        return self._without_errors(_TEMPLATE_LINE.sub("", "\n" + self.prose))

    @cached_property
    def own_code(self) -> set[tuple[str, ...]]:
        return {phrase for phrase in self._without_errors(self.code) if "".join(phrase).isascii()}

    def _without_errors(self, text: str) -> set[tuple[str, ...]]:
        return _phrases(_words(text)) - _phrases(_words("\n".join(self._errors)[:_MAX_TEXT]))


def _wordings(record: Record) -> list[Record | Translation]:
    return [record, *record.translations]


def _versions(record: Record) -> list[_Text]:
    return [_Text(text.language, text.title, text.problem, record.errors) for text in _wordings(record)]


def _words(text: str) -> list[str]:
    return _WORD.findall(LINK_TARGET.sub(" ", text).casefold())


def _letters(text: str) -> str:
    return ascii_letters_of(LINK_TARGET.sub("", text)) if text.isascii() else "".join(_words(text))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _phrases(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(words, words[1:], words[2:], strict=False))


def _share(part: set[tuple[str, ...]] | set[str], whole: set[tuple[str, ...]] | set[str]) -> float:
    return len(part & whole) / len(part) if part else 1.0


def _address(record: Record) -> tuple[str, str]:
    """The site, and what names the thread on it: "#" and its number where the URL shows one."""
    url = _URL.match((record.url or "")[:2000])
    if not url:
        return "", ""
    site, path = url[1].lower(), url[2].rstrip("/")
    if number := _THREAD_NUMBER.match(path):
        return site, f"#{number[1]}"
    if site == "github.com" and re.search(r"/(?:issues|discussions)/\d+$", path):
        return site, f"#{path.lower()}"
    query = "&".join(sorted(item for item in url[3].split("&") if not item.startswith(_TRACKING)))
    return site, f"{path}?{query}"


def _numbered_by_one_source(a: Record, b: Record) -> bool:
    return a.id != b.id and a.source is not None and a.source == b.source


def _errors_differ(a: Record, b: Record) -> bool:
    """Siblings are written alike and differ in a deciding word of the error."""
    if not (a.errors and b.errors) or a.language != b.language:
        return False
    return not any(
        _letters(x.errors[0][:300])[:200] in _letters(f"{y.title} {y.problem[: 5 * _MAX_TEXT]} {' '.join(y.errors)}")
        for x, y in ((a, b), (b, a))
    )


def _same_text(x: _Text, y: _Text, same_title: bool) -> bool:
    if same_title and x.words == y.words:
        return True
    # One copy may be cut short or lack later edits, so it is enough for one to lie within the other.
    alike = min(_share(x.title_words, y.title_words), _share(y.title_words, x.title_words)) >= 0.7
    fewest, least = (6, 0.75) if same_title else (12, 0.85) if alike else (30, 0.92)
    return any(
        len(part.own_prose) >= fewest
        and _share(part.own_prose, whole.phrases) >= least
        and _share(part.phrases, whole.phrases) >= least
        for part, whole in ((x, y), (y, x))
    )


def _is_translation(x: _Text, y: _Text, same_title: bool) -> bool:
    """With no language in common, what translators leave alone has to decide: the code and the shape."""
    shared_code = min(_share(x.own_code, y.phrases), _share(y.own_code, x.phrases))
    paragraphs = sorted(sum(bool(line.strip()) for line in text.prose.split("\n\n")) for text in (x, y))
    if same_title:
        return shared_code >= 0.6 and (bool(x.own_code and y.own_code) or paragraphs[0] >= 0.6 * paragraphs[1])
    enough_code = min(len(x.own_code), len(y.own_code)) >= 15
    return enough_code and shared_code >= 0.85 and paragraphs[0] >= 0.7 * paragraphs[1] > 0


def _share_a_solution(a: Record, b: Record) -> bool:
    texts = [{_letters(solution.text[:_MAX_TEXT]) for solution in record.solutions} for record in (a, b)]
    return bool(texts[0] & texts[1])


def _originality(record: Record) -> tuple[object, ...]:
    """Sorts the original first."""
    return (
        not _MIRRORED_SITE.search(_address(record)[0]),
        record.language != "en",
        bool(record.translations) and not record.aliases,
        record.url is None,
        record.created or "~",
        -len(record.solutions),
        record.id,
        _encoded(repr(record)),
    )


def _union(lists: Iterable[list[str]]) -> list[str]:
    firsts: dict[str, str] = {}
    for text in (text for texts in lists for text in texts):
        firsts.setdefault(" ".join(text.split()), text)
    return list(firsts.values())


def _add_translations(merged: Record, copy: Record) -> None:
    known = {translation.language: translation for translation in merged.translations}
    for text in _wordings(copy):
        if text.language != merged.language:
            translation = known.setdefault(text.language, Translation(language=text.language))
            translation.title = translation.title or text.title
            translation.problem = translation.problem or text.problem
    merged.translations = [known[language] for language in sorted(known)]


def _add_solutions(merged: Record, copy: Record) -> None:
    unpaired = [
        (known, _solution_texts(known, merged.language)) for known in merged.solutions[:_MAX_COMPARED_SOLUTIONS]
    ]
    identical = {known.text: known for known in merged.solutions}
    ids = {known.id for known in merged.solutions}
    for solution in copy.solutions:
        texts = _solution_texts(solution, copy.language)
        twin = identical.get(solution.text) or next(
            (known for known, theirs in unpaired if _same_solution(theirs, texts)), None
        )
        if twin is None and copy.language != merged.language:
            twin = _by_marks(solution, copy, [known for known, _ in unpaired], len(merged.solutions))
        if twin is None:
            added = solution.model_copy(deep=True)
            if added.id in ids:
                added.id += "-" + hashlib.sha256(_encoded(copy.id)).hexdigest()[:6]
            merged.solutions.append(added)
        else:
            unpaired = [pair for pair in unpaired if pair[0] is not twin]
            _absorb(twin, solution, merged.language, copy.language)


def _solution_texts(solution: Solution, language: str) -> list[_Text]:
    return [_Text(language, "", solution.text), *(_Text(t.language, "", t.text) for t in solution.translations)]


def _same_solution(ours: list[_Text], theirs: list[_Text]) -> bool:
    return any(_are_alike(x, y) and not _commands_differ(x, y) for x in ours for y in theirs)


def _are_alike(x: _Text, y: _Text) -> bool:
    first, second = (x.phrases, y.phrases) if x.language == y.language else (x.own_code, y.own_code)
    return x.words == y.words or bool(first and second and min(_share(first, second), _share(second, first)) >= 0.7)


def _commands_differ(x: _Text, y: _Text) -> bool:
    """True of `restart deployment/billing` and `restart deployment/payments`, but never of a translation."""
    return x.language == y.language and any(word not in b.letters for a, b in ((x, y), (y, x)) for word in a.commands)


def _fixes_conflict(a: Record, b: Record) -> bool:
    """Whether each has one fix, worded alike but naming other things, as pages from one template do."""
    if not len(a.solutions) == len(b.solutions) == 1:
        return False
    first, second = a.solutions[0].text, b.solutions[0].text
    is_alike = likeness(shingles(first), shingles(second)) >= ALIKE
    return is_alike and _commands_differ(_Text(a.language, "", first), _Text(b.language, "", second))


def _by_marks(solution: Solution, copy: Record, candidates: list[Solution], count: int) -> Solution | None:
    """The original of a translated answer that has no code to know it by."""
    for known in candidates:
        if (solution.accepted and known.accepted) or (solution.author and solution.author == known.author):
            return known
    only_one = count == len(copy.solutions) == len(candidates) == 1
    return candidates[0] if only_one and "```" not in solution.text + candidates[0].text else None


def _absorb(twin: Solution, solution: Solution, language: str, copy_language: str) -> None:
    twin.confirmed |= solution.confirmed
    twin.helped = max(twin.helped, solution.helped)
    twin.not_helped = max(twin.not_helped, solution.not_helped)
    twin.author = twin.author or solution.author
    if twin.score is None:
        twin.score = solution.score
    have = {language, *(translation.language for translation in twin.translations)}
    for translation in (SolutionTranslation(language=copy_language, text=solution.text), *solution.translations):
        if translation.language not in have and translation.text != twin.text:
            have.add(translation.language)
            twin.translations.append(translation.model_copy())
