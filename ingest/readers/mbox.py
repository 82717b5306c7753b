"""Mailing-list archives and mailboxes in mbox form, and single .eml files."""

import re
import sqlite3
from collections.abc import Iterator
from typing import Any

import orjson

from fixbase.ingest.ids import digest, token
from fixbase.ingest.inputs import InputFile, ReadOptions, line_end_in
from fixbase.ingest.limits import MAX_DOCUMENT_BYTES, in_mib
from fixbase.ingest.readers.mail_message import MESSAGE_ID, Mail, parse_mail
from fixbase.ingest.readers.mail_text import WordPairs, own_words, word_pairs
from fixbase.ingest.readers.scratch import Groups, scratch_database
from fixbase.ingest.threads import Notice, ReadItem, Skipped, thread_or_skipped
from fixbase.kb.exceptions import InputError

# Some archivers leave "From " at the start of a body line unescaped, so the time of day is required too.
_SEPARATOR = re.compile(rb"^From [^\n]{0,300}? \d\d?:\d\d[^\n]{0,40}\d{4}[^\n]{0,20}\n(?=[\w-]{1,60}:)", re.MULTILINE)
_SEPARATOR_BYTES = 500


def recognises(file: InputFile) -> bool:
    return file.suffix == ".eml" or bool(_SEPARATOR.match(file.head.lstrip()[:_SEPARATOR_BYTES].encode()))


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    encoding = None if file.codec.startswith(("utf-16", "utf-32")) else file.encoding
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
                _store(parse_mail(source, encoding), database)
            except (InputError, ValueError, LookupError) as error:
                reason = str(error) if isinstance(error, InputError) else "it is not a well-formed mail"
                yield Skipped(f"{file.place}, message {number}", reason, failed=True)
        threads, attachments = Groups(database, file.place), 0
        for message_id, mail in database.execute("SELECT id, mail FROM mail ORDER BY rowid"):
            threads.add(_root(message_id, database), parsed := orjson.loads(mail))
            attachments += parsed["attachments"]
        for mails in threads:
            if isinstance(mails, Skipped):
                yield mails
            else:
                yield thread_or_skipped(_thread(mails), f"{file.place}, message <{mails[0]['id']}>")
    if attachments:
        yield Notice(file.place, f"attachments were left out ({attachments:,})")


def _sources(file: InputFile) -> Iterator[bytes | InputError]:
    """Bytes, since each mail has an encoding of its own."""
    resaved = file.codec.startswith(("utf-16", "utf-32")) or line_end_in(file.start.decode("latin-1")) == "\r"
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
        "id": f"mail:{token(first['id'], first['subject'])}",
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
    return sender if " via " in sender else ("".join(MESSAGE_ID.findall(sender)) or sender).casefold()
