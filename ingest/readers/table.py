"""Rows of questions and answers, from CSV, a spreadsheet or a table in a page."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from fixbase.ingest import loose_fields
from fixbase.ingest.ids import token
from fixbase.ingest.inputs import FieldMap, InputFile, ReadOptions
from fixbase.ingest.readers import mapping
from fixbase.ingest.readers.note_outline import fenced, is_vague, paragraphs, role_of
from fixbase.ingest.readers.rows import Row, is_prose, plain
from fixbase.ingest.readers.scratch import Groups, scratch_database
from fixbase.ingest.readers.tickets import is_status, read_tickets, system_of
from fixbase.ingest.services.stackexchange.dump import site_in
from fixbase.ingest.services.stackexchange.reader import licence_on
from fixbase.ingest.threads import Notice, ReadItem, Skipped, thread_or_skipped

TITLE_ROWS = 30
_NO_COLUMNS = "no header row names columns such as question and answer, problem and solution, or title and body"

_COLUMN_NAMES = {
    "id": "id|question id|post id|q id|qid|key|issue key|ticket|ticket id",
    "title": "title|question title|subject|summary|标题|заголовок|titel|titre|título|タイトル",
    "problem": "body|question body|question text|details|post body",
    "fix": "answer body|answer text|accepted answer|accepted answer body|best answer|top answer|response|reply",
    "comment": "comment|comments",
    "tags": "tags|tag|labels|label|keywords|category|question tags",
    "score": "score|votes|question score",
    "url": "url|link|question url|question link|source url",
    "site": "site",
    "author": "author|asker|owner display name|display name|reporter",
    "created": "created|created at|creation date|date|question date",
    "licence": "licence|license|content license",
    "lang": "lang|language",
    "post link": "post link",
    "post type": "post type id",
    "parent": "parent id",
    "accepted id": "accepted answer id",
    "answer id": "answer id",
    "answer score": "answer score|answer votes",
    "answer author": "answer author|answered by|answerer",
    "accepted": "accepted|is accepted",
}
_COLUMNS = {name.replace(" ", ""): column for column, names in _COLUMN_NAMES.items() for name in names.split("|")}
_NOT_TEXT = {"message", "output", "log", "logs", "environment", "impact", "errors"}  # as in logs and statistics
_REPEATABLE = ("problem", "error", "cause", "fix", "comment")
_YES = ("1", "true", "yes", "y", "x", "✓", "wahr", "vrai")
_MAX_TITLE_CHARS = 200
_MAX_COLUMNS = 2**14  # as in Excel
_ONE_PLAIN_LINE = re.compile(rf"(?!<p>).{{1,{_MAX_TITLE_CHARS}}}")

Cells = dict[str, list[str]]
NumberedRows = Iterator[tuple[int, Sequence[str]] | Skipped]


def is_header(row: Sequence[str], field_map: FieldMap) -> bool:
    return bool(columns_of(row, field_map) or (len(row) <= _MAX_COLUMNS and system_of(Row((name, "") for name in row))))


def columns_of(header: Sequence[str], field_map: FieldMap = ()) -> list[str | None] | None:
    """What each column holds, if this row is the header of a table of Q&A."""
    if len(header) > _MAX_COLUMNS:
        return None
    columns = [_column(cell) for cell in header]
    if field_map:
        mapped = {plain(name): field for field, name in field_map}
        # A mapped field is taken from the named columns alone.
        columns = [
            mapped.get(plain(name), None if column in mapped.values() else column)
            for name, column in zip(header, columns, strict=True)
        ]
        return (
            columns if mapped.keys() <= set(map(plain, header)) and {"title", "problem", "error"} & {*columns} else None
        )
    asks = {"title", "problem", "error", "post link"}.intersection(columns)
    has_body = any(re.sub(r"[\W_]", "", cell.lower()) in ("body", "questionbody") for cell in header)
    # An audit log has a description and an action too.
    telling = any(
        column in ("problem", "error", "fix") and not is_vague(cell)
        for column, cell in zip(columns, header, strict=True)
    )
    return columns if (asks and "fix" in columns and telling) or (has_body and asks - {"problem"}) else None


def cells_of(columns: Sequence[str | None], row: Sequence[str]) -> Cells:
    cells: Cells = {}
    for column, cell in zip(columns, row, strict=False):
        if column and cell.strip():
            cells.setdefault(column, []).append(cell.strip("\n").rstrip() if column in _REPEATABLE else cell.strip())
    return cells


def cells_of_object(row: Row, field_map: FieldMap) -> Cells:
    """As in a table, a field that the map does not name is taken from a key with a known name."""
    mapped, taken = {field for field, _ in field_map}, {plain(path) for _, path in field_map}
    known = [(_column(name), name) for name in row.names if plain(name) not in taken]
    others = tuple((field, name) for field, name in known if field and field not in {*mapped, "comment", "parent"})
    return mapping.mapped_cells(row, field_map + others)


def question_of(cells: Cells) -> tuple[str, str, list[str]]:
    """The title, body and errors."""
    title, problems, errors = _first(cells, "title"), list(cells.get("problem", [])), cells.get("error", [])
    if not title and problems and _ONE_PLAIN_LINE.fullmatch(problems[0]):
        title = problems.pop(0).strip()
    if not title and errors:
        title = errors[0].strip().partition("\n")[0][:_MAX_TITLE_CHARS]
    return title, paragraphs(*problems, *map(fenced, errors), *cells.get("cause", [])), errors


def read_table(
    rows: NumberedRows, file: InputFile, place: str, options: ReadOptions, id_prefix: str = "", *, ragged: bool = False
) -> Iterator[ReadItem]:
    """`id_prefix` keeps the sheets of one file apart. Unless `ragged`, a row longer than the header is a fault."""
    opening = list(islice(rows, TITLE_ROWS))
    top = [(at, row[1]) for at, row in enumerate(opening) if not isinstance(row, Skipped)]
    at, header = next((row for row in top if is_header(row[1], options.field_map)), (0, []))
    missing = [name for _, name in options.field_map if plain(name) not in map(plain, header)]
    if not header or missing:
        yield Skipped(place, _refusal([row for _, row in top], options.field_map), failed=bool(options.field_map))
        return
    body = _checked(chain(opening[at + 1 :], rows), header, place, ragged)
    if system := system_of(Row((name, "") for name in header)):
        tickets = (
            row if isinstance(row, Skipped) else (f"{place}, row {row[0]}", Row(zip(header, row[1], strict=False)))
            for row in body
        )
        yield from read_tickets(tickets, system, place, options, id_prefix)
        return
    columns = columns_of(header, options.field_map) or []
    site = site_in(file.name)
    if file.name.startswith("QueryResults") and not (site or {"url", "site"}.intersection(columns)):
        advice = "put the site in the file's name, as in stackoverflow.com.csv"
        yield Notice(place, f"Data Explorer does not say which site it queried, so records have no link; {advice}")
    reads_comments = any(field == "comment" for field, _ in options.field_map)
    unread: dict[str, None] = {}

    def cells() -> Iterator[tuple[str, Cells] | Skipped]:
        for row in body:
            if isinstance(row, Skipped):
                yield row
                continue
            found = _with_post_link(cells_of(columns, row[1]))
            # Beside a written fix, a Comments column holds remarks on the row.
            if not reads_comments and not all(map(is_status, found.get("fix", []))):
                found.pop("comment", None)
            for name, column, cell in zip(header, columns, row[1], strict=False):
                if column not in found and is_prose(cell):
                    unread[name.strip()] = None
            yield f"{place}, row {row[0]}", found

    yield from read_cells(cells(), place, id_prefix, site)
    yield from mapping.unread_notice(place, list(unread))


def read_cells(
    rows: Iterable[tuple[str, Cells] | Skipped], place: str, id_prefix: str = "", site: str | None = None
) -> Iterator[ReadItem]:
    """Rows that share a question become one thread. Each comes with its place."""
    with scratch_database() as database:
        groups = Groups(database, place)
        for row in rows:
            if isinstance(row, Skipped):
                yield row
            elif cells := row[1]:
                groups.add(_first(cells, "parent") or _first(cells, "id") or token(*question_of(cells)[:2]), row)
        for group in groups:
            yield from [group] if isinstance(group, Skipped) else _threads(group, id_prefix, site)


def _checked(rows: NumberedRows, header: Sequence[str], place: str, ragged: bool) -> NumberedRows:
    """Without blank rows, repeats of the header and repeats of the row above."""
    previous = header
    for row in rows:
        if isinstance(row, Skipped):
            yield row
        elif any(cell.strip() for cell in row[1][len(header) :]) and not ragged:
            reason = "it has more cells than the header; put quotes around text that holds the separator"
            yield Skipped(f"{place}, row {row[0]}", reason, failed=True)
        elif row[1] not in (header, previous) and any(cell.strip() for cell in row[1]):
            previous = row[1]
            yield row


def _refusal(rows: list[Sequence[str]], field_map: FieldMap) -> str:
    """Takes the first of the widest rows for the header."""
    header = max(rows, key=lambda row: sum(bool(cell.strip()) for cell in row), default=[])
    below = rows[rows.index(header) + 1 :] if header else []
    samples = {name: [row[at] for row in below if at < len(row)] for at, name in enumerate(header[:_MAX_COLUMNS])}
    missing = [name for _, name in field_map if plain(name) not in map(plain, header)]
    cause = (
        f"no column is named {mapping.listed(missing)}"
        if missing
        else mapping.NO_QUESTION
        if field_map
        else _NO_COLUMNS
    )
    return f"{cause}; {mapping.advice(samples)}" if samples else cause


def _column(heading: str) -> str | None:
    if len(heading) > 60:
        return None
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", heading).strip().casefold()
    if column := _COLUMNS.get(re.sub(r"\W", "", words)):
        return column
    role = role_of(re.split(r"[(/]", words)[0])
    return role if role in _REPEATABLE and words not in _NOT_TEXT else None


def _first(cells: Cells, column: str) -> str:
    return cells.get(column, [""])[0]


def _number(cells: Cells, column: str) -> int | None:
    number = loose_fields.whole_number(_first(cells, column))
    return number if isinstance(number, int) else None


def _with_post_link(cells: Cells) -> Cells:
    """Data Explorer writes a [Post Link] column as JSON with the id and title."""
    if "post link" not in cells:
        return cells
    try:
        link = json.loads(_first(cells, "post link"))
    except ValueError:
        return cells
    link = link if isinstance(link, dict) else {"id": link}
    return {name: [str(link[name])] for name in ("id", "title") if name in link} | cells


def _threads(rows: list[tuple[str, Cells]], id_prefix: str, site: str | None) -> Iterator[ReadItem]:
    """Rows with one id are one question, unless their text says that the id was used twice."""
    questions: dict[tuple[str, str], list[tuple[str, Cells]]] = {}
    bare_answers = []
    for place, cells in rows:
        asked = question_of(cells)[:2]
        if _first(cells, "post type") == "2" or (not any(asked) and "id" in cells):
            bare_answers.append((place, cells))
        elif _first(cells, "post type") in ("", "1"):
            questions.setdefault(asked, []).append((place, cells))
    for count, (asked, own) in enumerate(questions.items(), 1):
        if not any(asked):
            bare_answers += own
            continue
        fields = _thread([cells for _, cells in own + bare_answers], site)
        if fields["id"] and not site:
            fields["id"] = id_prefix + fields["id"]
        if fields["id"] and count > 1:
            fields["id"] += f"~{count}"
        bare_answers = []
        yield thread_or_skipped(fields, own[0][0])
    for place, _ in bare_answers:
        yield Skipped(place, "it has no question or problem", failed=True)


def _thread(rows: list[Cells], site: str | None) -> dict[str, Any]:
    cells = rows[0]
    title, body, errors = question_of(cells)
    fields: dict[str, Any] = {name: _first(cells, name) for name in ("id", "site", "author", "created", "licence")}
    fields["id"] = re.sub(r"(?<=\d)[.,]0$", "", fields["id"])  # a spreadsheet took it for a measurement
    fields["created"] = fields["created"] and loose_fields.moment(fields["created"])
    # Such a column may as well hold a programming language.
    fields["lang"] = _first(cells, "lang") if re.fullmatch(r"(?!go|js|ts|py|sh)[a-z]{2}", _first(cells, "lang")) else ""
    fields["url"] = _first(cells, "url") if _first(cells, "url").startswith(("http://", "https://")) else ""
    # In a team's own table, "site" is as likely an office as a web site.
    fields["site"] = fields["site"] if "." in fields["site"] else site
    if site and fields["id"]:
        fields["url"] = fields["url"] or f"https://{site}/questions/{fields['id']}"
        fields["licence"] = fields["licence"] or licence_on(fields["created"], site) or "CC BY-SA"
    answers = {answer["body"]: answer for row in rows for answer in _answers(row, _first(cells, "accepted id"))}
    # A tracker's Resolution column holds a status, and the fix is then among the comments.
    statuses = [answers.pop(text)["body"] for text in list(answers) if is_status(text)]
    comments = [{"body": text} for row in rows for text in row.get("comment", [])]
    if comments:
        answers = {text: answer | {"accepted": True} for text, answer in answers.items()}
    return {
        **fields,
        "title": title,
        "body": body,
        "errors": errors,
        "team": None if fields["site"] or any("post link" in row or "post type" in row for row in rows) else "fix",
        "kind": "ticket" if comments else "qa",
        "resolution": _first(cells, "resolution") or "".join(statuses[:1]),
        "score": _number(cells, "score"),
        "tags": [tag for cell in cells.get("tags", []) for tag in loose_fields.tags(cell)],
        "answers": [*comments, *answers.values()],
    }


def _answers(cells: Cells, accepted_id: str) -> Iterator[dict[str, Any]]:
    is_post = _first(cells, "post type") == "2"
    prefix = "" if is_post else "answer "
    number = _first(cells, f"{prefix}id")
    for text in cells.get("problem" if is_post else "fix", []):
        yield {
            "id": number,
            "body": text,
            "score": _number(cells, f"{prefix}score"),
            "author": _first(cells, f"{prefix}author"),
            "accepted": _first(cells, "accepted").casefold() in _YES or bool(number and number == accepted_id),
        }
