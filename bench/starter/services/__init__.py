"""Loopback servers that are too slow to start for each entry. `service: NAME` in an entry means NAME.py here.

A service module has two members:

    NEEDS: list[str]      the programs it runs

    @contextmanager
    def start(folder: Path) -> Iterator[dict[str, str]]:
        start in the scratch folder, yield the environment variables that entries get, then stop

It starts when the first entry asks for it and stops when the verifier ends. Entries that share it take turns.
"""

import importlib
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

from bench.starter.entry import EntryError


def _module(name: str) -> ModuleType:
    if not Path(__file__).with_name(f"{name}.py").exists():
        raise EntryError(f"no service {name}; add bench/starter/services/{name}.py")
    return importlib.import_module(f"{__name__}.{name}")


def needs(name: str | None) -> list[str]:
    return list(_module(name).NEEDS) if name else []


class Services(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._environments: dict[str, dict[str, str]] = {}
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    @contextmanager
    def use(self, name: str | None) -> Iterator[dict[str, str]]:
        if name is None:
            yield {}
            return
        with self._turns[name]:
            if name not in self._environments:
                folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="starter-")))
                self._environments[name] = self.enter_context(_module(name).start(folder))
            yield self._environments[name]
