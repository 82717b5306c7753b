import numpy as np
import pytest

from fixbase.kb.index.neighbours import Neighbours

SIZE, DIMENSION = 3000, 32


@pytest.fixture(scope="module")
def vectors():
    chance = np.random.default_rng(0)
    rows = (
        chance.normal(size=(60, DIMENSION))[chance.integers(60, size=SIZE)] + chance.normal(size=(SIZE, DIMENSION)) / 2
    )
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


@pytest.fixture(params=["exact", "partitioned"])
def index(request, vectors):
    empty = Neighbours.exact(DIMENSION) if request.param == "exact" else Neighbours.partitioned(SIZE, vectors)
    empty.replace({key: vectors[key : key + 1] for key in range(SIZE)})
    return empty


def test_recall(index, vectors):
    found = [len(set(index.nearest(query, 10)) & set(np.argsort(-vectors @ query)[:10])) for query in vectors[:100]]
    assert np.mean(found) >= 9.7


def test_removed_and_replaced_keys(index, vectors):
    index.replace({5: vectors[:0], 6: vectors[[900, 901]]})
    assert 5 not in index.nearest(vectors[5], 50)
    assert set(index.nearest(vectors[901], 2)) == {6, 901}
    assert index.nearest(vectors[2000], 1) == [2000]
    assert index.similarities(vectors[900], [5, 6, 10**6]) == {6: pytest.approx(1, abs=0.01)}
    assert index.size == SIZE


def test_a_narrow_filter_misses_nothing(index, vectors):
    among = [17, 1200, 2999]
    assert index.nearest(vectors[0], 10, among) == sorted(among, key=lambda key: -vectors[key] @ vectors[0])


def test_a_partitioned_index_is_read_back_and_can_still_change(vectors, tmp_path):
    index = Neighbours.partitioned(SIZE, vectors)
    index.replace({key: vectors[key : key + 1] for key in range(SIZE)})
    index.write(tmp_path / "index")
    read = Neighbours.read(tmp_path / "index")
    read.replace({7: vectors[:0]})
    assert read.keys() == set(range(SIZE)) - {7}
    assert read.nearest(vectors[8], 5) == index.nearest(vectors[8], 5)
