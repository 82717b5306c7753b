"""The notes on one branch of a git repository. It is cloned, into a temporary folder, when the branch has moved."""

import os
import re
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from pydantic import Field

from fixbase.ingest.connectors import folder
from fixbase.ingest.connectors.contract import Event, Run, Target, TokenEnv, source_name
from fixbase.ingest.files.folders import is_clutter
from fixbase.ingest.inputs import ReadOptions
from fixbase.ingest.pipeline import Checkpoint
from fixbase.ingest.readers import notes
from fixbase.ingest.services.git.repository import Repository
from fixbase.kb.exceptions import InputError, SyncError

NOTE_SUFFIXES = (".md", ".markdown", ".mdx", ".mdown", ".rst", ".adoc", ".asciidoc", ".docx")
_REMOTE = re.compile(
    r"(?:(?P<scheme>https?|ssh|git)://(?P<user>[^/@]+@)?(?P<host>\w[\w.-]*|\[[0-9a-f:]+\])(?P<port>:\d+)?/"
    r"|(?:\w[\w.-]*@)?(?P<ssh_host>\w[\w.-]+):(?!:|//))(?P<path>[^\s?#]+)"
)
_PAGE_OF_REPOSITORY = re.compile(r"/[^/]+/(?:-/)?(?:tree|blob|src/branch)/")
_FILE_PAGES = {"github": "blob", "gitlab": "-/blob", "gitea": "src/branch", "bitbucket": "src"}
_HOSTS = {"codeberg": "gitea", "forgejo": "gitea"} | {forge: forge for forge in _FILE_PAGES}


class Options(folder.Options):
    branch: str = Field("", pattern=r"^[^\s*?\[-][^\s*?\[]*$", description="A branch or tag. Default: the main one.")
    path: list[str] = Field([], description="Only this folder, file or pattern, such as docs or 'incidents/*.txt'.")
    forge: Literal["", "github", "gitlab", "gitea", "bitbucket"] = Field(
        "", description="For links, if the host's name does not tell: github, gitlab, gitea or bitbucket."
    )
    token_env: TokenEnv
    username: str = Field("x-token-auth", description="The user name that goes with the token, if the host asks.")


def check(target: str, options: Options) -> Target:
    ReadOptions(encoding=options.encoding)  # refuses one that does not exist
    address = target.strip().rstrip("/")
    remote = _REMOTE.fullmatch(address)
    is_web = bool(remote and (remote["scheme"] or "").startswith("http"))
    if os.path.isdir(local := os.path.expanduser(address.removeprefix("file://"))):
        address = Path(os.path.realpath(local)).as_uri()  # git ignores --depth for a plain path
    elif not remote:
        raise InputError("Give what `git clone` takes: an https:// or ssh address, or a repository's folder.")
    elif ":" in (remote["user"] or ""):
        raise InputError("The address holds a password. Leave it out, and name a token with --token-env.")
    elif is_web and _PAGE_OF_REPOSITORY.search(remote["path"]):
        raise InputError("Give the repository's own address, and pick a part of it with --branch and --path.")
    if options.token_env and not is_web:
        raise InputError("--token-env goes with an https:// address. Over ssh, git uses your own keys.")
    return Target(address, source_name(re.split("[/:]", address.removesuffix(".git").rstrip("/"))[-1]))


def probe(run: Run) -> str:
    options = Options.of(run)
    with tempfile.TemporaryDirectory(prefix="fixbase-git-") as root:
        repository = Repository(run, Path(root), options.username)
        branch, commit = repository.head(options.branch)
        if not (paths := _wanted(repository.clone(branch), options)):
            where = ", ".join(options.path) or "the repository"
            raise SyncError(f"There are no notes in {where} on {branch or 'HEAD'}. Check --branch and --path.")
        return f"{len(paths):,} files on {branch or 'HEAD'}, at {commit[:10]}"


def changes(run: Run) -> Iterator[Event]:
    options = Options.of(run)
    with tempfile.TemporaryDirectory(prefix="fixbase-git-") as root:
        repository = Repository(run, Path(root), options.username)
        branch, commit = repository.head(options.branch)
        if run.source.cursor.get("commit") == [branch, commit, notes.VERSION]:
            return
        blobs = repository.clone(branch)
        repository.check_out(_wanted(blobs, options))
        base_url = options.base_url or _files_url(run.source.target, branch or commit, options.forge)
        tree = folder.Tree(Path(root), blobs.get, base_url, options.encoding, is_temporary=True)
        cursor = yield from tree.changes(run)
        yield Checkpoint(cursor | {"commit": [branch, commit, notes.VERSION]})


def _wanted(blobs: dict[str, str], options: Options) -> list[str]:
    """A folder gives its notes, and not its source code. A file or a pattern gives whatever it names."""
    visible = [path for path in blobs if not any(map(is_clutter, path.split("/")))]
    note_files = [path for path in visible if path.lower().endswith(NOTE_SUFFIXES)]
    found: set[str] = set()
    for given in options.path or [""]:
        name = os.path.normpath(given).strip("/")
        found.update(path for path in note_files if name in ("", ".") or path.startswith(f"{name}/"))
        patterns = (name, name.replace("**/", ""))
        found.update(path for path in visible if path == name or any(fnmatchcase(path, it) for it in patterns))
    return sorted(found)


def _files_url(address: str, branch: str, forge: str) -> str:
    """`git@github.com:acme/ops.git` and `main` give `https://github.com/acme/ops/blob/main`. Empty if unknown."""
    if not (remote := _REMOTE.fullmatch(address)):
        return ""
    host, path = remote["host"] or remote["ssh_host"], remote["path"].strip("/").removesuffix(".git")
    forge = forge or next((_HOSTS[word] for word in _HOSTS if word in host.lower()), "")
    is_web = (remote["scheme"] or "").startswith("http")
    site = f"{remote['scheme']}://{host}{remote['port'] or ''}" if is_web else f"https://{host.removeprefix('ssh.')}"
    on_server = re.fullmatch(r"(?:(.*/)?scm/)?([^/]+)/([^/]+)", path)
    if forge == "bitbucket" and host != "bitbucket.org" and on_server:  # Data Center
        context, project, name = on_server.groups("")
        return f"{site}/{context}projects/{project}/repos/{name}/browse?at={quote(branch, safe='')}"
    return f"{site}/{path}/{_FILE_PAGES[forge]}/{quote(branch)}" if forge else ""
