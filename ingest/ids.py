"""Final ids: unique across sources, the same on every run, and safe in a URL."""

import hashlib
import re
import unicodedata
from collections import Counter
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

from fixbase.ingest.inputs import InputFile
from fixbase.ingest.limits import MAX_ID_CHARS
from fixbase.ingest.threads import Thread
from fixbase.kb.exceptions import LimitError

WHOLE_FILE = "."  # the id that a reader gives to a thread that is all of its file

_SEGMENT = r"[A-Za-z0-9_][A-Za-z0-9_.~+@-]*"
_FRIENDLY = re.compile(rf"{_SEGMENT}(?:/{_SEGMENT})*")
_TRACKING = ("utm_", "fbclid", "gclid", "sid", "token", "access_token")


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
    return re.sub(rf"[^a-z0-9{keep}]+", "-", text[:200].lower())[:60].strip("-.")


def friendly(text: str) -> str:
    """The text itself if it is safe in a URL. Otherwise its gist, and a digest so that no two texts meet."""
    if len(text) <= 200 and _FRIENDLY.fullmatch(text):
        return text
    last_part = re.split(r"[/\\]", text)[-1]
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
    site = (thread.site or "").strip().removeprefix("https://").removeprefix("http://").rstrip("/")
    return _join(friendly(site) if site else prefix, friendly(given))


def _finished(thread: Thread, final: str, prefix: str, source: str) -> Thread:
    return thread.model_copy(
        update={
            "id": final,
            "site": thread.site or _host(thread.url) or source,
            "duplicate_of": [_qualified(other, thread, prefix) for other in thread.duplicate_of],
        }
    )


def _join(prefix: str, local: str) -> str:
    return f"{prefix}{'/' if ':' in prefix else ':'}{local}"


def _heading(thread: Thread) -> str:
    return thread.title.strip() or thread.body.strip().partition("\n")[0]


def _by_content(thread: Thread) -> str:
    return f"{slug(_heading(thread))}-{digest(thread.title, thread.body)}".lstrip("-")


def _by_url(url: str | None) -> str | None:
    parts, host = _split(url), _host(url)
    if not (parts and host):
        return None
    query = urlencode([pair for pair in parse_qsl(parts.query, True) if not pair[0].startswith(_TRACKING)])
    local = parts.path.strip("/") + (f"?{query}" if query else "") + (f"#{parts.fragment}" if parts.fragment else "")
    return f"{friendly(host)}:{friendly(local)}" if local else None


def _host(url: str | None) -> str | None:
    parts = _split(url)
    return parts.hostname.removeprefix("www.") if parts and parts.hostname else None


def _split(url: str | None) -> SplitResult | None:
    try:
        return urlsplit(url.strip()) if url else None
    except ValueError:
        return None
