"""Runs one search."""

from fixbase.kb.failures import find_failures
from fixbase.kb.search.reply import *
from fixbase.kb.search.terms import *
from fixbase.kb.embedding.texts import query_text


def search(text, limit, line, view, vectors, records, feedback, notice):
    failures = find_failures(text, 5)
    error = failures[0].text if failures else text[:1000]
    words = error_terms(error)[:60]
    keys = list(view.best([(f, t, 1) for t in set(words) for f in ("error", "body")], 20))
    if vectors:
        keys += view.allowed(vectors.nearest(vectors.model.embed_queries([query_text(error)])[0], 10))
    scored = {}
    for key in keys:
        profile = view.profile(key)
        scored[key] = max(
            len(set(words) & set(e.split())) / max(1, len(set(words) | set(e.split())))
            for e in [profile.title, *profile.errors]
        )
    best = sorted(scored, key=scored.get, reverse=True)[:limit]
    found = records.by_keys(best)
    results = [
        Result(
            **dict(found[k]),
            confidence=scored[k],
            verdict=verdict_for(scored[k]),
            matched_error=error if failures else None,
            why=Why(record_error=(found[k].errors or [None])[0], shared=words[:4]),
        )
        for k in best
        if k in found
    ]
    return SearchReply(
        verdict=results[0].verdict if results else "none",
        errors=[FoundError(text=f.text, line=f.line) for f in failures],
        results=results,
        notice=notice,
    )
