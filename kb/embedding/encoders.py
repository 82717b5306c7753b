"""The two ways to run a model, and the choice between them."""

import importlib.metadata
import shutil
import subprocess
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fixbase.kb.embedding import model_cache
from fixbase.kb.embedding.model_cache import ExportedModel
from fixbase.kb.exceptions import ModelError
from fixbase.kb.progress import Progress
from fixbase.kb.settings import Settings
from fixbase.kb.system.children import Child, PipeClosedError

Vectors = NDArray[np.float32]

_SLOWER_FUSIONS = ["SkipLayerNormFusion", "BiasGeluFusion"]  # unfused, these run 9% faster on AVX2


class Encoder(Protocol):
    def encode(self, texts: Sequence[str], token_limit: int, threads: int = 1) -> Vectors:
        """One row of length 1 per text."""

    def close(self) -> None: ...


class OnnxEncoder:
    def __init__(self, folder: Path) -> None:
        import onnxruntime

        from fixbase.kb.embedding.tokenising import load_tokens

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # cores are used better by running several texts at once
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            folder / model_cache.GRAPH, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSIONS
        )
        self._tokens = load_tokens(folder)

    def encode(self, texts: Sequence[str], token_limit: int, threads: int = 1) -> Vectors:
        def one(text: str) -> Any:
            ids = np.array([self._tokens.ids(text, token_limit)], dtype=np.int64)
            return self._session.run(None, {"input_ids": ids})[0][0]

        if threads == 1:
            return np.stack([one(text) for text in texts])
        with ThreadPoolExecutor(threads) as pool:
            return np.stack(list(pool.map(one, texts)))

    def close(self) -> None:
        pass


class TorchEncoder:
    """sentence-transformers itself, on a GPU where there is one."""

    def __init__(self, weights: Path, device: str) -> None:
        self._wanted, self._lock = (str(weights), device), threading.Lock()
        self._child: Child | None = None
        self.encode(["ready?"], 8)

    def encode(self, texts: Sequence[str], token_limit: int, threads: int = 1) -> Vectors:
        with self._lock:
            self._child, reply = self._child or Child(model_cache.WORKER), "it was killed"
            with suppress(PipeClosedError):
                self._child.send((*self._wanted, list(texts), token_limit))
                reply = self._child.receive()
            if isinstance(reply, np.ndarray):
                return reply
            self.close()
            raise ModelError(f"sentence-transformers stopped: {reply}. FIXBASE_DEVICE=cpu avoids the GPU.")

    def close(self) -> None:
        if self._child:
            self._child.stop()
        self._child = None


def load_encoder(
    name: str, revision: str | None, settings: Settings, progress: Progress
) -> tuple[ExportedModel, Encoder]:
    try:
        model = model_cache.find_model(name, revision, settings, progress)
        if not model.has_graph or _wants_gpu(settings):
            weights = model_cache.weights_folder(model.name, model.revision, settings, progress)
            return model, TorchEncoder(weights, settings.device)
        if model.is_intact():
            with suppress(Exception):  # both libraries raise plain exceptions on a damaged file
                return model, OnnxEncoder(model.folder)
        if not model_cache.discard_export(model):
            raise ModelError(f"The files in {model.folder} are damaged. Copy the model folder again.")
        progress.say(f"The files in {model.folder} were damaged, and are made again.")
        model = model_cache.find_model(model.name, model.revision, settings, progress)
        return model, OnnxEncoder(model.folder)
    except OSError as error:
        raise ModelError(f"The model {name} cannot be prepared: {error}. Check FIXBASE_CACHE and its disk.") from error


def _wants_gpu(settings: Settings) -> bool:
    """Decided without importing torch, which takes seconds."""
    if settings.device != "auto":
        return settings.device != "cpu"
    try:
        if not shutil.which("nvidia-smi") or "+cpu" in importlib.metadata.version("torch"):
            return False
    except importlib.metadata.PackageNotFoundError:  # a saved export runs without torch
        return False
    return b"GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout
