"""Spreads normalising and embedding over a Ray cluster. Reading and the database stay on this machine."""

import logging
import math
import os
import socket
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from fixbase.ingest.workers.preparing import Job, Prepared, prepare
from fixbase.kb.embedding.embedder import Model
from fixbase.kb.embedding.encoders import Encoder, Vectors, load_encoder
from fixbase.kb.exceptions import FixbaseError, InputError
from fixbase.kb.progress import Progress
from fixbase.kb.settings import Settings

_RETRIES = 5  # of a task whose worker or node died
_CONNECT_SECONDS = 5
_MAX_BATCHES_UNDER_WAY = 64
_CORES_A_GPU_IS_WORTH = 16


class Cluster:
    def __init__(self, ray: Any) -> None:
        self._ray = ray

    def prepare(self, batches: Iterable[Sequence[Job]]) -> Iterator[Prepared]:
        """In order, so that the store ends as after a local run."""
        task = self._task(_prepare, num_cpus=1)
        most = min(2 * self._count("CPU") + 1, _MAX_BATCHES_UNDER_WAY)
        running: deque[Any] = deque()
        for batch in batches:
            running.append(task.remote(version("fixbase"), batch) if batch else self._ray.put([]))
            if len(running) > most:
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def remote_embedder(self, model: Model) -> tuple[Model, int]:
        """The model as it runs on the cluster's GPUs or, if it has none, on its cores."""
        gpus = self._count("GPU")
        workers = gpus or max(1, self._count("CPU"))
        # Ray would otherwise end a GPU's worker, with its loaded model, after each task.
        task = self._task(_encode, num_gpus=1, num_cpus=0, max_calls=0) if gpus else self._task(_encode, num_cpus=1)
        wanted = (version("fixbase"), model.export.name, model.export.revision, "auto" if gpus else "cpu")

        def encode(texts: Sequence[str], token_limit: int) -> Vectors:
            size = math.ceil(len(texts) / workers)
            shares = [task.remote(*wanted, texts[at : at + size], token_limit) for at in range(0, len(texts), size)]
            return np.concatenate([self._result(share) for share in shares])

        return replace(model, encoder=_RemoteEncoder(encode)), workers * (_CORES_A_GPU_IS_WORTH if gpus else 1)

    def _count(self, resource: str) -> int:
        return int(self._ray.cluster_resources().get(resource, 0))

    def _task(self, function: Callable[..., Any], **options: int) -> Any:
        return self._ray.remote(max_retries=_RETRIES, **options)(function)

    def _result(self, reference: Any) -> Any:
        try:
            return self._ray.get(reference)
        except (self._ray.exceptions.RayError, ConnectionError) as error:
            cause = getattr(error, "cause", None)
            reason = str(cause) if isinstance(cause, FixbaseError) else str(error).strip().splitlines()[-1][:300]
            raise FixbaseError(
                f"A Ray worker failed: {reason} Check that the cluster is up and that each node has fixbase "
                f"{version('fixbase')}. What was stored is kept, and the same command carries on from there."
            ) from error


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """Joins a running cluster. It never starts one."""
    if address != "auto":
        _check_is_listening(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray. Install fixbase with its ray extra.") from error
    if address.startswith("ray://") and not find_spec("grpc"):
        raise InputError("A ray:// address needs Ray Client. Run `pip install 'ray[client]'`.")
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0][:300]
        remedy = "Check `ray status`. From a machine that is not one of its nodes, use ray://HOST:10001."
        raise InputError(f"The Ray cluster at {address} cannot be joined: {cause} {remedy}") from error
    try:
        yield Cluster(ray)
    finally:
        ray.shutdown()


def _check_is_listening(address: str) -> None:
    """Ray itself would keep trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port and parts.scheme in ("", "ray")):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError as error:
        raise InputError("--ray takes HOST:PORT, ray://HOST:PORT or auto.") from error
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error.strerror or error}). Check the address and `ray status`."
        ) from error


@dataclass(frozen=True)
class _RemoteEncoder:
    run: Callable[[Sequence[str], int], Vectors]

    def encode(self, texts: Sequence[str], token_limit: int, threads: int = 1) -> Vectors:
        return self.run(texts, token_limit)

    def close(self) -> None:
        pass


def _prepare(release: str, jobs: Sequence[Job]) -> Prepared:
    _check_release(release)
    return prepare(jobs)


def _encode(release: str, name: str, revision: str, device: str, texts: Sequence[str], token_limit: int) -> Vectors:
    _check_release(release)
    return _encoder(name, revision, device).encode(texts, token_limit)


@cache
def _encoder(name: str, revision: str, device: str) -> Encoder:
    """Loaded once in each worker, from its node's own cache."""
    export, encoder = load_encoder(name, revision, Settings.load(device=device), Progress())
    if export.revision != revision:
        raise FixbaseError(f"Its copy of the model {name} is not revision {revision}.")
    return encoder


def _check_release(release: str) -> None:
    if version("fixbase") != release:
        raise FixbaseError(f"It has fixbase {version('fixbase')}, which may make other records.")
