"""Finds the commands in a fix that destroy data or work, so that every interface can warn of them."""

import re

_MAX_FOUND = 10
_MAX_SHOWN = 160
_ARGUMENTS = r"(?:[ \t]{1,8}+[^\s`|;&]{1,200}+){0,12}?[ \t]{1,8}+"  # those before the dangerous one
_END = r"(?![\w-])"


def _with(command: str, argument: str) -> str:
    return rf"{command}{_ARGUMENTS}(?:{argument}){_END}"


def _short_flag(letters: str) -> str:
    return rf"-[a-zA-Z]{{0,4}}[{letters}][a-zA-Z]{{0,4}}"


_GIT = r"git(?: -[Cc] \S{1,200}+){0,3} "
_COMMANDS = [
    # Files and disks
    _with(r"(?<!git )rm", rf"{_short_flag('rR')}|--recursive|[^\s`*]{{0,200}}+\*"),
    _with("find", "-delete|-exec rm"),
    _with("rsync", r"--delete[a-z-]{0,10}"),
    _with("dd", r"of=/dev/(?!null|stdout)\w{1,20}"),
    _with("chmod", "0?777|a\\+rwx"),
    _with(r"ch(?:mod|own) -R", r"/(?:etc|usr|var|bin|lib)?/?(?![^\s`])"),
    r"(?:mkfs(?:\.\w{1,8})?|mkswap|wipefs|blkdiscard|lvremove|vgremove|pvremove) [-/]",
    r"shred [-/~]|truncate (?:-s ?|--size[= ])0|crontab -r\b|(?:zfs|zpool) destroy\b|diskutil erase",
    r"> ?/dev/(?:sd[a-z]|nvme\d|vd[a-z])",
    rf"(?i:{_with('Remove-Item', '-Recurse')}|{_with('(?:rd|rmdir|del)', '/s')}|format [a-z]:|reg delete )",
    # Version control
    _with(_GIT + "reset", "--hard"),
    _with(_GIT + "clean", rf"{_short_flag('f')}|--force"),
    _with(_GIT + "push", r"-f|--force(?:-with-lease)?|--mirror|--delete|\+[\w/]{1,100}"),
    _with(_GIT + "checkout", r"-f|--force|--(?= )|\.(?![^\s`])"),
    _with(_GIT + "switch", "-f|--force|--discard-changes"),
    _with(_GIT + "branch", "-D"),
    _GIT + r"(?:restore (?!--staged|-S\b)[^\s`]|stash (?:drop|clear)|filter-(?:branch|repo)|reflog expire)",
    # Containers and infrastructure
    r"(?:docker|podman) (?:(?:system|volume|image|container) prune|volume rm)",
    _with(r"(?:docker|podman) rm", rf"{_short_flag('fv')}|--force"),
    _with(r"(?:docker|podman)[ -]compose", "down(?: --[a-z-]{1,20}){0,3} (?:-v|--volumes)"),
    _with("kubectl", "delete|drain|replace --force"),
    _with("(?:terraform|tofu|terragrunt|pulumi|cdk)", "force-unlock|state (?:rm|push)"),
    r"(?:terraform|tofu|terragrunt|pulumi|cdk)(?: -chdir=\S{1,200}+| apply)? -?destroy\b",
    r"helm (?:uninstall|delete)\b|(?:minikube|kind) delete\b|kubeadm reset\b|wsl --unregister",
    r"aws s3 r[mb] |aws [a-z\d-]{2,30} (?:delete|terminate)-|(?:gcloud|az)(?: [a-z-]{2,30}){1,4} delete\b",
    r"iptables (?:-t \w{1,10} )?(?:-F|--flush)\b|nft flush ruleset",
    # Databases
    r"(?:DROP|drop) (?i:table|database|schema)\b|TRUNCATE (?:TABLE )?\w|truncate table \w",
    r"(?i:delete from [\w.\"]{1,100}+ ?(?:;|$))",
    r"dropdb \S|dropDatabase\(|(?i:flushall|flushdb)\b|pg_reset(?:wal|xlog)\b",
    r"(?:rails|rake) db:(?:drop|reset)\b|manage\.py flush\b|migrate:fresh\b|prisma migrate reset\b",
]
_DESTRUCTIVE = re.compile(rf"(?<![\w.-])(?:sudo )?(?:{'|'.join(_COMMANDS)})[^\n`]{{0,{_MAX_SHOWN}}}", re.MULTILINE)
_DRY_RUN = re.compile(r"--dry-?run|-WhatIf|^git clean .{0,20}-\w{0,4}n")


def destructive_commands(markdown: str) -> list[str]:
    """The first few commands that can destroy data, cut to a line. Prose counts, as many posts mark no code."""
    found: dict[str, None] = {}
    for match in _DESTRUCTIVE.finditer(markdown.replace("\\\n", " ")):
        if not _DRY_RUN.search(match[0]):
            found[" ".join(match[0].split())[:_MAX_SHOWN]] = None
        if len(found) == _MAX_FOUND:
            break
    return list(found)
