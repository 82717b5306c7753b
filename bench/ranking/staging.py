"""Pastes made from the starter pack's own errors: under other names, cut to one line, and wrapped as programs wrap."""

import json
import random
import re
from collections.abc import Iterator

from bench.ranking.labels import Labelled
from fixbase.ingest.packs.verifier.names import Names
from fixbase.kb.records import Record
from fixbase.kb.search.query import queries_in

_BLOCK = re.compile(r"^```\n(.*?)\n```", re.MULTILINE | re.DOTALL)
_WRAPPERS = [
    "RuntimeError: release step failed for region east: {}",
    "Error: reconcile workspace: sync target: {}",
    "rpc error: code = Unknown desc = {}",
    'level=error component=runner job=nightly msg="task aborted" err={quoted}',
    'fatal: [web-2]: FAILED! => {{"changed": true, "msg": "non-zero return code", "rc": 1, "stderr": {quoted}}}',
    '{{"level":"error","logger":"controller","msg":"Reconciler error","error":{quoted}}}',
    "npm ERR! code 1\nnpm ERR! command failed\nnpm ERR! {}",
    "#9 1.204 {}\n#9 ERROR: executor failed running: exit code: 1",
    "Mar 04 10:12:55 node7 worker[2210]: ERROR could not finish import: {}",
    "Caused by: com.shop.jobs.TaskException: Unable to complete export: {}",
    "app.errors.BackendError: ({quoted},)",
    "Error: cannot publish artefacts: exit status 1: {} (attempt 3 of 3)",
]


def staged(entry: Record) -> Iterator[Labelled]:
    chance, names = random.Random(entry.id), Names.other(entry.id)
    blocks = [names.swap(block) for block in _BLOCK.findall(entry.problem)]
    if not blocks or not (found := queries_in(blocks[0])) or not found[0].is_error:
        return
    line = max(found[0].text.split("\n")[:2], key=len)
    whole = " ".join(found[0].text.split("\n")[:3])
    texts = {"terminal": blocks[0], "line": line}
    texts["wrapped"] = chance.choice(_WRAPPERS).format(whole, quoted=json.dumps(whole, ensure_ascii=False))
    if translated := [block for block in blocks[1:] if any(len(each.readings) > 1 for each in queries_in(block))]:
        texts["localized"] = chance.choice(translated)
    for kind, text in texts.items():
        yield Labelled(f"{entry.id}:{kind}", f"staged/{kind}", entry.id, text, {entry.id: 2})
