"""Mailing-list archives and mailboxes in mbox form, and single .eml files."""

import email
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from fixbase.ingest import decoding
from fixbase.ingest.ids import digest, slug
from fixbase.ingest.inputs import InputFile, ReadOptions, line_end_in
from fixbase.ingest.limits import MAX_DOCUMENT_BYTES, in_mib
from fixbase.ingest.loose_fields import storable
from fixbase.ingest.readers.mail_text import WordPairs, own_words, word_pairs
from fixbase.ingest.readers.scratch import Groups, scratch_database
from fixbase.ingest.threads import ReadItem, Skipped, thread_or_skipped
from fixbase.kb.exceptions import InputError

# Some archivers leave "From " at the start of a body line unescaped, so the time of day is required too.
_SEPARATOR = re.compile(rb"^From [^\n]{0,300}? \d\d?:\d\d[^\n]{0,40}\d{4}[^\n]{0,20}\n(?=[\w-]{1,60}:)", re.MULTILINE)
_SEPARATOR_BYTES = 500
_ESCAPED_FROM = re.compile(r"^>(>*From )", re.MULTILINE)
_MESSAGE_ID = re.compile(r"<([^<>\s]++)>")
_SUBJECT_PREFIX = re.compile(r"(?:\s*+(?:(?:re|aw|sv|fwd?|wg|回复)\s*+[:：]|\[[\w. -]{1,40}\]))*+\s*+", re.IGNORECASE)
_REPLY = re.compile(r"\b(?:re|aw|sv|回复)\s*+[:：]", re.IGNORECASE)
_MAX_HEADER_CHARS = 4000

Mail = dict[str, Any]


def recognises(file: InputFile) -> bool:
    return file.suffix == ".eml" or bool(_SEPARATOR.match(file.head.lstrip()[:_SEPARATOR_BYTES].encode()))


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    with scratch_database() as database:
        database.executescript(
            "CREATE TABLE mail (id TEXT PRIMARY KEY, subject TEXT, is_reply, mail);"
            "CREATE INDEX by_subject ON mail (subject, is_reply);"
            "CREATE TABLE link (id TEXT PRIMARY KEY, parent TEXT)"
        )
        for number, source in enumerate(_sources(file), 1):
            try:
                if isinstance(source, InputError):
                    raise source
                _store(_parse(source), database)
            except (InputError, ValueError, LookupError, RecursionError) as error:
                reason = str(error) if isinstance(error, InputError) else "it is not a well-formed mail"
                yield Skipped(f"{file.place}, message {number}", reason, failed=True)
        threads = Groups(database)
        for message_id, mail in database.execute("SELECT id, mail FROM mail ORDER BY rowid"):
            threads.add(_root(message_id, database), orjson.loads(mail))
        for mails in threads:
            yield thread_or_skipped(_thread(mails), f"{file.place}, message <{mails[0]['id']}>")


def _sources(file: InputFile) -> Iterator[bytes | InputError]:
    """Bytes, since each mail has an encoding of its own."""
    resaved = decoding.wide_codec(file.start) or line_end_in(file.start.decode("latin-1")) == "\r"
    chunks = (piece.encode() for piece in file.pieces()) if resaved else file.chunks()
    pending, oversized = bytearray(), False
    too_large = InputError(f"it is over the limit of {in_mib(MAX_DOCUMENT_BYTES)}")
    try:
        for chunk in chunks:
            searched, start = max(len(pending) - _SEPARATOR_BYTES, 0), 0
            pending += chunk if pending else chunk.removeprefix(b"\xef\xbb\xbf")
            for match in list(_SEPARATOR.finditer(pending, searched)):
                if oversized or pending[start : match.start()].strip():
                    yield too_large if oversized else bytes(pending[start : match.start()])
                start, oversized = match.end(), False
            del pending[:start]
            if len(pending) > MAX_DOCUMENT_BYTES:
                pending, oversized = pending[-_SEPARATOR_BYTES:], True
    except InputError as error:
        yield error
    else:
        yield too_large if oversized else bytes(pending)


def _parse(source: bytes) -> Mail:
    message = email.message_from_bytes(source.replace(b"\r\n", b"\n"))
    subject, sender = _header(message, "Subject"), _header(message, "From")
    prefix = _SUBJECT_PREFIX.match(subject)[0]  # type: ignore[index]
    body = _ESCAPED_FROM.sub(r"\1", _body(message))
    own_id = _MESSAGE_ID.findall(_header(message, "Message-ID"))
    replied_to = _MESSAGE_ID.findall(_header(message, "In-Reply-To"))
    references = _MESSAGE_ID.findall(_header(message, "References"))
    mail = {
        "id": own_id[0] if own_id else digest(sender, subject, body),
        "parents": [*references, *replied_to],
        "is_reply": bool(references or replied_to or _REPLY.search(prefix)),
        "subject": subject[len(prefix) :],
        "sender": sender,
        "created": _sent(message),
        "list": "".join(_MESSAGE_ID.findall(_header(message, "List-Id"))[:1]),
        "url": "".join(_MESSAGE_ID.findall(_header(message, "Archived-At"))[:1]),
        "is_bot": _header(message, "Auto-Submitted").lower() not in ("", "no"),
        "body": body,
    }
    return dict(storable(mail))


def _header(message: Message, name: str) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name.lower()), "")
    text = " ".join(_decode(raw[:_MAX_HEADER_CHARS].encode("ascii", "surrogateescape"), None).split())
    if "=?" in text and text.isascii():
        with suppress(HeaderParseError):
            return "".join(
                part if isinstance(part, str) else _decode(part, codec) for part, codec in decode_header(text)
            )
    return text


def _decode(data: bytes, declared: str | None) -> str:
    """Mail is often labelled wrongly. Text that is valid UTF-8 is hardly ever anything else."""
    for codec in (None if data.isascii() else "utf-8", declared and decoding.superset(declared)):
        with suppress(LookupError, ValueError):
            if codec:
                return data.decode(codec)
    return data.decode(decoding.detect(data).codec, "replace")


def _body(message: Message) -> str:
    parts = [part for part in message.walk() if part.get_content_disposition() != "attachment"]
    for kind in ("text/plain", "text/html"):
        for part in parts:
            payload = part.get_payload(decode=True) if part.get_content_type() == kind else None
            if isinstance(payload, bytes) and payload.strip():
                text = _decode(payload, part.get_content_charset()).replace("\r\n", "\n")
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


def _store(mail: Mail, database: sqlite3.Connection) -> None:
    subject, parents = mail["subject"].casefold(), mail["parents"]
    if mail["is_reply"] and not parents:
        latest = "SELECT id FROM mail WHERE subject = ? AND is_reply = 0 ORDER BY rowid DESC LIMIT 1"
        parents = database.execute(latest, (subject,)).fetchone() or []
    row = (mail["id"], subject, mail["is_reply"], orjson.dumps(mail))
    database.execute("INSERT OR IGNORE INTO mail VALUES (?, ?, ?, ?)", row)
    for parent in parents:
        own, other = _root(mail["id"], database), _root(parent, database)
        if own != other:
            database.execute("INSERT INTO link VALUES (?, ?)", (own, other))


def _root(message_id: str, database: sqlite3.Connection) -> str:
    """Union-find: the one id that stands for all the mails that refer to each other."""
    path = [message_id]
    while row := database.execute("SELECT parent FROM link WHERE id = ?", (path[-1],)).fetchone():
        path.append(row[0])
    database.executemany("UPDATE link SET parent = ? WHERE id = ?", [(path[-1], step) for step in path[:-2]])
    return path[-1]


def _thread(mails: list[Mail]) -> dict[str, Any]:
    mails.sort(key=lambda mail: (mail["is_reply"], mail.get("created", "")))
    first, said = mails[0], WordPairs()
    posts = []
    for mail in mails:
        posts.append(
            {
                "id": digest(mail["id"]),
                "body": own_words(mail["body"], said),
                "author": _name(mail["sender"]),
                "created": mail.get("created"),
                "url": mail["url"],
                "by_asker": _address(mail["sender"]) == _address(first["sender"]),
                "is_bot": mail["is_bot"],
                "reply_to": digest(mail["parents"][-1]) if mail["parents"][-1:] not in ([], [first["id"]]) else None,
            }
        )
        said |= word_pairs(mail["body"])
    return {
        **posts[0],
        "id": "mail:" + f"{slug(first['subject'])}-{digest(first['id'])}".lstrip("-"),
        "site": first["list"],
        "title": first["subject"],
        "format": "text",
        "kind": "forum",
        "answers": [post for post in posts[1:] if post["body"]],
    }


def _name(sender: str) -> str:
    """Never the address. Archives disguise those in ways that `email.utils.parseaddr` cannot read."""
    if sender.endswith(")") and "(" in sender and "<" not in sender:
        sender = sender[sender.index("(") + 1 : -1]
    name = sender.partition("<")[0].strip(' "') or sender.strip("<>")
    return re.split(r"@| at ", name)[0]


def _address(sender: str) -> str:
    """A list that rewrites senders gives them all its own address, and then only the name tells them apart."""
    return sender if " via " in sender else ("".join(_MESSAGE_ID.findall(sender)) or sender).casefold()
