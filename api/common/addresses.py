"""Where a record's pages are in the portal. It imports little, as the command line links to them too."""

from urllib.parse import quote, urlencode

from fixbase.kb.records import DEFAULT_COLLECTION, Record


def record_path(record_id: str, collection: str = DEFAULT_COLLECTION, page: str = "records") -> str:
    segments = set(record_id.split("/"))
    safe = ":/@" if segments.isdisjoint(("", ".", "..")) else ":@"  # browsers and proxies would tidy those away
    query = "" if collection == DEFAULT_COLLECTION else f"?{urlencode({'collection': collection})}"
    return f"/{page}/{quote(record_id, safe=safe)}{query}"


def path_of(record: Record, page: str = "records") -> str:
    return record_path(record.id, record.collection, page)
