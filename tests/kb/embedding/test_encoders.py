import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from fixbase.kb.embedding.catalogue import TOKENIZER, find_model, weights_folder
from fixbase.kb.embedding.encoders import OnnxEncoder, TorchEncoder, load_encoder
from fixbase.kb.embedding.tokenising import Tokens
from fixbase.kb.exceptions import ModelError
from fixbase.kb.progress import Progress
from fixbase.kb.settings import DEFAULT_MODEL, Settings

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
def whole_tokens():
    tokens = Tokens(find_model(DEFAULT_MODEL, None, Settings(), Progress()).folder / TOKENIZER)
    tokens.ids("the first text", 8)
    return tokens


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


def test_a_missing_model_folder_is_named(tmp_path):
    with pytest.raises(ModelError, match="no model folder"):
        load_encoder(str(tmp_path / "absent"), None, Settings(), Progress())


@pytest.mark.parametrize("text", [*TEXTS, "", "ﬁle ① \U0001f9ea\u0bf5  x", "a <mask> b</s>c"])
def test_the_quick_first_split_gives_the_same_ids(whole_tokens, text):
    assert Tokens(whole_tokens.path).ids(text, 72) == whole_tokens.ids(text, 72)
