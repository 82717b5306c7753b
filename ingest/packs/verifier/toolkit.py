"""What a pack's reproductions run with: the installed tools, and the pack's helpers, services and version commands."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType

from fixbase.ingest.packs.manifest import read_manifest
from fixbase.ingest.packs.verifier import isolation
from fixbase.ingest.packs.verifier.entry import EntryError, Reproduction
from fixbase.ingest.packs.verifier.sandbox import CLEAN, LOCALES


class Toolkit(ExitStack):
    """A service starts when the first entry asks for it, and stops on exit. Entries that share it take turns."""

    def __init__(self, pack: Path) -> None:
        super().__init__()
        folders = read_manifest(pack).verify
        self.helpers = "\n".join(path.read_text(encoding="utf-8") for path in _files(pack, folders.helpers, "*.sh"))
        self._services = {path.stem: path for path in _files(pack, folders.services, "*.py")}
        self._version_files = _files(pack, folders.versions, "*.toml")
        self._loaded: dict[str, ModuleType] = {}
        self._environments: dict[str, dict[str, str]] = {}
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def missing(self, reproduction: Reproduction) -> list[str]:
        served = self._service(reproduction.service).NEEDS if reproduction.service else []
        programs = [*reproduction.needs, *served, *(["sudo"] if reproduction.system else [])]
        absent = [each for each in programs if not (os.path.exists(each) if "/" in each else shutil.which(each))]
        if reproduction.system and not isolation.available():
            absent.append("root with namespaces")
        return absent

    @contextmanager
    def use(self, service: str | None) -> Iterator[dict[str, str]]:
        """Gives the environment variables by which an entry reaches the service."""
        if service is None:
            yield {}
            return
        with self._turns[service]:
            if service not in self._environments:
                folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="starter-")))
                self._environments[service] = self.enter_context(self._service(service).start(folder))
            yield self._environments[service]

    def version(self, program: str) -> str:
        """Such as `git 2.39.5`. The version files name the programs that do not answer `--version`."""
        tables = [tomllib.loads(path.read_text(encoding="utf-8")) for path in self._version_files]
        how: dict[str, str] = next((table[program] for table in tables if program in table), {})
        return f"{how.get('name', Path(program).name)} {_number(how.get('command', f'{program} --version'))}"

    def _service(self, name: str) -> ModuleType:
        if name not in self._services:
            raise EntryError(f"no service {name}; add {name}.py to the services folder that pack.toml names")
        if name not in self._loaded:
            spec = importlib.util.spec_from_file_location(f"pack_service_{name}", self._services[name])
            assert spec and spec.loader, "it is a Python file"
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except ImportError as error:
                raise EntryError(f"the service {name} cannot be loaded: {error}") from error
            self._loaded[name] = module
        return self._loaded[name]


@functools.cache
def has_locale(language: str) -> bool:
    if language not in LOCALES:
        raise EntryError(f"unknown locale {language}; use one of {', '.join(LOCALES)}")
    installed = subprocess.run(["locale", "-a"], capture_output=True, text=True).stdout.split()
    return f"{LOCALES[language]}.utf8" in installed


def _files(pack: Path, folder: str | None, pattern: str) -> list[Path]:
    if folder and not (pack / folder).is_dir():
        raise EntryError(f"There is no folder at {pack / folder}, which pack.toml names under [verify].")
    return sorted((pack / folder).resolve().glob(pattern)) if folder else []


@functools.cache
def _number(command: str) -> str:
    with tempfile.TemporaryDirectory() as home:
        environment = CLEAN | {"PATH": os.environ["PATH"], "HOME": home}
        reply = subprocess.run(
            command, shell=True, cwd=home, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    number = re.search(r"\d+(?:\.\d+)+", reply.stdout + reply.stderr)
    if not number:
        raise EntryError(f"`{command}` prints no version; name the right command in the pack's versions folder")
    return number[0]
