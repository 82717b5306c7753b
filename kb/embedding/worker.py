"""The child process in which sentence-transformers runs. With arguments it exports; without, it encodes."""

import json
import os
import shutil
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock

from fixbase.kb.embedding.encoders import OnnxEncoder
from fixbase.kb.embedding.model_cache import GRAPH, MANIFEST, TOKEN_TABLE, TOKENIZER, VOCABULARY, ExportedModel
from fixbase.kb.embedding.tokenising import packed_vocabulary
from fixbase.kb.system.children import Pipe, serve_parent
from fixbase.kb.system.files import flush_to_disk

_PROBES = [
    "Permission denied",
    "The build stops with an error since the upgrade, although nothing in the configuration was changed.",
    "Verbindung abgelehnt: 无法连接到数据库",
]
_MIN_AGREEMENT = 0.95


@cache
def load(folder: str, device: str) -> Any:
    os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_PROGRESS_BARS="1")
    from sentence_transformers import SentenceTransformer  # which reads those settings as it is imported

    # A checkpoint stored as bfloat16 would otherwise load so, which is three times slower on a CPU.
    chosen = None if device == "auto" else device
    return SentenceTransformer(
        folder, device=chosen, model_kwargs={"dtype": torch.float32, "attn_implementation": "eager"}
    )


def encode_for(parent: Pipe) -> None:
    """Replies with vectors, or with the cause of a failure."""
    for stream in (1, 2):  # the libraries' warnings are not for the user's terminal
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    while True:
        folder, device, texts, token_limit = parent.receive()
        try:
            model = load(folder, device)
            model.max_seq_length = token_limit
            parent.send(model.encode(texts, prompt="", normalize_embeddings=True, batch_size=128))
        except Exception as error:
            parent.send(f"{type(error).__name__}: {error}".partition("\n")[0])


def export(weights: str, target: str, name: str, revision: str) -> None:
    """The folder appears whole or not at all."""
    folder = Path(target)
    draft = folder.with_name(f".{folder.name}.draft")
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if ExportedModel.read(folder):
            return
        for stale in (draft, folder):
            shutil.rmtree(stale, ignore_errors=True)
        draft.mkdir()
        model = load(weights, "cpu")
        expected = model.encode(_PROBES, prompt="", normalize_embeddings=True)
        prompts = model.prompts or {}
        manifest = {
            "name": name,
            "revision": revision,
            "dimension": expected.shape[1],
            "max_tokens": min(model.max_seq_length or 512, 512),
            "query_prompt": prompts.get("query") or "",
            "document_prompt": prompts.get("document") or prompts.get("passage") or "",
            "has_graph": _write_graph(model, draft, expected),
        }
        (draft / MANIFEST).write_text(json.dumps(manifest))
        ExportedModel(draft, **manifest).is_intact()  # which notes the checksums
        for path in draft.iterdir():
            flush_to_disk(path)
        draft.rename(folder)


class _OneText(torch.nn.Module):  # type: ignore[misc]
    """Texts run one at a time: nothing is padded, and int8 scales do not depend on a text's neighbours."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any) -> Any:
        features = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
        return torch.nn.functional.normalize(self.model(features)["sentence_embedding"], dim=-1)


def _write_graph(model: Any, folder: Path, expected: Any) -> bool:
    """False if this model will not export, or if its export gives other vectors."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    full = folder / "float32.onnx"
    try:
        model.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER), pretty=False)
        (folder / VOCABULARY).write_bytes(packed_vocabulary(folder))
        _skip_unused_tokens(model)
        torch.onnx.export(
            _OneText(model).eval(),
            (torch.tensor([model.tokenizer(_PROBES[1])["input_ids"]]),),
            str(full),
            input_names=["input_ids"],
            dynamic_axes={"input_ids": {1: "tokens"}},
            opset_version=17,
            dynamo=False,
        )
        # The reduced range avoids overflow on CPUs without VNNI.
        quantize_dynamic(full, folder / GRAPH, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True)
        _set_token_table_apart(folder)
        if np.sum(OnnxEncoder(folder).encode(_PROBES, 128) * expected, axis=1).min() >= _MIN_AGREEMENT:
            return True
    except (OSError, MemoryError):
        raise  # the machine's fault, so worth another try
    except Exception as error:
        print(f"The model does not export: {error}", file=sys.stderr)
    finally:
        full.unlink(missing_ok=True)
    for name in (GRAPH, TOKEN_TABLE):
        (folder / name).unlink(missing_ok=True)
    return False


def _set_token_table_apart(folder: Path) -> None:
    """It is nine tenths of the default model. From a file of its own, only the rows in use are read into memory."""
    import onnx

    graph = onnx.load(folder / GRAPH)
    table = max(graph.graph.initializer, key=lambda tensor: len(tensor.raw_data))
    (folder / TOKEN_TABLE).write_bytes(table.raw_data)  # onnx would write it so that only its owner can read it
    onnx.external_data_helper.set_external_data(table, TOKEN_TABLE)
    table.ClearField("raw_data")
    onnx.save(graph, folder / GRAPH)


def _skip_unused_tokens(model: Any) -> None:
    """Where only the first token is pooled, the last layer of a BERT need not transform the others."""
    layers = getattr(getattr(model[0].auto_model, "encoder", None), "layer", None)
    if layers and len(model) > 1 and getattr(model[1], "pooling_mode", None) == "cls":
        layers[-1].attention.output.register_forward_pre_hook(lambda _, inputs: tuple(each[:, :1] for each in inputs))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:]:
        export(*sys.argv[1:])
    else:
        serve_parent(encode_for)
