"""Final ids: unique across sources, the same on every run, safe in a URL, and free of secrets."""

import base64
import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import replace
from typing import Literal
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from pydantic import Field

from fixbase.ingest.inputs import InputFile
from fixbase.ingest.limits import MAX_ID_CHARS
from fixbase.ingest.threads import Answer, Provenance, Thread
from fixbase.kb.exceptions import LimitError
from fixbase.kb.text.redaction import redact_for_keys

WHOLE_FILE = "."  # the id that a reader gives to a thread that is all of its file
BY_HEADING = "#"  # and to one that is known by its heading, even if it has a URL

_SEGMENT = r"[A-Za-z0-9_][A-Za-z0-9_.~+@-]*"
_FRIENDLY = re.compile(rf"{_SEGMENT}(?:/{_SEGMENT})*")
_SHORT_WORDS = re.compile(r"(?:[\w.-]{0,19}+/)*+[\w.-]{0,19}")  # as most ids are: no token is so short
_TRACKING = ("utm_", "fbclid", "gclid", "sid", "token", "access_token")
_MAX_NAME_CHARS = 24
_MAX_PATH_CHARS = 32
_CONTEXT_CHARS = 4000  # a secret is known by what surrounds it, so text is redacted before it is cut to length


def with_final_id(thread: Thread, source: str) -> Thread:
    """A thread that came on its own, from `source` (such as `api`), with its final id and a site."""
    prefix = friendly(source)
    if not thread.team and _is_written_here(thread, source):
        thread = thread.model_copy(update={"team": "fix"})
    return _finished(thread, _own_id(thread, prefix) or _join(prefix, token(thread.title, thread.body)), prefix, source)


def _is_written_here(thread: Thread, source: str) -> bool:
    """Whether someone on the team wrote it, as in a form. A program may as well send a thread from a forum."""
    if thread.site or thread.kind not in (None, "qa"):
        return False
    is_discussion = any(answer.author or answer.score is not None for answer in thread.answers)
    return source in ("portal", "mcp") or not (thread.url or (is_discussion and thread.kind is None))


class PageThread(Thread):
    """A part of a page. Its id comes from its bare heading and text, so that its title is free to name the page."""

    known_as: tuple[str, str] = Field(exclude=True)
    formerly: list[tuple[str, str]] = Field(default_factory=list, exclude=True)  # the same, for its `former_ids`


class FileIds:
    """Gives the threads of one file their final ids."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._lasting = bool(file.id_prefix or file.origin)
        self._seen: Counter[int] = Counter()
        if file.id_prefix:
            self._name = self._prefix = ":".join(map(friendly, file.id_prefix.split(":")))
        else:
            self._name = slug(file.name, keep=".")[:_MAX_NAME_CHARS].rstrip("-.") or "file"
            self._prefix = f"{self._name}-{digest(file.origin)}" if file.origin else self._name
        key = self._prefix if self._lasting else redact_for_keys(file.place)
        self._provenance = Provenance(file=key, name=file.name, place=file.place, is_lasting=self._lasting)

    def finish(self, thread: Thread) -> Thread:
        if isinstance(thread, PageThread):
            former = [self._id(thread.model_copy(update={"id": BY_HEADING, "known_as": it})) for it in thread.formerly]
            thread.former_ids = list(map(_without_secret, former))
        finished = _finished(thread, self._id(thread), self._prefix, _host(self._file.url) or self._file.name)
        return finished.with_provenance(replace(self._provenance, id_kind=self._kind_of_id(thread)))

    def _kind_of_id(self, thread: Thread) -> Literal["given", "scoped", "made"]:
        given = (thread.id or "").strip()
        if given not in ("", WHOLE_FILE, BY_HEADING) and (":" in given or thread.site):
            return "given"
        return "scoped" if self._lasting and (given or not _by_url(thread.url)) else "made"

    def _id(self, thread: Thread) -> str:
        given = (thread.id or "").strip()
        if given == WHOLE_FILE and self._lasting:
            return self._prefix if ":" in self._prefix else _join(self._prefix, "1")
        if given in ("", WHOLE_FILE, BY_HEADING):
            final = (None if given else _by_url(thread.url)) or _join(self._name, self._token(thread))
            self._seen[hash(final)] += 1
            return final if (count := self._seen[hash(final)]) == 1 else f"{final}~{count}"
        if ":" in given or thread.site or self._lasting:
            return _qualified(given, thread, self._prefix)
        return _join(self._prefix, f"{friendly(given)}-{digest(thread.title, thread.body)}")

    def _token(self, thread: Thread) -> str:
        title, body = thread.known_as if isinstance(thread, PageThread) else (thread.title, thread.body)
        if not self._lasting:  # two uploads of one name may be different files, and only their text can tell
            return token(self._file.name, title, body)
        heading = (title.strip() or body.strip().partition("\n")[0])[:1000]
        as_any_editor_saves_it = " ".join(unicodedata.normalize("NFC", heading).split())
        return token(self._file.id_prefix or self._file.origin or "", as_any_editor_saves_it)


def digest(*texts: str) -> str:
    """Tells apart the few things that share a name."""
    return _hashed(texts, 5).hex()


def token(*texts: str) -> str:
    """A 60-bit digest for a thread's id. Among a million threads, the chance of any clash is one in two million."""
    return base64.b32encode(_hashed(texts, 8)).decode().lower()[:12]


def _hashed(texts: tuple[str, ...], size: int) -> bytes:
    return hashlib.blake2b("\0".join(texts).encode("utf-8", "surrogatepass"), digest_size=size).digest()


def slug(text: str, keep: str = "") -> str:
    """Redacts first: no secret is recognised in lower case and without its punctuation."""
    return re.sub(rf"[^a-z0-9{keep}]+", "-", redact_for_keys(text[:_CONTEXT_CHARS])[:200].lower())[:60].strip("-.")


def friendly(text: str) -> str:
    """The text itself if it is safe in a URL. Otherwise its gist, and a digest so that no two texts meet."""
    if len(text) <= 200 and _FRIENDLY.fullmatch(text) and not _holds_secret(text):
        return text
    last_part = re.split(r"[/\\]", redact_for_keys(text))[-1]
    return f"{slug(last_part)}-{digest(text)}".lstrip("-")


def address_id(host: str, path: str) -> str:
    """For a thread that is known only by its address. `path` includes any query."""
    is_plain = len(path) <= _MAX_PATH_CHARS and _FRIENDLY.fullmatch(path)
    # A webhook's path is a secret by its host.
    return f"{friendly(host)}:{path if is_plain and not _holds_secret(f'https://{host}/{path}') else token(path)}"


def _own_id(thread: Thread, prefix: str) -> str | None:
    if given := (thread.id or "").strip():
        return _qualified(given, thread, prefix)
    return _by_url(thread.url)


def _qualified(given: str, thread: Thread, prefix: str) -> str:
    if ":" in given:
        if len(given) > MAX_ID_CHARS:
            raise LimitError(f"the id is over the limit of {MAX_ID_CHARS} characters; shorten it")
        return given
    site = redact_for_keys(thread.site or "").strip().removeprefix("https://").removeprefix("http://").rstrip("/")
    return _join(friendly(site) if site else prefix, friendly(given))


def _finished(thread: Thread, final: str, prefix: str, source: str) -> Thread:
    return thread.model_copy(
        update={
            "id": _without_secret(final),
            "site": thread.site or _host(thread.url) or source,
            "duplicate_of": [_without_secret(_qualified(other, thread, prefix)) for other in thread.duplicate_of],
            "former_ids": [_without_secret(_qualified(other, thread, prefix)) for other in thread.former_ids],
            "answers": [_with_safe_ids(answer) for answer in thread.answers],
        }
    )


def _holds_secret(text: str) -> bool:
    return not _SHORT_WORDS.fullmatch(text) and redact_for_keys(text) != text


def _without_secret(final: str) -> str:
    """The two halves are judged apart, since `auth:` before an id names a source and not a password."""
    prefix, _, local = final.partition(":")
    if _holds_secret(prefix):
        return f"redacted:{digest(final)}"
    if _holds_secret(final if local.startswith("//") else local):
        return f"{prefix}:redacted-{digest(final)}"
    return final


def _with_safe_ids(answer: Answer) -> Answer:
    given = {"id": answer.id, "reply_to": answer.reply_to}
    hidden = {name: digest(value) for name, value in given.items() if value and _holds_secret(value)}
    return answer.model_copy(update=hidden) if hidden else answer


def _join(prefix: str, local: str) -> str:
    return f"{prefix}{'/' if ':' in prefix else ':'}{local}"


def _by_url(url: str | None) -> str | None:
    parts, host = _split(url), _host(url)
    if not (parts and host):
        return None
    query = urlencode([pair for pair in parse_qsl(parts.query, True) if not pair[0].startswith(_TRACKING)])
    local = parts.path.strip("/") + (f"?{query}" if query else "") + (f"#{parts.fragment}" if parts.fragment else "")
    return address_id(host, local) if local else None


def _host(url: str | None) -> str | None:
    parts = _split(url)
    return parts.hostname.removeprefix("www.") if parts and parts.hostname else None


def _split(url: str | None) -> SplitResult | None:
    try:
        return urlsplit(url.strip()) if url else None
    except ValueError:
        return None
