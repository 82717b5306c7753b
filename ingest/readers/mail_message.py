"""One mail: its headers, and the text of its body."""

import email
import re
from contextlib import suppress
from datetime import UTC
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import parsedate_to_datetime
from typing import Any

from chardet.output_names import PREFERRED_SUPERSET
from chardet.registry import lookup_encoding

from fixbase.ingest import decoding
from fixbase.ingest.ids import digest
from fixbase.ingest.loose_fields import storable
from fixbase.kb.exceptions import LimitError

_ESCAPED_FROM = re.compile(r"^>(>*From )", re.MULTILINE)
MESSAGE_ID = re.compile(r"<([^<>\s]++)>")
_SUBJECT_PREFIX = re.compile(r"(?:\s*+(?:(?:re|aw|sv|fwd?|wg|回复)\s*+[:：]|\[[\w. -]{1,40}\]))*+\s*+", re.IGNORECASE)
_REPLY = re.compile(r"\b(?:re|aw|sv|回复)\s*+[:：]", re.IGNORECASE)
_SUPERSETS = PREFERRED_SUPERSET | {"shift_jis_2004": "cp932"}  # what text with each label is really in
_MAX_HEADER_CHARS = 4000
_MAX_PARTS = 10_000
_MAX_DEPTH = 30

Mail = dict[str, Any]


class _ShortHeaders(Compat32):
    """The parser takes quadratic time on a header's parameters."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:_MAX_HEADER_CHARS]


class _Part(Message):
    """Limits the depth and number of parts, as the parser compares every line with each enclosing boundary."""

    depth = inner_parts = 0
    top: "_Part | None" = None

    def attach(self, payload: Any) -> None:
        top = payload.top = self if self.top is None else self.top
        payload.depth = self.depth + 1
        top.inner_parts += 1
        if payload.depth > _MAX_DEPTH or top.inner_parts > _MAX_PARTS:
            raise LimitError(f"it is over the limit of {_MAX_PARTS:,} parts, nested {_MAX_DEPTH} deep")
        super().attach(payload)


def parsed(source: bytes) -> Message:
    return email.message_from_bytes(source.replace(b"\r\n", b"\n"), _Part, policy=_ShortHeaders())


def parse_mail(source: bytes, encoding: str | None = None) -> Mail:
    """`encoding` overrules the labels of the body, the subject and the sender."""
    message = parsed(source)
    subject, sender = _header(message, "Subject", encoding), _header(message, "From", encoding)
    prefix = _SUBJECT_PREFIX.match(subject)[0]  # type: ignore[index]
    body = _ESCAPED_FROM.sub(r"\1", _body(message, encoding))
    own_id = MESSAGE_ID.findall(_header(message, "Message-ID"))
    replied_to = MESSAGE_ID.findall(_header(message, "In-Reply-To"))
    references = MESSAGE_ID.findall(_header(message, "References"))
    mail = {
        "id": own_id[0] if own_id else digest(sender, subject, body),
        "parents": [*references, *replied_to],
        "is_reply": bool(references or replied_to or _REPLY.search(prefix)),
        "subject": subject[len(prefix) :],
        "sender": sender,
        "created": _sent(message),
        "list": "".join(MESSAGE_ID.findall(_header(message, "List-Id"))[:1]),
        "url": "".join(MESSAGE_ID.findall(_header(message, "Archived-At"))[:1]),
        "is_bot": _header(message, "Auto-Submitted").lower() not in ("", "no"),
        "body": body,
        "attachments": sum(part.get_content_disposition() == "attachment" for part in message.walk()),
    }
    return dict(storable(mail))


def _header(message: Message, name: str, encoding: str | None = None) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    text = " ".join(
        (raw if raw.isascii() else decoding.decode(raw.encode("ascii", "surrogateescape"), encoding)).split()
    )
    if "=?" in text and text.isascii():
        with suppress(HeaderParseError):
            return "".join(
                part if isinstance(part, str) else _decode(part, codec) for part, codec in decode_header(text)
            )
    return text


def _decode(data: bytes, label: str | None) -> str:
    """UTF-8 is often sent under another label, so it stays a candidate."""
    codec = lookup_encoding(label or "")
    candidates = ["utf-8", _SUPERSETS.get(codec, codec)] if codec and codec != "ascii" else None
    return data.decode(decoding.detect(data, candidates), "replace")


def decode_part(part: Message, encoding: str | None) -> str:
    payload = part.get_payload(decode=True)
    data = payload if isinstance(payload, bytes) else b""
    text = decoding.decode(data, encoding) if encoding else _decode(data, part.get_content_charset())
    return text.replace("\r\n", "\n")


def _body(message: Message, encoding: str | None) -> str:
    parts = [part for part in message.walk() if part.get_content_disposition() != "attachment"]
    for kind in ("text/plain", "text/html"):
        for part in parts:
            if part.get_content_type() == kind and (text := decode_part(part, encoding)).strip():
                if kind == "text/html":
                    from fixbase.ingest.normalise import to_markdown

                    return to_markdown(text, "html")
                return _unflowed(text, part)
    return ""


def _unflowed(text: str, part: Message) -> str:
    """With format=flowed, a space before the line end marks a line that the mail program wrapped."""
    if str(part.get_param("format", "")).lower() != "flowed":
        return text
    joint = "" if str(part.get_param("delsp", "")).lower() == "yes" else " "
    lines = (line.removeprefix(" ") for line in text.split("\n"))
    return "".join(
        line[:-1] + joint if line.endswith(" ") and line != "-- " and line[0] != ">" else line + "\n" for line in lines
    )


def _sent(message: Message) -> str | None:
    try:
        moment = parsedate_to_datetime(_header(message, "Date"))
        return (moment.astimezone(UTC) if moment.tzinfo else moment).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (ValueError, OverflowError):
        return None
