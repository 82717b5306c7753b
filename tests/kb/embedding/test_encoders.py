import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fixbase.kb.embedding.encoders import OnnxEncoder, TorchEncoder, _wants_gpu, load_encoder
from fixbase.kb.embedding.model_cache import TOKENIZER, find_model, weights_folder
from fixbase.kb.embedding.tokenising import LibraryTokens, UnigramTokens, load_tokens
from fixbase.kb.exceptions import ModelError
from fixbase.kb.progress import Progress
from fixbase.kb.settings import DEFAULT_MODEL, Settings
from tests.examples import QUOTA_ERROR, fill

TEXTS = [
    "error: cannot open the lock file",
    "Der Dienst startet nach dem Update nicht mehr.",
    "コンテナがメモリ不足で終了します",
    "The linker reports an undefined symbol although the library is installed. " * 20,
]


@pytest.fixture(scope="module")
def onnx():
    return load_encoder(DEFAULT_MODEL, None, Settings(device="cpu"), Progress())[1]


@pytest.fixture(scope="module")
def tokenisers():
    folder = find_model(DEFAULT_MODEL, None, Settings(), Progress()).folder
    return load_tokens(folder), LibraryTokens(folder / TOKENIZER)


def test_onnx_and_sentence_transformers_agree(onnx):
    assert isinstance(onnx, OnnxEncoder)
    with closing(TorchEncoder(weights_folder(DEFAULT_MODEL, None, Settings(), Progress()), "cpu")) as reference:
        cosines = onnx.encode(TEXTS, 72) @ reference.encode(TEXTS, 72).T
    assert cosines.diagonal().min() > 0.98
    assert cosines.argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_a_vector_does_not_depend_on_its_batch(onnx):
    assert np.array_equal(onnx.encode(TEXTS, 72, threads=2)[1], onnx.encode(TEXTS[1:2], 72)[0])


def test_an_exported_model_runs_without_torch(onnx, tmp_path):
    script = (
        "import sys, fixbase\n"
        "kb = fixbase.KnowledgeBase(sys.argv[1])\n"
        "kb.add({'title': 'The disk is full'})\n"
        "print(kb.search('no room left').notice, 'torch' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["None", "False"]


def test_a_search_that_words_settle_loads_no_model(kb):
    fill(kb).embed()
    script = (
        "import sys, fixbase\n"
        "reply = fixbase.KnowledgeBase(sys.argv[1]).search(sys.argv[2])\n"
        "print(reply.verdict, reply.notice, 'onnxruntime' in sys.modules)"
    )
    command = [sys.executable, "-c", script, kb.folder, QUOTA_ERROR]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout.split() == ["match", "None", "False"]


def test_a_missing_model_folder_is_named(tmp_path):
    with pytest.raises(ModelError, match="no model folder"):
        load_encoder(str(tmp_path / "absent"), None, Settings(), Progress())


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*TEXTS, " ", "ﬁle ①", "\U0001f9ea\u0bf5", "<mask>", "</s>"]) | st.text()).map("".join),
    st.integers(3, 200),
)
def test_the_lean_tokeniser_gives_the_librarys_ids(tokenisers, text, limit):
    lean, library = tokenisers
    assert isinstance(lean, UnigramTokens)
    assert lean.ids(text, limit) == library.ids(text, limit)


def test_an_export_without_a_packed_vocabulary_gives_the_same_ids(tokenisers, tmp_path):
    (tmp_path / TOKENIZER).symlink_to(find_model(DEFAULT_MODEL, None, Settings(), Progress()).folder / TOKENIZER)
    older = load_tokens(tmp_path)
    assert [older.ids(text, 72) for text in TEXTS] == [tokenisers[1].ids(text, 72) for text in TEXTS]


def test_a_host_with_a_gpu_and_no_torch_uses_the_export(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda name: f"/usr/bin/{name}")
    monkeypatch.setattr("importlib.metadata.Distribution.discover", lambda **_: iter(()))
    assert not _wants_gpu(Settings(device="auto"))
