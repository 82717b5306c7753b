"""Checks whether int8 and float32 vectors of one model may meet, as when a GPU embeds and a CPU searches."""

import argparse
from contextlib import closing
from dataclasses import replace
from itertools import product

import numpy as np

from bench.ranking import labels
from fixbase.ingest.starter import load_starter
from fixbase.kb.embedding.encoders import TorchEncoder
from fixbase.kb.embedding.model_cache import weights_folder
from fixbase.kb.filters import Filters
from fixbase.kb.index.vectors import centred
from fixbase.kb.knowledge_base import KnowledgeBase


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.precision", description=__doc__)
    parser.add_argument("--kb", required=True, help="a folder for the starter pack")
    with KnowledgeBase.open(parser.parse_args().kb) as kb:
        load_starter(kb)
        records = kb.records.page(Filters(), limit=10_000).records
        queries = [query for query in labels.written(labels.HERE / "described.tsv", "described") if query.grades]
        int8 = kb._indexer.embedder.model()
        assert int8, "the model loads"
        weights = weights_folder(int8.export.name, int8.export.revision, kb.settings, kb.progress)
        with closing(TorchEncoder(weights, "cpu")) as encoder:
            models = {"int8": int8, "float32": replace(int8, encoder=encoder)}
            stored = {
                name: np.stack([rows[0] for rows in each.embed_records(records, 1)]) for name, each in models.items()
            }
            asked = {
                name: np.stack([each.embed_query(query.text) for query in queries]) for name, each in models.items()
            }
    right = np.array([[record.id in query.grades for record in records] for query in queries])
    print(f"mean cosine of int8 to float32: {np.sum(stored['int8'] * stored['float32'], axis=1).mean():.3f}")
    for records_in, queries_in in product(models, models):
        order = np.argsort(-centred(asked[queries_in], int8) @ centred(stored[records_in], int8).T)
        ranks = np.take_along_axis(right, order, axis=1).argmax(axis=1)
        hits = f"hit@1 {np.mean(ranks < 1):.3f}, hit@5 {np.mean(ranks < 5):.3f}"
        print(f"records {records_in}, queries {queries_in}: {hits}")


if __name__ == "__main__":
    main()
