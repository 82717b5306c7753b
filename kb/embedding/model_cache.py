"""Finds a model on disk, downloading and exporting it the first time."""

import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fixbase.kb.embedding.checksums import is_intact, verify_download
from fixbase.kb.exceptions import InputError, ModelError
from fixbase.kb.progress import Progress
from fixbase.kb.settings import DEFAULT_MODEL, DEFAULT_MODEL_REVISION, Settings

MANIFEST = "manifest.json"
GRAPH = "model-int8.onnx"
TOKEN_TABLE = "token-table.bin"
TOKENIZER = "tokenizer.json"
VOCABULARY = "vocabulary.bin"

WORKER = "fixbase.kb.embedding.worker"

_PINNED = {DEFAULT_MODEL: DEFAULT_MODEL_REVISION}

_SAVED_EXPORT = "fixbase-export"
_EXPORTS = "exports-1"  # a new number makes every host export again
_WEIGHTS = ("*.safetensors", "*pytorch_model*.bin")
_SMALL_FILES = ("*.json", "*.txt", "*.model")
_MEGABYTE = 1_000_000
_HUB_SECONDS = 15
OFFLINE_REMEDY = "On a host with a network, run `fixbase model save DIR`; copy DIR here and set FIXBASE_MODEL=DIR."


@dataclass(frozen=True)
class ExportedModel:
    folder: Path
    name: str
    revision: str
    dimension: int
    max_tokens: int
    query_prompt: str
    document_prompt: str
    has_graph: bool

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        try:
            return cls(folder, **json.loads((folder / MANIFEST).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def is_intact(self, *, thorough: bool = False) -> bool:
        optional = [name for name in (TOKEN_TABLE, VOCABULARY) if (self.folder / name).exists()]
        return not self.has_graph or is_intact(self.folder, (GRAPH, TOKENIZER, *optional), thorough=thorough)

    def is_named(self, name: str) -> bool:
        return name == self.name or Path(name).resolve() in (Path(self.name), self.folder.parent.resolve())


def find_model(name: str, revision: str | None, settings: Settings, progress: Progress) -> ExportedModel:
    """`name` is a hub name or a folder. Without a revision, the pinned one or the one exported last is taken."""
    if model := ready_model(name, revision, settings):
        return model
    weights = weights_folder(name, revision, settings, progress)
    if Path(name).is_dir():
        name, found = str(weights), _fingerprint(weights)
        if revision not in (None, found):
            raise ModelError(
                f"The model in {name} has changed since it was used. Run `fixbase reindex --model {name}`."
            )
    else:
        found = weights.name
    folder = _exports_of(name, settings) / found
    if not ExportedModel.read(folder):
        progress.say(f"Exporting {name} for this machine's CPU. This happens once and takes about a minute.")
        run = subprocess.run(
            [sys.executable, "-P", "-m", WORKER, str(weights), str(folder), name, found],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if run.returncode:
            cause = (run.stderr.strip().splitlines() or [f"the export ended with status {run.returncode}"])[-1]
            raise ModelError(f"The model {name} cannot be loaded: {cause}")
    model = ExportedModel.read(folder)
    assert model, "a finished export has a manifest"
    return model


def ready_model(name: str, revision: str | None, settings: Settings) -> ExportedModel | None:
    """The model if it needs neither a download nor an export."""
    return _saved_copy(name, revision, settings) or _exported(name, revision, settings)


def weights_folder(name: str, revision: str | None, settings: Settings, progress: Progress) -> Path:
    """The model as sentence-transformers loads it."""
    if saved := _saved_copy(name, revision, settings):
        return saved.folder.parent
    if Path(name).is_dir():
        return Path(name).resolve()
    if name.startswith(("/", ".", "~")):
        raise ModelError(f"There is no model folder at {name}. Check FIXBASE_MODEL.")
    snapshot = _download(name, revision or _PINNED.get(name), progress)
    verify_download(snapshot)
    return snapshot


def save_model(name: str, revision: str | None, target: Path, settings: Settings, progress: Progress) -> None:
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is in use. Name a new or empty folder.")
    model = find_model(name, revision, settings, progress)
    if not model.is_intact(thorough=True):
        raise ModelError(f"The files in {model.folder} are damaged. Delete that folder, and try again.")
    weights, target = weights_folder(model.name, model.revision, settings, progress), target.resolve()
    draft = target.with_name(f".{target.name}.draft")  # so that a folder with half a model never has this name
    shutil.rmtree(draft, ignore_errors=True)
    try:
        shutil.copytree(weights, draft)
        shutil.copytree(model.folder, draft / _SAVED_EXPORT, dirs_exist_ok=True)
        draft.replace(target)
    except shutil.Error as error:
        raise ModelError(f"The model cannot be saved: {error.args[0][0][2]}. Check the free space.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def discard_export(model: ExportedModel) -> bool:
    """Deletes a damaged export from the cache, so that it is made again. A saved copy is the user's."""
    if model.folder.name == _SAVED_EXPORT:
        return False
    shutil.rmtree(model.folder, ignore_errors=True)
    return True


def _saved_copy(name: str, revision: str | None, settings: Settings) -> ExportedModel | None:
    """A folder from `save_model` stands in for the model that it was saved from."""
    if named := ExportedModel.read(Path(name) / _SAVED_EXPORT):
        return named
    saved = ExportedModel.read(Path(settings.model) / _SAVED_EXPORT) if settings.model else None
    return saved if saved and saved.name == name and revision in (None, saved.revision) else None


def _exported(name: str, revision: str | None, settings: Settings) -> ExportedModel | None:
    if Path(name).is_dir():  # its files decide the revision
        name, found = str(Path(name).resolve()), _fingerprint(Path(name))
        return ExportedModel.read(_exports_of(name, settings) / found) if revision in (None, found) else None
    manifests = _exports_of(name, settings).glob(f"{revision or _PINNED.get(name, '[!.]*')}/{MANIFEST}")
    newest = max(manifests, key=lambda manifest: manifest.stat().st_mtime, default=None)
    return ExportedModel.read(newest.parent) if newest else None


def _exports_of(name: str, settings: Settings) -> Path:
    return settings.cache / _EXPORTS / re.sub(r"[^\w.-]+", "--", name)[-150:]


def _fingerprint(folder: Path) -> str:
    """Hashes the sizes and 64 samples of the weights. That spots a retrained model without reading it all."""
    summary = hashlib.sha256()
    for path in sorted(path for pattern in _WEIGHTS for path in folder.rglob(pattern)):
        size = path.stat().st_size
        summary.update(str(size).encode())
        with path.open("rb") as file:
            for offset in range(0, size, size // 64 + 1):
                file.seek(offset)
                summary.update(file.read(4096))
    return summary.hexdigest()[:40]


def _download(name: str, revision: str | None, progress: Progress) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import model_info, snapshot_download
    from tqdm import tqdm

    class Reported(tqdm):  # type: ignore[misc]
        """The hub's own bars, several at once, garble a terminal."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B" and self.total and self.total >= _MEGABYTE:
                progress.advance("Downloading, in MB", int(self.n // _MEGABYTE), int(self.total // _MEGABYTE))

    def fetch(weights: str, *, cached_only: bool) -> Path | None:
        others = ["onnx/*", "openvino/*"]
        # The weights come last: a download that was cut off must not pass for a model without its pooling.
        for wanted in ([*_SMALL_FILES], [*_SMALL_FILES, weights]):
            choice: dict[str, Any] = {
                "allow_patterns": wanted,
                "ignore_patterns": others,
                "local_files_only": cached_only,
            }
            folder = Path(snapshot_download(name, revision=revision, tqdm_class=Reported, **choice))
        return folder if any(folder.rglob(weights)) and (not cached_only or any(folder.glob("tokenizer*"))) else None

    for weights in _WEIGHTS:
        with suppress(OSError, ValueError):  # not cached, or only in part
            if folder := fetch(weights, cached_only=True):
                return folder
    progress.say(f"Downloading the model {name}.")
    try:
        model_info(name, revision=revision, timeout=_HUB_SECONDS)  # a download waits on a silent network for ever
        folder = fetch(_WEIGHTS[0], cached_only=False) or fetch(_WEIGHTS[1], cached_only=False)
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the system's
        cause = str(error.__cause__ or error).strip().partition("\n")[0][:160]
        raise ModelError(
            f"The model {name} is not cached and cannot be downloaded ({cause}). {OFFLINE_REMEDY}"
        ) from error
    if not folder:
        raise ModelError(f"The weights of the model {name} cannot be downloaded. {OFFLINE_REMEDY}")
    return folder
