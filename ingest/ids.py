"""Final ids: unique across sources, the same on every run, safe in a URL, and free of secrets."""

import hashlib
import re
import unicodedata
from collections import Counter
from urllib.parse import SplitResult, parse_qsl, unquote, urlencode, urlsplit

from fixbase.ingest.inputs import InputFile
from fixbase.ingest.limits import MAX_ID_CHARS
from fixbase.ingest.normalise.secrets import redact_thread
from fixbase.ingest.threads import Answer, Thread
from fixbase.kb.exceptions import LimitError
from fixbase.kb.redaction import redact

WHOLE_FILE = "."  # the id that a reader gives to a thread that is all of its file

_SEGMENT = r"[A-Za-z0-9_][A-Za-z0-9_.~+@-]*"
_FRIENDLY = re.compile(rf"{_SEGMENT}(?:/{_SEGMENT})*")
_SHORT_WORDS = re.compile(r"(?:[\w.-]{0,19}+/)*+[\w.-]{0,19}")  # as most ids are: no token is so short
_TRACKING = ("utm_", "fbclid", "gclid", "sid", "token", "access_token")
_CONTEXT_CHARS = 4000  # a secret is known by what surrounds it, so text is redacted before it is cut to length


def with_final_id(thread: Thread, source: str) -> Thread:
    """A thread that came on its own, from `source` (such as `api`), with its final id and a site."""
    prefix = friendly(source)
    return _finished(thread, _own_id(thread, prefix) or _join(prefix, _by_content(thread)), prefix, source)


class FileIds:
    """Gives the threads of one file their final ids."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._lasting = bool(file.id_prefix or file.origin)
        self._seen: Counter[int] = Counter()
        if file.id_prefix:
            self._prefix = ":".join(map(friendly, file.id_prefix.split(":")))
        else:
            self._prefix = slug(file.name, keep=".") or "file"
            if file.origin:
                self._prefix += f"-{digest(file.origin)}"

    def finish(self, thread: Thread) -> Thread:
        return _finished(thread, self._id(thread), self._prefix, _host(self._file.url) or self._file.name)

    def _id(self, thread: Thread) -> str:
        given = (thread.id or "").strip()
        if given == WHOLE_FILE:
            if not self._lasting:
                return _join(self._prefix, _by_content(thread))
            return self._prefix if ":" in self._prefix else _join(self._prefix, "1")
        if given and not (":" in given or thread.site or self._lasting):
            # Two uploads of one name may be different files, and only their text can tell.
            return _join(self._prefix, f"{friendly(given)}-{digest(thread.title, thread.body)}")
        final = _own_id(thread, self._prefix)
        if given and final:
            return final
        final = final or _join(self._prefix, heading_id(_heading(thread)) if self._lasting else _by_content(thread))
        self._seen[hash(final)] += 1
        return final if (count := self._seen[hash(final)]) == 1 else f"{final}~{count}"


def digest(*texts: str) -> str:
    return hashlib.blake2b("\0".join(texts).encode("utf-8", "surrogatepass"), digest_size=5).hexdigest()


def slug(text: str, keep: str = "") -> str:
    """Redacts first: no secret is recognised in lower case and without its punctuation."""
    shown = redact_thread(Thread.model_construct(title=text[:_CONTEXT_CHARS], format="text")).title
    return re.sub(rf"[^a-z0-9{keep}]+", "-", shown[:200].lower())[:60].strip("-.")


def friendly(text: str) -> str:
    """The text itself if it is safe in a URL. Otherwise its gist, and a digest so that no two texts meet."""
    if len(text) <= 200 and _FRIENDLY.fullmatch(text) and not _holds_secret(text):
        return text
    last_part = re.split(r"[/\\]", redact(text))[-1]
    return f"{slug(last_part)}-{digest(text)}".lstrip("-")


def heading_id(heading: str) -> str:
    heading = " ".join(unicodedata.normalize("NFC", heading[:1000]).split())  # as any editor saves it
    return f"{slug(heading)}-{digest(heading)}".lstrip("-")


def _own_id(thread: Thread, prefix: str) -> str | None:
    if given := (thread.id or "").strip():
        return _qualified(given, thread, prefix)
    return _by_url(thread.url)


def _qualified(given: str, thread: Thread, prefix: str) -> str:
    if ":" in given:
        if len(given) > MAX_ID_CHARS:
            raise LimitError(f"the id is over the limit of {MAX_ID_CHARS} characters; shorten it")
        return given
    site = redact(thread.site or "").strip().removeprefix("https://").removeprefix("http://").rstrip("/")
    return _join(friendly(site) if site else prefix, friendly(given))


def _finished(thread: Thread, final: str, prefix: str, source: str) -> Thread:
    return thread.model_copy(
        update={
            "id": _without_secret(final),
            "site": thread.site or _host(thread.url) or source,
            "duplicate_of": [_without_secret(_qualified(other, thread, prefix)) for other in thread.duplicate_of],
            "answers": [_with_safe_ids(answer) for answer in thread.answers],
        }
    )


def _holds_secret(text: str) -> bool:
    return not _SHORT_WORDS.fullmatch(text) and redact(text) != text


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


def _heading(thread: Thread) -> str:
    if thread.title.strip():
        return thread.title.strip()
    start = Thread.model_construct(body=thread.body.strip()[:_CONTEXT_CHARS], format=thread.format)
    return redact_thread(start).body.partition("\n")[0]


def _by_content(thread: Thread) -> str:
    return f"{slug(_heading(thread))}-{digest(thread.title, thread.body)}".lstrip("-")


def _by_url(url: str | None) -> str | None:
    parts, host = _split(url), _host(url)
    if not (parts and host):
        return None
    query = urlencode([pair for pair in parse_qsl(parts.query, True) if not pair[0].startswith(_TRACKING)])
    local = parts.path.strip("/") + (f"?{query}" if query else "") + (f"#{parts.fragment}" if parts.fragment else "")
    if _holds_secret(f"https://{host}/{unquote(local)}"):  # a webhook's path is a secret by its host
        return f"{friendly(host)}:redacted-{digest(local)}"
    return f"{friendly(host)}:{friendly(local)}" if local else None


def _host(url: str | None) -> str | None:
    parts = _split(url)
    return parts.hostname.removeprefix("www.") if parts and parts.hostname else None


def _split(url: str | None) -> SplitResult | None:
    try:
        return urlsplit(url.strip()) if url else None
    except ValueError:
        return None
