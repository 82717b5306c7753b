"""Runs the real `git`, with the user's own configuration and credentials."""

import base64
import os
import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from fixbase.ingest.connectors.contract import Run
from fixbase.ingest.connectors.http import STOPPED, Paused
from fixbase.ingest.inputs import printable
from fixbase.kb.exceptions import SyncError
from fixbase.kb.system import posix

MAX_SECONDS = 900
# Set while a git hook runs. They would point git at the user's own repository.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


class Repository:
    """A shallow clone in `folder`, which holds only the files that are asked for."""

    def __init__(self, run: Run, folder: Path, username: str) -> None:
        self._url, self._stop, self._folder, self._token = run.source.target, run.stop, folder, run.token()
        self._environment = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
        self._environment |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        self._git = ["git", "-c", f"core.hooksPath={os.devnull}", "-c", "core.sparseCheckoutCone=false"]
        if self._token:
            # In the environment, since every user of the machine can read a command line.
            pair = base64.b64encode(f"{username}:{self._token}".encode()).decode()
            self._environment["SOURCE_AUTHORIZATION"] = f"Authorization: Basic {pair}"
            self._git += [f"--config-env=http.{self._url}.extraHeader=SOURCE_AUTHORIZATION"]
            self._git += ["-c", "http.followRedirects=false"]

    def head(self, branch: str) -> tuple[str, str]:
        """The name and the commit of that branch or tag, or of the default branch."""
        refs = [f"refs/heads/{branch}", f"refs/tags/{branch}"] if branch else ["HEAD"]
        listing = self._run("ls-remote", "--symref", "--", self._url, *refs)
        commits = {ref: commit for commit, ref in re.findall(r"^([0-9a-f]{40,64})\t(.+)", listing, re.MULTILINE)}
        if not (commit := next(filter(None, map(commits.get, refs)), None)):
            raise SyncError(f"{self._url} has no {f'branch {branch}' if branch else 'default branch'}. Check --branch.")
        default = re.match(r"ref: refs/heads/(\S+)\tHEAD", listing)
        return branch or (default[1] if default else ""), commit

    def clone(self, branch: str) -> dict[str, str]:
        """Returns the id of each regular file's content, by its path. Links and submodules are left out."""
        shallow = ["--depth=1", "--filter=blob:none", "--no-checkout", "--no-tags", "--quiet"]
        self._run("clone", *shallow, *([f"--branch={branch}"] if branch else []), "--", self._url, ".")
        tree = self._run("ls-tree", "-r", "-z", "HEAD")
        return {path: blob for blob, path in re.findall(r"(?:^|\0)100\d{3} blob (\w+)\t([^\0]+)", tree)}

    def check_out(self, paths: list[str]) -> None:
        """A sparse checkout fetches all their contents in one request."""
        patterns = "".join("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path) + "\n" for path in paths if "\n" not in path)
        (self._folder / ".git" / "info").mkdir(exist_ok=True)
        (self._folder / ".git" / "info" / "sparse-checkout").write_bytes(os.fsencode(patterns))
        self._run("-c", "core.sparseCheckout=true", "read-tree", "-m", "-u", "HEAD")

    def _run(self, *arguments: str) -> str:
        try:
            # In a session of its own, ssh has no terminal at which to wait for a password.
            process = subprocess.Popen(
                [*self._git, *arguments],
                cwd=self._folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                **posix.in_own_session(),
            )
        except FileNotFoundError:
            raise SyncError("A git source needs the git command. Install git, and sync again.") from None
        with process:
            try:
                output, errors = self._wait(process)
            except BaseException:
                posix.kill_group(process)
                raise
        if process.returncode:
            said = " ".join(errors.decode(errors="replace").split())
            said = printable(said.replace(self._token, "[token]") if self._token else said)[-400:].rstrip(". ")
            remedy = "Check the address, and that git can clone it without a prompt or with --token-env"
            raise SyncError(f"git could not read {self._url} ({said}). {remedy}.")
        return os.fsdecode(output)

    def _wait(self, process: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
        deadline = time.monotonic() + MAX_SECONDS
        while not self._stop.is_set():
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.5)
            if time.monotonic() > deadline:
                raise SyncError(f"git took over {MAX_SECONDS // 60} minutes to read {self._url}. Check the network.")
        raise Paused(STOPPED)
