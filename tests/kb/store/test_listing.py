from fixbase.ingest.pipeline import ingest_threads
from fixbase.ingest.threads import Thread
from fixbase.kb.filters import Filters

DATES = {"undated": None, "late": "2021-05-06T23:00:00-05:00", "early": "2021-05-07", "vague": "last spring"}


def test_records_are_listed_by_date(kb):
    threads = [
        Thread(id=f"mill:{name}", title=f"The {name} jam", created=created, tags=["gears", name], site="mill")
        for name, created in DATES.items()
    ]
    ingest_threads(kb, threads)

    def order():
        return [record.id[5:] for record in kb.records.listed(Filters(["gears"]), 0, 9, by_date=True)]

    assert order() == ["late", "early", "vague", "undated"]
    counts = {"collection": {"default": 1}, "source": {"mill": 1}, "tag": {"gears": 1, "late": 1}}
    assert kb.records.facets(Filters(["late"]), None, 9) == counts
    assert kb.records.facets(Filters(), ["other"], 9) == {name: {} for name in counts}
