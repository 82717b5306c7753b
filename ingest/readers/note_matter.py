"""What a page says about itself: its front matter, owner, date of review, and whether it is outdated."""

import re
import tomllib
from typing import Any

import yaml

from fixbase.ingest import loose_fields
from fixbase.ingest.readers.note_outline import split_at_code, without_links

_YAML = re.compile(r"\s*+---[ \t]*+\n((?:[^\n]*+\n){0,500}?)(?:---|\.\.\.)[ \t]*+(?:\n|\Z)")
_TOML = re.compile(r"\s*+\+\+\+[ \t]*+\n((?:[^\n]*+\n){0,500}?)\+\+\+[ \t]*+(?:\n|\Z)")
_FIELD_LINE = re.compile(r"^(\w++)(?:: | = ) *+(.*)", re.MULTILINE)
_MAX_YAML_OPENERS = 2000
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

# Each field's names, in lower case and without spaces or punctuation.
_NAMES = {
    "owner": "owner owners ownedby maintainer maintainers team",
    "reviewed": "reviewed lastreviewed lastreview lastreviewedon lastreviewedat lastrevieweddate reviewedon reviewedat "
    "lastverified lastchecked",
    "expires": "expires expiry expirydate expireson expiresat expiration expirationdate validuntil",
    "alerts": "alerts alert alertname alertnames",
}
_LABELLED_LINE = re.compile(r"^[-*>| ]{0,6}+([A-Za-z ]{4,20})\**+ ?[:|]\**+ ++([^|\n]{1,200})", re.MULTILINE)
_RETIRED = "deprecated|obsolete|outdated|out[ -]of[ -]date|archived|retired|superseded|expired"
_PAGE = r"page|runbook|playbook|doc|document|documentation|guide|article|note|procedure|section|how-to|content"
_BANNER = re.compile(
    rf"(?:(?:warning|caution|important|attention|note|notice|danger|status)\W++){{0,2}}"
    rf"(?:(?:{_RETIRED}|do not use)(?:$| ?[:.!,(–—-]| (?:by|since|as of|on|in favou?r)\b)|"
    rf"(?:this|these)(?: (?:{_PAGE}|steps|instructions))? (?:is|are|has|have|was) (?:\w++ ){{0,2}}"
    rf"(?:{_RETIRED}|replaced by|no longer (?:maintained|valid|accurate|current|applicable|in use))\b)",
    re.IGNORECASE,
)
_MARKED_TITLE = re.compile(rf"[\[(](?:{_RETIRED})[\])]|^(?:{_RETIRED})(?:$|:| [-–—] )| [-–—] (?:{_RETIRED})$", re.I)
_BANNER_MARKUP = re.compile(r"^[>\s]++|\[!\w++\]|^(?:!!!|:::) ?|:\w{3,20}:|[*\"]|(?<!\w)_|_(?!\w)|</?\w[^<>]*+>", re.M)
_OPENING_PARAGRAPHS = 4
_MAX_BANNER_CHARS = 400


def has_front_matter(text: str) -> bool:
    return _match(text) is not None


def split_front_matter(text: str) -> tuple[dict[str, Any], str, bool]:
    """The fields, the text after them, and whether they were valid YAML or TOML."""
    if not (match := _match(text)):
        return {}, text, True
    try:
        fields = tomllib.loads(match[1]) if match.re is _TOML else _yaml(match[1])
        return (
            {str(name).lower(): value for name, value in fields.items() if _is_flat(value)},
            text[match.end() :],
            True,
        )
    except (yaml.YAMLError, ValueError, RecursionError):
        matter = {name.lower(): value.strip() for name, value in _FIELD_LINE.findall(match[1])}
        lists = {name: matter[name].strip("[]") for name in ("tags", "alerts") if name in matter}
        return matter | lists, text[match.end() :], False


def upkeep_fields(matter: dict[str, Any], opening: str) -> dict[str, Any]:
    """`owner`, `reviewed`, `expires` and `alerts`, from the front matter or from lines such as "Owner: payments"."""
    prose = "\n".join(text for text, code in split_at_code(opening[:2000]) if code is None)
    lines = [(name, without_links(value).strip("*_` ")) for name, value in _LABELLED_LINE.findall(prose)]
    given = {re.sub(r"[\W_]", "", name.lower()): value for name, value in (*lines, *matter.items()) if value}
    fields = {
        field: value
        for field, names in _NAMES.items()
        if (value := next((given[name] for name in names.split() if name in given), None)) and value is not True
    }
    if isinstance(fields.get("owner"), list):
        fields["owner"] = ", ".join(map(str, fields["owner"]))
    if alerts := fields.get("alerts"):
        names = map(str, alerts if isinstance(alerts, list) else str(alerts).split(","))
        fields["alerts"] = [name.strip("` ") for name in names if name.strip("` ") and "://" not in name]
    dates = {name: str(loose_fields.moment(fields[name])) for name in ("reviewed", "expires") if name in fields}
    return fields | {name: re.sub(r"^(\d{4}-\d\d-\d\d)[T ].*", r"\1", date) for name, date in dates.items()}


def is_only_upkeep(text: str) -> bool:
    """Whether every line is one such as "Owner: payments", which the record holds as a field."""
    return len(text) < 500 and all(upkeep_fields({}, line) for line in text.split("\n") if line.strip())


def banner_in_matter(matter: dict[str, Any]) -> str | None:
    """From `status: deprecated` or `deprecated: true` comes "This page is marked as deprecated."."""
    marks = {re.sub(r"[\W_]", "", name): value for name, value in matter.items()}
    if successor := marks.get("supersededby") or marks.get("replacedby"):
        return f"This page is superseded by {successor}."[:_MAX_BANNER_CHARS]
    for name, value in marks.items():
        word = str(value).strip().lower() if name in ("status", "state", "lifecycle") else name
        if re.fullmatch(_RETIRED, word) and value and str(value).lower() not in ("false", "no"):
            says_why = word == name and str(value).lower() not in ("true", "yes")
            return f"This page is marked as {word}{f': {value}' if says_why else '.'}"[:_MAX_BANNER_CHARS]
    return None


def banner_in(heading: str, opening: str) -> str | None:
    """One of the first paragraphs, as plain text, if it says "DEPRECATED: ..." or "This page is obsolete"."""
    prose = re.split("```|~~~", opening[:4000], maxsplit=1)[0]
    for paragraph in prose.strip().split("\n\n")[:_OPENING_PARAGRAPHS]:
        lines = [re.sub(r"^\W+", "", line) for line in _BANNER_MARKUP.sub("", without_links(paragraph)).split("\n")]
        text = " ".join(" ".join(lines).split())
        if _BANNER.match(text) or _BANNER.fullmatch(lines[0].strip()):
            return text[:_MAX_BANNER_CHARS]
    return heading[:_MAX_BANNER_CHARS] if _MARKED_TITLE.search(heading) else None


def _match(text: str) -> re.Match[str] | None:
    match = _YAML.match(text) or _TOML.match(text)
    return match if match and re.search(r"^[\w\"'-]++(?::| ?=)", match[1], re.MULTILINE) else None


def _yaml(source: str) -> dict[Any, Any]:
    # libyaml recurses without a bound, and aliases can multiply a few lines into gigabytes.
    if sum(map(source.count, ("[", "{", "- ", "? ", ": "))) > _MAX_YAML_OPENERS or source.count("<<") > 8:
        raise ValueError("too complex")
    matter = yaml.load(source, _LOADER)
    return matter if isinstance(matter, dict) else {}


def _is_flat(value: Any) -> bool:
    return not any(isinstance(item, list | dict) for item in (value if isinstance(value, list) else [value]))
