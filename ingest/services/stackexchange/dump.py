"""Stack Exchange data dumps: Posts.xml, with Users.xml and PostLinks.xml where they lie beside it."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import Any

from fixbase.ingest import loose_fields
from fixbase.ingest.files import archives
from fixbase.ingest.ids import slug
from fixbase.ingest.inputs import InputFile, ReadOptions
from fixbase.ingest.limits import MAX_LINE_BYTES, MAX_REPLIES, TOO_MANY_REPLIES, in_mib
from fixbase.ingest.readers.scratch import scratch_database
from fixbase.ingest.services.stackexchange.reader import licence_on
from fixbase.ingest.threads import Notice, ReadItem, Skipped, thread_or_skipped
from fixbase.kb.exceptions import InputError, LimitError

SIDE_TABLES = ("users", "postlinks", "comments", "posthistory", "badges", "tags", "votes")

_SITE = (
    r"(?:[a-z0-9]{1,40}\.){0,2}(?:stackexchange|stackoverflow|serverfault|superuser|askubuntu|stackapps)\.com"
    r"|(?:meta\.)?mathoverflow\.net"
)
_NAMED_SITE = re.compile(rf"(?<![a-z0-9])(?:{_SITE})")
_QUESTION_LINK = re.compile(rf"//({_SITE})/questions/(\d{{1,12}})/([a-z0-9-]{{12,}})")
_ROOT = re.compile(rf"<(posts|{'|'.join(SIDE_TABLES)})>\s*+(?:<row\s|</\1>)", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""\s*+(\w++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_ROW_END = re.compile(r"\s*+/?>")
_CHARACTER = re.compile(r"&#(x[0-9A-Fa-f]{1,5}|\d{1,6});")
_ENTITIES = (("&lt;", "<"), ("&gt;", ">"), ("&quot;", '"'), ("&apos;", "'"), ("&#xD;&#xA;", "\n"), ("&#xA;", "\n"))
_QUESTION, _ANSWER, _DUPLICATE = "1", "2", "3"
_MAX_LINKS_SAMPLED = 5000
_SCHEMA = """
CREATE TABLE question (id INTEGER PRIMARY KEY, title, tags, accepted, body, score, created, owner, name, licence);
CREATE TABLE answer (id INTEGER PRIMARY KEY, question INTEGER, body, score, created, owner, name, licence);
CREATE TABLE user (id TEXT PRIMARY KEY, name) WITHOUT ROWID;
CREATE TABLE duplicate (question INTEGER, original INTEGER, PRIMARY KEY (question, original)) WITHOUT ROWID;
"""
_WITH_AUTHOR = "SELECT post.*, user.name AS author FROM {} AS post LEFT JOIN user ON user.id = post.owner"
_ANSWERS = _WITH_AUTHOR.format("answer") + " WHERE question = ? ORDER BY post.id"

Row = dict[str, str]


def recognises(file: InputFile) -> bool:
    return _table(file) is not None


def site_in(name: str) -> str | None:
    """The last Stack Exchange site that a file's path names."""
    sites = _NAMED_SITE.findall(name.lower())
    return sites[-1] if sites else None


def read(file: InputFile, options: ReadOptions) -> Iterator[ReadItem]:
    if _table(file) != "posts":
        yield Skipped(file.place, "a table of a Stack Exchange dump; the questions are in Posts.xml")
        return
    with scratch_database() as database:
        database.executescript(_SCHEMA)
        database.row_factory = sqlite3.Row
        links: list[tuple[str, ...]] = []
        yield from _load_posts(file, database, options, links)
        site = site_in("/".join((file.origin or file.place).split("/")[-3:])) or _linked_site(database, links)
        if not site:
            yield Notice(file.place, "its site is unknown, so records have no link; name its folder after the site")
        if file.sibling("Comments.xml"):
            yield Notice(file.place, "the comments in Comments.xml were left out")
        yield from _load_tables(file, site, database)
        database.execute("CREATE INDEX by_question ON answer (question)")
        for question in database.execute(_WITH_AUTHOR.format("question") + " WHERE body IS NOT NULL ORDER BY post.id"):
            place = f"{file.place}, post {question['id']}"
            answers = database.execute(_ANSWERS, (question["id"],)).fetchmany(MAX_REPLIES + 1)
            if len(answers) > MAX_REPLIES:
                yield Skipped(place, TOO_MANY_REPLIES, failed=True)
            else:
                yield thread_or_skipped(_thread(question, answers, site, database), place)


def _table(file: InputFile) -> str | None:
    match = _ROOT.search(file.head) if file.head.lstrip().startswith("<") else None
    return match[1].lower() if match and "<html" not in file.head[: match.start()].lower() else None


def _load_posts(
    file: InputFile, database: sqlite3.Connection, options: ReadOptions, links: list[tuple[str, ...]]
) -> Iterator[Skipped | Notice]:
    unwanted = 0
    for row in _rows(file):
        if isinstance(row, Skipped):
            yield row
            continue
        if "DeletionDate" in row:
            continue
        body, score = row.get("Body", ""), loose_fields.whole_number(row.get("Score"))
        score = score if isinstance(score, int) else None
        post = (body, score, *map(row.get, ("CreationDate", "OwnerUserId", "OwnerDisplayName", "ContentLicense")))
        if len(links) < _MAX_LINKS_SAMPLED:
            links += _QUESTION_LINK.findall(body)
        if row.get("PostTypeId") == _ANSWER:
            values = (row["Id"], row.get("ParentId"), *post)
            database.execute("INSERT OR REPLACE INTO answer VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        elif row.get("PostTypeId") == _QUESTION:
            wanted = options.wants(loose_fields.tags(row.get("Tags", "")), score)
            unwanted += not wanted
            # The title of an unwanted question still helps to tell the site.
            values = (
                row["Id"],
                *map(row.get, ("Title", "Tags", "AcceptedAnswerId")),
                *(post if wanted else [None] * 6),
            )
            database.execute("INSERT OR REPLACE INTO question VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
    if unwanted:
        yield options.left_out(file.place, unwanted)


def _load_tables(posts: InputFile, site: str | None, database: sqlite3.Connection) -> Iterator[Skipped]:
    for table in ("Users", "PostLinks"):
        for row in _rows_beside(posts, site, table):
            if isinstance(row, Skipped):
                yield row
            elif table == "Users":
                database.execute("INSERT OR REPLACE INTO user VALUES (?, ?)", (row["Id"], row.get("DisplayName")))
            elif row.get("LinkTypeId") == _DUPLICATE:
                link = (row.get("PostId"), row.get("RelatedPostId"))
                database.execute("INSERT OR IGNORE INTO duplicate VALUES (?, ?)", link)


def _rows_beside(posts: InputFile, site: str | None, table: str) -> Iterator[Row | Skipped]:
    if file := posts.sibling(f"{table}.xml") or posts.sibling(f"{table.lower()}.xml"):
        yield from _rows(file)
    elif site and (packed := posts.sibling(f"../{site}-{table}.7z")) and archives.is_archive(packed):
        # Stack Overflow's tables come in an archive each.
        with archives.opened(packed, archives.allowance_for(packed)) as folder:
            yield from folder.list().left_out
            for member in folder.list().files.values():
                yield from _rows(member)


def _linked_site(database: sqlite3.Connection, links: list[tuple[str, ...]]) -> str | None:
    """The site whose question links carry the numbers and titles of this dump's own questions."""
    votes: Counter[str] = Counter()
    for site, number, words in links:
        found = database.execute("SELECT title FROM question WHERE id = ?", (number,)).fetchone()
        if found and slug(found["title"] or "")[:12] == words[:12]:
            votes[site] += 1
    return votes.most_common(1)[0][0] if votes else None


def _thread(
    question: sqlite3.Row, answers: list[sqlite3.Row], site: str | None, database: sqlite3.Connection
) -> dict[str, Any]:
    originals = database.execute("SELECT original FROM duplicate WHERE question = ?", (question["id"],))
    return {
        **_post(question, site, "questions"),
        "site": site,
        "title": question["title"],
        "tags": question["tags"],
        "format": "html",
        "kind": "qa",
        "duplicate_of": [original for (original,) in originals],
        "answers": [
            {
                **_post(answer, site, "a"),
                "accepted": str(answer["id"]) == question["accepted"],
                "by_asker": answer["owner"] is not None and answer["owner"] == question["owner"],
            }
            for answer in answers
        ],
    }


def _post(post: sqlite3.Row, site: str | None, route: str) -> dict[str, Any]:
    return {
        "id": post["id"],
        "url": site and f"https://{site}/{route}/{post['id']}",
        "body": post["body"],
        "score": post["score"],
        "created": post["created"] and post["created"][:19] + "Z",
        "author": post["author"] or post["name"],
        "author_url": site and post["owner"] and f"https://{site}/users/{post['owner']}",
        "licence": post["licence"] or licence_on(post["created"], site),
    }


def _rows(file: InputFile) -> Iterator[Row | Skipped]:
    """Each row is parsed alone: an XML parser gives up on the file at one bad row or forbidden character."""
    if "<!ENTITY" in file.head:
        raise InputError("it declares XML entities, which no dump does, so it was refused")
    line, rest, opened = 1, "", False
    try:
        for piece in file.pieces():
            *ended, rest = (rest + piece).split("<row")
            for text in ended:
                if opened:
                    yield _row(text, f"{file.place}, line {line}")
                line, opened = line + text.count("\n"), True
            if len(rest) > MAX_LINE_BYTES:
                raise LimitError(f"a row is over the limit of {in_mib(MAX_LINE_BYTES)}; nothing after it was read")
        if opened:
            yield (last := _row(rest, f"{file.place}, line {line}"))
            if "</" not in rest and not isinstance(last, Skipped):
                raise InputError("it is cut short; download or copy it again")
    except InputError as error:
        yield Skipped(f"{file.place}, line {line}", str(error), failed=True)


def _row(text: str, place: str) -> Row | Skipped:
    row, position = {}, 0
    while match := _ATTRIBUTE.match(text, position):
        row[match[1]], position = _unescape(match[2] or match[3] or ""), match.end()
    if not (_ROW_END.match(text, position) and re.fullmatch(r"-?[0-9]{1,15}", row.get("Id", ""))):
        return Skipped(place, "the row is malformed or cut short", failed=True)
    return row


def _unescape(value: str) -> str:
    if "&" not in value:
        return value
    for entity, character in _ENTITIES:
        value = value.replace(entity, character)
    value = _CHARACTER.sub(lambda match: _character(match[1]), value)
    return value.replace("&amp;", "&")


def _character(number: str) -> str:
    character = chr(int(number[1:], 16) if number[0] == "x" else int(number))
    return "&amp;" if character == "&" else str(loose_fields.storable(character))
